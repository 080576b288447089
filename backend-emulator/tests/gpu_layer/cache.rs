//! The kernel cache by itself: shared between processes, full, and with other things in an entry's place.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use ceed_backend_gpu::KernelCache;

/// Tells a test that it is its own child, and which cache to use.
const CHILD: &str = "CEED_TEST_CHILD_CACHE";

/// Gets the images of `kernels` kernels and checks them. Returns how many were compiled.
fn compilations(directory: &Path, kernels: usize) -> usize {
    let (cache, count) = (KernelCache::new(Some(directory.into())), Cell::new(0));
    for source in (0..kernels).map(|k| format!("kernel {k};")) {
        let expected = source.repeat(5000).into_bytes();
        let image = cache.get_or_compile("a compiler", "kernel", &source, || {
            count.set(count.get() + 1);
            Ok(expected.clone())
        });
        assert!(image.unwrap() == expected, "{source} has a wrong image");
    }
    count.get()
}

/// Starts the current test again, after the shell has run `first`.
fn child(first: &str, cache: &Path) -> Child {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{first}; exec \"$@\""), "sh"]).arg(std::env::current_exe().unwrap());
    shell.args(["--exact", std::thread::current().name().unwrap()]).env(CHILD, cache);
    shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[track_caller]
fn assert_passes(child: Child) {
    let output = child.wait_with_output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
}

fn entries(cache: &Path) -> Vec<PathBuf> {
    cache.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn processes_fill_one_cold_cache_at_once() {
    const KERNELS: usize = 100;
    if let Some(cache) = std::env::var_os(CHILD) {
        compilations(cache.as_ref(), KERNELS);
        return assert_eq!(compilations(cache.as_ref(), KERNELS), 0);
    }
    let folder = tempfile::tempdir().unwrap();
    let cache = folder.path().join("not/made/yet");
    // All wait for the end of their input.
    let mut children = [(); 6].map(|()| child("read -r line", &cache));
    children.iter_mut().for_each(|child| child.stdin = None);
    children.into_iter().for_each(assert_passes);
    assert_eq!((entries(&cache).len(), compilations(&cache, KERNELS)), (KERNELS, 0));
}

#[test]
fn a_limit_on_the_size_of_files_costs_only_time() {
    if let Some(cache) = std::env::var_os(CHILD) {
        return assert_eq!([(); 2].map(|()| compilations(cache.as_ref(), 1)), [1, 1]);
    }
    let cache = tempfile::tempdir().unwrap();
    assert_passes(child("ulimit -f 8", cache.path()));
    assert_eq!(entries(cache.path()).len(), 0);
}

#[test]
fn a_pipe_a_device_or_a_folder_in_place_of_an_entry_costs_only_time() {
    for (make, second_time) in [("mkfifo", 0), ("ln -s /dev/zero", 0), ("mkdir", 1)] {
        let cache = tempfile::tempdir().unwrap();
        compilations(cache.path(), 1);
        let script = format!("rm \"$0\" && {make} \"$0\"");
        assert!(
            Command::new("sh").args(["-c", &script]).args(entries(cache.path())).status().unwrap().success()
        );
        assert_eq!([(); 2].map(|()| compilations(cache.path(), 1)), [1, second_time], "{make}");
        assert_eq!(entries(cache.path()).len(), 1, "{make}");
    }
}
