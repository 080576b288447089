//! A reservoir system that is spread over MPI ranks, in each rank's own numbering.

use std::ffi::c_char;

use ceed::mpi::{Partition, SpreadMatrix, SpreadPreconditioner, SpreadWells, Team};
use ceed::{Error, Result, WellPressure, WellSet};
use ceed_handles::{Context, Shared, Solver, Vector};

use crate::arguments::{destroy, text};
use crate::matrix::Bsr;
use crate::preconditioner::Recipe;
use crate::solver::Report;
use crate::status::{Status, guard};
use crate::wells::Well;

/// One rank's part of a system, in its local numbering.
#[repr(C)]
pub struct MpiPart {
    /// Its columns are all local cells. What it has in the ghosts' rows is not used, and it may end after the
    /// last owned row.
    pub pattern: Bsr,
    /// `[pattern.block_columns]`: each cell's number on all ranks. They need not be consecutive.
    pub ids: *const i64,
    /// `[pattern.block_columns]`: whether this rank owns the cell, or has it as a ghost.
    pub owned: *const bool,
    /// The preconditioner of the owned rows. Its block sizes and near-null space are for those alone.
    pub recipe: Recipe,
    /// For "ilu0", "amg" and "cpr": the layers of the neighbours' rows that it takes in.
    pub overlap: usize,
}

/// A matrix, its wells and its preconditioner, on all ranks of a communicator.
pub struct MpiSystem {
    team: Team,
    parts: Shared<Parts>,
}

struct Parts {
    a: SpreadMatrix,
    wells: SpreadWells,
    pressures: Vec<WellPressure>,
    preconditioner: SpreadPreconditioner,
    /// The owned rows of b and x.
    vectors: [ceed::Vector; 2],
}

impl MpiSystem {
    /// Runs `work`, whose checks of its arguments thus fail on all ranks.
    fn together<R>(&self, work: impl FnOnce(&mut Parts) -> Result<R>) -> Result<R> {
        self.parts.context().in_one_turn(|| self.team.together(|| self.parts.write(work)))
    }
}

impl Parts {
    fn refresh(&mut self) -> Result<()> {
        self.preconditioner.set_wells(&self.a, &self.wells, &self.pressures)?;
        self.preconditioner.refresh(&self.a)
    }
}

/// Like `context_create`, on each rank of the communicator whose `MPI_Comm_c2f` is `comm`. Unless `resource`
/// says otherwise, the ranks of a machine take its GPUs in turn and divide its threads.
///
/// The `mpi_` functions are in a library that was installed with `--mpi`. All ranks call them together, and
/// an error on one gives all the same status, unless it is a null system or communicator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_mpi_context_create(
    comm: i32,
    resource: *const c_char,
    context: *mut *mut Context,
) -> Status {
    guard(|| unsafe {
        let open = |team: &Team| team.open(text("resource", resource)?).map(Context::from);
        create_on_all(comm, context, open)
    })
}

/// `*handle` is null on all ranks, unless `make` succeeds on all.
unsafe fn create_on_all<H>(
    comm: i32,
    handle: *mut *mut H,
    make: impl FnOnce(&Team) -> Result<H>,
) -> Result<()> {
    unsafe {
        let cleared = crate::arguments::non_null("the place for the handle", handle)
            .map(|out| out.write(std::ptr::null_mut()));
        let team = Team::from_fortran(comm)?;
        let made = team.together(|| cleared.and_then(|()| make(&team)))?;
        create!(handle, made)
    }
}

/// Makes a system without wells, and analyses its preconditioner. Refresh it before use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_mpi_system_create(
    comm: i32,
    context: *const Context,
    part: *const MpiPart,
    system: *mut *mut MpiSystem,
) -> Status {
    guard(|| unsafe {
        create_on_all(comm, system, |team| {
            let (context, &MpiPart { ref pattern, ids, owned, ref recipe, overlap }) =
                (given!(context), given!(part));
            let (cells, size) = (pattern.block_columns, pattern.block_size);
            let (ids, owned) = (ids.cast::<u64>(), owned.cast::<u8>());
            let owned: Vec<_> = array!(owned, cells).iter().map(|&flag| flag != 0).collect();
            let partition = Partition::new(team, context.ceed(), size, array!(ids, cells), &owned)?;
            let a = partition.zero_matrix(&pattern.pattern()?)?;
            let parts = Parts {
                wells: partition.wells(&WellSet::new(cells, size)?, &[])?,
                pressures: Vec::new(),
                preconditioner: recipe.parse(|recipe| SpreadPreconditioner::analyse(&a, recipe, overlap))?,
                vectors: [partition.vector()?, partition.vector()?],
                a,
            };
            Ok(MpiSystem { team: team.clone(), parts: context.share("system", parts) })
        })
    })
}

/// Replaces this rank's wells; `ids` has the number of each on all ranks. Each rank of a well gives the
/// perforations in the cells that it owns, and all of D. CPR takes them in at the next refresh.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_mpi_system_set_wells(
    system: *mut MpiSystem,
    wells: *const Well,
    ids: *const i64,
    count: usize,
) -> Status {
    guard(|| unsafe {
        given!(system).together(|parts| {
            let (partition, ids) = (parts.a.partition(), ids.cast::<u64>());
            let (mut set, size) =
                (WellSet::new(partition.ids().len(), partition.block_size())?, partition.block_size());
            let pressures =
                array!(wells, count).iter().map(|well| well.add_to(&mut set, size)).collect::<Result<_>>()?;
            parts.wells.replace(&set, array!(ids, count)).map(|()| parts.pressures = pressures)
        })
    })
}

/// Takes the matrix's values, in the order of its pattern, and refreshes the preconditioner.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_mpi_system_refresh(
    system: *mut MpiSystem,
    values: *const f64,
    count: usize,
) -> Status {
    guard(|| unsafe {
        given!(system)
            .together(|parts| parts.a.set_values(array!(values, count)).and_then(|()| parts.refresh()))
    })
}

/// Like `mpi_system_refresh`, from backend memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_mpi_system_refresh_from(
    system: *mut MpiSystem,
    values: *const Vector,
) -> Status {
    guard(|| unsafe {
        given!(system).together(|parts| {
            given!(values).read(|values| parts.a.set_values_from(values)).and_then(|()| parts.refresh())
        })
    })
}

/// Has a multigrid choose its levels anew, from the last values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_mpi_system_rebuild(system: *mut MpiSystem) -> Status {
    guard(|| unsafe { given!(system).together(|parts| parts.preconditioner.rebuild(&parts.a)) })
}

/// Solves [A Cᵀ; B D] [x; x_w] = [r; r_w] from the guess in x. Both r and x have all local cells: only their
/// owned rows are read, and all of x is written. All ranks of a well give it the same r_w, and get its x_w.
/// Those two may be null on a rank without wells, as may `report`. The solver has no null space.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_mpi_system_solve(
    system: *mut MpiSystem,
    solver: *mut Solver,
    r: *const Vector,
    r_w: *const Vector,
    x: *mut Vector,
    x_w: *mut Vector,
    report: *mut Report,
) -> Status {
    guard(|| unsafe {
        let ended =
            given!(system).together(|Parts { a, wells, preconditioner, vectors: [b, owned], .. }| {
                let (partition, context) = (a.partition(), given!(system).parts.context());
                let (r_w, x_w) = match wells.unknowns() {
                    0 => (&context.vector(0)?, &context.vector(0)?),
                    _ => (given!(r_w), given!(x_w)),
                };
                given!(r).read(|r| partition.take_owned(r, b))?;
                given!(x).read(|x| partition.take_owned(x, owned))?;
                r_w.read(|r_w| wells.reduce_rhs(r_w, b))?;
                let ended = match given!(solver)
                    .write(|solver| solver.solve(&wells.eliminated_from(a), preconditioner, b, owned))
                {
                    Err(Error::NotConverged(ended)) => *ended,
                    other => other?,
                };
                x_w.write_from(r_w, |r_w, x_w| wells.recover(r_w, owned, x_w))?;
                given!(x).write(|x| partition.to_local(owned, x)).map(|()| ended)
            })?;
        if !report.is_null() {
            put!(report, (&ended).into());
        }
        if ended.converged() { Ok(()) } else { Err(Error::NotConverged(Box::new(ended))) }
    })
}

/// Frees it. Call it on all ranks, before `MPI_Finalize`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ceedrs_mpi_system_destroy(system: *mut MpiSystem) -> Status {
    unsafe { destroy(system) }
}
