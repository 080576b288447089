//! AMG's aggregates on a CPU, where the strong couplings form lines.

use ceed::{Amg, Ceed, Result};
use ceed_conformance::model::Sparse;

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
