//! A rank's rows together with some layers of its neighbours', for restricted additive Schwarz.

use std::collections::{BTreeMap, BTreeSet};

use bytemuck::{Pod, Zeroable};
use ceed_core::{BlockPattern, Matrix, Preconditioner, Result, Scalar, Vector};
use parking_lot::Mutex;

use crate::SpreadMatrix;
use crate::extension::{Extension, Sources};
use crate::route::{Place, Route};

pub struct Overlap<T: Scalar> {
    pub matrix: Matrix<T>,
    /// The id of each of its rows.
    pub ids: Vec<u64>,
    values: (Extension<T>, Vector<T>),
    /// With room for an input and an output.
    vectors: Mutex<(Extension<T>, [Vector<T>; 2])>,
}

/// A block of another rank's row.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Block {
    /// Its row among the owned ones, and its place in the local matrix.
    row: u32,
    stored: u32,
    column: Place,
}

/// Blocks, each with its rank.
type Blocks = Vec<(u32, Block)>;

/// The rows within `layers` steps of the owned ones, and their blocks.
fn explore<T: Scalar>(a: &SpreadMatrix<T>, layers: usize) -> Result<(BTreeSet<Place>, Blocks)> {
    let (partition, team) = (a.partition(), a.partition().team());
    let blocks_of = |row: u32| {
        partition.blocks(a.local.pattern(), row).map(move |(position, stored)| Block {
            row,
            stored,
            column: partition.place(position),
        })
    };
    let (mut rows, mut blocks) = (BTreeSet::new(), Vec::new());
    let mut reached: Vec<_> =
        a.border.iter().flat_map(|&row| blocks_of(row)).map(|block| block.column).collect();
    for _ in 0..layers {
        let mut wanted = vec![Vec::new(); team.size()];
        for place in
            reached.drain(..).filter(|&place| place.rank as usize != team.rank() && rows.insert(place))
        {
            wanted[place.rank as usize].push(place.index);
        }
        if !ceed_core::ranks::any(&*team.0, wanted.iter().any(|rows| !rows.is_empty()))? {
            break;
        }
        let answer = |rows: &Vec<u32>| rows.iter().flat_map(|&row| blocks_of(row)).collect();
        let answers: Vec<Vec<_>> = team.0.all_to_all(&wanted)?.iter().map(answer).collect();
        for (answer, rank) in team.0.all_to_all(&answers)?.into_iter().zip(0..) {
            reached.extend(answer.iter().map(|block| block.column));
            blocks.extend(answer.into_iter().map(|block| (rank, block)));
        }
    }
    blocks.retain(|(_, block)| block.column.rank as usize == team.rank() || rows.contains(&block.column));
    blocks.sort_by_key(|&(rank, _)| rank);
    Ok((rows, blocks))
}

impl<T: Scalar> Overlap<T> {
    pub fn new(a: &SpreadMatrix<T>, layers: usize) -> Result<Self> {
        let (partition, local) = (a.partition(), a.local.pattern());
        let (team, ceed, size, owned) =
            (partition.team(), partition.ceed(), partition.block_size(), partition.owned().len());
        let (places, blocks) = explore(a, layers)?;
        let places = Vec::from_iter(places);
        let route = Route::new(team, &places)?;

        // Where the owned rows follow their ids, the others are fitted in, so that ILU keeps the whole's order.
        let mut ids: Vec<_> = (0..owned).map(|row| partition.id_at(row)).collect();
        let follows_ids = ids.is_sorted();
        ids.extend(route.fetch(&ids)?);
        let mut order: Vec<_> = (0..ids.len()).collect();
        order.sort_by_key(|&k| follows_ids.then_some(ids[k]));
        let mut rows = vec![0; ids.len()];
        order.iter().zip(0..).for_each(|(&k, row)| rows[k] = row);
        let (own, foreign) = rows.split_at(owned);
        let of_others: BTreeMap<_, _> = places.iter().zip(foreign).collect();
        let row_of =
            |place: Place| of_others.get(&place).map_or_else(|| own[place.index as usize], |&&row| row);

        let own_blocks =
            (0..owned as u32).flat_map(|row| partition.blocks(local, row).map(move |block| (row, block)));
        let (taken, mut entries): (Vec<_>, Vec<_>) = own_blocks
            .map(|(row, (position, k))| (k, [own[row as usize], row_of(partition.place(position))]))
            .unzip();
        entries.extend(
            blocks
                .iter()
                .map(|&(rank, block)| [row_of(Place { rank, index: block.row }), row_of(block.column)]),
        );
        let mut distinct = entries.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let offsets: Vec<_> =
            (0..=ids.len() as u32).map(|row| distinct.partition_point(|entry| entry[0] < row)).collect();
        let pattern =
            BlockPattern::new(size, &offsets, &Vec::from_iter(distinct.iter().map(|entry| entry[1])))?;
        let targets: Vec<_> =
            entries.iter().map(|entry| distinct.partition_point(|other| other < entry) as u32).collect();

        let stored: Vec<_> =
            blocks.iter().map(|&(rank, block)| Place { rank, index: block.stored }).collect();
        let values = Sources {
            counts: [local.block_count(), distinct.len()],
            taken: Some(&taken),
            own: &targets[..taken.len()],
            route: Route::new(team, &stored)?,
            foreign: &targets[taken.len()..],
        };
        let vectors = Extension::new(
            ceed,
            size,
            Sources { counts: [owned, ids.len()], taken: None, own, route, foreign },
        )?;
        let room = [vectors.vector()?, vectors.vector()?];
        Ok(Self {
            matrix: ceed.zero_matrix(&pattern)?,
            ids: order.iter().map(|&k| ids[k]).collect(),
            values: (Extension::new(ceed, size * size, values)?, ceed.vector(pattern.stored_count())?),
            vectors: Mutex::new((vectors, room)),
        })
    }

    pub fn refresh(&mut self, a: &SpreadMatrix<T>) -> Result<()> {
        let (extension, values) = &mut self.values;
        extension.extend(a.local.values(), values, || Ok(()))?;
        self.matrix.set_values_from(values)
    }

    /// Applies a preconditioner of the `matrix`, and keeps its result for the owned rows.
    pub fn apply(&self, own: &dyn Preconditioner<T>, r: &Vector<T>, z: &mut Vector<T>) -> Result<()> {
        let (extension, [input, output]) = &mut *self.vectors.lock();
        extension.extend(r, input, || Ok(()))?;
        own.apply(input, output)?;
        extension.restrict(output, z)
    }

    /// A spread vector on these rows.
    pub fn extended(&self, spread: &Vector<T>) -> Result<Vector<T>> {
        let extension = &mut self.vectors.lock().0;
        let mut extended = extension.vector()?;
        extension.extend(spread, &mut extended, || Ok(())).map(|()| extended)
    }
}
