//! The conversion of a matrix of cells to compressed rows.

use ceed::{CellArrays, CellPattern, LinearOperator, Result};
use ceed_handles::{Context, Operator};

use crate::arguments::copy_out;
use crate::status::{Status, guard};

/// A matrix whose rows and columns come in blocks of varying size. A cell is the dense, row-major part
/// where two meet.
#[repr(C)]
pub struct Cells {
    /// The row blocks.
    pub row_blocks: usize,
    /// The column blocks.
    pub column_blocks: usize,
    /// The cells.
    pub cell_count: usize,
    /// The length of the array of values.
    pub value_count: usize,
    /// `[row_blocks]`
    pub row_sizes: *const i32,
    /// `[column_blocks]`
    pub column_sizes: *const i32,
    /// `[row_blocks + 1]`: where each row block's cells start.
    pub cell_offsets: *const i32,
    /// `[cell_count]`: the column block of each, in any order.
    pub cell_columns: *const i32,
    /// `[cell_count]`: where the values of each start.
    pub cell_positions: *const i32,
}

impl Cells {
    unsafe fn pattern(&self) -> Result<CellPattern> {
        let &Self { row_sizes, column_sizes, cell_offsets, cell_columns, cell_positions, .. } = self;
        CellPattern::new(unsafe {
            CellArrays {
                row_sizes: array!(row_sizes, self.row_blocks),
                column_sizes: array!(column_sizes, self.column_blocks),
                cell_offsets: array!(cell_offsets, self.row_blocks + 1),
                cell_columns: array!(cell_columns, self.cell_count),
                cell_positions: array!(cell_positions, self.cell_count),
                value_count: self.value_count,
            }
        })
    }
}

/// CRS arrays in backend memory, with sorted rows. Read them in the order of the context's stream, for as
/// long as their operator lives.
#[repr(C)]
pub struct CrsArrays {
    /// The rows.
    pub rows: usize,
    /// The stored entries.
    pub entries: usize,
    /// `[rows + 1]`
    pub row_offsets: *const i32,
    /// `[entries]`
    pub columns: *const i32,
    /// `[entries]`
    pub values: *const f64,
}

/// Builds the CRS structure on the backend. `operator_set_values` puts the cells' values in its order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_crs_create(
    context: *const Context,
    cells: *const Cells,
    crs: *mut *mut Operator,
) -> Status {
    guard(|| unsafe { create!(crs, Operator::crs(given!(context), &given!(cells).pattern()?)?) })
}

/// Like `crs_create`, as E, of the first `e_blocks` column blocks, and F, whose columns count from 0.
/// Setting the values of either sets those of both.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_crs_create_partitioned(
    context: *const Context,
    cells: *const Cells,
    e_blocks: usize,
    e: *mut *mut Operator,
    f: *mut *mut Operator,
) -> Status {
    guard(|| unsafe {
        put!(e, std::ptr::null_mut());
        create!(f, {
            let parts = Operator::partitioned_crs(given!(context), &given!(cells).pattern()?, e_blocks)?;
            e.write(Box::into_raw(Box::new(parts.0)));
            parts.1
        })
    })
}

/// Gives its arrays in backend memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_crs_arrays(crs: *const Operator, arrays: *mut CrsArrays) -> Status {
    guard(|| unsafe {
        given!(crs).read_crs(|crs| {
            let (rows, entries, values) = (crs.shape().0, crs.values().len(), crs.values().as_ptr());
            let (row_offsets, columns) = (crs.backend_indices().0.cast(), crs.backend_indices().1.cast());
            put!(arrays, CrsArrays { rows, entries, row_offsets, columns, values });
            Ok(())
        })
    })
}

/// Copies its arrays to those on the host that are not null. `crs_arrays` gives their lengths.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_crs_get(
    crs: *const Operator,
    row_offsets: *mut i32,
    columns: *mut i32,
    values: *mut f64,
) -> Status {
    guard(|| unsafe {
        given!(crs).read_crs(|crs| {
            if !row_offsets.is_null() {
                copy_out(&crs.row_offsets()?, row_offsets.cast())?;
            }
            if !columns.is_null() {
                copy_out(&crs.columns()?, columns.cast())?;
            }
            if !values.is_null() {
                crs.values().copy_to_slice(array!(mut values, crs.values().len()))?;
            }
            Ok(())
        })
    })
}
