//! `ceed solve` under `mpirun`.

#[path = "../../../tests/mpi/mpirun.rs"]
mod mpirun;

use serde_json::{Value, json};

use crate::support::{Folder, TRIDIAGONAL, assert_close, assert_has, assert_mentions};

/// The one JSON object that all ranks print between them.
fn solve(folder: &Folder, ranks: usize, arguments: &str, status: i32) -> Value {
    let mut command = mpirun::mpirun(ranks, env!("CARGO_BIN_EXE_ceed"));
    command.args(["solve", "--json"]).args(arguments.split_whitespace()).current_dir(&folder.0);
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout).unwrap();
    let objects: Vec<_> = text.lines().filter(|line| line.starts_with('{')).collect();
    assert_eq!(objects.len(), 1, "{text}");
    serde_json::from_str(objects[0]).unwrap()
}

#[test]
fn more_ranks_than_rows_give_the_solution_in_the_files_order() {
    let folder = Folder::with_matrix(TRIDIAGONAL);
    folder.write_vector("b.mtx", &[6.0, 15.0, 11.0]);
    for ranks in [1, 4] {
        assert_has(
            &solve(&folder, ranks, "a.mtx --rhs b.mtx --out x.mtx", 0),
            json!({ "ranks": ranks, "rows": 3 }),
        );
        assert_close(&folder.read_vector("x.mtx"), &[1.0, 2.0, 3.0], 1e-7);
    }
}

#[test]
fn cpr_finds_its_pressure_across_the_ranks() {
    let json = solve(&Folder::new(), 3, "reservoir:16x16x10 --pc cpr --overlap 1 --repeat 2", 0);
    assert_has(&json, json!({ "converged": true, "pressure_index": 1, "repeats": 2 }));
}

#[test]
fn a_failure_on_any_rank_is_reported_once_with_its_own_reason() {
    let folder = Folder::with_matrix("2 2 3\n1 1 1\n1 2 1\n2 2 0\n");
    let singular = solve(&folder, 2, "a.mtx", 1);
    assert_eq!(singular["reason"], "singular_block");
    assert_mentions(&singular["error"], "row 1,");
    assert_eq!(solve(&folder, 2, "missing.mtx", 2)["reason"], "bad_input");
    assert_eq!(solve(&folder, 2, "reservoir:8x8x4 --max-iterations 1", 1)["reason"], "iteration_limit");
}
