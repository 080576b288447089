//! A rank's view of a whole system, as a partitioned simulator has it.

use ceed::io::reservoir::{BlockSystem, Reservoir};
use ceed::mpi::{Partition, SpreadMatrix, Team};
use ceed::{BlockPattern, Ceed, Result, Vector};

/// The id of a cell. They are large, and have gaps.
pub fn id(cell: usize) -> u64 {
    (1 << 40) + 7 * cell as u64
}

pub struct Local {
    /// The whole system's number for each local cell. Owned ones and ghosts are mixed.
    pub cells: Vec<usize>,
    pub owned: Vec<bool>,
    pub pattern: BlockPattern,
    /// NaN in the ghosts' rows.
    pub values: Vec<f64>,
    pub partition: Partition,
}

/// Slabs of cells. With four ranks, rank 1 gets none.
pub fn slabs(team: &Team, cells: usize) -> impl Fn(usize) -> usize + use<> {
    let working: Vec<_> = (0..team.size()).filter(|&rank| team.size() < 4 || rank != 1).collect();
    move |cell| working[cell * working.len() / cells]
}

pub fn reservoir(cells: [usize; 3]) -> BlockSystem {
    Reservoir::new(cells).generate().unwrap()
}

/// Seven-point diffusion in a box, whose diagonal exceeds its couplings by `shift`.
pub fn diffusion(cells: [usize; 3], shift: f64) -> BlockSystem {
    let system = reservoir(cells);
    let mut values = vec![-1.0; system.columns.len()];
    for (row, run) in system.row_offsets.windows(2).enumerate() {
        let diagonal = (run[0]..run[1]).find(|&k| system.columns[k as usize] as usize == row).unwrap();
        values[diagonal as usize] = f64::from(run[1] - run[0] - 1) + shift;
    }
    let rows = system.row_offsets.len() - 1;
    let rhs = (0..rows).map(|row| (row % 5) as f64 - 2.0).collect();
    BlockSystem { block_size: 1, values, rhs, ..system }
}

pub fn pattern(system: &BlockSystem) -> BlockPattern {
    BlockPattern::new(system.block_size, &system.row_offsets, &system.columns).unwrap()
}

impl Local {
    pub fn new(team: &Team, ceed: &Ceed, system: &BlockSystem) -> Result<Self> {
        let (whole, size) = (pattern(system), system.block_size);
        let owner = slabs(team, whole.block_rows());
        let neighbours = |cell| whole.columns()[whole.row(cell)].iter().map(|&other| other as usize);
        let is_near = |&cell: &usize| neighbours(cell).any(|other| owner(other) == team.rank());
        let mut cells: Vec<_> = (0..whole.block_rows()).filter(is_near).collect();
        // Ghosts go between the owned cells, which keep their order.
        let spread = |cell: usize| cell * 31 % whole.block_rows();
        cells.sort_by_key(|&cell| if owner(cell) == team.rank() { cell } else { spread(cell) });
        let owned: Vec<_> = cells.iter().map(|&cell| owner(cell) == team.rank()).collect();
        let mut numbers = vec![None; whole.block_rows()];
        cells.iter().enumerate().for_each(|(number, &cell)| numbers[cell] = Some(number));

        let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for (&cell, &is_owned) in cells.iter().zip(&owned) {
            for (k, column) in
                whole.row(cell).zip(neighbours(cell)).filter_map(|(k, other)| Some((k, numbers[other]?)))
            {
                columns.push(column);
                let block = system.values[k * size * size..][..size * size].iter();
                values.extend(block.map(|&value| if is_owned { value } else { f64::NAN }));
            }
            offsets.push(columns.len());
        }
        let partition =
            Partition::new(team, ceed, size, &Vec::from_iter(cells.iter().copied().map(id)), &owned)?;
        Ok(Self { cells, owned, pattern: BlockPattern::new(size, &offsets, &columns)?, values, partition })
    }

    pub fn matrix(&self) -> Result<SpreadMatrix> {
        self.partition.matrix(&self.pattern, &self.values)
    }

    /// The local rows of a whole vector.
    pub fn rows_of(&self, whole: &[f64]) -> Vec<f64> {
        let size = self.partition.block_size();
        self.cells.iter().flat_map(|cell| &whole[cell * size..][..size]).copied().collect()
    }

    pub fn spread(&self, whole: &[f64]) -> Result<Vector> {
        let mut spread = self.partition.vector()?;
        self.partition
            .take_owned(&self.partition.ceed().vector_from(&self.rows_of(whole))?, &mut spread)
            .map(|()| spread)
    }

    /// The whole vector, put together from what each rank sees. Ghosts must agree with their owners.
    pub fn whole(&self, spread: &Vector) -> Result<Vec<f64>> {
        let (team, size) = (self.partition.team(), self.partition.block_size());
        let mut local = self.partition.ceed().vector(self.cells.len() * size)?;
        self.partition.to_local(spread, &mut local)?;
        let (cells, values) =
            (team.all_lists(&self.cells)?.concat(), team.all_lists(&local.read()?)?.concat());
        let mut whole = vec![None; cells.iter().max().map_or(0, |last| (last + 1) * size)];
        for (entry, value) in cells.iter().flat_map(|cell| cell * size..(cell + 1) * size).zip(values) {
            assert_eq!(whole[entry].get_or_insert(value).to_bits(), value.to_bits());
        }
        Ok(whole.into_iter().map(Option::unwrap).collect())
    }
}

/// A x, on the host.
pub fn product(system: &BlockSystem, x: &[f64]) -> Vec<f64> {
    let (size, mut y) = (system.block_size, vec![0.0; x.len()]);
    for (row, run) in system.row_offsets.windows(2).enumerate() {
        for k in run[0] as usize..run[1] as usize {
            for (entry, value) in system.values[k * size * size..][..size * size].iter().enumerate() {
                y[row * size + entry / size] += value * x[system.columns[k] as usize * size + entry % size];
            }
        }
    }
    y
}
