//! Block-sparse matrices.

use ceed::{BlockPattern, Result};
use ceed_handles::{Context, Operator};

use crate::status::{Status, guard};

/// The pattern of a BSR matrix; CSR has blocks of 1. Values will come block by block, each row-major.
/// Columns may be unsorted and may repeat, which costs a second copy of the values.
#[repr(C)]
pub struct Bsr {
    /// The rows, and columns, of a block.
    pub block_size: usize,
    /// The rows of blocks.
    pub block_rows: usize,
    /// The columns of blocks.
    pub block_columns: usize,
    /// The stored blocks.
    pub block_count: usize,
    /// `[block_rows + 1]`
    pub row_offsets: *const i32,
    /// `[block_count]`
    pub columns: *const i32,
}

impl Bsr {
    pub(crate) unsafe fn pattern(&self) -> Result<BlockPattern> {
        let &Self { row_offsets, columns, .. } = self;
        let row_offsets = unsafe { array!(row_offsets, self.block_rows.saturating_add(1)) };
        let columns = unsafe { array!(columns, self.block_count) };
        BlockPattern::rectangular(self.block_size, self.block_columns, row_offsets, columns)
    }
}

/// The pattern of a matrix from scalar triplets. Values will come one for each, and duplicates are summed.
#[repr(C)]
pub struct Triplets {
    /// The size of the blocks that it is stored in, which divides its rows and its columns.
    pub block_size: usize,
    /// The scalar rows.
    pub rows: usize,
    /// The scalar columns.
    pub columns: usize,
    /// The triplets.
    pub count: usize,
    /// `[count]`
    pub row_indices: *const i32,
    /// `[count]`
    pub column_indices: *const i32,
}

/// Makes a matrix. Its values are zero until `operator_set_values`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_matrix_create(
    context: *const Context,
    pattern: *const Bsr,
    matrix: *mut *mut Operator,
) -> Status {
    guard(|| unsafe { create!(matrix, Operator::matrix(given!(context), &given!(pattern).pattern()?)?) })
}

/// Like `matrix_create`, from triplets.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_matrix_create_from_triplets(
    context: *const Context,
    pattern: *const Triplets,
    matrix: *mut *mut Operator,
) -> Status {
    guard(|| unsafe {
        create!(matrix, {
            let &Triplets { block_size, rows, columns, count, row_indices, column_indices } = given!(pattern);
            let indices = (array!(row_indices, count), array!(column_indices, count));
            let pattern = BlockPattern::from_triplets((rows, columns), block_size, indices.0, indices.1)?;
            Operator::matrix(given!(context), &pattern)?
        })
    })
}
