//! Block Jacobi.

use std::sync::Arc;

use bytemuck::Zeroable;
use ceed_core::Result;
use ceed_core::backend::DiagonalBlocks;

use super::{BlockPattern, Keep, Plain, decoded, sizes};
use crate::abi::{array, sized};

/// The inverses of diagonal blocks, from a `BlockJacobiDescription`. It is refreshed with the values that
/// the blocks are taken from, and then reports the first that is singular. Forward: `[r] → [D⁻¹ r]`.
/// Transposed: `[r] → [D⁻ᵀ r]`. Blocks: `[] → [D⁻¹]`, row-major and back to back.
/// A block is singular if its condition number is above 1 / (4ε), once its rows and columns are scaled to a
/// largest entry near 1.
pub const KIND_BLOCK_JACOBI: u32 = 5;

/// Consecutive square blocks on a diagonal, and where their values come from.
#[repr(C)]
#[derive(Zeroable)]
pub struct BlockJacobiDescription {
    /// The size of this struct.
    pub size: usize,
    /// The number of blocks.
    pub count: usize,
    /// The first scalar row of each, and the end of the last.
    pub row_starts: *const u32,
    /// The matrix whose values a refresh passes, with a block size of its own. If this is null, a refresh
    /// passes the blocks themselves, row-major and back to back.
    pub pattern: *const BlockPattern,
}

impl Plain for BlockJacobiDescription {
    type Checked = Arc<DiagonalBlocks>;

    fn encode(blocks: &Self::Checked, keep: &mut Keep) -> Self {
        sized!(BlockJacobiDescription {
            count: blocks.count(),
            row_starts: blocks.row_starts().as_ptr(),
            pattern: blocks.pattern().map_or(std::ptr::null(), |pattern| keep.encoded(pattern)),
        })
    }

    unsafe fn decode(&self) -> Result<Self::Checked> {
        // SAFETY: the caller's promise.
        let (starts, pattern) = unsafe {
            (array(self.row_starts, self.count + 1), (!self.pattern.is_null()).then(|| decoded(self.pattern)))
        };
        let sizes: Vec<usize> = sizes(starts).into_iter().map(|size| size as usize).collect();
        DiagonalBlocks::new(&sizes, pattern.transpose()?.as_ref()).map(Arc::new)
    }
}
