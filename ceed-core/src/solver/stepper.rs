//! Runs a solver's step, on vectors that may be spread over ranks.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::backend::object::Routine;
use crate::backend::{Arguments, Mode, Register, Step};
use crate::ranks::{MAX_SUMS, Ranks};
use crate::{Result, Scalar, Vector};

/// A step whose reductions are sums.
pub(super) struct Stepper<T: Scalar> {
    routine: Routine<T>,
    /// Where the routine leaves local sums, the whole step, whose recurrence then runs on the host.
    across: Option<(Arc<dyn Ranks>, Step)>,
}

impl<T: Scalar> Stepper<T> {
    /// For vectors of the same context and ranks as `like`.
    pub fn new(like: &Vector<T>, step: &Step) -> Result<Self> {
        let Some(ranks) = like.ranks().filter(|_| !step.reductions().is_empty()) else {
            return Ok(Self { routine: Routine::step(like.ceed(), step)?, across: None });
        };
        let local = Step::from_parts(step.updates().to_vec(), step.reductions().to_vec(), Vec::new())?;
        Ok(Self { routine: Routine::step(like.ceed(), &local)?, across: Some((ranks.clone(), step.clone())) })
    }

    /// # Safety
    /// The vectors are the step's, of its context and of one length, and `scalars` has its registers.
    pub unsafe fn run(
        &self,
        inputs: &[&Vector<T>],
        outputs: &mut [&mut Vector<T>],
        scalars: &mut Vector<f64>,
    ) -> Result<()> {
        let arguments = Arguments::default();
        // SAFETY: the caller's promise.
        unsafe { self.routine.call(Mode::Forward, inputs, outputs, Some(scalars.buffer_mut()), arguments)? };
        let Some((ranks, step)) = &self.across else { return Ok(()) };
        let mut registers = scalars.write()?;
        if registers[Register::STOP.0] == 0.0 {
            let targets = || step.reductions().iter().map(|(register, _)| register.0);
            let mut sums: SmallVec<[_; MAX_SUMS]> = targets().map(|k| registers[k]).collect();
            ranks.sum(&mut sums)?;
            targets().zip(sums).for_each(|(k, sum)| registers[k] = sum);
            step.run_recurrence(&mut registers, &arguments);
        }
        Ok(())
    }
}
