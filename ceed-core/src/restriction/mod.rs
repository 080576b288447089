//! Element restrictions: between an L-vector, which holds each unknown once, and an E-vector, in
//! which each element has its own copy.

mod layout;
mod map;
mod select;

use std::fmt;

pub use layout::{ELayout, ElemShape, Strides};
pub use map::ElemMap;
use once_cell::sync::OnceCell;

use crate::backend::object::Routine;
use crate::backend::{Description, Mode};
use crate::{Ceed, Error, LinearOperator, Result, Scalar, Stamp, Vector};

/// The operator E of an [`ElemMap`], on a backend. [`apply`](LinearOperator::apply) overwrites an
/// E-vector, and the transpose adds into an L-vector, in a fixed order and without atomics.
///
/// ```
/// use ceed::{Ceed, ElemMap, ElemShape, LinearOperator};
///
/// let ceed = Ceed::new("auto")?;
/// let shape = ElemShape { elements: 2, nodes: 2, components: 1 };
/// let edges = ceed.restriction(&ElemMap::with_offsets(shape, 3, 0, &[0, 1, 1, 2])?)?;
/// let (mut u, mut local) = (ceed.vector_from(&[1.0, 2.0, 3.0])?, edges.e_vector()?);
/// edges.apply(&u, &mut local)?;
/// assert_eq!(local.to_vec()?, [1.0, 2.0, 2.0, 3.0]);
/// edges.add_transposed(&local, &mut u)?;
/// assert_eq!(u.to_vec()?, [2.0, 6.0, 6.0]);
/// # Ok::<(), ceed::Error>(())
/// ```
pub struct ElemRestriction<T: Scalar = f64> {
    routine: Routine<T>,
    /// The bits of the offsets, once they have been asked for in backend memory.
    backend_offsets: OnceCell<Vector<f32>>,
    map: ElemMap,
    identity: Stamp,
    ceed: Ceed,
}

impl Ceed {
    /// The restriction that `map` describes.
    pub fn restriction<T: Scalar>(&self, map: &ElemMap) -> Result<ElemRestriction<T>> {
        let routine = Routine::new(self, Description::Restriction(map))?;
        Ok(ElemRestriction {
            routine,
            backend_offsets: OnceCell::new(),
            map: map.clone(),
            identity: Stamp::new(),
            ceed: self.clone(),
        })
    }

    /// The restriction that picks these entries of a vector of `len`.
    pub(crate) fn selection<T: Scalar>(&self, len: usize, entries: &[usize]) -> Result<ElemRestriction<T>> {
        let shape = ElemShape { elements: entries.len(), nodes: 1, components: 1 };
        self.restriction(&ElemMap::with_offsets(shape, len, 0, entries)?)
    }
}

impl<T: Scalar> ElemRestriction<T> {
    /// Its description, with the offsets on the host.
    pub fn map(&self) -> &ElemMap {
        &self.map
    }

    /// The order of its E-vectors.
    pub fn layout(&self) -> ELayout {
        self.map.layout()
    }

    /// The [`offsets`](ElemMap::offsets) in backend memory, for as long as the restriction lives.
    pub fn backend_offsets(&self) -> Result<Option<*const u32>> {
        let Some(offsets) = self.map.offsets() else { return Ok(None) };
        let words =
            self.backend_offsets.get_or_try_init(|| self.ceed.vector_from(bytemuck::cast_slice(offsets)))?;
        Ok(Some(words.as_ptr().cast()))
    }

    /// An L-vector of zeros.
    pub fn l_vector(&self) -> Result<Vector<T>> {
        self.ceed.vector(self.map.l_len())
    }

    /// An E-vector of zeros.
    pub fn e_vector(&self) -> Result<Vector<T>> {
        self.ceed.vector(self.layout().len())
    }

    /// l += Eᵀ e. On a GPU the first call builds the transposed map.
    pub fn add_transposed(&self, e: &Vector<T>, l: &mut Vector<T>) -> Result<()> {
        self.check(l, e, None)?;
        // SAFETY: the vectors are checked.
        unsafe { self.routine.apply(Mode::Transposed, &[e], &mut [l]) }
    }

    /// Overwrites `e`, of [`block_len`](ELayout::block_len) entries, with one block of E l.
    pub fn apply_block(&self, block: usize, l: &Vector<T>, e: &mut Vector<T>) -> Result<()> {
        self.check(l, e, Some(block))?;
        // SAFETY: the vectors and the block are checked.
        unsafe { self.routine.apply(Mode::ForwardBlock(block), &[l], &mut [e]) }
    }

    /// The transpose of [`apply_block`](Self::apply_block), added into `l`.
    pub fn add_transposed_block(&self, block: usize, e: &Vector<T>, l: &mut Vector<T>) -> Result<()> {
        self.check(l, e, Some(block))?;
        // SAFETY: the vectors and the block are checked.
        unsafe { self.routine.apply(Mode::TransposedBlock(block), &[e], &mut [l]) }
    }

    /// EᵀE·1. Without a curl orientation, that is how often each entry of an L-vector is taken.
    pub fn multiplicity(&self) -> Result<Vector<T>> {
        let (mut l, mut e) = (self.l_vector()?, self.e_vector()?);
        l.fill(T::one())?;
        self.apply(&l, &mut e)?;
        l.fill(T::zero())?;
        self.add_transposed(&e, &mut l)?;
        Ok(l)
    }

    fn check(&self, l: &Vector<T>, e: &Vector<T>, block: Option<usize>) -> Result<()> {
        let layout = self.layout();
        if let Some(block) = block.filter(|&block| block >= layout.blocks()) {
            return Err(Error::invalid(
                "block",
                format!("it is {block}, but there are {} blocks", layout.blocks()),
            ));
        }
        self.ceed.check("the L-vector", l, self.map.l_len())?;
        self.ceed.check("the E-vector", e, if block.is_some() { layout.block_len() } else { layout.len() })
    }
}

impl<T: Scalar> LinearOperator<T> for ElemRestriction<T> {
    fn shape(&self) -> (usize, usize) {
        (self.layout().len(), self.map.l_len())
    }

    fn apply(&self, l: &Vector<T>, e: &mut Vector<T>) -> Result<()> {
        self.check(l, e, None)?;
        // SAFETY: the vectors are checked.
        unsafe { self.routine.apply(Mode::Forward, &[l], &mut [e]) }
    }

    fn recordable(&self) -> Option<Stamp> {
        self.routine.is_native().then_some(self.identity)
    }
}

impl<T: Scalar> fmt::Debug for ElemRestriction<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ElemRestriction").field("map", &self.map).field("ceed", &self.ceed).finish()
    }
}
