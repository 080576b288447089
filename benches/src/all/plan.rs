//! The benchmarks that `all` runs, as their command lines.

/// The sizes, each ten times the last from `Large` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Size {
    /// It fits a CPU's cache, or leaves a GPU waiting for launches
    Small,
    Large,
    /// Ten times the large size, to see how time and memory grow
    Tenfold,
}

/// One run of a benchmark.
pub struct Case {
    pub line: String,
    /// Whether it also runs in `f32`.
    pub single: bool,
    /// Whether it runs at the tenfold size.
    pub grows: bool,
}

/// The same cases in the same order at every size.
pub fn cases(size: Size) -> Vec<Case> {
    // The stored values of a matrix. The other inputs move about as many bytes.
    let values = [100_000, 4_000_000, 40_000_000][size as usize];
    let (dofs, side) = (values / 8, (values as f64 / 63.0).cbrt().round());
    let (grid, scene) =
        (format!("{side}x{side}x{side}"), format!("scene:{}x{}", 20 + values / 50_000, values / 24));
    let mut cases = Vec::new();
    let mut add = |line: String, single, grows| cases.push(Case { line, single, grows });

    for graph in ["grid", "plane", "shuffled", "unstructured", "long-rows"] {
        for block in [1, 2, 4, 5, 7] {
            add(
                format!("solve {graph}:{block}:{values} --rtol 1e-3"),
                matches!(graph, "grid" | "unstructured"),
                block == 1 || block == 5,
            );
        }
        add(format!("amg {graph}:1:{values}"), graph == "grid", true);
    }
    for method in ["cg", "gmres"] {
        add(format!("solve unstructured:2:{values} --method {method} --rtol 1e-3"), true, true);
    }
    add(format!("amg unstructured:4:{values}"), true, true);
    add(format!("cpr reservoir:{grid}"), true, true);
    add(format!("wells --grid {grid} --standard {side} --multisegment {}", (side / 4.0).ceil()), false, true);
    for (blocks, mean) in [("1", 1), ("2", 2), ("4", 4), ("5", 5), ("7", 7), ("2-12", 8)] {
        add(format!("block-jacobi --blocks {blocks} --rows {}", values / (mean + 4)), true, mean == 8);
    }
    for order in ["lexicographic", "shuffled"] {
        for degree in [1, 3] {
            let field = format!("--components 2 --degrees {degree}");
            add(format!("restriction --orders {order} {field} --dofs {}", 2 * dofs), true, degree == 1);
        }
    }
    for mesh in ["--curved", "--shuffled", "--tetrahedra", "--tetrahedra --curved", "--own-physics"] {
        for (problem, degree) in [(1, 2), (3, 1), (3, 2), (3, 3), (4, 2)] {
            if problem == 3 || mesh != "--own-physics" {
                let line =
                    format!("operator {mesh} --problems {problem} --degrees {degree} --dofs {}", dofs / 2);
                add(line, degree == 2, (problem, degree) == (3, 2));
            }
        }
    }
    add(format!("crs {scene}"), false, true);
    add(format!("schur {scene}"), true, true);
    add(format!("files unstructured:2:{}", values / 4), false, true);
    add(format!("formats --numbers {}", values / 4), false, true);
    for (pc, system) in [
        ("ilu0", format!("unstructured:2:{values}")),
        ("amg", format!("grid:1:{values}")),
        ("block-jacobi", format!("grid:5:{values}")),
        ("cpr", format!("reservoir:{grid}")),
    ] {
        add(format!("interfaces {system} --pc {pc} --rtol 1e-4"), false, false);
    }
    cases
}
