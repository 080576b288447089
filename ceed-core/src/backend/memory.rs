//! Counting backend memory, and allocating host memory without aborting.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Error, Result};

/// The backend memory of one context.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryUse {
    /// Bytes held now.
    pub bytes: usize,
    /// The most bytes held at once.
    pub peak_bytes: usize,
    /// How many allocations have been made.
    pub allocations: usize,
}

/// Keeps a backend's [`MemoryUse`]. Clones share one count.
#[derive(Clone, Default)]
pub struct Meter(Arc<Mutex<MemoryUse>>);

impl Meter {
    /// Counts an allocation until the result is dropped.
    pub fn charge(&self, bytes: usize) -> Charge {
        let mut count = self.0.lock();
        count.bytes += bytes;
        count.peak_bytes = count.peak_bytes.max(count.bytes);
        count.allocations += 1;
        Charge { meter: self.clone(), bytes }
    }

    /// The count so far.
    pub fn read(&self) -> MemoryUse {
        *self.0.lock()
    }
}

/// One allocation's share of a [`Meter`].
pub struct Charge {
    meter: Meter,
    bytes: usize,
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.meter.0.lock().bytes -= self.bytes;
    }
}

/// `len` zeros on the host, or [`Error::OutOfMemory`].
pub fn zeros<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    let values = bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory { bytes })?;
    #[cfg(target_os = "linux")]
    prefer_huge_pages(&values);
    Ok(values)
}

/// `len` copies of `value`, or [`Error::OutOfMemory`].
pub fn filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    collect(std::iter::repeat_n(value, len))
}

/// A copy of `values`, or [`Error::OutOfMemory`].
pub fn copy<T: Copy>(values: &[T]) -> Result<Vec<T>> {
    concat(&[values])
}

/// The parts back to back, or [`Error::OutOfMemory`].
pub fn concat<T: Copy>(parts: &[&[T]]) -> Result<Vec<T>> {
    let mut values = with_capacity(parts.iter().map(|part| part.len()).sum())?;
    parts.iter().for_each(|part| values.extend_from_slice(part));
    Ok(values)
}

/// The items as an array, or [`Error::OutOfMemory`].
#[inline]
pub fn collect<T>(items: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let mut values = Vec::new();
    extend(&mut values, items).map(|()| values)
}

/// The pairs as two arrays, or [`Error::OutOfMemory`].
pub fn unzip<T>(pairs: impl IntoIterator<Item = [T; 2]>) -> Result<[Vec<T>; 2]> {
    let mut pairs = pairs.into_iter();
    let (mut firsts, mut seconds) =
        (with_capacity(pairs.size_hint().0)?, with_capacity(pairs.size_hint().0)?);
    pairs.try_for_each(|[first, second]| {
        push(&mut firsts, first)?;
        push(&mut seconds, second)
    })?;
    Ok([firsts, seconds])
}

/// An empty array with room for `len` items, or [`Error::OutOfMemory`].
pub fn with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    reserve(&mut values, len).map(|()| values)
}

/// Appends the items, or some of them and gives [`Error::OutOfMemory`].
#[inline(always)]
pub fn extend<T>(values: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Result<()> {
    let mut items = items.into_iter();
    let (least, most) = items.size_hint();
    reserve(values, least)?;
    if most == Some(least) {
        values.extend(items);
        return Ok(());
    }
    items.try_for_each(|item| push(values, item))
}

/// Appends an item, or gives [`Error::OutOfMemory`].
#[inline(always)]
pub fn push<T>(values: &mut Vec<T>, item: T) -> Result<()> {
    reserve(values, 1)?;
    values.push(item);
    Ok(())
}

/// Makes room for `more` items, as [`Vec::reserve`] does, or gives [`Error::OutOfMemory`].
#[inline(always)]
pub fn reserve<T>(values: &mut Vec<T>, more: usize) -> Result<()> {
    #[cold]
    fn grow<T>(values: &mut Vec<T>, more: usize) -> Result<()> {
        let len = values.len().saturating_add(more).max(values.capacity().saturating_mul(2));
        values.try_reserve(more).map_err(|_| Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) })
    }
    if values.capacity() - values.len() < more { grow(values, more) } else { Ok(()) }
}

/// Filling a large fresh array otherwise takes less time than its page faults do.
#[cfg(target_os = "linux")]
fn prefer_huge_pages<T>(values: &[T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = values.as_ptr().cast::<u8>().cast_mut();
    let skipped = start.align_offset(HUGE_PAGE);
    let whole = size_of_val(values).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        // SAFETY: the range is within the array, and the advice changes none of its contents.
        unsafe { libc::madvise(start.add(skipped).cast(), whole, libc::MADV_HUGEPAGE) };
    }
}

/// A count as a stored index, or [`Error::TooLarge`]. `u32::MAX` is kept free as a marker.
pub fn stored_index(what: &'static str, count: usize) -> Result<u32> {
    Ok(bounded(what, &[count], u32::MAX as usize - 1)? as u32)
}

/// The product of `factors` as the length of a vector, or [`Error::TooLarge`].
pub fn length(what: &'static str, factors: &[usize]) -> Result<usize> {
    bounded(what, factors, isize::MAX as usize / size_of::<f64>())
}

/// The product of `factors`, or [`Error::TooLarge`] above `limit`.
pub fn bounded(what: &'static str, factors: &[usize], limit: usize) -> Result<usize> {
    let found = factors.iter().fold(1, |product: u128, &f| product.saturating_mul(f as u128));
    let limit = limit as u128;
    if found <= limit { Ok(found as usize) } else { Err(Error::TooLarge { what, found, limit }) }
}
