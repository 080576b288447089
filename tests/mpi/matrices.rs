//! Products, norms and solves.

use ceed::mpi::{SpreadPreconditioner, Team};
use ceed::{Ceed, Cpr, Identity, Ilu0, LinearOperator, Preconditioner, Recipe, Solver};
use ceed_conformance::model::{Random, narrow, norm, widen};

use crate::launch::{Outcome, assert_close, on_ranks, on_ranks_of};
use crate::simulator::{Local, diffusion, pattern, product, reservoir};

fn recipe(kind: &str) -> Recipe<'static> {
    Recipe { kind: kind.parse().unwrap(), ..Recipe::default() }
}

#[test]
fn products_and_norms_are_those_of_the_whole() {
    on_ranks(&[1, 2, 4], |team, ceed| {
        let system = reservoir([5, 4, 6]);
        let (local, whole) =
            (Local::new(team, ceed, &system)?, Random::new(1).values::<f64>(system.rhs.len()));
        let (mut x, mut y) = (local.spread(&whole)?, local.partition.vector()?);
        local.matrix()?.apply(&x, &mut y)?;
        assert_close(&local.whole(&y)?, &product(&system, &whole), 1e-14);

        let largest = whole.iter().fold(0.0_f64, |most, x| most.max(x.abs()));
        assert_eq!(x.norm_max()?, largest);
        assert_close(
            &[x.norm_1()?, x.dot(&x)?],
            &[whole.iter().map(|x| x.abs()).sum(), norm(&whole).powi(2)],
            1e-14,
        );
        x.scale(1e200)?;
        assert_close(&[x.norm_2()? / 1e200], &[norm(&whole)], 1e-14);
        if team.rank() + 1 == team.size() {
            x.write()?[0] = f64::NAN;
        }
        assert!(x.norm_max()?.is_nan() && x.norm_2()?.is_nan());
        Ok(())
    });
}

fn solve_in_many_ways(team: &Team, ceed: &Ceed, ways: &[(&str, &str, usize)]) -> Outcome {
    let systems = [reservoir([6, 5, 6]), diffusion([6, 5, 6], 0.01)];
    let locals = [Local::new(team, ceed, &systems[0])?, Local::new(team, ceed, &systems[1])?];
    for &(method, kind, overlap) in ways {
        let which = usize::from(!["ilu0", "cpr"].contains(&kind) || method == "cg");
        let (system, local) = (&systems[which], &locals[which]);
        let (a, b, mut x) = (local.matrix()?, local.spread(&system.rhs)?, local.partition.vector()?);
        let m = SpreadPreconditioner::new(&a, &recipe(kind), overlap)?;
        let report = Solver::new(method.parse()?).solve(&a, &m, &b, &mut x)?;
        assert_close(&product(system, &local.whole(&x)?), &system.rhs, 1e-8);
        assert!(team.all_lists(&report.history)?.iter().all(|history| *history == report.history));
    }
    Ok(())
}

#[test]
fn every_method_and_preconditioner_reaches_the_true_residual() {
    let plain = ["none", "jacobi", "block-jacobi", "chebyshev", "amg", "ilu0"].map(|kind| ("cg", kind, 0));
    let others = [
        ("bicgstab", "ilu0", 0),
        ("gmres", "ilu0", 2),
        ("gmres(500)", "amg", 1),
        ("bicgstab", "cpr", 0),
        ("gmres", "cpr", 1),
    ];
    on_ranks(&[1, 3, 4], |team, ceed| solve_in_many_ways(team, ceed, &[&plain[..], &others].concat()));
}

#[test]
fn they_do_so_on_an_emulated_gpu() {
    on_ranks_of("/emulator/32", &[4], |team, ceed| solve_in_many_ways(team, ceed, &[("bicgstab", "cpr", 1)]));
}

#[test]
fn an_overlap_that_takes_in_everything_gives_the_whole_ilu() {
    on_ranks(&[4], |team, ceed| {
        let system = reservoir([3, 4, 5]);
        let (local, mut expected) = (Local::new(team, ceed, &system)?, ceed.vector(system.rhs.len())?);
        Ilu0::new(&ceed.matrix(&pattern(&system), &system.values)?)?
            .apply(&ceed.vector_from(&system.rhs)?, &mut expected)?;
        let (m, mut z) = (
            SpreadPreconditioner::new(&local.matrix()?, &recipe("ilu0"), usize::MAX)?,
            local.partition.vector()?,
        );
        m.apply(&local.spread(&system.rhs)?, &mut z)?;
        assert_close(&local.whole(&z)?, &expected.read()?, 1e-12);
        Ok(())
    });
}

#[test]
fn cpr_keeps_its_iterations_and_follows_a_refresh_without_allocating() {
    on_ranks(&[4], |team, ceed| {
        let system = reservoir([36, 36, 16]);
        let (whole, b) = (ceed.matrix(&pattern(&system), &system.values)?, ceed.vector_from(&system.rhs)?);
        let alone =
            Solver::bicgstab().solve(&whole, &Cpr::new(&whole, 1)?, &b, &mut b.zeros_like()?)?.iterations;

        let (local, mut solver) = (Local::new(team, ceed, &system)?, Solver::bicgstab());
        let (mut a, b, mut x) = (local.matrix()?, local.spread(&system.rhs)?, local.partition.vector()?);
        let mut cpr = SpreadPreconditioner::new(&a, &recipe("cpr"), 0)?;
        assert_eq!(cpr.pressure_index(), Some(1));
        let iterations = solver.solve(&a, &cpr, &b, &mut x)?.iterations;
        assert!(iterations <= 2.0 * alone, "{iterations} against {alone}");
        let first = local.whole(&x)?;

        let before = ceed.memory().allocations;
        a.set_values(&Vec::from_iter(local.values.iter().map(|value| 4.0 * value)))?;
        cpr.refresh(&a)?;
        x.fill(0.0)?;
        assert_eq!(solver.solve(&a, &cpr, &b, &mut x)?.iterations, iterations);
        assert_eq!(ceed.memory().allocations, before);
        x.scale(4.0)?;
        assert_close(&local.whole(&x)?, &first, 1e-9);
        Ok(())
    });
}

#[test]
fn a_null_space_is_that_of_the_whole() {
    on_ranks(&[4], |team, ceed| {
        let system = diffusion([5, 4, 6], 0.0);
        let (local, ones) = (Local::new(team, ceed, &system)?, vec![1.0; system.rhs.len()]);
        let (a, b, mut x) = (local.matrix()?, local.spread(&system.rhs)?, local.partition.vector()?);
        // The rank without rows gives its multigrid no modes.
        let modes = [local.spread(&ones)?];
        let m = SpreadPreconditioner::new(
            &a,
            &Recipe { near_null_space: &modes[..x.len().min(1)], ..recipe("amg") },
            0,
        )?;
        Solver::cg().null_space(&[local.spread(&ones)?])?.solve(&a, &m, &b, &mut x)?;
        let x = local.whole(&x)?;
        assert_close(&product(&system, &x), &system.rhs, 1e-8);
        assert!(x.iter().sum::<f64>().abs() < 1e-12 * norm(&x));
        Ok(())
    });
}

#[test]
fn rank_0_deals_out_a_system_of_any_size_in_single_precision() {
    on_ranks(&[3], |team, ceed| {
        for cells in [[2, 1, 1], [7, 6, 5]] {
            let (system, is_root) = (diffusion(cells, 0.5), team.rank() == 0);
            let (whole, values, rhs) =
                (pattern(&system), narrow::<f32>(&system.values), narrow::<f32>(&system.rhs));
            let (a, _) = team.scatter_matrix(ceed, is_root.then_some((&whole, &values[..])))?;
            assert!(a.partition().owned().len() <= rhs.len().div_ceil(3) * 11 / 10);
            let (b, mut x) = (a.partition().scatter(is_root.then_some(&rhs[..]))?, a.partition().vector()?);
            Solver::cg().rtol(1e-5).solve(&a, &Identity, &b, &mut x)?;
            let x = a.partition().gather(&x)?;
            assert_eq!(x.is_some(), is_root);
            x.inspect(|x| assert_close(&product(&system, &widen(x)), &system.rhs, 2e-5));
        }
        Ok(())
    });
}
