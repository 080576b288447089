//! `/cpu/self/opt`: SIMD kernels on a pool of threads.
//!
//! Each result is computed by one thread in one order, and reductions are cut by the input's length
//! alone, so the bits do not depend on the number of threads.

mod block_jacobi;
mod block_row;
mod cells;
mod decoupling;
mod ilu;
mod inversion;
mod matrix;
mod operator;
mod relaxation;
mod restriction;
mod scalar_row;
mod simd;
mod slices;
mod step;

use std::sync::Arc;

use ceed_core::backend::memory::Meter;
use ceed_core::backend::{Backend, Buffer, Description, Factory, Kind, Object, Options};
use ceed_core::{MemoryUse, Result};
use fearless_simd::Level;

use crate::aggregation::Transfer;
use crate::buffer::HostBuffer;
use crate::constraint::Constraint;
use crate::crs;
use crate::pool::Pool;
use simd::Real;

/// The backend, which each of its objects keeps a clone of.
#[derive(Clone)]
struct Cpu {
    meter: Meter,
    pool: Arc<Pool>,
    level: Level,
}

/// Opens `/cpu/self/opt`.
pub fn open(options: &Options) -> Result<Box<dyn Backend>, String> {
    crate::check_options(options)?;
    let pool =
        Pool::new(options.thread_count()).map_err(|error| format!("cannot start its threads: {error}"))?;
    Ok(Box::new(Cpu { meter: Meter::default(), pool: Arc::new(pool), level: Level::new() }))
}

impl Backend for Cpu {
    fn device(&self) -> String {
        let threads = self.pool.threads();
        let level = simd::dispatch!(self.level, simd => format!("{simd:?}")).to_uppercase();
        let instructions = level.split(' ').next().unwrap_or_default();
        #[cfg(target_arch = "x86_64")]
        let instructions = self.level.as_avx512().map_or(instructions, |_| "AVX2 and AVX-512");
        format!("CPU, {threads} thread{}, {instructions}", if threads == 1 { "" } else { "s" })
    }

    fn f64(&self) -> &dyn Factory<f64> {
        self
    }

    fn f32(&self) -> &dyn Factory<f32> {
        self
    }

    fn supports(&self, _: Kind) -> bool {
        true
    }

    fn memory(&self) -> MemoryUse {
        self.meter.read()
    }
}

impl<T: Real> Factory<T> for Cpu {
    fn buffer(&self, len: usize) -> Result<Box<dyn Buffer<T>>> {
        HostBuffer::zeros(&self.meter, &self.pool, len)
    }

    unsafe fn borrow(&self, start: *mut T, len: usize) -> Result<Box<dyn Buffer<T>>> {
        // SAFETY: the caller's promise.
        Ok(unsafe { HostBuffer::borrow(&self.pool, start, len) })
    }

    fn object(&self, description: Description<'_>) -> Result<Box<dyn Object<T>>> {
        let cpu = self.clone();
        Ok(match description {
            Description::Step(step) => Box::new(step::Fused { cpu, step: step.clone() }),
            Description::Assembly(assembly) => {
                Box::new(matrix::Summation { cpu, assembly: assembly.clone() })
            }
            Description::Product(pattern) => Box::new(matrix::Product::new(cpu, pattern)),
            Description::Relaxation(pattern) => Box::new(relaxation::Relaxation::new(cpu, pattern)?),
            Description::Aggregation(aggregation) => {
                Box::new(Transfer::new(&cpu.meter, &cpu.pool, aggregation)?)
            }
            Description::Decoupling(decoupling) => Box::new(decoupling::Pressure::new(cpu, decoupling)?),
            Description::Operator(plan) => operator::new(cpu, plan)?,
            Description::Constraint(entries) => Box::new(Constraint(entries.clone())),
            Description::Restriction(map) => Box::new(restriction::Restriction::new(cpu, map)?),
            Description::CrsStructure(pattern) => Box::new(crs::Structure::new(&cpu.pool, pattern)),
            Description::CrsValues(patterns) => Box::new(crs::Placement::new(&cpu.pool, patterns)),
            Description::Cells(pattern) => Box::new(cells::Cells::new(cpu, pattern)?),
            Description::Schur(points) => Box::new(cells::Schur::new(cpu, points)?),
            Description::Ilu0(elimination) => Box::new(ilu::Ilu::new(cpu, elimination)?),
            Description::BlockJacobi(blocks) => Box::new(block_jacobi::BlockJacobi::new(cpu, blocks)?),
        })
    }
}
