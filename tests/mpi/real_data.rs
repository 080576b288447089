//! OPM Flow's systems on one to four ranks.

use ceed::mpi::SpreadPreconditioner;
use ceed::{BlockPattern, Cpr, Recipe, Solver};

use crate::data::data;
use crate::launch::{assert_close, on_ranks};

const SYSTEMS: [&str; 7] = [
    "spe1_step18_newton2",
    "spe1_2phase_step18_newton1",
    "spe1_thermal_step46_newton0",
    "spe9_step41_newton0",
    "spe9_step41_newton1",
    "spe9_step42_newton0",
    "norne_step50_newton0",
];

#[test]
#[ignore = "needs the test data"]
fn all_reach_the_true_residual_and_cpr_at_most_doubles_its_iterations() {
    on_ranks(&[1, 2, 3, 4], |team, ceed| {
        for name in SYSTEMS {
            let read = || -> crate::launch::Outcome<_> {
                let file = ceed::io::read_matrix(data(&format!("reservoir/{name}_matrix.mm")))?;
                let pattern = BlockPattern::from_triplets(
                    (file.rows, file.columns),
                    file.block_size,
                    &file.row_indices,
                    &file.column_indices,
                )?;
                Ok((file, pattern, ceed::io::read_vector(data(&format!("reservoir/{name}_rhs.mm")))?))
            };
            let whole = (team.rank() == 0).then(read).transpose()?;
            let (a, _) = team
                .scatter_matrix(ceed, whole.as_ref().map(|(file, pattern, _)| (pattern, &file.values[..])))?;
            let b = a.partition().scatter(whole.as_ref().map(|whole| &whole.2[..]))?;
            for kind in ["ilu0", "cpr"] {
                let m =
                    SpreadPreconditioner::new(&a, &Recipe { kind: kind.parse()?, ..Recipe::default() }, 0)?;
                let mut x = b.zeros_like()?;
                let iterations = Solver::bicgstab().solve(&a, &m, &b, &mut x)?.iterations;
                let Some((x, (file, pattern, rhs))) = a.partition().gather(&x)?.zip(whole.as_ref()) else {
                    continue;
                };
                let mut image = vec![0.0; x.len()];
                for ((&row, &column), value) in
                    file.row_indices.iter().zip(&file.column_indices).zip(&file.values)
                {
                    image[row as usize] += value * x[column as usize];
                }
                assert_close(&image, rhs, 1e-8);
                println!(
                    "note: {name} with {kind} on {} ranks of {}: {iterations} iterations",
                    team.size(),
                    ceed.resource()
                );
                if let Some(pressure) = m.pressure_index() {
                    let (a, b) = (ceed.matrix(pattern, &file.values)?, ceed.vector_from(rhs)?);
                    let alone =
                        Solver::bicgstab().solve(&a, &Cpr::new(&a, pressure)?, &b, &mut b.zeros_like()?)?;
                    assert!(iterations <= 2.0 * alone.iterations, "{name}: {iterations} against {alone}");
                }
            }
        }
        Ok(())
    });
}
