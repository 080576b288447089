//! The command under `ulimit`, and killed while it writes.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Folder, assert_has, assert_mentions};

/// The status and the JSON of the command on one thread, under `ulimit` with these options.
fn limited(folder: &Folder, limit: &str, arguments: &str) -> (Option<i32>, Value) {
    let script = format!("ulimit {limit} && exec \"$0\" {arguments} --json");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_ceed")]).current_dir(&folder.0);
    shell.env("CEED_RESOURCE", "/cpu:threads=1").env_remove("CEED_PLUGIN_PATH").env_remove("RUST_BACKTRACE");
    let output = shell.output().unwrap();
    (output.status.code(), serde_json::from_slice(&output.stdout).unwrap_or_default())
}

fn names(folder: &Folder) -> Vec<std::ffi::OsString> {
    folder.0.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect()
}

#[test]
fn what_is_too_large_is_refused_by_name_in_a_gigabyte() {
    let folder = Folder::with_matrix("1 1 1\n1 1 1\n");
    for (name, sizes) in [("many", "5 5 1152921504606846976"), ("tall", "4294967295 1 1")] {
        folder.write(name, format!("%%MatrixMarket matrix coordinate real general\n{sizes}\n1 1 1\n"));
    }
    for (arguments, part) in [
        ("info many", "ends after 1 of the 1152921504606846976 entries"),
        ("info /dev/zero", "the line is longer"),
        ("solve a.mtx --rhs tall", "tall, line 2: not enough memory"),
        ("solve a.mtx --pc block-jacobi --block-sizes /dev/zero", "the line is longer"),
        ("solve a.mtx --repeat 1000001", "at most 1000000"),
        ("solve reservoir:200x200x100", "memory"),
        ("solve reservoir:1000x1000x1000", "32-bit indices"),
    ] {
        let (status, json) = limited(&folder, "-v 1000000", arguments);
        assert_eq!(status, Some(2), "{arguments}");
        assert_mentions(&json["error"], part);
    }
}

#[test]
fn a_solve_that_meets_the_memory_limit_at_any_point_says_so() {
    let folder = Folder::new();
    let run = |megabytes: usize, arguments| limited(&folder, &format!("-v {}", megabytes << 10), arguments);
    let least = (8..1000).step_by(8).find(|&cap| run(cap, "solve reservoir:2x2x2").0 == Some(0)).unwrap();
    let outcomes = (least..least + 200)
        .step_by(2)
        .map(|cap| run(cap, "solve reservoir:24x24x24 --block-size 1 --pc none --max-iterations 1"));
    for (refusals, (status, json)) in outcomes.enumerate() {
        if json["reason"] == "iteration_limit" {
            return assert!(refusals >= 3, "only {refusals} runs met the limit");
        }
        assert_eq!((status, &json["converged"]), (Some(2), &json!(false)), "{json}");
        assert_mentions(&json["error"], "memory");
    }
    panic!("no limit was high enough");
}

#[test]
fn a_write_that_fails_midway_keeps_the_old_file() {
    let folder = Folder::new();
    folder.write_vector("x.mtx", &[7.0]);
    let (status, json) = limited(&folder, "-f 2", "solve reservoir:6x6x6 --out x.mtx");
    assert_eq!(status, Some(2));
    assert_has(&json, json!({ "reason": "cannot_write", "converged": true }));
    assert_eq!((names(&folder), folder.read_vector("x.mtx")), (vec!["x.mtx".into()], vec![7.0]));
}

#[test]
fn a_kill_in_the_middle_of_writing_leaves_only_the_old_file() {
    let folder = Folder::new();
    folder.write_vector("x.gz", &[7.0]);
    let solve = "solve reservoir:40x40x40 --resource /cpu --pc none --max-iterations 1 --out x.gz";
    let mut child = folder.command(solve).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let (descriptors, place) = (format!("/proc/{}/fd", child.id()), folder.0.path().canonicalize().unwrap());
    let is_writing = || {
        std::fs::read_dir(&descriptors).into_iter().flatten().flatten().any(|open| {
            open.path().read_link().is_ok_and(|file| file.starts_with(&place))
                && open.path().metadata().is_ok_and(|file| file.len() > 1000)
        })
    };
    while !is_writing() {
        assert!(child.try_wait().unwrap().is_none(), "it ended before it was seen to write");
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!((names(&folder), folder.read_vector("x.gz")), (vec!["x.gz".into()], vec![7.0]));
}
