//! `ceed solve` on systems whose answers are known.

use serde_json::json;

use crate::support::{ANTIDIAGONAL, Folder, TRIDIAGONAL, assert_close, assert_has};

#[test]
fn by_default_x_is_all_ones_after_half_an_iteration_of_exact_ilu() {
    let folder = Folder::with_matrix(TRIDIAGONAL);
    let expected = json!({
        "rows": 3, "block_size": 1, "converged": true, "reason": "converged", "iterations": 0.5,
        "solver": "bicgstab", "pc": "ilu0",
    });
    assert_has(&folder.json("solve a.mtx --out x.mtx", 0), expected);
    assert_close(&folder.read_vector("x.mtx"), &[1.0; 3], 1e-14);
    let (text, errors) = folder.text("solve a.mtx", 0);
    assert!(text.contains("converged after 0.5 iterations") && errors.is_empty(), "{text}{errors}");
}

#[test]
fn every_method_and_preconditioner_finds_the_solution() {
    let folder = Folder::with_matrix("4 4 8\n1 1 4\n1 2 1\n2 1 1\n2 2 3\n2 4 1\n3 3 2\n4 2 1\n4 4 5\n");
    folder.write_vector("b.mtx", &[6.0, 11.0, 6.0, 22.0]);
    for solver in ["bicgstab", "cg", "gmres"] {
        for pc in ["none", "jacobi", "block-jacobi", "ilu0", "chebyshev"] {
            folder.json(
                &format!("solve a.mtx --rhs b.mtx --solver {solver} --pc {pc} --block-size 2 --out x"),
                0,
            );
            assert_close(&folder.read_vector("x"), &[1.0, 2.0, 3.0, 4.0], 1e-7);
        }
    }
}

#[test]
fn the_solution_is_written_to_the_last_bit() {
    let folder = Folder::with_matrix("3 3 3\n1 1 1\n2 2 1\n3 3 1\n");
    let b = [0.1 + 0.2, -1.0 / 3.0, 1e-100 * std::f64::consts::PI];
    folder.write_vector("b.mtx", &b);
    folder.json("solve a.mtx --rhs b.mtx --solver cg --pc none --out x.mtx", 0);
    assert_eq!(folder.read_vector("x.mtx"), b);
}

#[test]
fn block_preconditioners_pivot_where_point_jacobi_cannot() {
    let folder = Folder::with_matrix(&format!("% ISTL_STRUCT blocked 2 2\n{ANTIDIAGONAL}"));
    assert_has(&folder.json("solve a.mtx", 0), json!({ "block_size": 2, "iterations": 0.5 }));
    assert_eq!(folder.json("solve a.mtx --pc block-jacobi", 0)["iterations"], 0.5);
    assert_eq!(folder.json("solve a.mtx --pc jacobi", 1)["reason"], "singular_block");
    assert_eq!(folder.json("solve a.mtx --block-size 1", 1)["reason"], "singular_block");
}

#[test]
fn block_sizes_that_cover_the_matrix_make_block_jacobi_exact() {
    let folder = Folder::with_matrix("3 3 3\n1 1 5\n2 3 2\n3 2 1\n");
    let solve = "solve a.mtx --pc block-jacobi --block-sizes sizes";
    let utf16: Vec<u8> = "\u{feff}1\r\n2\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for contents in [b"1 2".as_slice(), "\u{feff}1\r\n\r\n\t2\r\n".as_bytes(), &utf16] {
        folder.write("sizes", contents);
        assert_eq!(folder.json(solve, 0)["iterations"], 0.5);
    }
    folder.write("sizes", "2 1");
    assert_eq!(folder.json(solve, 1)["reason"], "singular_block");
}

#[test]
fn ilu_takes_whole_blocks_that_are_well_conditioned_unless_it_is_told_a_size() {
    for (corner, found) in [("3", 2), ("0.2500001", 1)] {
        let body = format!("4 4 8\n1 1 3\n1 2 1\n2 1 2\n2 2 5\n3 3 4\n3 4 1\n4 3 1\n4 4 {corner}\n");
        let folder = Folder::with_matrix(&body);
        for (options, size) in [("", found), ("--block-size 1", 1), ("--pc jacobi", 1)] {
            assert_eq!(folder.json(&format!("solve a.mtx {options}"), 0)["block_size"], size, "{options}");
        }
    }
}

#[test]
fn a_petsc_files_own_vector_is_b_only_when_named() {
    let integers = |values: &[i32]| values.iter().flat_map(|n| n.to_be_bytes()).collect::<Vec<_>>();
    let matrix = [integers(&[1_211_216, 1, 1, 1, 1, 0]), 2_f64.to_be_bytes().into()];
    let vector = [integers(&[1_211_214, 1]), 6_f64.to_be_bytes().into()];
    let folder = Folder::new();
    folder.write("a.bin", [matrix, vector].concat().concat());
    assert_eq!(folder.json("info a.bin", 0)["vector_length"], 1);
    for (rhs, x) in [("", 1.0), ("--rhs a.bin", 3.0)] {
        folder.json(&format!("solve a.bin {rhs} --out x.mtx"), 0);
        assert_eq!(folder.read_vector("x.mtx"), [x]);
    }
}

#[test]
fn every_repeat_starts_from_zero() {
    let folder = Folder::new();
    let once = folder.json("solve reservoir:6x5x4 --out once.mtx", 0);
    let thrice = folder.json("solve reservoir:6x5x4 --out thrice.mtx --repeat 3", 0);
    assert_has(&thrice, json!({ "repeats": 3, "iterations": once["iterations"], "rhs": "generated" }));
    assert_eq!(folder.read_vector("once.mtx"), folder.read_vector("thrice.mtx"));
    for stage in ["analyse", "setup", "solve", "first_setup", "first_solve"] {
        assert!(thrice[format!("{stage}_seconds")].as_f64().unwrap() > 0.0);
    }
}

#[test]
fn either_tolerance_can_end_the_solve() {
    // ‖b‖ = ‖(5, 8, 4)‖ is just over 10.
    let folder = Folder::with_matrix(TRIDIAGONAL);
    assert_eq!(folder.json("solve a.mtx --atol 11", 0)["iterations"], 0.0);
    assert_eq!(folder.json("solve a.mtx --atol 10", 0)["iterations"], 0.5);
    assert_eq!(folder.json("solve a.mtx --rtol 1", 0)["iterations"], 0.0);
}

#[test]
fn the_last_iterate_is_written_when_the_limit_is_reached() {
    // One step of CG on diag(1, 2) is x = b·(bᵀb / bᵀAb) with b = (1, 2).
    let folder = Folder::with_matrix("2 2 2\n1 1 1\n2 2 2\n");
    let json = folder.json("solve a.mtx --solver cg --pc none --max-iterations 1 --out x.mtx", 1);
    assert_has(&json, json!({ "converged": false, "reason": "iteration_limit", "iterations": 1.0 }));
    assert_close(&folder.read_vector("x.mtx"), &[5.0 / 9.0, 10.0 / 9.0], 1e-14);
    assert_close(&[json["relative_residual"].as_f64().unwrap()], &[2.0 / 9.0], 1e-14);
}

#[test]
fn a_system_of_size_zero_is_solved() {
    let folder = Folder::with_matrix("0 0 0\n");
    assert_has(&folder.json("solve a.mtx --out x.mtx", 0), json!({ "rows": 0, "iterations": 0.0 }));
    assert!(folder.read_vector("x.mtx").is_empty());
    assert_has(&folder.json("info a.mtx", 0), json!({ "entries": 0, "frobenius_norm": 0.0 }));
}
