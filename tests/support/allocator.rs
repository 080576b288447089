//! An allocator for tests, which counts the live bytes and can refuse a thread's large allocations.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Smaller allocations are tables, whose size does not follow the input's.
const LARGE_BYTES: usize = 9000;

/// Those of the whole process.
pub static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The large allocations that this thread may still make.
    static GRANTS: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// Grants `work` ever more large allocations, from `first` on, until it succeeds. Returns its errors until then.
#[track_caller]
pub fn refusals<T, E>(first: usize, mut work: impl FnMut() -> Result<T, E>) -> Vec<E> {
    let attempt = |granted| {
        GRANTS.set(granted);
        let outcome = work();
        GRANTS.set(usize::MAX);
        outcome.err()
    };
    let errors: Vec<_> = (first..).map_while(attempt).collect();
    assert!(!errors.is_empty(), "nothing was refused");
    errors
}

struct Rationed;

#[global_allocator]
static ALLOCATOR: Rationed = Rationed;

/// Lets `allocate` take a block from `old` to `new` bytes, if this thread may.
fn resize(old: usize, new: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    let granted = new <= old || new < LARGE_BYTES || GRANTS.replace(GRANTS.get().saturating_sub(1)) > 0;
    let start = if granted { allocate() } else { std::ptr::null_mut() };
    if !start.is_null() {
        LIVE_BYTES.fetch_add(new.wrapping_sub(old), Ordering::Relaxed);
    }
    start
}

// SAFETY: the system's allocator does all the work, on the callers' promises, and null is a valid answer.
#[allow(clippy::undocumented_unsafe_blocks, reason = "stated once, above")]
unsafe impl GlobalAlloc for Rationed {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        resize(0, layout.size(), || unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        resize(0, layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        resize(layout.size(), bytes, || unsafe { System.realloc(start, layout, bytes) })
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Ordering::Relaxed);
        unsafe { System.dealloc(start, layout) }
    }
}
