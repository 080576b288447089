//! What goes wrong on one rank goes wrong on all, and leaves them able to go on.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ceed::mpi::{Partition, SpreadPreconditioner};
use ceed::{
    BlockPattern, Error, FnOperator, Identity, LinearOperator, Preconditioner, PreconditionerKind, Reason,
    Recipe, Solver,
};

use crate::launch::{assert_close, assert_fails, on_ranks};
use crate::simulator::{Local, diffusion, id, product, reservoir};

const CPR: Recipe<'static> = Recipe {
    kind: PreconditionerKind::Cpr,
    block_sizes: None,
    ordering: None,
    pressure_index: None,
    near_null_space: &[],
};

#[test]
fn a_failure_at_any_point_of_a_solve_reaches_all_ranks() {
    on_ranks(&[4], |team, ceed| {
        // The ghosts of this one are too many for MPI to send unasked.
        let system = reservoir([24, 24, 6]);
        let local = Local::new(team, ceed, &system)?;
        let (a, b, mut x) = (local.matrix()?, local.spread(&system.rhs)?, local.partition.vector()?);
        let (cpr, mut solver) = (SpreadPreconditioner::new(&a, &CPR, 1)?, Solver::bicgstab());
        for (culprit, moment) in (0..team.size()).flat_map(|rank| (0..6).map(move |moment| (rank, moment))) {
            let calls = Cell::new(0);
            let trip = || match calls.replace(calls.get() + 1) == moment && team.rank() == culprit {
                true if moment == 5 => std::panic::resume_unwind(Box::new("the fuse blew")),
                true => Err(Error::Other("the fuse blew".into())),
                false => Ok(()),
            };
            let faulty =
                FnOperator::new(b.len(), |x, y| trip().and_then(|()| a.apply(x, y)).and_then(|()| trip()));
            let m = FnOperator::new(b.len(), |r, z| trip().and_then(|()| cpr.apply(r, z)));
            x.fill(0.0)?;
            match catch_unwind(AssertUnwindSafe(|| solver.solve(&faulty, &m, &b, &mut x))) {
                Ok(Err(Error::OnRank { rank, cause, .. })) => {
                    assert!(rank == culprit && cause.ends_with("the fuse blew"))
                }
                Ok(Err(Error::Other(_))) | Err(_) => assert_eq!(team.rank(), culprit),
                Ok(other) => panic!("{other:?}"),
            }
        }
        solver.solve(&a, &cpr, &b, &mut x)?;
        assert_close(&product(&system, &local.whole(&x)?), &system.rhs, 1e-8);
        Ok(())
    });
}

#[test]
fn a_singular_block_is_named_by_its_id_and_the_next_refresh_works() {
    on_ranks(&[3], |team, ceed| {
        let system = reservoir([4, 4, 6]);
        let local = Local::new(team, ceed, &system)?;
        let (mut a, b, mut x) = (local.matrix()?, local.spread(&system.rhs)?, local.partition.vector()?);
        let mut broken = reservoir([4, 4, 6]);
        broken.values[9 * system.row_offsets[50] as usize..9 * system.row_offsets[51] as usize].fill(0.0);
        let broken = Local::new(team, ceed, &broken)?.values;
        for (recipe, overlap) in [
            (Recipe::default(), 0),
            (Recipe::default(), 1),
            (CPR, 0),
            (Recipe { pressure_index: Some(1), ..CPR }, 1),
        ] {
            let mut m = SpreadPreconditioner::analyse(&a, &recipe, overlap)?;
            for _ in 0..2 {
                a.set_values(&broken)?;
                let refusal = m.refresh(&a);
                assert!(refusal.as_ref().is_err_and(|error| error.kind() == ceed::ErrorKind::Singular));
                assert_fails(refusal, &format!("diagonal block {} ", id(50)));
                assert_fails(m.apply(&b, &mut x), "refresh it first");
                a.set_values(&local.values)?;
                m.refresh(&a)?;
                x.fill(0.0)?;
                Solver::bicgstab().solve(&a, &m, &b, &mut x)?;
            }
        }
        Ok(())
    });
}

#[test]
fn bad_descriptions_on_one_rank_are_refused_on_all() {
    on_ranks(&[2], |team, ceed| {
        let (rank, is_last) = (team.rank() as u64, team.rank() == 1);
        let partition =
            |size, ids: &[u64], owned: &[bool]| Partition::<f64>::new(team, ceed, size, ids, owned);
        assert_fails(partition(1, &[5], &[true]), "row 5 is owned twice: on rank 0 and on rank 1");
        assert_fails(
            partition(1, &[rank, 9], &[true, false]),
            "row 9 is a ghost on rank 0, but no rank owns it",
        );
        assert_fails(partition(1, &[rank], &[true; 2][..=team.rank()]), "has length 2, expected 1");
        assert_fails(partition(1 + team.rank(), &[rank], &[true]), "the same on all ranks");
        assert_fails(team.open(if is_last { "/cpu/nothing" } else { "/cpu/self" }), "no backend matches");

        let local = Local::new(team, ceed, &diffusion([4, 2, 1], 1.0))?;
        let small = BlockPattern::new(1, &[0, 1], &[0])?;
        assert_fails(
            local.partition.zero_matrix(if is_last { &small } else { &local.pattern }),
            "a row of the pattern",
        );
        let mut a = local.matrix()?;
        assert_fails(a.set_values(&local.values[team.rank()..]), "the array of values");
        assert_fails(a.apply(&local.partition.vector()?, &mut local.partition.vector()?), "refresh it first");
        a.set_values(&local.values)?;
        assert!(team.together(|| if is_last { Err(Error::Other("".into())) } else { Ok(()) }).is_err());
        assert_fails(
            std::thread::scope(|scope| scope.spawn(|| team.together(|| Ok(()))).join().unwrap()),
            "not this one",
        );
        assert_fails(SpreadPreconditioner::new(&a, &Recipe::default(), team.rank()), "the ranks differ");
        assert_fails(
            SpreadPreconditioner::new(&a, &Recipe { kind: PreconditionerKind::Jacobi, ..CPR }, 1),
            "only for ilu0",
        );

        let (b, mut x) = (local.spread(&[1.0; 8])?, local.partition.vector()?);
        assert_fails(
            Solver::cg().rtol(if is_last { 1e-3 } else { 1e-4 }).solve(&a, &Identity, &b, &mut x),
            "the ranks differ",
        );
        let (plain, mut other) = (ceed.vector_from(&b.read()?)?, ceed.vector(b.len())?);
        assert_fails(Solver::cg().solve(&a, &Identity, &plain, &mut other), "is not spread");
        assert_fails(
            Solver::cg().solve(&a, &Identity, if is_last { &plain } else { &b }, &mut x),
            "the same ranks",
        );
        // Catching an error does not hide it from the others.
        assert_fails(
            team.together(|| a.set_values(&local.values[team.rank()..]).or(Ok(()))),
            "the array of values",
        );
        a.set_values(&local.values)?;
        Solver::cg().solve(&a, &Identity, &b, &mut x)?;
        assert_close(&local.whole(&x)?, &[1.0; 8], 1e-12);
        Ok(())
    });
}

#[test]
fn one_ranks_monitor_or_nan_ends_the_solve_of_all() {
    on_ranks(&[3], |team, ceed| {
        let system = diffusion([6, 5, 6], 0.01);
        let local = Local::new(team, ceed, &system)?;
        let (a, mut b, mut x) = (local.matrix()?, local.spread(&system.rhs)?, local.partition.vector()?);
        let monitor = |state: ceed::Progress| {
            if state.iterations < 3.0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let outcome = match team.rank() {
            1 => Solver::cg().solve_monitored(&a, &Identity, &b, &mut x, monitor),
            _ => Solver::cg().solve(&a, &Identity, &b, &mut x),
        };
        assert!(
            matches!(outcome, Err(Error::NotConverged(report)) if (report.reason, report.iterations) == (Reason::Stopped, 3.0))
        );

        if team.rank() == 2 {
            b.write()?[0] = f64::NAN;
        }
        let outcome = Solver::gmres().solve(&a, &Identity, &b, &mut x);
        assert!(matches!(outcome, Err(Error::NotConverged(report)) if report.reason == Reason::NotFinite));
        Ok(())
    });
}
