//! Fills a rank's private vector from a spread one: with its own items, and with copies of others'.

use ceed_core::{Ceed, ElemRestriction, LinearOperator, Result, Scalar, Vector};

use crate::halo::{Halo, Selection, picking};
use crate::route::Route;

/// Where the items of a private vector come from.
pub struct Sources<'a> {
    /// The items of this rank's part of the spread vector, and of the private one.
    pub counts: [usize; 2],
    /// The own items that are taken; `None` for all.
    pub taken: Option<&'a [u32]>,
    /// The place of each of those in the private vector.
    pub own: &'a [u32],
    pub route: Route,
    /// The place of each item that the route brings.
    pub foreign: &'a [u32],
}

pub struct Extension<T: Scalar> {
    taken: Option<Selection<T>>,
    own: ElemRestriction<T>,
    halo: Halo<T>,
    foreign: Selection<T>,
}

impl<T: Scalar> Extension<T> {
    /// For items of `width` entries.
    pub fn new(ceed: &Ceed, width: usize, sources: Sources<'_>) -> Result<Self> {
        let Sources { counts: [spread, private], taken, own, route, foreign } = sources;
        Ok(Self {
            taken: taken.map(|items| Selection::new(ceed, spread, width, items)).transpose()?,
            own: picking(ceed, private, width, own)?,
            halo: Halo::new(ceed, route, spread, width)?,
            foreign: Selection::new(ceed, private, width, foreign)?,
        })
    }

    /// A private vector of zeros.
    pub fn vector(&self) -> Result<Vector<T>> {
        self.own.l_vector()
    }

    /// Overwrites `private`, and runs `meanwhile` while the copies travel. Items of one place add up.
    pub fn extend(
        &mut self,
        spread: &Vector<T>,
        private: &mut Vector<T>,
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Self { taken, own, halo, foreign } = self;
        halo.fetch(spread, &mut foreign.picked, || {
            let items = taken.as_mut().map(|taken| taken.pick(spread)).transpose()?;
            private.fill(T::zero())?;
            own.add_transposed(items.map_or(spread, |items| items), private)?;
            meanwhile()
        })?;
        foreign.add_to(private)
    }

    /// Overwrites `spread` with the own items, if all are taken.
    pub fn restrict(&self, private: &Vector<T>, spread: &mut Vector<T>) -> Result<()> {
        self.own.apply(private, spread)
    }

    /// The transpose of [`extend`](Self::extend). It overwrites `spread` if all items are taken, and else adds.
    pub fn add_back(&mut self, private: &Vector<T>, spread: &mut Vector<T>) -> Result<()> {
        match &mut self.taken {
            Some(taken) => self.own.apply(private, &mut taken.picked).and_then(|()| taken.add_to(spread))?,
            None => self.restrict(private, spread)?,
        }
        self.halo.add_back(self.foreign.pick(private)?, spread)
    }
}
