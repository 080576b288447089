//! The peer: a C program on libCEED, compiled at run time.
//!
//! It first prints its name. The line `Load 0` is followed, in native byte order, by eight `u32`s: the number of
//! the problem, the elements, the nodes and the points of an element, the nodes, the geometry's nodes in an
//! element and in all, and 1 for tetrahedra. Then come the field's and the geometry's offsets, the coordinates, an
//! input and our result, each vector as `[components][nodes]`; and for tetrahedra the values, gradients and weights of
//! the field's basis and of the geometry's. It answers with its relative distance from that result. `Apply CALLS` is
//! then answered by the seconds per call.

use anyhow::{Context, Result, ensure};
use bytemuck::{bytes_of, cast_slice};
use ceed::{Basis, Eval, Scalar, Shape};

use super::problem::{Cells, Problem};
use crate::machine::Machine;
use crate::peer::{self, Process};

/// Starts a peer for each of libCEED's fastest backends on this machine.
pub fn start(machine: &Machine, cells: Cells) -> Result<Vec<Process>> {
    let resources = match machine.device {
        None => &["/cpu/self/xsmm/serial", "/cpu/self/xsmm/blocked", "/cpu/self/avx/blocked"][..],
        // Its fused kernels take only tensor bases.
        Some(_) if cells.tetrahedra => &["/gpu/cuda/ref"],
        Some(_) => &["/gpu/cuda/gen"],
    };
    peer::libceed(include_str!("../../peers/libceed_operator.c"), resources, machine.device, machine.folder())
}

/// How much faster libCEED's development head of July 2026 is than its release 0.12, on an H100.
pub fn head_over_release(problem: u8) -> f64 {
    [1.13, 1.13, 1.10, 1.17, 1.41, 1.41][usize::from(problem) - 1]
}

fn by_component<T: Scalar>(values: &[T], components: usize) -> Vec<f64> {
    (0..components)
        .flat_map(|c| values.iter().skip(c).step_by(components))
        .map(|value| value.widen())
        .collect()
}

/// Hands the peers a problem, and returns their largest distance from `v`, our image of `u`.
pub fn load<T: Scalar>(peers: &mut [Process], problem: &Problem, u: &[T], v: &[T]) -> Result<f64> {
    let (Problem { mesh, nodes, quadrature, .. }, geometry) = (problem, problem.mesh.geometry());
    let is_simplex = mesh.shape() == Shape::Tetrahedron;
    let sizes = [
        problem.number.into(),
        mesh.cells(),
        nodes.offsets().len() / mesh.cells(),
        quadrature.weights().len(),
        nodes.count(),
        geometry.offsets().len() / mesh.cells(),
        geometry.count(),
        is_simplex.into(),
    ];
    let sizes = sizes.map(|size| size as u32);
    let mut vectors = vec![by_component(mesh.coordinates(), 3)];
    vectors.extend([u, v].map(|values| by_component(values, problem.components)));
    for numbering in [nodes, geometry].into_iter().filter(|_| is_simplex) {
        let basis = Basis::lagrange(numbering.degree(), quadrature)?;
        vectors.extend([
            basis.matrix(Eval::Value)?,
            basis.matrix(Eval::Gradient)?,
            quadrature.weights().to_vec(),
        ]);
    }
    let mut request =
        vec![b"Load 0\n", bytes_of(&sizes), cast_slice(nodes.offsets()), cast_slice(geometry.offsets())];
    request.extend(vectors.iter().map(|vector| cast_slice::<_, u8>(vector)));
    peers.iter_mut().try_fold(0.0, |largest, peer| {
        let distance = peer.number(&request).context("libCEED failed")?;
        ensure!(distance <= 1e-12, "libCEED's result is {distance:e} from ours");
        Ok(distance.max(largest))
    })
}
