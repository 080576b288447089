//! Host arrays for kernels: zeroed, counted, and on huge pages when large.

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use bytemuck::Pod;
use ceed_core::backend::memory::{self, Charge, Meter};
use ceed_core::{Error, Result};
use memmap2::MmapMut;

const LINE: usize = 64;
/// Arrays of a quarter of this get whole huge pages, since walking page tables would cost more.
const HUGE_PAGE: usize = 2 << 20;

/// A fixed-length array. A SIMD load that starts at any of its entries stays inside its allocation.
pub struct Array<T> {
    start: NonNull<T>,
    len: usize,
    _storage: Storage,
    _charge: Charge,
}

#[expect(dead_code, reason = "held for its drop")]
enum Storage {
    Heap(Vec<u64>),
    Pages(MmapMut),
}

// SAFETY: the array owns its entries, like a `Vec`.
unsafe impl<T: Send> Send for Array<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Array<T> {}

impl<T: Pod> Array<T> {
    pub fn zeros(meter: &Meter, len: usize) -> Result<Self> {
        const { assert!(align_of::<T>() <= align_of::<u64>()) };
        let bytes = len.saturating_mul(size_of::<T>());
        let padded = bytes.saturating_add(LINE);
        let (start, storage) = if bytes < HUGE_PAGE / 4 {
            let mut words: Vec<u64> = memory::zeros((padded + LINE).div_ceil(8))?;
            let offset = words.as_ptr().align_offset(LINE);
            (NonNull::from(&mut words[offset..]).cast(), Storage::Heap(words))
        } else {
            // Arrays that are walked together would share cache sets if all began on a page boundary.
            let stagger = meter.read().allocations % 11 * 320;
            let mapped = (padded.saturating_add(stagger).div_ceil(HUGE_PAGE) + 1).saturating_mul(HUGE_PAGE);
            let mut pages = MmapMut::map_anon(mapped).map_err(|_| Error::OutOfMemory { bytes })?;
            let offset = pages.as_ptr().align_offset(HUGE_PAGE) + stagger;
            #[cfg(target_os = "linux")]
            let _only_a_hint = pages.advise(memmap2::Advice::HugePage);
            (NonNull::from(&mut pages[offset..]).cast(), Storage::Pages(pages))
        };
        Ok(Self { start, len, _storage: storage, _charge: meter.charge(bytes) })
    }

    pub fn copy_of(meter: &Meter, values: &[T]) -> Result<Self> {
        let mut array = Self::zeros(meter, values.len())?;
        array.copy_from_slice(values);
        Ok(array)
    }

    /// The first entry. Unlike a pointer from a slice, it may reach the padding.
    pub fn start(&self) -> *mut T {
        self.start.as_ptr()
    }
}

impl<T> Deref for Array<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the storage holds `len` initialised entries from `start`.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl<T> DerefMut for Array<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and `self` is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}
