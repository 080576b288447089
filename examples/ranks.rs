//! −Δu = 1 in a cube with u = 0 around it, on elements that are spread over MPI ranks.
//!
//! `cargo build --release --features mpi --example ranks && mpirun -n 4 target/release/examples/ranks [RESOURCE]`

use ceed::gallery::{Mass, Poisson};
use ceed::io::mesh::Mesh;
use ceed::mpi::{Partition, Team, rsmpi, split_elements};
use ceed::{Form, LinearOperator, Quadrature, Shape, Solver, Space};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let universe = rsmpi::initialize().ok_or("MPI has been started already")?;
    let team = Team::new(&universe.world())?;
    let ceed = team.open(&std::env::args().nth(1).unwrap_or("auto".into()))?;

    // Every rank makes the whole mesh here, and keeps its own cells. A large code would read only those.
    let mesh = Mesh::unit_box(Shape::Hexahedron, &[16; 3])?;
    let (nodes, rule) = (mesh.number(3)?, Quadrature::gauss(Shape::Hexahedron, 4)?);
    let owners = split_elements(mesh.space(&rule)?.map(), team.size())?;
    let cells: Vec<_> = (0..mesh.cells()).filter(|&cell| owners[cell] as usize == team.rank()).collect();
    let on_cells = |space: Space| Space::new(&space.map().of_elements(&cells)?, space.basis());
    let (u, x) = (on_cells(nodes.space(1, &rule)?)?, on_cells(mesh.space(&rule)?)?);

    // The local nodes are those of its cells, and their numbers in the mesh are their ids.
    let own = u.entries();
    let partition =
        Partition::of_nodes(&team, &ceed, 1, &Vec::from_iter(own.iter().map(|&node| node as u64)))?;
    let boundary = nodes.nodes_on(&mesh.boundary())?;
    let fixed: Vec<_> =
        boundary.iter().filter_map(|&node| own.binary_search(&(node as usize)).ok()).collect();
    let operator = |form: Form| {
        let form = form.active("u", &u).passive("x", &x, mesh.coordinates());
        partition.operator(
            &form.renumbered(own.len(), |node| own.partition_point(|&other| other < node))?.fix(&fixed),
        )
    };

    // From here on it is the serial program, on vectors that the partition makes.
    let (a, mut b, mut u) = (operator(Form::new(Poisson::<3>))?, partition.vector()?, partition.vector()?);
    u.fill(1.0)?;
    operator(Form::new(Mass::<3>))?.residual(&u, &mut b)?;
    u.fill(0.0)?;
    let report = Solver::cg().solve(&a, &a.jacobi()?, &b, &mut u)?;
    let peak: f64 = u.norm_max()?;
    if team.rank() == 0 {
        println!("{} of {} unknowns on rank 0: {report}; the peak is {peak:.6}", a.shape().0, nodes.count());
    }
    Ok(())
}
