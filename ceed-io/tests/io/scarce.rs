//! Reading and generating when the memory runs out, at each large allocation in turn.

use ceed_io::reservoir::Reservoir;
use ceed_io::{Error, bal, mesh};

use crate::allocator::refusals;
use crate::gmsh_writer::{Element, Model, encodings};
use crate::support::{assert_refused, file, market};

/// Grants `work` ever more allocations until it succeeds. The first one may be a reader's fixed buffer.
#[track_caller]
fn check<T>(work: impl Fn() -> Result<T, Error>) {
    for error in refusals(1, work) {
        assert_refused(Err::<(), _>(error), "not enough memory");
    }
}

#[test]
fn a_matrix_or_a_vector_is_refused() {
    let lines: String = (2..5000).map(|k| format!("{k} 1 1\n")).collect();
    let symmetric = file(market("coordinate real symmetric", &format!("5000 5000 4999\n{lines}1 5000 1\n")));
    check(|| ceed_io::read_matrix(&symmetric));
    let column = file(market("coordinate real general", &format!("5000 1 4998\n{lines}")));
    check(|| ceed_io::read_vector(&column));
}

#[test]
fn a_reservoir_or_a_scene_is_refused() {
    check(|| Reservoir::new([15, 15, 10]).generate());
    check(|| bal::load("scene:100x5000"));
}

#[test]
fn a_mesh_or_its_numbering_is_refused() {
    const CELLS: i64 = 2500;
    let nodes = (0..2 * CELLS + 2).map(|k| (k + 1, [(k / 2) as f64, (k % 2) as f64, 0.0])).collect();
    let elements = (0..CELLS).map(|cell| 2 * cell + 1).flat_map(|k| {
        let quadrilateral =
            Element { dimension: 2, kind: 3, groups: vec![1], nodes: vec![k, k + 2, k + 3, k + 1] };
        [quadrilateral, Element { dimension: 1, kind: 1, groups: vec![2], nodes: vec![k, k + 2] }]
    });
    let model = Model { names: &[], nodes, elements: elements.collect() };
    for encoding in encodings().into_iter().filter(|encoding| encoding.binary).step_by(7) {
        let strip = file(model.write(encoding));
        check(|| mesh::read(&strip)?.number(2));
    }
}
