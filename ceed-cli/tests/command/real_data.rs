//! Real systems, against what SciPy and OPM Flow found.

use serde_json::{Value, json};

use crate::data::data;
use crate::support::{self, Folder, assert_close, assert_has, assert_mentions};

/// Runs the command inside one folder of the test data.
fn run(folder: &str, arguments: &str, status: i32) -> Value {
    support::json(Folder::new().command(arguments).current_dir(data(folder)), status)
}

#[test]
#[ignore = "needs the test data"]
fn info_gives_the_listed_shape_entries_and_norm() {
    for (name, (rows, columns), entries, norm) in crate::listed::MATRICES.iter().copied() {
        let json = run("matrices", &format!("info {name}"), 0);
        assert_has(&json, json!({ "rows": rows, "columns": columns, "entries": entries }));
        assert_close(&[json["frobenius_norm"].as_f64().unwrap()], &[norm], 1e-8);
    }
}

#[test]
#[ignore = "needs the test data"]
fn a_complex_matrix_is_refused() {
    assert_mentions(&run("matrices", "info young1c.mtx", 2)["error"], "complex");
}

#[test]
#[ignore = "needs the test data"]
fn info_finds_the_known_traits() {
    let norne = json!({
        "entries": 2_883_492, "block_size": 3, "longest_block_row": 33, "levels": 194,
        "zero_diagonal_entries": 2, "symmetric_pattern": true, "symmetric_values": false,
    });
    assert_has(&run("reservoir", "info norne_step50_newton0_matrix.mm.gz", 0), norne);
    assert_eq!(run("matrices", "info steam2.mtx.gz", 0)["suggested_block_size"], 4);
    assert_eq!(run("matrices", "info west0479.mtx", 0)["missing_diagonal_entries"], 471);
    assert_eq!(run("matrices", "info 1138_bus.mtx", 0)["symmetric_values"], true);
}

#[test]
#[ignore = "needs the test data"]
fn iterations_are_within_one_of_flows() {
    for (system, matrix, rhs, flow) in [
        ("spe1_step18_newton2", "mm.gz", "mm", 14.5),
        ("spe1_2phase_step18_newton1", "mm", "mm", 11.0),
        ("spe1_thermal_step46_newton0", "mm.gz", "mm", 15.5),
        ("spe9_step41_newton0", "mm.gz", "mm.gz", 9.5),
        ("spe9_step41_newton1", "mm.gz", "mm.gz", 1.5),
        ("spe9_step42_newton0", "mm.gz", "mm.gz", 8.0),
        ("norne_step50_newton0", "mm.gz", "mm.gz", 32.5),
    ] {
        let json = run(
            "reservoir",
            &format!("solve {system}_matrix.{matrix} --rhs {system}_rhs.{rhs} --rtol 1e-2"),
            0,
        );
        assert!((json["iterations"].as_f64().unwrap() - flow).abs() <= 1.0, "{system}: {json}");
    }
}
