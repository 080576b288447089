//! Runs the programs in `c/`, which check their own results, and those in the manual.

use crate::support::{C, compile_and_run, root};

fn check(program: &str, resource: &str) {
    let source = root(&format!("ceed-c/testing/c/{program}.c"));
    assert_eq!(compile_and_run(C, &source, resource), "passed\n");
}

#[test]
fn matrices_wells_and_callbacks_give_known_solutions() {
    check("solving", "/cpu/self");
}

#[test]
fn they_do_so_where_backend_memory_is_not_the_hosts() {
    check("solving", "/fixture/emulator");
}

#[test]
fn restrictions_bases_and_gallery_operators_match_formulas() {
    check("elements", "/cpu/self");
}

#[test]
fn cells_convert_to_crs() {
    check("crs", "/cpu/self");
}

#[test]
fn null_and_mismatched_arguments_are_errors_that_name_their_cause() {
    check("errors", "/cpu/self");
}

#[test]
#[cfg(feature = "mpi")]
fn ranks_solve_for_a_well_that_spans_them_and_fail_together() {
    let (source, start) = (root("ceed-c/testing/c/ranks.c"), |program| crate::mpirun::mpirun(4, program));
    let printed = crate::support::compile_and_start(&["mpicc", "-std=c99"], &source, "/cpu/self", start);
    assert_eq!(printed.matches("passed").count(), 4);
}

/// What the manual's example in this language prints.
fn manual(language: &str, file: &str, compiler: &[&str]) -> String {
    let (page, folder) = (std::fs::read_to_string(root("docs/c.md")).unwrap(), tempfile::tempdir().unwrap());
    let block = page.split_once(&format!("```{language}\n")).and_then(|(_, rest)| rest.split_once("```"));
    std::fs::write(folder.path().join(file), block.unwrap().0).unwrap();
    compile_and_run(compiler, &folder.path().join(file), "/cpu/self")
}

#[test]
fn the_manuals_program_solves_its_system() {
    assert_eq!(manual("c", "solve.c", C), "x = 1 1 after 0.5 iterations\n");
}

#[test]
#[ignore = "needs gfortran"]
fn with_gfortran_the_manuals_program_calls_the_library() {
    assert_eq!(manual("fortran", "norm.f90", &["gfortran"]).trim(), "5.0");
}
