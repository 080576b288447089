//! Lagrange bases.

use std::ffi::c_char;

use ceed::{Eval, Result};
use ceed_handles::{Element, Operator};

use crate::arguments::copy_out;
use crate::status::{Status, guard};

/// A Lagrange element with its quadrature. Along x, then y, then z, its nodes and its points span [−1, 1],
/// or for a simplex the origin and the ends of the unit vectors.
#[repr(C)]
pub struct Basis {
    /// "line", "quadrilateral", "hexahedron", "triangle" or "tetrahedron".
    pub shape: *const c_char,
    /// The polynomial degree.
    pub degree: usize,
    /// The quadrature points in each direction; 0 for `degree` + 1.
    pub points: usize,
    /// Whether those are Lobatto's, and not Gauss's.
    pub lobatto_points: bool,
    /// Whether the nodes are evenly spaced, and not at Lobatto points. On a simplex they always are.
    pub uniform_nodes: bool,
}

impl Basis {
    pub(crate) unsafe fn element(&self) -> Result<Element> {
        let &Self { shape, degree, points, lobatto_points, uniform_nodes } = self;
        let points = (points > 0).then_some(points);
        Ok(Element { shape: unsafe { choice!(shape) }, degree, points, lobatto_points, uniform_nodes })
    }
}

/// Gives the nodes and the quadrature points of an element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_basis_sizes(
    basis: *const Basis,
    nodes: *mut usize,
    points: *mut usize,
) -> Status {
    guard(|| unsafe {
        let basis = given!(basis).element()?.basis()?;
        put!(nodes, basis.nodes());
        put!(points, basis.quadrature().weights().len());
        Ok(())
    })
}

/// Fills those that are not null of `places[points][dimension]`, `weights[points]`, `values[points][nodes]`
/// and `gradients[dimension][points][nodes]`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_basis_tabulate(
    basis: *const Basis,
    places: *mut f64,
    weights: *mut f64,
    values: *mut f64,
    gradients: *mut f64,
) -> Status {
    guard(|| unsafe {
        let basis = given!(basis).element()?.basis()?;
        copy_out(basis.quadrature().points(), places)?;
        copy_out(basis.quadrature().weights(), weights)?;
        let wanted = [(Eval::Value, values), (Eval::Gradient, gradients)].into_iter();
        wanted
            .filter(|(_, table)| !table.is_null())
            .try_for_each(|(eval, table)| copy_out(&basis.matrix(eval)?, table))
    })
}

/// Makes B E: from an L-vector of `restriction` to its "value" as `[elements][components][points]`, or its
/// "gradient" in the reference cell as `[elements][components][dimension][points]`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_basis_create(
    restriction: *const Operator,
    basis: *const Basis,
    eval: *const c_char,
    evaluation: *mut *mut Operator,
) -> Status {
    guard(|| unsafe {
        create!(
            evaluation,
            Operator::evaluation(given!(restriction), &given!(basis).element()?, choice!(eval))?
        )
    })
}
