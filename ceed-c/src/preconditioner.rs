//! Preconditioners.

use std::ffi::c_char;

use ceed::backend::memory;
use ceed::{Recipe as Parsed, Result};
use ceed_handles::{Levels, Operator, Preconditioner, Vector};

use crate::arguments::{copies, destroy, optional_choice, unsigned};
use crate::status::{Status, guard};

/// A kind of preconditioner, with its options. One that the kind would ignore is an error.
#[repr(C)]
pub struct Recipe {
    /// "none", "jacobi", "block-jacobi", "ilu0", "amg", "cpr" or "chebyshev". On a gallery operator "amg" is
    /// p-multigrid over AMG, and "ilu0" and "cpr" are refused.
    pub kind: *const c_char,
    /// For "ilu0" and "cpr": "natural" or "multicolour". Null for the first.
    pub ordering: *const c_char,
    /// For "cpr": points to the pressure's place in a block. Null to have the first refresh find it.
    pub pressure_index: *const i32,
    /// For "block-jacobi": the diagonal blocks; 0 for the matrix's own.
    pub block_count: usize,
    /// `[block_count]`
    pub block_sizes: *const i32,
    /// For "amg": the vectors that its levels must represent; 0 for constants.
    pub near_null_count: usize,
    /// `[near_null_count]`
    pub near_null_space: *const *const Vector,
}

impl Recipe {
    pub(crate) unsafe fn parse<R>(&self, user: impl FnOnce(&Parsed<'_>) -> Result<R>) -> Result<R> {
        let &Self { kind, ordering, pressure_index, block_sizes, near_null_space, .. } = self;
        unsafe {
            let mut sizes = Vec::new();
            for &size in array!(block_sizes, self.block_count) {
                memory::push(&mut sizes, unsigned("block size", size)?)?;
            }
            user(&Parsed {
                kind: choice!(kind),
                block_sizes: (!sizes.is_empty()).then_some(&sizes),
                ordering: optional_choice(ordering)?,
                pressure_index: pressure_index
                    .as_ref()
                    .map(|&k| unsigned("pressure index", k))
                    .transpose()?,
                near_null_space: &copies(array!(near_null_space, self.near_null_count))?,
            })
        }
    }
}

/// Analyses the structure of a matrix, one with wells, or a gallery operator. Refresh the result before use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_preconditioner_create(
    a: *const Operator,
    recipe: *const Recipe,
    preconditioner: *mut *mut Preconditioner,
) -> Status {
    guard(|| unsafe {
        create!(preconditioner, given!(recipe).parse(|recipe| Preconditioner::analyse(given!(a), recipe))?)
    })
}

/// Makes the preconditioner whose M⁻¹ is a square operator, such as a callback. It needs no refresh.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_preconditioner_create_from_operator(
    inverse: *const Operator,
    preconditioner: *mut *mut Preconditioner,
) -> Status {
    guard(|| unsafe { create!(preconditioner, Preconditioner::from_operator(given!(inverse))?) })
}

/// Takes the current values of `a`, which has the structure that was analysed, and keeps them until the next
/// refresh. A multigrid chooses its levels at the first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_preconditioner_refresh(
    preconditioner: *mut Preconditioner,
    a: *const Operator,
) -> Status {
    guard(|| unsafe { given!(preconditioner).refresh(given!(a), Levels::Keep) })
}

/// Like a refresh, but a multigrid chooses its levels anew. That pays once iterations have grown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_preconditioner_rebuild(
    preconditioner: *mut Preconditioner,
    a: *const Operator,
) -> Status {
    guard(|| unsafe { given!(preconditioner).refresh(given!(a), Levels::ChooseAnew) })
}

/// Overwrites z with M⁻¹ r.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_preconditioner_apply(
    preconditioner: *const Preconditioner,
    r: *const Vector,
    z: *mut Vector,
) -> Status {
    guard(|| unsafe { given!(preconditioner).apply(given!(r), given!(z)) })
}

/// Frees it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_preconditioner_destroy(preconditioner: *mut Preconditioner) -> Status {
    unsafe { destroy(preconditioner) }
}
