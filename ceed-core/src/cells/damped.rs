//! The inverses of a block diagonal plus a damping, which can change without the blocks.

use super::CellPattern;
use crate::backend::memory;
use crate::{BlockJacobi, Ceed, ElemMap, ElemRestriction, ElemShape, Error, Result, Scalar, Stamp, Vector};

pub(super) struct DampedBlocks<T: Scalar> {
    pub inverses: BlockJacobi<T>,
    /// One square for each column block.
    undamped: Vector<T>,
    /// The version of the values that `undamped` was computed from.
    version: Option<Stamp>,
    damped: Vector<T>,
    diagonal: ElemRestriction<T>,
    /// How many column blocks and columns of the whole matrix come before these.
    first: (usize, usize),
}

impl<T: Scalar> DampedBlocks<T> {
    pub fn new(ceed: &Ceed, pattern: &CellPattern, first: (usize, usize)) -> Result<Self> {
        let (sizes, starts) = (memory::collect(pattern.column_sizes())?, pattern.square_starts()?);
        let len = starts[sizes.len()] as usize;
        let of_block = |(&n, start): (&usize, u32)| (0..n).map(move |k| start + (k * (n + 1)) as u32);
        let diagonal = memory::collect(sizes.iter().zip(starts).flat_map(of_block))?;
        let shape = ElemShape { elements: diagonal.len(), nodes: 1, components: 1 };
        Ok(Self {
            inverses: BlockJacobi::for_blocks(ceed, &sizes)?,
            undamped: ceed.vector(len)?,
            version: None,
            damped: ceed.vector(len)?,
            diagonal: ceed.restriction(&ElemMap::with_offsets(shape, len, 0, &diagonal)?)?,
            first,
        })
    }

    /// The length of the blocks.
    pub fn len(&self) -> usize {
        self.damped.len()
    }

    /// Inverts the blocks plus `diagonal`. Unless they are of this `version` already, `add_blocks`
    /// first adds the blocks to zeros.
    pub fn refresh(
        &mut self,
        version: Stamp,
        add_blocks: impl FnOnce(&mut Vector<T>) -> Result<()>,
        diagonal: &Vector<T>,
    ) -> Result<()> {
        if self.version.take() != Some(version) {
            self.undamped.fill(T::zero())?;
            add_blocks(&mut self.undamped)?;
        }
        self.version = Some(version);
        self.damped.copy_from(&self.undamped)?;
        self.diagonal.add_transposed(diagonal, &mut self.damped)?;
        let (blocks, columns) = self.first;
        self.inverses.refresh_blocks(&self.damped).map_err(|error| match error {
            Error::SingularBlock { block, rows } => {
                Error::SingularBlock { block: blocks + block, rows: columns + rows.start..columns + rows.end }
            }
            other => other,
        })
    }
}
