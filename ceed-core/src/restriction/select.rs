//! Maps that are made from a part of another.

use super::{ElemMap, ElemShape};
use crate::backend::memory;
use crate::{Error, Result};

impl ElemMap {
    /// The map of these elements alone, on the same L-vector.
    pub fn of_elements(&self, elements: &[usize]) -> Result<Self> {
        let ElemShape { elements: count, nodes, .. } = self.shape();
        if let Some(element) = elements.iter().find(|&&element| element >= count) {
            return Err(Error::invalid(
                "restriction",
                format!("it has {count} elements, so none is {element}"),
            ));
        }
        let of = |&element: &usize| (0..nodes).map(move |node| self.l_index(element, node, 0));
        let offsets = memory::collect(elements.iter().flat_map(of))?;
        let shape = ElemShape { elements: elements.len(), ..self.shape() };
        let map = Self::with_offsets(shape, self.l_len(), self.strides().component, &offsets)?;
        let each = nodes * self.bands();
        let rows = elements.iter().flat_map(|element| &self.orientation()[element * each..][..each]);
        match self.bands() {
            0 => Ok(map),
            1 => map.oriented(&memory::collect(rows.map(|&sign| sign < 0))?),
            _ => map.curl_oriented(&memory::collect(rows.copied())?),
        }
    }

    /// The same elements on an L-vector of `l_len` entries, in which `place` finds each entry that they take.
    /// The components of all nodes must stay equally far apart.
    pub fn renumbered(&self, l_len: usize, place: impl Fn(usize) -> usize) -> Result<Self> {
        let shape = self.shape();
        let at = |k: usize, component| place(self.l_index(k / shape.nodes, k % shape.nodes, component));
        let offsets = memory::collect((0..shape.elements * shape.nodes).map(|k| at(k, 0)))?;
        let stride = offsets
            .first()
            .filter(|_| shape.components > 1)
            .map_or(0, |&first| at(0, 1).saturating_sub(first));
        let expected = |k: usize, c: usize| offsets[k].saturating_add(c.saturating_mul(stride));
        match (0..offsets.len()).find(|&k| (1..shape.components).any(|c| at(k, c) != expected(k, c))) {
            None => Self::with_offsets(shape, l_len, stride, &offsets)?.oriented_like(self),
            Some(k) => {
                let (element, node) = (k / shape.nodes, k % shape.nodes);
                let cause = format!("renumbering parts the components of node {node} of element {element}");
                Err(Error::invalid("restriction", cause))
            }
        }
    }
}
