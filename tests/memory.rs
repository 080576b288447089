//! A long simulation holds no more memory at its end than near its start, and running out of it is an error.

#[path = "support/allocator.rs"]
mod allocator;

use std::sync::atomic::Ordering;
use std::sync::{Mutex, MutexGuard, PoisonError};

use allocator::{LIVE_BYTES, refusals};
use ceed::gallery::Mass;
use ceed::io::mesh::Mesh;
use ceed::io::reservoir::Reservoir;
use ceed::{
    Amg, BlockPattern, Ceed, Cpr, Error, Form, Ilu0, LinearOperator, PMultigrid, Perforations,
    Preconditioner, PreconditionerKind, Quadrature, Recipe, Result, RowOrder, Shape, Solver, WellMatrix,
    WellPressure, WellSet,
};
use ceed_backend_emulator as _;
use ceed_conformance::model::{Graph, Sparse};

/// The count of the host's memory covers the whole process, so the tests take turns.
fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The rounds after which the values, the wells and the methods repeat.
const PERIOD: usize = 4;

/// Runs `rounds` Newton steps after a warm-up, and returns `measure` before and after them.
///
/// Each has new values and new wells, and a well is shut or opened in every second. It refreshes ILU(0), CPR and
/// AMG, and takes two iterations with each.
fn simulate<M>(resource: &str, warm_up: usize, rounds: usize, measure: impl Fn() -> M) -> Result<[M; 2]> {
    let ceed = Ceed::new(resource)?;
    let states = [(0, 2), (1, 2), (2, 1), (3, 1)].map(|(seed, standard)| {
        let field = Reservoir::new([4, 4, 3]).standard_wells(standard, 3).multisegment_wells(1, 5);
        let (system, mut set) = (field.seed(seed).generate().unwrap(), WellSet::new(48, 3).unwrap());
        for well in &system.wells {
            well.add_to(&mut set).unwrap();
        }
        (system, set)
    });
    let (first, set) = &states[0];
    let mut a = ceed.matrix(&BlockPattern::new(3, &first.row_offsets, &first.columns)?, &first.values)?;
    let diffusion = Sparse::<f64>::diffusion(1, &Graph::grid_7([6, 6, 4]), 0.0).upload(&ceed)?;
    let (mut ilu, mut cpr, mut amg) = (Ilu0::new(&a)?, Cpr::new(&a, 1)?, Amg::new(&diffusion)?);
    assert!(cpr.level_sizes().len() > 1 && amg.level_sizes().len() > 1);
    let mut wells = ceed.wells(set)?;
    let mut solvers =
        [Solver::bicgstab(), Solver::gmres()].map(|solver| solver.rtol(1e-14).max_iterations(2));

    let mut run = |rounds: usize| {
        assert!(rounds.is_multiple_of(PERIOD));
        for (round, (system, set)) in states.iter().cycle().take(rounds).enumerate() {
            a.set_values(&system.values)?;
            wells.replace(set)?;
            cpr.set_wells(set, &vec![WellPressure { unknown: 1, controlled: false }; set.len()])?;
            let b = ceed.vector_from(&system.rhs)?;
            ilu.refresh(&a)?;
            cpr.refresh(&a)?;
            amg.refresh(&diffusion)?;
            let whole = wells.eliminated_from(&a)?;
            let pairs: [(&dyn LinearOperator, &dyn Preconditioner); 3] =
                [(&whole, &ilu), (&whole, &cpr), (&diffusion, &amg)];
            for (a, m) in pairs {
                let outcome = solvers[round % 2].solve(a, m, &b, &mut b.zeros_like()?);
                let Err(Error::NotConverged(report)) = outcome else { panic!("{outcome:?}") };
                assert_eq!(report.iterations, 2.0, "{report}");
            }
        }
        ceed.synchronize()?;
        Ok::<_, Error>((measure(), ceed.memory(), LIVE_BYTES.load(Ordering::Relaxed)))
    };
    let ((before, backend, host), (after, backend_after, host_after)) = (run(warm_up)?, run(rounds)?);
    println!("{resource}: host {host} to {host_after} bytes; {backend:?} to {backend_after:?}");
    assert_eq!((backend_after.bytes, backend_after.peak_bytes), (backend.bytes, backend.peak_bytes));
    // Less than a byte in each round, which leaves a little to the test harness.
    assert!(host_after < host + rounds, "the host's memory grew from {host} to {host_after} bytes");
    Ok([before, after])
}

#[test]
fn refreshing_and_solving_leaves_memory_flat() -> Result<()> {
    let _turn = take_turn();
    simulate("/emulator/32", 2 * PERIOD, 2 * PERIOD, || ())?;
    simulate("/cpu/self", 100, 10_000, || ()).map(drop)
}

/// The driver allocates past both counts, on the device and on the host.
#[test]
#[ignore = "needs a GPU to itself"]
#[cfg(target_os = "linux")]
fn refreshing_and_solving_leaves_memory_flat_on_cuda() -> Result<()> {
    const SLACK: usize = 4 << 20;
    let _turn = take_turn();
    let driver = cudarc::driver::CudaContext::new(0).unwrap();
    let [[device, resident], [device_after, resident_after]] = simulate("/gpu/cuda", 1000, 10_000, || {
        driver.bind_to_thread().unwrap();
        let (free, total) = cudarc::driver::result::mem_get_info().unwrap();
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let resident = status.split_whitespace().skip_while(|&word| word != "VmRSS:").nth(1).unwrap();
        [total - free, resident.parse::<usize>().unwrap() << 10]
    })?;
    println!("device {device} to {device_after} bytes; resident {resident} to {resident_after}");
    assert!(device_after <= device + SLACK && resident_after <= resident + SLACK);
    Ok(())
}

/// Refuses each large allocation of `work` in turn.
#[track_caller]
fn survives<T>(work: impl FnMut() -> Result<T>) {
    for error in refusals(0, work) {
        assert!(matches!(error, Error::OutOfMemory { .. }), "{error}");
    }
}

#[test]
fn running_out_of_host_memory_is_an_error() -> Result<(), Box<dyn std::error::Error>> {
    let (_turn, ceed) = (take_turn(), Ceed::new("/cpu/self/ref")?);
    let rows: Vec<_> = (0..5000).map(|k| k / 2 * (k % 2)).collect();
    let columns: Vec<_> = (0..5000).rev().collect();
    survives(|| BlockPattern::from_triplets((5000, 5000), 1, &rows, &columns));

    // Its diagonal is negative, which AMG copies the values for.
    let mut chain = Sparse::<f64>::diffusion(1, &Graph::chain(2400), 0.0);
    chain.update(|_, _, value| -value);
    let a = chain.upload(&ceed)?;
    let modes = [ceed.vector_from(&[1.0; 2400])?];
    for kind in [PreconditionerKind::Jacobi, PreconditionerKind::Amg] {
        survives(|| Recipe { kind, ..Recipe::default() }.build(&a));
    }
    survives(|| Amg::with_near_null_space(&a, &modes));
    survives(|| Ilu0::<f64>::analyse_in_order(&ceed, a.pattern(), RowOrder::Multicolour));

    // Its rows are scaled unevenly, which CPR balances.
    chain.update(|row, _, value| value * (1 + row % 3) as f64);
    let a = chain.upload(&ceed)?;
    let (cells, ones) = (Vec::from_iter(0..1200), [1.0; 1200]);
    let (perforations, mut set) = (Perforations::new(&cells, &ones), WellSet::new(2400, 1)?);
    set.add(1, perforations, perforations, WellMatrix::Dense(&[1e4]))?;
    survives(|| {
        let mut cpr = Cpr::analyse(&ceed, a.pattern(), 0)?;
        cpr.set_wells(&set, &[WellPressure { unknown: 0, controlled: true }])?;
        cpr.refresh(&a)
    });

    let (mesh, rule) = (Mesh::unit_box(Shape::Line, &[1200])?, Quadrature::gauss(Shape::Line, 3)?);
    let (u, x) = (mesh.number(2)?.space(1, &rule)?, mesh.space(&rule)?);
    let form = || Form::new(Mass::<1>).active("u", &u).passive("x", &x, mesh.coordinates()).fix(&[0]);
    survives(|| PMultigrid::new(&ceed.operator(&form())?));
    Ok(())
}
