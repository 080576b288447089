//! Installs the libraries that Cargo has built, and compiles programs against them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use ceed_plugin_testing::{ROOT, library_name, rust_plugin};

/// The installed tree. It has been moved, so every test shows that it can be.
pub static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
    let [first, prefix] =
        ["first", "moved"].map(|name| Path::new(env!("CARGO_TARGET_TMPDIR")).join("ceedrs").join(name));
    let _absent_at_first = fs::remove_dir_all(&prefix);
    run(Command::new(root("ceed-c/install.sh")).arg(&first).arg(rust_plugin("ceedrs").with_file_name("")));
    fs::rename(first, &prefix).unwrap();
    prefix
});

/// A path from the workspace's root.
pub fn root(path: &str) -> PathBuf {
    Path::new(ROOT).join(path)
}

/// The standard output of a command that must succeed.
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [out, error] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text).into_owned());
    assert!(output.status.success(), "{command:?}: {}\n{out}{error}", output.status);
    out
}

/// Compiles `source` with the flags that pkg-config gives, and returns what it prints on `resource`.
pub fn compile_and_run(compiler: &[&str], source: &Path, resource: &str) -> String {
    compile_and_start(compiler, source, resource, Command::new)
}

/// The same, where `start` makes the command for the program.
pub fn compile_and_start(
    compiler: &[&str],
    source: &Path,
    resource: &str,
    start: impl FnOnce(PathBuf) -> Command,
) -> String {
    let (folder, lib) = (tempfile::tempdir().unwrap(), PREFIX.join("lib"));
    let mut pkg_config = Command::new("pkg-config");
    let flags =
        run(pkg_config.env("PKG_CONFIG_PATH", lib.join("pkgconfig")).args(["--cflags", "--libs", "ceedrs"]));
    let mut build = Command::new(compiler[0]);
    build.current_dir(&folder).args(&compiler[1..]).args(["-Wall", "-Wpedantic", "-Werror"]).arg(source);
    run(build.args(flags.split_whitespace()).arg("-lm"));

    let mut program = start(folder.path().join("a.out"));
    if resource.starts_with("/fixture") {
        let (name, plugins) = ("ceed_plugin_fixtures", folder.path());
        std::os::unix::fs::symlink(rust_plugin(name), plugins.join(library_name(name))).unwrap();
        program.env("CEED_PLUGIN_PATH", plugins);
    }
    run(program.env("LD_LIBRARY_PATH", lib).env("CEED_RESOURCE", resource))
}

/// The command line for a program in C.
pub const C: &[&str] = &["cc", "-std=c99"];
