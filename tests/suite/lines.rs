//! AMG's aggregates on a CPU, where the strong couplings form lines.

use ceed::{Amg, Ceed, Result, Solver};
use ceed_conformance::model::{Random, Sparse};

#[test]
fn lines_are_coarsened_by_four_and_planes_and_boxes_by_eight() -> Result<()> {
    let ceed = Ceed::new("/cpu/self")?;
    for (conductivities, nodes) in [([1.0, 1.0, 1e3], 4.0), ([1.0, 1e3, 1e3], 8.0), ([1.0; 3], 8.0)] {
        let a = Sparse::<f64>::poisson([16, 16, 32], conductivities, true).upload(&ceed)?;
        let sizes = Amg::new(&a)?.level_sizes().to_vec();
        assert_eq!((sizes[0] as f64 / sizes[1] as f64).round(), nodes, "{conductivities:?}: {sizes:?}");
    }
    Ok(())
}

#[test]
fn any_number_of_strongly_coupled_layers_takes_few_iterations() -> Result<()> {
    let ceed = Ceed::new("/cpu/self")?;
    for layers in [2, 4, 5, 8, 12, 16] {
        let model = Sparse::<f64>::poisson([40, 40, layers], [1.0, 1.0, 1e4], false);
        let b = ceed.vector_from(&model.product(&Random::new(1).values(model.rows())))?;
        let a = model.upload(&ceed)?;
        let report = Solver::cg().solve(&a, &Amg::new(&a)?, &b, &mut b.zeros_like()?)?;
        assert!(report.iterations <= 18.0, "{layers} layers: {report}");
    }
    Ok(())
}
