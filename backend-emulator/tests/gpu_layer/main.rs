//! What the GPU layer does beyond the conformance suite: its cache, its recordings, and a full device.

#[cfg(unix)]
mod cache;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ceed_backend_emulator::Emulator;
use ceed_backend_gpu::KernelCache;
use ceed_core::{BlockPattern, Ceed, Error, Identity, Ilu0, LinearOperator, Result, Solver, Stamp, Vector};

fn open(emulator: Emulator) -> Ceed {
    Ceed::from_backend("/emulator", ceed_backend_gpu::backend(emulator, &Default::default()).unwrap())
}

/// Takes a dot product on a new context with this cache. Returns how many kernels were compiled.
fn compilations(cache: &Path) -> usize {
    let count = Arc::new(AtomicUsize::new(0));
    let counter = count.clone();
    let emulator = Emulator::new(32).unwrap().with_observer(move |_| {
        counter.fetch_add(1, Ordering::Relaxed);
        Ok(())
    });
    let cache = KernelCache::new(Some(cache.into()));
    let backend = ceed_backend_gpu::backend_with_cache(emulator, &Default::default(), cache);
    let ceed = Ceed::from_backend("/emulator", backend.unwrap());
    for len in [3, 5000] {
        let x = ceed.vector_from(&vec![2.0; len]).unwrap();
        assert_eq!(x.dot(&x).unwrap(), 4.0 * len as f64);
    }
    count.load(Ordering::Relaxed)
}

#[test]
fn a_kernel_is_compiled_once_for_all_sizes_and_contexts() {
    let cache = tempfile::tempdir().unwrap();
    assert_eq!(compilations(cache.path()), 1);
    assert_eq!(compilations(cache.path()), 0);
}

#[test]
fn spare_threads_compile_the_waiting_kernels_with_the_first_that_is_launched() {
    for (threads, at_first) in [(1, 1), (4, 2)] {
        let count = Arc::new(AtomicUsize::new(0));
        let counter = count.clone();
        let emulator = Emulator::new(32).unwrap().with_observer(move |_| {
            counter.fetch_add(1, Ordering::Relaxed);
            Ok(())
        });
        let mut options = ceed_core::backend::Options::default();
        options.threads = Some(threads.try_into().unwrap());
        let backend = ceed_backend_gpu::backend_with_cache(emulator, &options, KernelCache::new(None));
        let ceed = Ceed::from_backend("/emulator", backend.unwrap());
        let a = ceed.matrix(&BlockPattern::new(1, &[0, 1], &[0]).unwrap(), &[3.0]).unwrap();
        let (x, mut y) = (ceed.vector_from(&[2.0]).unwrap(), ceed.vector(1).unwrap());
        assert_eq!((x.dot(&x).unwrap(), count.load(Ordering::Relaxed)), (4.0, at_first));
        a.apply(&x, &mut y).unwrap();
        assert_eq!((y.to_vec().unwrap(), count.load(Ordering::Relaxed)), (vec![6.0], 2));
    }
}

#[test]
fn a_damaged_entry_is_compiled_again_and_replaced() {
    let cache = tempfile::tempdir().unwrap();
    compilations(cache.path());
    let entry = cache.path().read_dir().unwrap().next().unwrap().unwrap().path();
    let whole = std::fs::read(&entry).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&flipped[..], &whole[..whole.len() / 2], &[], &[0xfe; 5000]] {
        std::fs::write(&entry, damaged).unwrap();
        assert_eq!([compilations(cache.path()), compilations(cache.path())], [1, 0]);
    }
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_time() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let under_a_file = file.path().join("cache");
    assert_eq!([compilations(&under_a_file), compilations(&under_a_file)], [1, 1]);
}

#[test]
fn a_solve_that_fills_the_device_at_any_point_fails_cleanly() {
    const ROWS: usize = 300;
    let ceed = open(Emulator::new(32).unwrap().with_capacity(5 << 20));
    let indices: Vec<usize> = (0..=ROWS).collect();
    let pattern = BlockPattern::new(1, &indices, &indices[..ROWS]).unwrap();
    let b = ceed.vector_from(&[6.0; ROWS]).unwrap();
    let solve = || {
        let (a, mut x) = (ceed.matrix(&pattern, &[2.0; ROWS])?, ceed.vector(ROWS)?);
        Solver::bicgstab().solve(&a, &Ilu0::new(&a)?, &b, &mut x)?;
        x.to_vec()
    };
    assert_eq!(solve().unwrap(), [3.0; ROWS]);

    let mut ballast: Vec<Vector> = std::iter::from_fn(|| ceed.vector(128).ok()).collect();
    let mut failures = 0;
    let x = loop {
        let held = ceed.memory().bytes;
        match solve() {
            Ok(x) => break x,
            Err(error) => assert!(matches!(error, Error::OutOfMemory { .. }), "{error}"),
        }
        assert_eq!(ceed.memory().bytes, held);
        assert_eq!(b.norm_max().unwrap(), 6.0);
        failures += 1;
        ballast.pop();
    };
    assert!(failures > 20, "only {failures} attempts ran out of memory");
    assert_eq!(x, [3.0; ROWS]);
}

/// 2 I, which claims to be recordable whatever `apply` does besides.
struct Claimed<F>(Stamp, F);

impl<F: Fn(&Vector) -> Result<()>> LinearOperator for Claimed<F> {
    fn shape(&self) -> (usize, usize) {
        (2, 2)
    }

    fn apply(&self, x: &Vector, y: &mut Vector) -> Result<()> {
        (self.1)(x)?;
        y.axpby(2.0, x, 0.0)
    }

    fn recordable(&self) -> Option<Stamp> {
        Some(self.0)
    }
}

#[test]
fn an_operator_that_wrongly_claims_to_be_recordable_is_refused() {
    let ceed = open(Emulator::new(32).unwrap());
    let (b, mut x) = (ceed.vector_from(&[2.0, 4.0]).unwrap(), ceed.vector(2).unwrap());
    let mut solver = Solver::cg();
    let reads_back = Claimed(Stamp::new(), |x: &Vector| x.norm_2().map(drop));
    let error = solver.solve(&reads_back, &Identity, &b, &mut x).unwrap_err();
    assert!(error.to_string().contains("claims to be recordable"), "{error}");

    solver.solve(&Claimed(Stamp::new(), |_: &Vector| Ok(())), &Identity, &b, &mut x).unwrap();
    assert_eq!(x.to_vec().unwrap(), [1.0, 2.0]);
}
