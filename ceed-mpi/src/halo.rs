//! Moves items of a vector along a route. They pass through the host, so any MPI serves any backend.

use ceed_core::{
    Ceed, ElemMap, ElemRestriction, ElemShape, LinearOperator, PinnedBuffer, Result, Scalar, Vector,
};

use crate::route::{Route, parts, parts_mut};

/// Some items of a vector, and room for them side by side.
pub struct Selection<T: Scalar> {
    restriction: ElemRestriction<T>,
    pub picked: Vector<T>,
}

/// The restriction that picks these items, of `width` entries each, from a vector of `count` items.
pub fn picking<T: Scalar>(
    ceed: &Ceed,
    count: usize,
    width: usize,
    items: &[u32],
) -> Result<ElemRestriction<T>> {
    let offsets: Vec<_> = items.iter().map(|&item| item as usize * width).collect();
    let shape = ElemShape { elements: items.len(), nodes: 1, components: width };
    ceed.restriction(&ElemMap::with_offsets(shape, count * width, 1, &offsets)?)
}

impl<T: Scalar> Selection<T> {
    /// As for [`picking`].
    pub fn new(ceed: &Ceed, count: usize, width: usize, items: &[u32]) -> Result<Self> {
        let restriction = picking(ceed, count, width, items)?;
        Ok(Self { picked: restriction.e_vector()?, restriction })
    }

    pub fn pick(&mut self, from: &Vector<T>) -> Result<&mut Vector<T>> {
        self.restriction.apply(from, &mut self.picked).map(|()| &mut self.picked)
    }

    /// Adds the picked items to their places.
    pub fn add_to(&self, vector: &mut Vector<T>) -> Result<()> {
        self.restriction.add_transposed(&self.picked, vector)
    }
}

pub struct Halo<T: Scalar> {
    pub route: Route,
    width: usize,
    sent: Selection<T>,
    /// The sent items and the wanted ones.
    staging: [PinnedBuffer<T>; 2],
}

impl<T: Scalar> Halo<T> {
    /// For vectors that have `count` items of `width` entries on this rank.
    pub fn new(ceed: &Ceed, route: Route, count: usize, width: usize) -> Result<Self> {
        Ok(Self {
            sent: Selection::new(ceed, count, width, &route.sent)?,
            staging: [
                ceed.pinned_buffer(route.sent.len() * width)?,
                ceed.pinned_buffer(route.wanted() * width)?,
            ],
            route,
            width,
        })
    }

    /// Overwrites `wanted` with those items of `x`, and runs `meanwhile` while they travel.
    pub fn fetch(
        &mut self,
        x: &Vector<T>,
        wanted: &mut Vector<T>,
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Self { route: Route { team, outgoing, incoming, .. }, width, sent, staging: [near, far] } = self;
        sent.pick(x)?.copy_to_slice(near)?;
        team.0.exchange(parts(outgoing, *width, near), parts_mut(incoming, *width, far), meanwhile)?;
        wanted.copy_from_slice(far)
    }

    /// The transpose: adds the items of `wanted` to their places in `y`.
    pub fn add_back(&mut self, wanted: &Vector<T>, y: &mut Vector<T>) -> Result<()> {
        let Self { route: Route { team, outgoing, incoming, .. }, width, sent, staging: [near, far] } = self;
        wanted.copy_to_slice(far)?;
        team.0.exchange(parts(incoming, *width, far), parts_mut(outgoing, *width, near), || Ok(()))?;
        sent.picked.copy_from_slice(near)?;
        sent.add_to(y)
    }
}
