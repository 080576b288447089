//! Reservoir wells.

use ceed::{Perforations as Blocks, Result, WellMatrix, WellPressure, WellSet};
use ceed_handles::{Operator, Vector, invalid};

use crate::status::{Status, guard};

/// How a well's D is given: one of the `D_` numbers.
pub type WellForm = i32;

/// Dense and row-major.
pub const D_DENSE: WellForm = 0;
/// D⁻¹, dense and row-major.
pub const D_INVERSE: WellForm = 1;
/// Scalar compressed columns.
pub const D_CSC: WellForm = 2;
/// Scalar compressed rows.
pub const D_CSR: WellForm = 3;

/// A well's B or C.
#[repr(C)]
pub struct Perforations {
    /// The perforations.
    pub count: usize,
    /// `[count]`
    pub cells: *const i32,
    /// `[count][dim][cell_dim]`
    pub values: *const f64,
    /// `[segments + 1]`: where each segment's perforations start. Null for a standard well.
    pub segment_offsets: *const i32,
}

/// One well of the system [A Cᵀ; B D].
#[repr(C)]
pub struct Well {
    /// The unknowns of a segment.
    pub dim: usize,
    /// The segments; 0 or 1 for a standard well.
    pub segments: usize,
    /// How the cells enter the well's equations.
    pub b: Perforations,
    /// How the well enters the cells' equations.
    pub c: Perforations,
    /// The form of D, which has `dim` rows for each segment.
    pub d_form: WellForm,
    /// The values of D: the square of its rows, if it is dense.
    pub d_count: usize,
    /// `[d_count]`
    pub d_values: *const f64,
    /// `[rows + 1]`, for a compressed D.
    pub d_offsets: *const i32,
    /// `[d_count]`, for a compressed D.
    pub d_indices: *const i32,
    /// For CPR: which of a segment's unknowns is the pressure.
    pub pressure: usize,
    /// For CPR: whether the well is held at a bottom-hole pressure, and not at a rate.
    pub pressure_controlled: bool,
}

impl Well {
    /// Adds it to a set whose cells have `cell_dim` unknowns.
    pub(crate) unsafe fn add_to(&self, set: &mut WellSet, cell_dim: usize) -> Result<WellPressure> {
        let &Self { dim, d_count, d_values, d_offsets, d_indices, .. } = self;
        let segments = self.segments.max(1);
        let blocks = |&Perforations { count, cells, values, segment_offsets }| unsafe {
            let cells = array!(cells, count);
            let values = array!(values, count.saturating_mul(dim).saturating_mul(cell_dim));
            Result::<_>::Ok(match segment_offsets.is_null() && segments == 1 {
                true => Blocks::new(cells, values),
                false => {
                    Blocks::by_segment(array!(segment_offsets, segments.saturating_add(1)), cells, values)
                }
            })
        };
        let values = unsafe { array!(d_values, d_count) };
        let lines = dim.saturating_mul(segments).saturating_add(1);
        let compressed =
            || unsafe { Result::<_>::Ok((array!(d_offsets, lines), array!(d_indices, d_count))) };
        let d = match self.d_form {
            D_DENSE => WellMatrix::Dense(values),
            D_INVERSE => WellMatrix::Inverse(values),
            D_CSC => compressed().map(|(offsets, rows)| WellMatrix::Csc { offsets, rows, values })?,
            D_CSR => compressed().map(|(offsets, columns)| WellMatrix::Csr { offsets, columns, values })?,
            form => return Err(invalid("well", format!("well {} has the unknown d_form {form}", set.len()))),
        };
        set.add(dim, blocks(&self.b)?, blocks(&self.c)?, d)?;
        Ok(WellPressure { unknown: self.pressure, controlled: self.pressure_controlled })
    }
}

/// Makes A − CᵀD⁻¹B, for cells of `cell_dim` unknowns. It follows `a`'s values, and has no wells until
/// `wells_set`. CPR that is refreshed from it takes the wells into its pressure stage.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_wells_create(
    a: *const Operator,
    cell_dim: usize,
    with_wells: *mut *mut Operator,
) -> Status {
    guard(|| unsafe { create!(with_wells, Operator::with_wells(given!(a), cell_dim)?) })
}

/// Replaces all wells, and factors each D. They are analysed again only if their structure has changed.
/// Vectors of well unknowns list them in this order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_wells_set(
    with_wells: *mut Operator,
    wells: *const Well,
    count: usize,
) -> Status {
    guard(|| unsafe {
        let wells = array!(wells, count);
        let add =
            |set: &mut _, cell_dim| wells.iter().map(|well| well.add_to(set, cell_dim).map(Some)).collect();
        given!(with_wells).set_wells(add).map(drop)
    })
}

/// r −= CᵀD⁻¹r_w, which makes r the right-hand side for `with_wells`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_wells_reduce_rhs(
    with_wells: *const Operator,
    r_w: *const Vector,
    r: *mut Vector,
) -> Status {
    guard(|| unsafe { given!(with_wells).reduce_rhs(given!(r_w), given!(r)) })
}

/// x_w = D⁻¹(r_w − B x)
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_wells_recover(
    with_wells: *const Operator,
    r_w: *const Vector,
    x: *const Vector,
    x_w: *mut Vector,
) -> Status {
    guard(|| unsafe { given!(with_wells).recover(given!(r_w), given!(x), given!(x_w)) })
}
