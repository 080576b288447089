//! Turns the two limits that would kill the process, of memory and of a file's size, into failures.
//!
//! The large arrays are allocated with a check, and their failures say more. But any other allocation may be
//! the one that meets the limit, and Rust then aborts.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::output::{Output, Rendered};

static ALLOCATION_FAILED: AtomicBool = AtomicBool::new(false);
static ENDING: AtomicBool = AtomicBool::new(false);
static LAST_WORDS: OnceLock<Rendered> = OnceLock::new();

/// From now on, writing past `ulimit -f` is an error, and an abort for lack of memory prints `out_of_memory`.
pub fn catch(out_of_memory: Output, json: bool) {
    LAST_WORDS.get_or_init(|| out_of_memory.render(json));
    // SAFETY: the handler makes only calls that are safe in one.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        libc::signal(libc::SIGABRT, on_abort as extern "C" fn(_) as libc::sighandler_t);
    }
}

extern "C" fn on_abort(signal: libc::c_int) {
    let words = LAST_WORDS.get().filter(|_| ALLOCATION_FAILED.load(Ordering::Relaxed));
    // SAFETY: these calls are async-signal-safe, and the texts are static.
    unsafe {
        if let Some(Rendered { stdout, stderr, status }) = words {
            // Several threads may run out at once. The first one speaks.
            while ENDING.swap(true, Ordering::Relaxed) {
                libc::pause();
            }
            libc::write(libc::STDOUT_FILENO, stdout.as_ptr().cast(), stdout.len());
            libc::write(libc::STDERR_FILENO, stderr.as_ptr().cast(), stderr.len());
            libc::_exit((*status).into());
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// The system's allocator, with a note of its failures.
struct Watched;

#[global_allocator]
static ALLOCATOR: Watched = Watched;

fn noted(start: *mut u8) -> *mut u8 {
    if start.is_null() {
        ALLOCATION_FAILED.store(true, Ordering::Relaxed);
    }
    start
}

// SAFETY: the system's allocator does all the work, on the callers' promises.
#[allow(clippy::undocumented_unsafe_blocks, reason = "stated once, above")]
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        noted(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        noted(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        noted(unsafe { System.realloc(start, layout, bytes) })
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        unsafe { System.dealloc(start, layout) }
    }
}
