//! Runs a method that is written as a listing of fused steps.
//!
//! Its scalars, and its tests, stay on the backend. Where the backend can record, the host submits
//! several passes at once and looks at the outcome afterwards; passes after the stop do nothing.

use smallvec::SmallVec;

use super::cycle::{End, Goal, History, Iteration, Shortcut, System};
use super::stepper::Stepper;
use crate::backend::{Expr, Formula, Kind, Recording, Register, Slot, Step};
use crate::{Result, Scalar, Stamp, Vector};

/// The residual.
pub(super) const R: Slot = Slot::Output(0);
/// The correction to x.
pub(super) const D: Slot = Slot::Output(1);
/// The preconditioner's output.
pub(super) const Z: Slot = Slot::Output(2);

/// A method's own vector `k`.
pub(super) const fn vector(k: usize) -> Slot {
    Slot::Output(3 + k)
}

/// The growth of the residual within a cycle that counts as divergence.
const DIVERGENCE: f64 = 1e8;
/// The growth that does so even at the start, since it leaves no digit of the first residual.
const HOPELESS: f64 = 1e14;

const TARGET: Register = Register::free(0);
/// The size of the residual at the start: 1, plus the norms after the first two passes.
const BASELINE: Register = Register::free(1);
const PASSES: Register = Register::free(2);
const NORM: Register = Register::free(3);
/// What the last pass took off the quadratic model, for a method that has one.
pub(super) const DECREASE: Register = Register::free(4);
const REGISTERS: usize = register(8).0;

/// A method's own register `k`, below 8. It is zero when a cycle starts.
pub(super) const fn register(k: usize) -> Register {
    Register::free(5 + k)
}

pub(super) enum Line<S = Step> {
    Run(S),
    /// The second is A times the first.
    Apply(Slot, Slot),
    /// Z = M⁻¹ times this.
    Precondition(Slot),
    /// Z = M⁻¹ times the first, and the second is A Z.
    PreconditionAndApply(Slot, Slot),
}

pub(super) struct Listing {
    /// How many vectors the method has of its own.
    pub vectors: usize,
    pub recovers_from_breakdown: bool,
    /// `None` if the method cannot stall.
    pub patience: Option<Patience>,
    /// Runs once a cycle.
    pub start: Step,
    /// One iteration. Each pass ends with a step that tests the residual.
    pub passes: Vec<Vec<Line>>,
}

/// How to tell that a long cycle leads nowhere.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    /// After so many, an estimate that has not halved has stalled.
    pub passes_per_row: usize,
    /// A vector that holds the first residual, and one that is free between passes, as Z is.
    pub vectors: [Slot; 2],
}

impl Step {
    /// Logs ‖R‖ and stops the cycle if that ends it.
    pub(super) fn test_residual(self) -> Self {
        // Badly scaled rows cause a spike at once, from which a solve recovers; so allow for one.
        self.dot(NORM, R, R)
            .set(NORM, NORM.sqrt())
            .log(NORM)
            .stop_if(NORM.not_finite(), End::NotFinite)
            .stop_if(NORM.at_most(TARGET), End::Target)
            .set(BASELINE, BASELINE + Register::LOGGED.at_most(2.0) * NORM)
            .stop_if((BASELINE * DIVERGENCE).less_than(NORM), End::Divergence)
            .stop_if(Expr::from(HOPELESS).less_than(NORM), End::Divergence)
            .stop_if(PASSES.at_most(Register::LOGGED), End::Exhausted)
    }

    /// Sets `quotient`, or stops the cycle where there is none.
    pub(super) fn divide(self, quotient: Register, numerator: Register, denominator: Register) -> Self {
        self.stop_if((numerator + denominator).not_finite(), End::NotFinite)
            .set(quotient, numerator / denominator)
            .stop_if(quotient.not_finite(), End::Breakdown)
    }
}

fn initial_registers(goal: Goal) -> [f64; REGISTERS] {
    let mut registers = [0.0; REGISTERS];
    registers[TARGET.0] = goal.target;
    registers[BASELINE.0] = 1.0;
    registers[PASSES.0] = goal.passes as f64;
    registers
}

/// A listing, prepared for one context and size.
pub(super) struct Program<T: Scalar> {
    start: Stepper<T>,
    passes: Vec<Vec<Line<Stepper<T>>>>,
    recorded: Option<Recorded>,
    recovers_from_breakdown: bool,
    patience: Option<Patience>,
    /// Those of all ranks.
    rows: usize,
    state: State<T>,
}

struct State<T: Scalar> {
    vectors: Vec<Vector<T>>,
    scalars: Vector<f64>,
    size: usize,
}

struct Recorded {
    passes: Vec<Box<dyn Recording>>,
    /// The operator, the preconditioner, and whether a shortcut joins them.
    key: (Stamp, Stamp, bool),
}

impl<T: Scalar> Program<T> {
    /// `rows` counts those of all ranks.
    pub fn new(like: &Vector<T>, rows: usize, listing: Listing) -> Result<Self> {
        let prepare = |line| {
            Ok(match line {
                Line::Run(step) => Line::Run(Stepper::new(like, &step)?),
                Line::Apply(x, y) => Line::Apply(x, y),
                Line::Precondition(r) => Line::Precondition(r),
                Line::PreconditionAndApply(r, y) => Line::PreconditionAndApply(r, y),
            })
        };
        let vectors =
            (0..vector(listing.vectors).index()).map(|_| like.zeros_like()).collect::<Result<_>>()?;
        Ok(Self {
            start: Stepper::new(like, &listing.start.fill(D, 0.0))?,
            passes: listing
                .passes
                .into_iter()
                .map(|pass| pass.into_iter().map(prepare).collect())
                .collect::<Result<_>>()?,
            recorded: None,
            recovers_from_breakdown: listing.recovers_from_breakdown,
            patience: listing.patience,
            rows,
            state: State { vectors, scalars: like.ceed().vector(REGISTERS)?, size: like.len() },
        })
    }

    /// Leaves a recording of the passes for this system, or none.
    fn record(&mut self, system: System<'_, T>) -> Result<()> {
        let ceed = self.state.scalars.ceed().clone();
        let stamps = system.a.recordable().zip(system.preconditioner.recordable());
        let key = stamps
            .filter(|_| ceed.backend().supports(Kind::Step) && self.state.vectors[0].ranks().is_none())
            .map(|(a, m)| (a, m, system.shortcut.is_some()));
        self.recorded.take_if(|recorded| Some(recorded.key) != key);
        let (None, Some(key)) = (&self.recorded, key) else { return Ok(()) };
        let mut passes = Vec::new();
        for pass in &self.passes {
            let stop = self.state.scalars.as_ptr();
            // SAFETY: every pass runs steps on these scalars, so its recording keeps them alive.
            let recording = unsafe { ceed.backend().record(stop, &mut || self.state.run(pass, system))? };
            let Some(recording) = recording else { return Ok(()) };
            passes.push(recording);
        }
        self.recorded = Some(Recorded { passes, key });
        Ok(())
    }
}

impl<T: Scalar> Iteration<T> for Program<T> {
    fn passes_per_iteration(&self) -> usize {
        self.passes.len()
    }

    fn recovers_from_breakdown(&self) -> bool {
        self.recovers_from_breakdown
    }

    fn vectors(&mut self) -> [&mut Vector<T>; 3] {
        self.state.select([R, D, Z])
    }

    fn cycle(&mut self, system: System<'_, T>, goal: Goal, history: &mut History<'_>) -> Result<End> {
        self.record(system)?;
        let mut registers = initial_registers(goal);
        self.state.scalars.copy_from_slice(&registers)?;
        self.state.step(&self.start)?;
        let (mut done, mut checked) = (0, 0);
        loop {
            // Looking costs about as much as a skipped pass, so look more rarely in a long solve.
            let blind = self.recorded.is_some() && history.monitor.as_ref().is_none_or(|m| !m.is_prompt);
            let batch =
                if blind { (done / 4).clamp(4, Register::LOG_LENGTH).min(goal.passes - done) } else { 1 };
            for pass in (done..done + batch).map(|pass| pass % self.passes.len()) {
                match &self.recorded {
                    Some(recorded) => recorded.passes[pass].replay()?,
                    None => self.state.run(&self.passes[pass], system)?,
                }
            }
            self.state.scalars.copy_to_slice(&mut registers)?;
            for pass in done..registers[Register::LOGGED.0] as usize {
                history.model_decrease += registers[DECREASE.0] * history.unit * history.unit;
                if history.push(registers[Register::LOG.0 + pass % Register::LOG_LENGTH]).is_break() {
                    return Ok(End::Stopped);
                }
            }
            done += batch;
            if let Some(end) = End::from_register(registers[Register::STOP.0]) {
                return Ok(end);
            }
            let Some(Patience { passes_per_row, vectors }) = self.patience else { continue };
            let passes = passes_per_row.saturating_mul(self.rows + 3);
            if history.passes() - history.halved_at > passes {
                return Ok(End::Stalled);
            }
            // On a singular system the correction can grow until the estimate means nothing, and keeps falling.
            if done - checked > passes / 4 {
                checked = done;
                if self.state.drift(system, vectors)? > registers[NORM.0].min(1.0) {
                    return Ok(End::Target);
                }
            }
        }
    }
}

impl<T: Scalar> State<T> {
    /// The distance of R from the true residual, which is the `first` one less A D.
    fn drift(&mut self, system: System<'_, T>, [first, spare]: [Slot; 2]) -> Result<f64> {
        let [first, spare, r, d, z] = self.select([first, spare, R, D, Z]);
        if let Some(Shortcut::Fused(fused)) = system.shortcut {
            fused.leave(d, z)?;
            system.a.apply(z, spare)?;
            fused.enter(spare, z)?;
        } else {
            system.a.apply(d, z)?;
        }
        z.axpby(T::one(), first, -T::one())?;
        z.axpby(T::one(), r, -T::one())?;
        z.wide_norm()
    }

    fn select<const N: usize>(&mut self, slots: [Slot; N]) -> [&mut Vector<T>; N] {
        self.vectors
            .get_disjoint_mut(slots.map(Slot::index))
            .expect("a listing names distinct vectors of its own")
    }

    fn run(&mut self, pass: &[Line<Stepper<T>>], system: System<'_, T>) -> Result<()> {
        pass.iter().try_for_each(|line| match *line {
            Line::Run(ref step) => self.step(step),
            Line::Apply(x, y) => {
                let [x, y] = self.select([x, y]);
                system.a.apply(x, y)
            }
            Line::Precondition(r) => {
                let [r, z] = self.select([r, Z]);
                system.preconditioner.apply(r, z)
            }
            Line::PreconditionAndApply(r, y) => {
                let [r, z, y] = self.select([r, Z, y]);
                system.precondition_and_apply(r, z, y)
            }
        })
    }

    fn step(&mut self, step: &Stepper<T>) -> Result<()> {
        // A caller's operator may have replaced the vector that it was given.
        self.vectors
            .iter()
            .try_for_each(|v| self.scalars.ceed().check("the operator's output", v, self.size))?;
        let mut vectors: SmallVec<[_; 8]> = self.vectors.iter_mut().collect();
        // SAFETY: the vectors are checked, and a listing names only its own vectors and registers.
        unsafe { step.run(&[], &mut vectors, &mut self.scalars) }
    }
}
