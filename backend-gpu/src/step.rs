//! Writes a step out as the statements that `step.cu` is built around.

use std::fmt::Write;
use std::sync::Arc;

use ceed_core::backend::{
    Binary, Expr, Mode, Object, Operands, Reduction, Register, Slot, Statement, Step, Unary, Update,
};
use ceed_core::{Result, Scalar};

use crate::Gpu;
use crate::jit::{Program, Source};
use crate::memory::{Allocation, Array};

const THREADS: usize = 256;
/// Enough blocks to fill a multiprocessor; more would only add partial sums.
const BLOCKS_PER_MULTIPROCESSOR: usize = 4;

/// Room for the partial sums of any step, and the count of its finished blocks.
pub struct Scratch {
    partials: Arc<Allocation>,
    finished: Arc<Allocation>,
}

pub struct Fused {
    kernel: Program,
    text: Text,
    max_blocks: usize,
    partials: Array<f64>,
    finished: Array<u32>,
    gpu: Arc<Gpu>,
}

impl Fused {
    pub fn new<T: Scalar>(gpu: &Arc<Gpu>, step: &Step) -> Result<Self> {
        let max_blocks = BLOCKS_PER_MULTIPROCESSOR * gpu.properties().multiprocessors;
        let sums = max_blocks * Step::MAX_REDUCTIONS;
        let scratch = gpu.reductions.get_or_try_init(|| -> Result<_> {
            Ok(Scratch {
                partials: Allocation::zeros(gpu, sums * size_of::<f64>())?,
                finished: Allocation::zeros(gpu, size_of::<u32>())?,
            })
        })?;
        let text = Text::new(step);
        Ok(Self {
            kernel: text.source::<T>().request(gpu),
            text,
            max_blocks,
            partials: Array::over(gpu, Some(scratch.partials.clone()), sums),
            finished: Array::over(gpu, Some(scratch.finished.clone()), 1),
            gpu: gpu.clone(),
        })
    }
}

impl<T: Scalar> Object<T> for Fused {
    unsafe fn apply(&self, _: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        let length = operands.length();
        let blocks = length.div_ceil(THREADS * self.text.unroll()).clamp(1, self.max_blocks);
        let call =
            self.kernel.call(blocks).count(length).real(operands.arguments[0]).real(operands.arguments[1]);
        let call = call
            .optional(operands.scalars.as_deref().map(Array::of))
            .array(&self.partials)
            .array(&self.finished);
        let call = self.text.vectors.iter().fold(call, |call, &slot| call.buffer(operands.buffer(slot)));
        let call = self.text.registers.iter().fold(call, |call, register| call.count(register.0)).count(0);
        // SAFETY: these are the fields of `Arguments`, and the caller vouches for the operands.
        unsafe { self.gpu.submit([call]) }
    }
}

/// A step as source text. Vectors and registers are numbered by first use, so steps that differ only
/// in which ones they name share a kernel.
#[derive(Default)]
struct Text {
    vectors: Vec<Slot>,
    registers: Vec<Register>,
    coefficients: usize,
    sums: usize,
    read: u32,
    written: u32,
    maxima: u32,
    evaluate: String,
    update: String,
    accumulate: String,
    finish: String,
}

macro_rules! append {
    ($text:expr, $($format:tt)*) => {
        write!($text, $($format)*).expect("writing to a string succeeds")
    };
}

impl Text {
    fn new(step: &Step) -> Self {
        let mut text = Self::default();
        step.updates().iter().for_each(|(target, update)| text.add_update(*target, update));
        step.reductions().iter().for_each(|&(target, reduction)| text.add_reduction(target, reduction));
        step.recurrence().iter().for_each(|statement| text.add_statement(statement));
        text
    }

    fn unroll(&self) -> usize {
        if self.vectors.len() <= 4 { 4 } else { 2 }
    }

    fn source<T: Scalar>(&self) -> Source {
        Source::new::<T>("step", THREADS, &[include_str!("step.cu")])
            .define("UNROLL", self.unroll())
            .define("VECTORS", self.vectors.len())
            .define("REGISTERS", self.registers.len())
            .define("COEFFICIENTS", self.coefficients)
            .define("SUMS", self.sums)
            .define("READ", self.read)
            .define("WRITTEN", self.written)
            .define("MAXIMA", self.maxima)
            .define("FINISHES", !self.finish.is_empty())
            .define("EVALUATE", &self.evaluate)
            .define("UPDATE", &self.update)
            .define("ACCUMULATE", &self.accumulate)
            .define("FINISH", &self.finish)
    }

    fn add_update(&mut self, target: Slot, update: &Update) {
        let value = match update {
            Update::Fill(value) => self.coefficient(value),
            Update::Combine(terms) => {
                // Even a product with 1 would change the bits of a NaN.
                let term = |(c, x): &(Expr, Slot)| match c {
                    Expr::Constant(1.0) => self.entry(*x),
                    c => format!("{} * {}", self.coefficient(c), self.entry(*x)),
                };
                let terms: Vec<_> = terms.iter().map(term).collect();
                terms.join(" + ")
            }
            Update::Product(x, y) => format!("{} * {}", self.entry(*x), self.entry(*y)),
            Update::Sqrt(x) => format!("T(sqrt(double({})))", self.entry(*x)),
            Update::Reciprocal(x) => format!("1 / {}", self.entry(*x)),
        };
        let k = number(&mut self.vectors, target);
        self.written |= 1 << k;
        append!(self.update, "v[{k}] = {value}; ");
    }

    fn add_reduction(&mut self, target: Register, reduction: Reduction) {
        let k = self.sums;
        self.sums += 1;
        let term = match reduction {
            Reduction::Dot(x, y) => format!("double({}) * {}", self.entry(x), self.entry(y)),
            Reduction::ScaledSquares(x) => {
                format!("(args.arguments[0] * {0}) * (args.arguments[0] * {0})", self.entry(x))
            }
            Reduction::SumAbs(x) | Reduction::MaxAbs(x) => format!("fabs(double({}))", self.entry(x)),
        };
        self.maxima |= u32::from(matches!(reduction, Reduction::MaxAbs(_))) << k;
        append!(self.accumulate, "s[{k}] = merge({k}, s[{k}], {term}); ");
        self.assign(target, &format!("s[{k}]"));
    }

    fn add_statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Set(target, value) => {
                let value = self.expression(value);
                self.assign(*target, &value);
            }
            Statement::StopIf(test, code) => {
                let test = self.expression(test);
                append!(
                    self.finish,
                    "if ({test}) {{ args.scalars[{}] = {code}; return; }} ",
                    Register::STOP.0
                );
            }
            Statement::Log(value) => {
                let (value, logged) = (self.expression(value), self.expression(&Register::LOGGED.into()));
                append!(
                    self.finish,
                    "args.scalars[{} + u64({logged}) % {}] = {value}; ",
                    Register::LOG.0,
                    Register::LOG_LENGTH
                );
                self.assign(Register::LOGGED, &format!("{logged} + 1"));
            }
        }
    }

    fn assign(&mut self, target: Register, value: &str) {
        let k = number(&mut self.registers, target);
        append!(self.finish, "args.scalars[args.registers[{k}]] = r[{k}] = {value}; ");
    }

    fn entry(&mut self, slot: Slot) -> String {
        let k = number(&mut self.vectors, slot);
        self.read |= (1 << k) & !self.written;
        format!("v[{k}]")
    }

    fn coefficient(&mut self, value: &Expr) -> String {
        let (k, value) = (self.coefficients, self.expression(value));
        self.coefficients += 1;
        append!(self.evaluate, "c[{k}] = T({value}); ");
        format!("c[{k}]")
    }

    fn expression(&mut self, expression: &Expr) -> String {
        match expression {
            Expr::Constant(value) => format!("({value:e})"),
            Expr::Argument(k) => format!("args.arguments[{k}]"),
            Expr::Register(register) => format!("r[{}]", number(&mut self.registers, *register)),
            Expr::Unary(function, a) => {
                let function = match function {
                    Unary::Negate => "-",
                    Unary::Sqrt => "sqrt",
                    Unary::NotFinite => "!is_finite",
                };
                format!("double({function}({}))", self.expression(a))
            }
            Expr::Binary(function, a, b) => {
                let operator = match function {
                    Binary::Add => "+",
                    Binary::Subtract => "-",
                    Binary::Multiply => "*",
                    Binary::Divide => "/",
                    Binary::Less => "<",
                    Binary::AtMost => "<=",
                    Binary::Equal => "==",
                };
                format!("double({} {operator} {})", self.expression(a), self.expression(b))
            }
        }
    }
}

/// The place of `item` in `seen`, to which it is added if it is new.
fn number<I: PartialEq>(seen: &mut Vec<I>, item: I) -> usize {
    seen.iter().position(|other| *other == item).unwrap_or_else(|| {
        seen.push(item);
        seen.len() - 1
    })
}
