//! The gallery's matrix-free operators.

use std::ffi::c_char;

use ceed::Result;
use ceed::backend::memory;
use ceed::gallery::Name;
use ceed_handles::{Operator, Vector};

use crate::arguments::text;
use crate::basis::Basis;
use crate::status::{Status, guard};

/// A matrix-free finite-element operator.
#[repr(C)]
pub struct Gallery {
    /// "mass" or "poisson", with one component or one for each dimension, or "elasticity".
    pub name: *const c_char,
    /// The unknown's basis.
    pub basis: Basis,
    /// The unknown's restriction.
    pub restriction: *const Operator,
    /// The degree of the geometry: 1 for straight cells.
    pub coordinate_degree: usize,
    /// The geometry's restriction, with a component for each dimension.
    pub coordinate_restriction: *const Operator,
    /// The geometry's L-vector.
    pub coordinates: *const Vector,
    /// The entries with a Dirichlet condition, whose rows and columns become the identity's.
    pub fixed_count: usize,
    /// `[fixed_count]`
    pub fixed: *const i32,
    /// For elasticity: Lamé's first parameter.
    pub lambda: f64,
    /// For elasticity: the shear modulus.
    pub mu: f64,
}

impl Gallery {
    unsafe fn operator(&self) -> Result<Operator> {
        let &Self { name, restriction, coordinate_restriction, coordinates, fixed, .. } = self;
        let lame = [("lambda", self.lambda), ("mu", self.mu)];
        unsafe {
            let name = choice!(name);
            Operator::gallery(&ceed_handles::Gallery {
                name,
                element: self.basis.element()?,
                restriction: given!(restriction),
                coordinate_degree: self.coordinate_degree,
                coordinate_restriction: given!(coordinate_restriction),
                coordinates: &given!(coordinates).read(ceed::Vector::to_vec)?,
                fixed: &memory::collect(array!(fixed, self.fixed_count).iter().map(|&entry| entry.into()))?,
                parameters: if name == Name::Elasticity { &lame } else { &[] },
            })
        }
    }
}

/// Makes it, on the context of its restriction.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_gallery_create(description: *const Gallery, a: *mut *mut Operator) -> Status {
    guard(|| unsafe { create!(a, given!(description).operator()?) })
}

/// Changes "lambda" or "mu". Refresh its preconditioners afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_gallery_set_parameter(
    a: *mut Operator,
    name: *const c_char,
    value: f64,
) -> Status {
    guard(|| unsafe { given!(a).set_parameter(text("name", name)?, value) })
}

/// Before a solve: moves the fixed entries of `values` into the load b, whose fixed rows become zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_gallery_lift(
    a: *const Operator,
    values: *const Vector,
    b: *mut Vector,
) -> Status {
    guard(|| unsafe { given!(a).lift(given!(values), given!(b)) })
}

/// After a solve: overwrites the fixed entries of u with those of `values`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_gallery_impose(
    a: *const Operator,
    values: *const Vector,
    u: *mut Vector,
) -> Status {
    guard(|| unsafe { given!(a).impose(given!(values), given!(u)) })
}

/// Overwrites a vector with its diagonal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_gallery_diagonal(a: *const Operator, diagonal: *mut Vector) -> Status {
    guard(|| unsafe { given!(a).diagonal(given!(diagonal)) })
}

/// Makes a matrix with its current values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_gallery_assemble(a: *const Operator, matrix: *mut *mut Operator) -> Status {
    guard(|| unsafe { create!(matrix, given!(a).assemble()?) })
}
