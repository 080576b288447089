//! Long runs of BiCGStab: it gives up where there is no solution, and only there.

use ceed::{Ceed, Error, Identity, Reason, Result, Solver};
use ceed_conformance::model::{Graph, Random, Sparse};

#[test]
fn bicgstab_gives_up_soon_however_the_rows_are_numbered() -> Result<()> {
    let ceed = Ceed::new("/cpu/self/opt:threads=1")?;
    for seed in 0..300 {
        let graph = Graph::grid_7([5, 4, 1]).shuffled(&mut Random::new(seed));
        let entry = |i: usize, j| if i == j { graph.rows()[i].len() as f64 - 1.0 } else { -1.0 };
        let a = Sparse::<f64>::from_fn(1, &graph, entry).upload(&ceed)?;
        let b = ceed.vector_from(&Vec::from_iter((0..20).map(|row| f64::from(row == 3))))?;
        match Solver::bicgstab().max_iterations(500).solve(&a, &Identity, &b, &mut b.zeros_like()?) {
            Err(Error::NotConverged(report)) => {
                assert_ne!(report.reason, Reason::IterationLimit, "seed {seed}")
            }
            other => panic!("seed {seed}: {other:?}"),
        }
    }
    Ok(())
}

#[test]
fn a_penalty_row_does_not_end_a_slow_solve() -> Result<()> {
    let ceed = Ceed::new("/cpu/self/opt:threads=1")?;
    let entry = |i: usize, j: usize| {
        if i + j == 0 {
            1e12
        } else if i == j {
            2.0
        } else {
            -1.0
        }
    };
    let (a, mut longest) = (Sparse::<f64>::from_fn(1, &Graph::chain(64), entry).upload(&ceed)?, 0.0_f64);
    for seed in 0..10 {
        let b = ceed.vector_from(&Random::new(seed).values(64))?;
        longest = longest.max(Solver::bicgstab().solve(&a, &Identity, &b, &mut b.zeros_like()?)?.iterations);
    }
    assert!(longest > 4.0 * 67.0, "no solve ran until its drift was measured");
    Ok(())
}
