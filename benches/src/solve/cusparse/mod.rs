//! The GPU peer: BiCGStab from cuSPARSE and cuBLAS calls, as a reservoir simulator writes it.

mod blas;
mod sparse;

use std::process::Command;

use anyhow::{Result, ensure};
use cudarc::driver::CudaContext;

use super::contender::{Contender, Operation, Outcome};
use super::protocol;
use crate::cuda::{self, DeviceArray};
use crate::system::System;
use crate::timing::per_call;
use blas::Blas;
use sparse::{Bsr, Ilu};

/// After a zero pivot all is NaN, no test passes, and all of them run.
const MAX_ITERATIONS: u32 = 100;

type Vector = DeviceArray<f64>;

/// The command that starts this peer.
pub fn command(device: usize) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["cusparse-peer", &device.to_string()]);
    Ok(command)
}

/// Runs as the peer process.
pub fn serve(device: usize) -> Result<()> {
    let context = cuda::open(device)?;
    // SAFETY: these only try to load the libraries.
    let present =
        unsafe { cudarc::cusparse::sys::is_culib_present() && cudarc::cublas::sys::is_culib_present() };
    ensure!(present, "cuSPARSE or cuBLAS is not on the library path");
    protocol::serve("cuSPARSE", |system, rtol| Vendor::new(&context, system, rtol))
}

struct Vendor<'a> {
    context: &'a CudaContext,
    blas: Blas,
    ilu: Ilu,
    a: Bsr,
    b: Vector,
    x: Vector,
    work: [Vector; 5],
    rtol: f64,
    zero_pivot: Option<i32>,
    outcome: Option<Outcome>,
}

impl<'a> Vendor<'a> {
    fn new(context: &'a CudaContext, system: &System, rtol: f64) -> Result<Self> {
        let a = Bsr::new(system)?;
        let ilu = Ilu::analyse(&a)?;
        let zero_pivot = ilu.factorise(&a)?;
        let vector = || Vector::zeros(system.rhs.len());
        let work = [vector()?, vector()?, vector()?, vector()?, vector()?];
        let (blas, b) = (Blas::new(system.rhs.len())?, Vector::from_host(&system.rhs)?);
        Ok(Self { context, blas, ilu, a, b, x: vector()?, work, rtol, zero_pivot, outcome: None })
    }

    /// Right-preconditioned BiCGStab from x = 0, with b as the shadow residual. Returns the
    /// iterations and the relative residual of the recurrence.
    fn bicgstab(&self) -> Result<(f64, f64)> {
        let Self { blas, ilu, a, b, x, work: [r, p, v, z, t], .. } = self;
        r.copy_from(b)?;
        p.copy_from(b)?;
        let norm_b = blas.norm(b)?;
        let (mut rho, mut alpha, mut omega, mut residual) = (1.0, 1.0, 1.0, 1.0);
        for iteration in 1..=MAX_ITERATIONS {
            let previous = std::mem::replace(&mut rho, blas.dot(b, r)?);
            if iteration > 1 {
                blas.axpy(-omega, v, p)?;
                blas.scale((rho / previous) * (alpha / omega), p)?;
                blas.axpy(1.0, r, p)?;
            }
            ilu.apply(a, p, z)?;
            a.apply(z, v)?;
            alpha = rho / blas.dot(b, v)?;
            blas.axpy(-alpha, v, r)?;
            blas.axpy(alpha, z, x)?;
            residual = blas.norm(r)? / norm_b;
            if residual <= self.rtol {
                return Ok((f64::from(iteration) - 0.5, residual));
            }

            ilu.apply(a, r, z)?;
            a.apply(z, t)?;
            omega = blas.dot(t, r)? / blas.dot(t, t)?;
            blas.axpy(omega, z, x)?;
            blas.axpy(-omega, t, r)?;
            residual = blas.norm(r)? / norm_b;
            if residual <= self.rtol {
                return Ok((iteration.into(), residual));
            }
        }
        Ok((MAX_ITERATIONS.into(), residual))
    }

    /// Recomputes the residual, off the clock, and holds the recurrence's `estimate` against it.
    fn check(&self, iterations: f64, estimate: f64) -> Result<Outcome> {
        let [r, ..] = &self.work;
        self.a.apply(&self.x, r)?;
        self.blas.axpy(-1.0, &self.b, r)?;
        let residual = self.blas.norm(r)? / self.blas.norm(&self.b)?;
        let shortfall = match self.zero_pivot {
            _ if residual <= self.rtol => None,
            Some(row) => Some(format!("zero pivot in block row {row}, so a fixed number of iterations ran")),
            None if estimate <= self.rtol => Some(format!("its recurrence claimed {estimate:.2e}")),
            None => Some(format!("cut short, with its recurrence at {estimate:.2e}")),
        };
        Ok(Outcome { iterations, residual, shortfall })
    }
}

impl Contender for Vendor<'_> {
    fn time(&mut self, operation: Operation, calls: usize) -> Result<f64> {
        let (mut made, mut solved) = (Vec::new(), None);
        self.x.clear()?;
        let call = || -> Result<()> {
            match operation {
                Operation::Analyse => made.push(Ilu::analyse(&self.a)?),
                Operation::SetUp => {
                    let ilu = Ilu::analyse(&self.a)?;
                    ilu.factorise(&self.a)?;
                    made.push(ilu);
                }
                Operation::Factorise => _ = self.ilu.factorise(&self.a)?,
                Operation::Apply => self.ilu.apply(&self.a, &self.b, &self.x)?,
                Operation::Product => self.a.apply(&self.b, &self.x)?,
                Operation::Solve => solved = Some(self.bicgstab()?),
            }
            Ok(())
        };
        let seconds = per_call(calls, || Ok(self.context.synchronize()?), call)?;
        if let Some((iterations, estimate)) = solved {
            self.outcome = Some(self.check(iterations, estimate)?);
        }
        Ok(seconds)
    }

    fn outcome(&self) -> Option<Outcome> {
        self.outcome.clone()
    }
}
