//! Block ILU(0), as A ≈ (I + L⁻) (I + U⁺) D.
//!
//! On a stencil without triangles, elimination changes only the diagonal, and the factors hold the
//! rest of A:
//!
//! ```text
//! A D⁻¹ = L⁻ + U⁺ + R,
//! ```
//!
//! where R comes from A's diagonal and from whatever else elimination changed. For q = D z the
//! backward sweep has computed U⁺ q, so A z needs only one more pass over L⁻ and R. A fused Krylov
//! iteration works on q, in the order of the factors, and reads neither the matrix nor D⁻¹. A joint
//! application makes the same passes, between vectors in the caller's order.

mod blocks;
mod changes;
mod division;
mod factorise;
mod factors;
mod order;
mod pipeline;
mod rows;
mod runs;
mod scalar_sweep;
mod scalars;
mod sweep;

use std::ops::Range;
use std::sync::Arc;

use ceed_core::Result;
use ceed_core::backend::schedule::Schedule;
use ceed_core::backend::{Buffer, Elimination, Mode, Object, Operands};
use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

use super::Cpu;
use super::simd::{Real, by_size, prefetch, specialise};
use crate::array::Array;
use crate::buffer::entries;
use crate::pool::{Shared, share};
use division::Division;
use factorise::Workspace;
use factors::Factors;
use order::Order;
use pipeline::Pipeline;

/// What a core reads in the time that it takes to see another's result.
const HANDOVER_BYTES: usize = 32 << 10;

pub struct Ilu<T> {
    cpu: Cpu,
    elimination: Arc<Elimination>,
    factors: Factors<T>,
    workspaces: Vec<CachePadded<Mutex<Workspace<T>>>>,
    state: Mutex<State<T>>,
}

/// What an application writes to.
struct State<T> {
    forward: Pipeline,
    backward: Pipeline,
    q: Array<T>,
    /// The product of a joint application, in the order of the factors.
    y: Array<T>,
}

impl<T: Real> Ilu<T> {
    pub fn new(cpu: Cpu, elimination: &Arc<Elimination>) -> Result<Self> {
        let pattern = elimination.pattern();
        let (rows, bytes) = (pattern.block_rows(), pattern.stored_count() * size_of::<T>());
        let schedule = order::schedule(elimination, bytes);
        let (threads, handover) = (cpu.pool.parts(bytes / 4), HANDOVER_BYTES * rows / bytes.max(1));
        let division = Division::new(elimination, schedule.as_ref(), threads, handover);
        let order = Order::new(&cpu.meter, rows, schedule.as_ref().map(Schedule::order))?;
        let positions =
            Order::new(&cpu.meter, rows, schedule.map(|schedule| schedule.positions()).as_deref())?;
        let factors = Factors::new(&cpu.meter, elimination, order, &positions)?;
        let pipeline = |forward| Pipeline::new(elimination, [&factors.order, &positions], &division, forward);
        let permutes_product = factors.remainder.is_some() && !factors.order.is_natural();
        let state = State {
            forward: pipeline(true),
            backward: pipeline(false),
            q: Array::zeros(&cpu.meter, pattern.shape().0)?,
            y: Array::zeros(&cpu.meter, if permutes_product { pattern.shape().0 } else { 0 })?,
        };
        // In level order, a pass is quickest where the sweeps have left the rows.
        let workspaces = (0..if factors.order.is_natural() { threads } else { division.workers })
            .map(|_| Ok(Mutex::new(Workspace::new(&cpu.meter, pattern)?).into()))
            .collect::<Result<_>>()?;
        Ok(Self { cpu, elimination: elimination.clone(), factors, workspaces, state: Mutex::new(state) })
    }

    /// Shares out a pass whose rows do not depend on each other, in equal runs for each workspace.
    fn for_rows(&self, job: impl Fn(usize, Range<usize>) + Sync) {
        let parts = self.workspaces.len();
        self.cpu.pool.run(parts, &|part| match share(self.factors.order.len(), parts, part) {
            rows if rows.is_empty() => {}
            rows => job(part, rows),
        });
    }
}

/// Rows that two passes can take one after the other while they are in the first-level cache.
fn pieces(rows: Range<usize>) -> impl DoubleEndedIterator<Item = Range<usize>> {
    const PIECE: usize = 256;
    rows.clone().step_by(PIECE).map(move |first| first..rows.end.min(first + PIECE))
}

impl<T: Real> Object<T> for Ilu<T> {
    fn offers(&self, _: Mode) -> bool {
        self.factors.remainder.is_some()
    }

    unsafe fn refresh(&mut self, values: &dyn Buffer<T>) -> Result<()> {
        let Self { cpu, elimination, factors, workspaces, .. } = &*self;
        let (values, n) = (entries(values), factors.block_size);
        self.state.lock().forward.run(
            &cpu.pool,
            |_| (),
            |worker, rows| {
                let work = &mut *workspaces[worker].lock();
                // SAFETY: the pipeline hands out each row once, after those that it depends on.
                specialise!(cpu.level, n, |simd, N| unsafe {
                    match N {
                        1 => factors.eliminate_scalars(elimination, values, rows, work),
                        _ => factors.eliminate::<_, N>(simd, elimination, values, rows, work),
                    }
                });
            },
        );
        self.for_rows(|worker, rows| {
            let (work, turns) = (
                &mut *workspaces[worker].lock(),
                factors.order.len() - rows.end..factors.order.len() - rows.start,
            );
            for (part, rows) in [(Some(&factors.upper), turns), (factors.remainder.as_ref(), rows)] {
                let Some(part) = part else { continue };
                // SAFETY: all rows are eliminated, and each is handed out once.
                specialise!(cpu.level, n, |simd, N| unsafe { factors.scale::<_, N>(simd, part, rows, work) });
            }
        });
        let singular = workspaces.iter().filter_map(|work| work.lock().singular.take()).min();
        singular.map_or(Ok(()), |row| Err(elimination.singular(row)))
    }

    unsafe fn apply(&self, mode: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        let (level, pool, factors, n) =
            (self.cpu.level, &self.cpu.pool, &self.factors, self.factors.block_size);
        let State { forward, backward, q, y } = &mut *self.state.lock();
        let (input, own) = (Shared::new(operands.inputs[0].address()), Shared::new(q.start()));
        let fetch = |q: &Shared<T>, row: usize| {
            [row * n, row * n + n - 1].into_iter().for_each(|k| prefetch(q.get().wrapping_add(k)))
        };
        let output = |k: usize| Shared::new(operands.outputs[k].address());
        // SAFETY: each row is handed out once, by the pipelines after those that it depends on, and
        // all vectors have the matrix's size.
        unsafe {
            let enter = |to: &Shared<T>, rows| {
                by_size!(n, small, |N| factors.enter::<N>(input.get(), to.get(), rows))
            };
            let leave = |q: &Shared<T>, rows| {
                specialise!(level, n, |simd, N| factors.leave::<_, N>(simd, q.get(), output(0).get(), rows))
            };
            let down = |r: &Shared<T>, q: &Shared<T>, rows| {
                specialise!(level, n, |simd, N| factors.forward::<_, N>(simd, r.get(), q.get(), rows))
            };
            let up = |q: &Shared<T>, y: &Shared<T>, rows| {
                specialise!(level, n, |simd, N| factors.backward::<_, N>(simd, q.get(), y.get(), rows))
            };
            let complete = |q: &Shared<T>, y: &Shared<T>, rows| {
                let remainder = factors.remainder.as_ref().expect("the mode was offered");
                specialise!(level, n, |simd, N| factors.complete_product::<_, N>(
                    simd,
                    remainder,
                    q.get(),
                    y.get(),
                    rows
                ))
            };
            match mode {
                Mode::Enter => self.for_rows(|_, rows| enter(&output(0), rows)),
                Mode::Leave => self.for_rows(|_, rows| leave(&input, rows)),
                Mode::WithProduct => {
                    let (q, y) = (output(0), output(1));
                    forward.run(pool, |row| fetch(&q, row), |_, rows| down(&input, &q, rows));
                    backward.run(pool, |row| fetch(&q, row), |_, rows| up(&q, &y, rows));
                    self.for_rows(|worker, rows| {
                        forward.imports(worker).for_each(|row| fetch(&q, row));
                        complete(&q, &y, rows);
                    });
                }
                _ => {
                    let is_natural = factors.order.is_natural();
                    let y = match mode {
                        Mode::Joint if is_natural => output(1),
                        Mode::Joint => Shared::new(y.start()),
                        _ => Shared::new(own.get()),
                    };
                    let descend = |rows: Range<usize>| {
                        if is_natural {
                            return down(&input, &own, rows);
                        }
                        enter(&own, rows.clone());
                        down(&own, &own, rows);
                    };
                    let ascend = |rows: Range<usize>| {
                        up(&own, &y, rows.clone());
                        leave(&own, rows);
                    };
                    forward.run(pool, |row| fetch(&own, row), |_, rows| pieces(rows).for_each(descend));
                    backward.run(pool, |row| fetch(&own, row), |_, rows| pieces(rows).rev().for_each(ascend));
                    let multiply = |rows: Range<usize>| {
                        complete(&own, &y, rows.clone());
                        if !is_natural {
                            by_size!(n, small, |N| factors.exit::<N>(y.get(), output(1).get(), rows));
                        }
                    };
                    if mode == Mode::Joint {
                        self.for_rows(|_, rows| pieces(rows).for_each(multiply));
                    }
                }
            }
        }
        Ok(())
    }
}
