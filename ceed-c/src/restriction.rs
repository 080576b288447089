//! Element restrictions.

use ceed::{Ceed, ElemMap, ElemShape, Result, Strides};
use ceed_handles::{Context, Operator, Vector, invalid};

use crate::status::{Status, guard};

/// Which entries of an L-vector each element takes. The E-vector is `[elements][components][nodes]`.
#[repr(C)]
pub struct Restriction {
    /// The elements.
    pub elements: usize,
    /// The nodes of an element.
    pub nodes: usize,
    /// The components at a node.
    pub components: usize,
    /// The length of an L-vector.
    pub l_length: usize,
    /// `[elements][nodes]`: where each node has its first component. Null to take the strides instead.
    pub offsets: *const i32,
    /// Whether `offsets` is in backend memory.
    pub offsets_on_backend: bool,
    /// From one component of a node to the next.
    pub component_stride: usize,
    /// Without offsets: from one node to the next.
    pub node_stride: usize,
    /// Without offsets: from one element to the next.
    pub element_stride: usize,
    /// `[elements][nodes]`: which nodes change their sign. May be null.
    pub flips: *const bool,
    /// `[elements][nodes][3]`: a tridiagonal matrix for each element, as H(curl) needs. May be null.
    pub curl_orientation: *const i8,
}

impl Restriction {
    unsafe fn map(&self, ceed: &Ceed) -> Result<ElemMap> {
        let &Self { elements, nodes, components, l_length, offsets, flips, curl_orientation, .. } = self;
        let (shape, count) = (ElemShape { elements, nodes, components }, elements.saturating_mul(nodes));
        let (node, component, element) = (self.node_stride, self.component_stride, self.element_stride);
        unsafe {
            let map = if offsets.is_null() && (node, element) != (0, 0) {
                ElemMap::with_strides(shape, l_length, Strides { node, component, element })?
            } else if self.offsets_on_backend {
                ElemMap::with_backend_offsets(ceed, shape, l_length, component, offsets.cast())?
            } else {
                ElemMap::with_offsets(shape, l_length, component, array!(offsets, count))?
            };
            match (flips.is_null(), curl_orientation.is_null()) {
                (true, true) => Ok(map),
                (false, true) => map.oriented(array!(flips, count)),
                (true, false) => map.curl_oriented(array!(curl_orientation, count.saturating_mul(3))),
                (false, false) => Err(invalid("restriction", "it has both `flips` and `curl_orientation`")),
            }
        }
    }
}

/// Makes E, from an L-vector to an E-vector.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_restriction_create(
    context: *const Context,
    description: *const Restriction,
    restriction: *mut *mut Operator,
) -> Status {
    guard(|| unsafe {
        create!(restriction, {
            let context = given!(context);
            Operator::restriction(context, &given!(description).map(context.ceed())?)?
        })
    })
}

/// l += Eᵀ e
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_restriction_add_transposed(
    restriction: *const Operator,
    e: *const Vector,
    l: *mut Vector,
) -> Status {
    guard(|| unsafe {
        given!(restriction)
            .read_restriction(|own| given!(l).write_from(given!(e), |e, l| own.add_transposed(e, l)))
    })
}
