//! The usual vector algebra, each operation as one [`Step`].

use std::any::Any;

use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use super::Vector;
use crate::backend::object::Routine;
use crate::backend::{Buffer, Expr, Mode, Reduction, Register, Slot, Step, Update};
use crate::ranks::together;
use crate::scalar::inverse_power_of_two;
use crate::{Ceed, Result, Scalar};

const RESULT: Register = Register::free(0);

#[derive(Clone, Copy)]
enum Operation {
    Fill,
    Copy,
    Scale,
    ScaledCopy,
    Axpby,
    Product,
    Multiply,
    Reciprocal,
    Sqrt,
    Dot,
    Squares,
    SumAbs,
    MaxAbs,
}

impl Operation {
    const COUNT: usize = Self::MaxAbs as usize + 1;

    fn step(self) -> Step {
        let (x, y, own) = (Slot::Input(0), Slot::Input(1), Slot::Output(0));
        let (alpha, beta) = (Expr::Argument(0), Expr::Argument(1));
        match self {
            Self::Fill => Step::new().fill(own, alpha),
            Self::Copy => Step::new().update(own, x),
            Self::Scale => Step::new().update(own, own * alpha),
            Self::ScaledCopy => Step::new().update(own, x * alpha),
            Self::Axpby => Step::new().update(own, own * beta + x * alpha),
            Self::Product => Step::new().update(own, Update::Product(x, y)),
            Self::Multiply => Step::new().update(own, Update::Product(own, x)),
            Self::Reciprocal => Step::new().update(own, Update::Reciprocal(own)),
            Self::Sqrt => Step::new().update(own, Update::Sqrt(own)),
            Self::Dot => Step::new().dot(RESULT, x, y),
            Self::Squares => Step::new().reduce(RESULT, Reduction::ScaledSquares(x)),
            Self::SumAbs => Step::new().reduce(RESULT, Reduction::SumAbs(x)),
            Self::MaxAbs => Step::new().reduce(RESULT, Reduction::MaxAbs(x)),
        }
    }
}

/// A context's routines for the operations, each made on first use.
#[derive(Default)]
pub(crate) struct Algebra {
    /// The `Routine<f32>`s, then the `Routine<f64>`s.
    routines: [[OnceCell<Box<dyn Any + Send + Sync>>; Operation::COUNT]; 2],
    scalars: OnceCell<Mutex<Box<dyn Buffer<f64>>>>,
}

fn routine<T: Scalar>(ceed: &Ceed, operation: Operation) -> Result<&Routine<T>> {
    let cell = &ceed.algebra().routines[size_of::<T>() / 8][operation as usize];
    let routine =
        cell.get_or_try_init(|| Routine::<T>::step(ceed, &operation.step()).map(|r| Box::new(r) as _))?;
    Ok(routine.downcast_ref().expect("the table is indexed by the scalar's size"))
}

impl<T: Scalar> Vector<T> {
    /// Sets every entry to `value`.
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.update(Operation::Fill, &[], [value, T::zero()])
    }

    /// self = x
    pub fn copy_from(&mut self, x: &Self) -> Result<()> {
        self.update(Operation::Copy, &[x], [T::zero(); 2])
    }

    /// self = α·self
    pub fn scale(&mut self, alpha: T) -> Result<()> {
        self.update(Operation::Scale, &[], [alpha, T::zero()])
    }

    /// self = α·x + self
    pub fn axpy(&mut self, alpha: T, x: &Self) -> Result<()> {
        self.axpby(alpha, x, T::one())
    }

    /// self = α·x + β·self. With β = 0 the old entries are not read, as in the BLAS.
    pub fn axpby(&mut self, alpha: T, x: &Self, beta: T) -> Result<()> {
        let operation = if beta.is_zero() { Operation::ScaledCopy } else { Operation::Axpby };
        self.update(operation, &[x], [alpha, beta])
    }

    /// selfᵢ = xᵢ·yᵢ
    pub fn pointwise_product(&mut self, x: &Self, y: &Self) -> Result<()> {
        self.update(Operation::Product, &[x, y], [T::zero(); 2])
    }

    /// selfᵢ = selfᵢ·xᵢ
    pub fn pointwise_multiply(&mut self, x: &Self) -> Result<()> {
        self.update(Operation::Multiply, &[x], [T::zero(); 2])
    }

    /// selfᵢ = 1 / selfᵢ, so that a zero becomes an infinity.
    pub fn reciprocal(&mut self) -> Result<()> {
        self.update(Operation::Reciprocal, &[], [T::zero(); 2])
    }

    /// selfᵢ = √selfᵢ
    pub fn sqrt(&mut self) -> Result<()> {
        self.update(Operation::Sqrt, &[], [T::zero(); 2])
    }

    /// Σ selfᵢ·xᵢ, summed in `f64`.
    pub fn dot(&self, x: &Self) -> Result<T> {
        self.reduce(Operation::Dot, &[self, x], 0.0).map(T::narrow)
    }

    /// Σ |selfᵢ|
    pub fn norm_1(&self) -> Result<T> {
        self.reduce(Operation::SumAbs, &[self], 0.0).map(T::narrow)
    }

    /// The Euclidean norm, right even where the squares would overflow or underflow.
    pub fn norm_2(&self) -> Result<T> {
        self.wide_norm().map(T::narrow)
    }

    /// max |selfᵢ|; NaN if any entry is.
    pub fn norm_max(&self) -> Result<T> {
        self.reduce(Operation::MaxAbs, &[self], 0.0).map(T::narrow)
    }

    pub(crate) fn wide_norm(&self) -> Result<f64> {
        let squares = self.reduce(Operation::Squares, &[self], 1.0)?;
        // In this range, squares that underflowed are below the rounding error of the sum.
        if (1e-270..f64::INFINITY).contains(&squares) || squares.is_nan() {
            return Ok(squares.sqrt());
        }
        let largest = self.reduce(Operation::MaxAbs, &[self], 0.0)?;
        if largest == 0.0 || largest.is_infinite() {
            return Ok(largest);
        }
        let scale = inverse_power_of_two::<f64>(largest);
        Ok(self.reduce(Operation::Squares, &[self], scale)?.sqrt() / scale)
    }

    fn check_operands(&self, operands: &[&Self]) -> Result<()> {
        self.check_written()?;
        operands.iter().try_for_each(|x| self.ceed.check("the other vector", x, self.len()))
    }

    fn update(&mut self, operation: Operation, inputs: &[&Self], [alpha, beta]: [T; 2]) -> Result<()> {
        self.check_operands(inputs)?;
        let ceed = self.ceed.clone();
        let arguments = [alpha.widen(), beta.widen()];
        // SAFETY: the operands are checked, each caller passes those of its step, and updates use
        // no registers.
        unsafe { routine(&ceed, operation)?.call(Mode::Forward, inputs, &mut [self], None, arguments) }
    }

    fn reduce(&self, operation: Operation, inputs: &[&Self], scale: f64) -> Result<f64> {
        let Some(ranks) = inputs.iter().find_map(|vector| vector.ranks()) else {
            return self.reduce_locally(operation, inputs, scale);
        };
        together(Some(&**ranks), || {
            let mut result = [self.reduce_locally(operation, inputs, scale)?];
            match operation {
                // Magnitudes are ordered as their bits are, with NaNs last.
                Operation::MaxAbs => ranks.max(bytemuck::cast_slice_mut(&mut result))?,
                _ => ranks.sum(&mut result)?,
            }
            Ok(result[0])
        })
    }

    fn reduce_locally(&self, operation: Operation, inputs: &[&Self], scale: f64) -> Result<f64> {
        self.check_operands(inputs)?;
        let mut results = [0.0; RESULT.0 + 1];
        let allocate = || self.ceed.backend().f64().buffer(results.len()).map(Mutex::new);
        let mut scalars = self.ceed.algebra().scalars.get_or_try_init(allocate)?.lock();
        let routine = routine(&self.ceed, operation)?;
        // SAFETY: the operands are checked, each caller passes those of its step, and the scalars
        // reach to `RESULT`.
        unsafe { routine.call(Mode::Forward, inputs, &mut [], Some(&mut **scalars), [scale, 0.0])? };
        scalars.download(&mut results)?;
        Ok(results[RESULT.0])
    }
}
