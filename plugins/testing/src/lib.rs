//! Finds and builds plugins for tests.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The root of the workspace.
pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// The example in C, from the root.
pub const C_EXAMPLE: &str = "examples/plugin-c/plugin.c";

/// The plugin of a crate that this one depends on. Cargo puts it beside the test that is running.
pub fn rust_plugin(name: &str) -> PathBuf {
    std::env::current_exe().expect("a test has a file").with_file_name(library_name(name))
}

/// The platform's name for a shared library.
pub fn library_name(name: &str) -> String {
    format!("{DLL_PREFIX}{name}{DLL_SUFFIX}")
}

/// Compiles `source`, a path from the root, to the library `name` in `folder`, with `CC` or else `cc`.
///
/// # Panics
/// If the compiler fails or warns.
pub fn c_plugin(source: &str, flags: &[&str], folder: &Path, name: &str) -> PathBuf {
    let library = folder.join(library_name(name));
    let mut compiler = Command::new(std::env::var_os("CC").unwrap_or("cc".into()));
    compiler.current_dir(ROOT).args(["-std=c11", "-O1", "-shared", "-fPIC", "-Iceed-plugin/include"]);
    compiler.args(["-Wall", "-Wpedantic", "-Werror"]).args(flags).arg(source).arg("-o").arg(&library);
    let output = compiler.output().expect("a C compiler is installed");
    assert!(output.status.success(), "{compiler:?}\n{}", String::from_utf8_lossy(&output.stderr));
    library
}

/// The C example as `/altered/NAME`, after the C statement `change` on its table `t` and its two resources
/// `r[0]` and `r[1]`, of which it lists the first.
pub fn altered_plugin(folder: &Path, name: &str, change: &str) -> PathBuf {
    let flags = [format!("-DPATH=\"/altered/{name}\""), format!("-DCHANGE={change}")];
    c_plugin("plugins/testing/c/altered.c", &flags.each_ref().map(String::as_str), folder, name)
}

/// Checks that the `committed` header is the `generated` one, compiles as C++, and leaves libCEED's names free.
/// With `CEED_UPDATE_HEADER` set, it is written first.
///
/// # Panics
/// If a check fails.
pub fn check_header(committed: &Path, generated: &str) {
    if std::env::var_os("CEED_UPDATE_HEADER").is_some() {
        std::fs::write(committed, generated).expect("the header can be written");
    }
    let current = std::fs::read_to_string(committed).is_ok_and(|header| header == generated);
    assert!(current, "the header is out of date: run this test with CEED_UPDATE_HEADER=1");

    let code = generated.lines().filter(|line| !line.trim_start().starts_with("//"));
    let mut words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
    assert_eq!(words.find(|word| word.starts_with("Ceed") || word.starts_with("CEED_")), None);
    let mut compiler = Command::new(std::env::var_os("CXX").unwrap_or("c++".into()));
    compiler.args(["-fsyntax-only", "-Wall", "-Werror", "-xc++"]).arg(committed);
    assert!(compiler.status().expect("a C++ compiler is installed").success());
}
