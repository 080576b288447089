//! The checked description of the step from one level to the next.

use crate::assembly::Assembly;
use crate::backend::memory;
use crate::error::{check_length, check_square};
use crate::{BlockPattern, Error, Result};

/// A prolongation P with at most one block in each block row: a node of the fine level takes its
/// values from one *aggregate*, which is a node of the coarse level.
pub struct Aggregation {
    fine: BlockPattern,
    coarse: BlockPattern,
    aggregates: Vec<u32>,
    basis: Option<Vec<f64>>,
    members: Assembly,
    blocks: Assembly,
}

impl Aggregation {
    /// The aggregate of a node whose row of P is empty.
    pub const NONE: u32 = super::graph::NONE;

    /// Checks that each node has an aggregate or [`NONE`](Self::NONE), and that `coarse` has every
    /// block of PᵀAP.
    pub fn new(
        fine: &BlockPattern,
        coarse: &BlockPattern,
        aggregates: Vec<u32>,
        basis: Option<Vec<f64>>,
    ) -> Result<Self> {
        [fine, coarse].map(BlockPattern::shape).into_iter().try_for_each(|(m, n)| check_square(m, n))?;
        check_length("the array of aggregates", aggregates.len(), fine.block_rows())?;
        let (size, count) = (fine.block_size(), coarse.block_rows());
        match &basis {
            Some(basis) => check_length("the basis", basis.len(), fine.shape().0 * coarse.block_size())?,
            None => check_length("a coarse block without a basis", coarse.block_size(), size)?,
        }
        if let Some(node) = aggregates.iter().position(|&a| a != Self::NONE && a as usize >= count) {
            let cause = format!("node {node} is in aggregate {}, of {count}", aggregates[node]);
            return Err(Error::invalid("aggregation", cause));
        }
        let members = Assembly::new(size, &aggregates, count)?;

        let blocks = block_sources(fine, coarse, &aggregates, &members)?;
        Ok(Self { fine: fine.clone(), coarse: coarse.clone(), aggregates, basis, members, blocks })
    }

    /// The pattern of A.
    pub fn fine(&self) -> &BlockPattern {
        &self.fine
    }

    /// The pattern of PᵀAP.
    pub fn coarse(&self) -> &BlockPattern {
        &self.coarse
    }

    /// The aggregate of each fine node, or [`NONE`](Self::NONE).
    pub fn aggregates(&self) -> &[u32] {
        &self.aggregates
    }

    /// The blocks of P, in the shape `[fine nodes][fine block size][coarse block size]`. Without it
    /// they are identities.
    pub fn basis(&self) -> Option<&[f64]> {
        self.basis.as_deref()
    }

    /// The fine nodes of each aggregate.
    pub fn members(&self) -> &Assembly {
        &self.members
    }

    /// The fine blocks that each coarse block comes from.
    pub fn blocks(&self) -> &Assembly {
        &self.blocks
    }
}

/// Sorts the fine blocks by their coarse ones, one coarse row at a time.
fn block_sources(
    fine: &BlockPattern,
    coarse: &BlockPattern,
    aggregates: &[u32],
    members: &Assembly,
) -> Result<Assembly> {
    // Shifted by two while counting, so that placing the blocks leaves the starts behind.
    let mut offsets: Vec<u32> = memory::zeros(coarse.block_count() + 2)?;
    let mut sources: Vec<u32> = memory::zeros(fine.block_count())?;
    // One more than the last coarse block that each column had.
    let (mut places, mut pairs) = (memory::zeros::<u32>(coarse.block_rows())?, Vec::new());
    for aggregate in 0..coarse.block_rows() {
        let own = coarse.row(aggregate);
        own.clone().for_each(|k| places[coarse.columns()[k] as usize] = k as u32 + 1);
        for &node in members.sources_of(aggregate) {
            let row = fine.row(node as usize);
            let place = |&j: &u32| places.get(aggregates[j as usize] as usize).copied().unwrap_or(u32::MAX);
            let found = fine.columns()[row.clone()].iter().map(place);
            memory::extend(&mut pairs, found.zip(row.start as u32..row.end as u32))?;
        }
        if let Some((_, block)) = pairs.iter().find(|&&(place, _)| place as usize <= own.start) {
            return Err(Error::invalid(
                "aggregation",
                format!("coarse row {aggregate} has no place for block {block}"),
            ));
        }
        pairs.retain(|&(place, _)| place != u32::MAX);
        pairs.iter().for_each(|&(place, _)| offsets[place as usize + 1] += 1);
        own.for_each(|k| offsets[k + 2] += offsets[k + 1]);
        for (place, source) in pairs.drain(..) {
            let next = &mut offsets[place as usize];
            sources[*next as usize] = source;
            *next += 1;
        }
    }
    sources.truncate(offsets.pop().unwrap_or(0) as usize);
    Ok(Assembly::from_parts(fine.block_size().pow(2), offsets, sources))
}
