//! Files that other programs wrote, against their listed sizes and what SciPy reads from them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ceed_io::mesh::{self, Shape};
use ceed_io::{read_matrix, read_vector};

use crate::mesh_support::{enclosed, points, positions};
use crate::support::{assert_refused, triplets};

fn data(folder: &str, name: &str) -> PathBuf {
    crate::data::data(folder).join(name)
}

#[test]
#[ignore = "needs the test data"]
fn matrices_have_their_listed_shape_entries_and_norm() {
    for (name, shape, entries, norm) in crate::listed::MATRICES.iter().copied() {
        let matrix = read_matrix(data("matrices", name)).unwrap();
        let mut summed = BTreeMap::new();
        for (row, column, value) in triplets(&matrix) {
            *summed.entry((row, column)).or_insert(0.0) += value;
        }
        let found = summed.values().map(|value| value * value).sum::<f64>().sqrt();
        assert_eq!(((matrix.rows, matrix.columns), summed.len()), (shape, entries), "{name}");
        assert!((found / norm - 1.0).abs() < 1e-8, "{name}: norm {found}");
        // `sherman5` and `steam2` have blocks, but their files do not say so.
        assert_eq!(matrix.block_size, 1, "{name}");
        assert_eq!(matrix.rhs.map(|rhs| rhs.len()), name.starts_with("petsc").then_some(shape.0), "{name}");
    }
}

#[test]
#[ignore = "needs the test data"]
fn the_complex_matrix_is_refused() {
    assert_refused(read_matrix(data("matrices", "young1c.mtx")), "line 1: the values are complex");
}

#[test]
#[ignore = "needs the test data"]
fn reservoir_pairs_have_their_listed_sizes() {
    let check = |matrix: &str, rhs: &str, rows, entries, block_size| {
        let read = read_matrix(data("reservoir", matrix)).unwrap();
        let found = (read.rows, read.columns, read.values.len(), read.block_size);
        assert_eq!(found, (rows, rows, entries, block_size), "{matrix}");
        assert_eq!(read_vector(data("reservoir", rhs)).unwrap().len(), rows, "{rhs}");
    };
    check("matr33.txt", "rhs3.txt", 9, 63, 3);
    for (name, matrix_suffix, rhs_suffix, rows, entries, block_size) in [
        ("spe1_step18_newton2", ".gz", "", 900, 16020, 3),
        ("spe1_2phase_step18_newton1", "", "", 600, 7120, 2),
        ("spe1_thermal_step46_newton0", ".gz", "", 1200, 28480, 4),
        ("spe9_step41_newton0", ".gz", ".gz", 27000, 543528, 3),
        ("spe9_step41_newton1", ".gz", ".gz", 27000, 543528, 3),
        ("spe9_step42_newton0", ".gz", ".gz", 27000, 543528, 3),
        ("norne_step50_newton0", ".gz", ".gz", 133260, 2883492, 3),
    ] {
        let (matrix, rhs) =
            (format!("{name}_matrix.mm{matrix_suffix}"), format!("{name}_rhs.mm{rhs_suffix}"));
        check(&matrix, &rhs, rows, entries, block_size);
    }
}

#[test]
#[ignore = "needs the test data"]
fn meshes_have_their_listed_cells_parts_and_volume() {
    use Shape::{Hexahedron, Tetrahedron};
    // The nodes are those of cells: `curved_bend` has two more.
    let cylinder = &["inlet", "outlet", "top", "bottom", "cylinderwalls", "frontandback"][..];
    for (name, shape, order, cells, nodes, parts, tagged, volume) in [
        ("cylinder.msh.gz", Hexahedron, 1, 2000, 4200, cylinder, Some(4200), 35.84308180907),
        ("gmsh-3d-ascii-64.msh", Tetrahedron, 1, 364, 131, &["boundary"], Some(160), 1.0),
        ("gmsh-3d-binary-64.msh", Tetrahedron, 1, 364, 131, &["boundary"], Some(160), 1.0),
        ("mesh-3d-box-innersphere.msh", Tetrahedron, 1, 577, 150, &["1"], Some(168), 1.0),
        ("cube_q2.msh", Tetrahedron, 2, 24, 63, &[], Some(0), 1.0),
        ("periodic-cube.msh", Hexahedron, 1, 64, 125, &["1"], Some(96), 1.0),
        ("curved_bend.msh", Hexahedron, 2, 36, 441, &["clamped", "loaded"], None, 2.356078287528),
        ("curved_ball.msh", Tetrahedron, 2, 256, 516, &[], Some(0), 4.185993941821),
    ] {
        let mesh = mesh::read(data("meshes", name)).unwrap();
        let found = (mesh.shape(), mesh.geometry().degree(), mesh.cells(), mesh.geometry().count());
        assert_eq!(found, (shape, order, cells, nodes), "{name}");
        assert_eq!(mesh.number(order).unwrap().count(), nodes, "{name}");
        assert_eq!(mesh.part_names(), parts, "{name}");
        let faces = parts.iter().map(|part| mesh.part(part).unwrap().len()).sum();
        assert!(tagged.is_none_or(|tagged: usize| tagged == faces), "{name}: {faces} faces");

        // The chords of a curved boundary enclose less.
        let straight = mesh.mapped(1, |x| x).unwrap();
        positions(&straight, &straight.number(4).unwrap());
        let inside = enclosed(&straight.geometry().on(&straight.boundary()).unwrap(), &points(&straight));
        let tolerance = if name.starts_with("curved") { 0.1 } else { 1e-10 };
        assert!((inside / volume - 1.0).abs() < tolerance, "{name}: volume {inside}");
    }
}
