//! A scalar matrix's entries in other ranks' columns, for a level of the multigrid or for CPR's residual.

use std::sync::Arc;

use ceed_core::ranks::{Border, Ranks};
use ceed_core::{BlockPattern, Ceed, LinearOperator, Matrix, Result, Scalar, Vector};

use crate::Team;
use crate::halo::{Halo, Selection};
use crate::route::{Place, Route};

pub struct Couplings<T: Scalar> {
    /// On the `rows` that have entries, and the `columns` that do.
    matrix: Matrix<T>,
    rows: Vec<u32>,
    columns: Vec<Place>,
    /// The given values that have a place.
    kept: Selection<T>,
    halo: Halo<T>,
    ghosts: Vector<T>,
    /// −C x on the `rows`.
    flows: Selection<T>,
}

/// The distinct items, ascending, and the place of each among them.
fn distinct<V: Copy + Ord>(items: impl Iterator<Item = V> + Clone) -> (Vec<V>, Vec<usize>) {
    let mut all = Vec::from_iter(items.clone());
    all.sort_unstable();
    all.dedup();
    let places = items.map(|item| all.partition_point(|&other| other < item)).collect();
    (all, places)
}

impl<T: Scalar> Couplings<T> {
    /// From the row and the column, if any, of each value that it will be given. This rank has `shape` rows
    /// and columns.
    pub fn new(
        team: &Team,
        ceed: &Ceed,
        shape: (usize, usize),
        entries: &[Option<(u32, Place)>],
    ) -> Result<Self> {
        let kept: Vec<_> = (0..entries.len() as u32).filter(|&k| entries[k as usize].is_some()).collect();
        let (rows, i) = distinct(entries.iter().flatten().map(|entry| entry.0));
        let (columns, j) = distinct(entries.iter().flatten().map(|entry| entry.1));
        Ok(Self {
            matrix: ceed.zero_matrix(&BlockPattern::from_triplets(
                (rows.len(), columns.len()),
                1,
                &i,
                &j,
            )?)?,
            kept: Selection::new(ceed, entries.len(), 1, &kept)?,
            halo: Halo::new(ceed, Route::new(team, &columns)?, shape.1, 1)?,
            ghosts: ceed.vector(columns.len())?,
            flows: Selection::new(ceed, shape.0, 1, &rows)?,
            rows,
            columns,
        })
    }

    /// Like [`subtract`](Border::subtract), with the x of the last such call.
    pub fn subtract_again(&self, y: &mut Vector<T>) -> Result<()> {
        self.flows.add_to(y)
    }

    /// The row of each stored value, and the place of its column among the `columns`.
    fn stored(&self) -> impl Iterator<Item = (u32, usize)> {
        let pattern = self.matrix.pattern();
        self.rows
            .iter()
            .enumerate()
            .flat_map(|(k, &row)| pattern.columns()[pattern.row(k)].iter().map(move |&j| (row, j as usize)))
    }
}

impl<T: Scalar> Border<T> for Couplings<T> {
    fn ranks(&self) -> Arc<dyn Ranks> {
        self.halo.route.team.ranks()
    }

    fn refresh(&mut self, given: &Vector<T>) -> Result<()> {
        self.matrix.set_values_from(self.kept.pick(given)?)
    }

    fn values(&self) -> &Vector<T> {
        self.matrix.values()
    }

    fn subtract(&mut self, x: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        self.halo.fetch(x, &mut self.ghosts, || Ok(()))?;
        self.ghosts.scale(-T::one())?;
        self.matrix.apply(&self.ghosts, &mut self.flows.picked)?;
        self.subtract_again(y)
    }

    fn coarsen(&self, aggregates: &[u32], count: usize) -> Result<Box<dyn Border<T>>> {
        let own: Vec<_> =
            aggregates.iter().map(|&k| if (k as usize) < count { k } else { u32::MAX }).collect();
        let theirs = self.halo.route.fetch(&own)?;
        let coarse = |(row, column): (u32, usize)| {
            let (row, index) = (own[row as usize], theirs[column]);
            (row.max(index) < u32::MAX).then_some((row, Place { index, ..self.columns[column] }))
        };
        let entries = Vec::from_iter(self.stored().map(coarse));
        Ok(Box::new(Self::new(&self.halo.route.team, self.matrix.ceed(), (count, count), &entries)?))
    }

    fn entries(&self, first: u32) -> Result<Vec<[u32; 2]>> {
        let firsts = self.halo.route.team.all_lists(&[first])?.concat();
        let number = |Place { rank, index }| firsts[rank as usize] + index;
        Ok(self.stored().map(|(row, column)| [first + row, number(self.columns[column])]).collect())
    }
}
