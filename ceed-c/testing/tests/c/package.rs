//! The header, the libraries' symbols, and the CMake files.

use std::collections::BTreeSet;
use std::process::Command;

use crate::support::{PREFIX, root, run};

const GENERATED: &str = include_str!(concat!(env!("OUT_DIR"), "/ceedrs.h"));

#[test]
fn the_header_is_up_to_date_and_fits_cxx_beside_libceed() {
    ceed_plugin_testing::check_header(&root("ceed-c/include/ceedrs.h"), GENERATED);
}

#[test]
fn both_libraries_define_the_headers_functions_and_nothing_else() {
    let declared: BTreeSet<_> = (GENERATED.lines().filter(|line| !line.starts_with([' ', '/', 't'])))
        .filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next())
        .filter(|name| cfg!(feature = "mpi") || !name.starts_with("ceedrs_mpi_"))
        .collect();
    assert!(declared.iter().all(|name| name.starts_with("ceedrs_")), "{declared:?}");
    for (library, which) in [("libceedrs.so", "--dynamic"), ("libceedrs.a", "--extern-only")] {
        let symbols =
            run(Command::new("nm").args([which, "--defined-only"]).arg(PREFIX.join("lib").join(library)));
        let defined: BTreeSet<_> = symbols.lines().filter_map(|line| line.split(' ').nth(2)).collect();
        assert_eq!(defined, declared, "{library}");
    }
}

#[test]
#[ignore = "needs CMake"]
fn with_cmake_the_reservoir_example_runs_on_either_library() -> std::io::Result<()> {
    let build = tempfile::tempdir()?;
    let outputs = ["OFF", "ON"].map(|is_static| {
        let mut configure = Command::new("cmake");
        configure.arg("-S").arg(root("examples/reservoir-cpp")).arg("-B").arg(build.path());
        configure.arg(format!("-DSTATIC={is_static}")).arg("-DCMAKE_CXX_FLAGS=-Wall -Wpedantic -Werror");
        run(configure.env("CMAKE_PREFIX_PATH", &*PREFIX));
        run(Command::new("cmake").arg("--build").arg(build.path()));
        let program = build.path().join("reservoir");
        let needs = run(Command::new("readelf").arg("--dynamic").arg(&program));
        assert_eq!(needs.contains("libceedrs"), is_static == "OFF", "{needs}");
        run(Command::new(program).arg("/cpu/self").env_remove("LD_LIBRARY_PATH"))
    });
    assert_eq!(outputs[0], outputs[1]);
    // Until water reaches the producer, the reservoir holds all that was injected.
    assert!(outputs[0].ends_with("injected 40.00, gained 40.00\n"), "{}", outputs[0]);
    Ok(())
}
