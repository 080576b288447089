//! The checked description of an element restriction.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use super::{ELayout, ElemShape, Strides};
use crate::backend::memory;
use crate::error::check_length;
use crate::indices::check_indices;
use crate::{Ceed, Error, Index, Result};

/// Which entries of an L-vector each element takes. Clones are cheap.
///
/// ```
/// use ceed::{ElemMap, ElemShape};
///
/// // Two edges of a line of three nodes, with two components that lie three entries apart.
/// let shape = ElemShape { elements: 2, nodes: 2, components: 2 };
/// let map = ElemMap::with_offsets(shape, 6, 3, &[0, 1, 1, 2])?;
/// assert_eq!(map.l_index(1, 0, 1), 4);
/// # Ok::<(), ceed::Error>(())
/// ```
#[derive(Clone)]
pub struct ElemMap {
    layout: ELayout,
    l_len: usize,
    /// Only the component stride counts where there are offsets.
    strides: Strides,
    offsets: Option<Arc<Vec<u32>>>,
    orientation: Option<Arc<Vec<i8>>>,
    /// The coefficients of `orientation` for each node: 0, 1 or 3.
    bands: usize,
}

impl ElemMap {
    /// Node `i` of element `e` has component `c` at `offsets[e·nodes + i] + c·component_stride`, in an
    /// L-vector of `l_len` entries. Any entry may be taken any number of times.
    pub fn with_offsets(
        shape: ElemShape,
        l_len: usize,
        component_stride: usize,
        offsets: &[impl Index],
    ) -> Result<Self> {
        check_length("the array of offsets", offsets.len(), count_offsets(shape)?)?;
        let reach = (shape.components as u128 - 1) * component_stride as u128;
        let end = (l_len as u128).saturating_sub(reach).min(u32::MAX.into()) as usize;
        let offsets = check_indices("restriction", offsets, end, |k, offset| {
            let (element, node) = (k / shape.nodes, k % shape.nodes);
            let limit = match (end, reach) {
                (0xffff_ffff, _) => "offsets are stored in 32 bits".into(),
                (_, 0) => format!("the L-vector has {l_len} entries"),
                _ => {
                    format!("the L-vector has {l_len} entries and the last component lies {reach} further on")
                }
            };
            format!("element {element} has offset {offset} at its node {node}, but {limit}")
        })?;
        Self::new(shape, l_len, Strides { node: 0, component: component_stride, element: 0 }, Some(offsets))
    }

    /// Like [`with_offsets`](Self::with_offsets), from offsets in backend memory. They are copied to
    /// the host, where they are checked.
    ///
    /// # Safety
    /// `offsets` points to `elements · nodes` values, as for [`Ceed::borrow`].
    pub unsafe fn with_backend_offsets(
        ceed: &Ceed,
        shape: ElemShape,
        l_len: usize,
        component_stride: usize,
        offsets: *const u32,
    ) -> Result<Self> {
        // SAFETY: the caller's promise. The vector is only read, and transfers keep every bit.
        let words = unsafe { ceed.borrow::<f32>(offsets.cast_mut().cast(), count_offsets(shape)?)? };
        Self::with_offsets(shape, l_len, component_stride, bytemuck::cast_slice::<f32, u32>(&words.read()?))
    }

    /// Node `i` of element `e` has component `c` at `i·node + c·component + e·element`.
    pub fn with_strides(shape: ElemShape, l_len: usize, strides: Strides) -> Result<Self> {
        let map = Self::new(shape, l_len, strides, None)?;
        if shape.elements == 0 {
            return Ok(map);
        }
        let mut axes = [
            (strides.node, shape.nodes),
            (strides.component, shape.components),
            (strides.element, shape.elements),
        ];
        axes.sort_unstable();
        let (mut last, mut distinct) = (0, true);
        for (stride, count) in axes.into_iter().filter(|&(_, count)| count > 1) {
            distinct &= stride as u128 > last;
            last += stride as u128 * (count as u128 - 1);
        }
        if last >= l_len as u128 {
            let cause = format!(
                "element {} reaches entry {last}, but the L-vector has {l_len} entries",
                shape.elements - 1
            );
            return Err(Error::invalid("restriction", cause));
        }
        if distinct {
            return Ok(map);
        }
        // Entries may be taken more than once, which backends expect only of offsets.
        memory::stored_index(
            "the last offset of strides that overlap",
            map.l_index(shape.elements - 1, shape.nodes - 1, 0),
        )?;
        let mut offsets: Vec<u32> = memory::zeros(count_offsets(shape)?)?;
        offsets
            .iter_mut()
            .enumerate()
            .for_each(|(k, offset)| *offset = map.l_index(k / shape.nodes, k % shape.nodes, 0) as u32);
        Ok(Self { offsets: Some(Arc::new(offsets)), ..map })
    }

    /// For data that belongs to one element each, such as coefficients at quadrature points: the
    /// strides that backends are quickest with, which [`strides`](Self::strides) tells.
    pub fn with_backend_strides(shape: ElemShape) -> Result<Self> {
        let layout = ELayout::new(shape, 1)?;
        Self::new(
            shape,
            layout.len(),
            Strides { node: 1, component: shape.nodes, element: layout.block_len() },
            None,
        )
    }

    fn new(shape: ElemShape, l_len: usize, strides: Strides, offsets: Option<Vec<u32>>) -> Result<Self> {
        memory::length("the length of the L-vector", &[l_len])?;
        Ok(Self {
            layout: ELayout::new(shape, 1)?,
            l_len,
            strides,
            offsets: offsets.map(Arc::new),
            orientation: None,
            bands: 0,
        })
    }

    /// Changes the sign of each node, in all its components, for which `flips[e·nodes + i]` is true.
    pub fn oriented(self, flips: &[bool]) -> Result<Self> {
        check_length("the array of orientations", flips.len(), count_offsets(self.shape())?)?;
        let signs = memory::collect(flips.iter().map(|&flip| if flip { -1 } else { 1 }))?;
        Ok(Self { orientation: Some(Arc::new(signs)), bands: 1, ..self })
    }

    /// Multiplies each element's nodes by a tridiagonal matrix, as H(curl) spaces need. Its row `i` is
    /// the three `coefficients` from `3·(e·nodes + i)`, for nodes `i − 1`, `i` and `i + 1`; the two that
    /// fall outside the element must be 0.
    pub fn curl_oriented(self, coefficients: &[i8]) -> Result<Self> {
        check_length("the array of orientations", coefficients.len(), 3 * count_offsets(self.shape())?)?;
        if let Some(k) = coefficients.iter().position(|&coefficient| coefficient == i8::MIN) {
            let cause = format!(
                "element {} has the coefficient -128, whose magnitude is no i8",
                k / (3 * self.shape().nodes)
            );
            return Err(Error::invalid("orientation", cause));
        }
        let mut elements = coefficients.chunks(3 * self.shape().nodes);
        if let Some(element) = elements.position(|rows| rows[0] != 0 || rows[rows.len() - 1] != 0) {
            let cause = format!(
                "the first or last coefficient of element {element} is not 0, but has no node to multiply"
            );
            return Err(Error::invalid("orientation", cause));
        }
        Ok(Self { orientation: Some(Arc::new(memory::copy(coefficients)?)), bands: 3, ..self })
    }

    /// The same with the magnitudes of its orientation's coefficients, as assembling a diagonal needs.
    #[must_use]
    pub fn unsigned(self) -> Self {
        let magnitudes =
            self.orientation.as_ref().map(|signed| Arc::new(signed.iter().map(|c| c.abs()).collect()));
        if self.bands == 3 { Self { orientation: magnitudes, ..self } } else { self.unoriented() }
    }

    /// The same without its orientation.
    #[must_use]
    pub fn unoriented(self) -> Self {
        Self { orientation: None, bands: 0, ..self }
    }

    /// With the orientation of another map, which has the same elements and nodes if it has any.
    pub fn oriented_like(self, other: &Self) -> Result<Self> {
        if other.bands > 0 {
            check_length("the other map's nodes", other.shape().nodes, self.shape().nodes)?;
            check_length("the other map's elements", other.shape().elements, self.shape().elements)?;
        }
        Ok(Self { orientation: other.orientation.clone(), bands: other.bands, ..self })
    }

    /// Whether both take the same entries in the same way.
    pub fn same_as(&self, other: &Self) -> bool {
        let sizes = |map: &Self| (map.layout, map.l_len, map.strides, map.bands);
        sizes(self) == sizes(other) && self.offsets == other.offsets && self.orientation == other.orientation
    }

    /// The entries of the L-vector that an element takes, by component and then by node.
    pub fn entries(&self, element: usize) -> impl Iterator<Item = usize> {
        let ElemShape { nodes, components, .. } = self.shape();
        (0..components).flat_map(move |c| (0..nodes).map(move |node| self.l_index(element, node, c)))
    }

    /// Interleaves each run of `width` elements in the E-vector, for SIMD across elements. The last
    /// block is filled up with copies of the last element, which the transpose ignores.
    pub fn blocked(self, width: usize) -> Result<Self> {
        let layout = ELayout::new(self.shape(), width)?;
        if self.offsets.is_some() || self.orientation.is_some() {
            memory::stored_index("the number of offsets", layout.node_count())?;
        }
        Ok(Self { layout, ..self })
    }

    /// The numbers of elements, nodes and components.
    pub fn shape(&self) -> ElemShape {
        self.layout.shape()
    }

    /// The order of an E-vector.
    pub fn layout(&self) -> ELayout {
        self.layout
    }

    /// The length of an L-vector.
    pub fn l_len(&self) -> usize {
        self.l_len
    }

    /// The offsets, element by element. Of strided maps, only one that may take an entry twice has any.
    pub fn offsets(&self) -> Option<&[u32]> {
        self.offsets.as_ref().map(|offsets| &offsets[..])
    }

    /// The strides in the L-vector. For a map made from offsets, only that of components is not 0.
    pub fn strides(&self) -> Strides {
        self.strides
    }

    /// The orientation's coefficients: for each node none, its sign, or its three of a tridiagonal row.
    pub fn orientation(&self) -> &[i8] {
        self.orientation.as_ref().map_or(&[], |coefficients| coefficients)
    }

    /// How many coefficients of the [`orientation`](Self::orientation) each node has.
    pub fn bands(&self) -> usize {
        self.bands
    }

    /// Where an element's node has a component in the L-vector.
    ///
    /// # Panics
    /// May, if there is no such element or node.
    #[inline]
    pub fn l_index(&self, element: usize, node: usize, component: usize) -> usize {
        let first = match &self.offsets {
            Some(offsets) => offsets[element * self.shape().nodes + node] as usize,
            None => node * self.strides.node + element * self.strides.element,
        };
        first + component * self.strides.component
    }

    /// The nodes that an element's `node` is made of after orientation, each with its coefficient.
    pub fn terms(&self, element: usize, node: usize) -> impl Iterator<Item = (usize, i8)> + use<> {
        let k = element * self.shape().nodes + node;
        let row = match self.bands {
            0 => [0, 1, 0],
            1 => [0, self.orientation()[k], 0],
            _ => [0, 1, 2].map(|band| self.orientation()[3 * k + band]),
        };
        (0..3).filter(move |&band| row[band] != 0).map(move |band| (node + band - 1, row[band]))
    }

    /// For backends: reorders an array that has `each` items for every node of every element, such as
    /// the offsets, as the nodes of one component are ordered in an E-vector.
    pub fn interleave<'a, I: bytemuck::Pod>(&self, items: &'a [I], each: usize) -> Result<Cow<'a, [I]>> {
        let (layout, nodes) = (self.layout, self.shape().nodes);
        if layout.width() == 1 || items.is_empty() {
            return Ok(Cow::Borrowed(items));
        }
        let mut interleaved: Vec<I> = memory::zeros(layout.node_count() * each)?;
        for (k, slot) in interleaved.chunks_exact_mut(each).enumerate() {
            let (block, node, lane) =
                (k / (nodes * layout.width()), k / layout.width() % nodes, k % layout.width());
            slot.copy_from_slice(&items[(layout.element(block, lane) * nodes + node) * each..][..each]);
        }
        Ok(Cow::Owned(interleaved))
    }
}

fn count_offsets(shape: ElemShape) -> Result<usize> {
    Ok(memory::stored_index("the number of offsets", ELayout::new(shape, 1)?.node_count())? as usize)
}

impl fmt::Debug for ElemMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ElemMap")
            .field("layout", &self.layout)
            .field("l_len", &self.l_len)
            .finish_non_exhaustive()
    }
}
