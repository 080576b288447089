//! The checked description of a block system's pressure, and finding it from the values.

use crate::backend::memory;
use crate::error::check_square;
use crate::{BlockJacobi, BlockPattern, Error, LinearOperator, Matrix, Preconditioner, Result, Scalar};

/// The pressure's score is above this, and every other unknown's below [`LOCAL`].
const ELLIPTIC: f64 = 0.6;
const LOCAL: f64 = 0.4;

/// A square pattern, one of whose unknowns in each block is the pressure.
#[derive(Clone)]
pub struct Decoupling {
    pattern: BlockPattern,
    pressure: usize,
}

impl Decoupling {
    /// Checks that the blocks have an unknown `pressure`.
    pub fn new(pattern: &BlockPattern, pressure: usize) -> Result<Self> {
        check_square(pattern.shape().0, pattern.shape().1)?;
        let size = pattern.block_size();
        if pressure >= size {
            let cause = format!("it is {pressure}, but a block's unknowns are 0 to {}", size - 1);
            return Err(Error::invalid("pressure index", cause));
        }
        Ok(Self { pattern: pattern.clone(), pressure })
    }

    /// The pattern.
    pub fn pattern(&self) -> &BlockPattern {
        &self.pattern
    }

    /// The pressure's place in a block.
    pub fn pressure(&self) -> usize {
        self.pressure
    }
}

/// Which unknown of a reservoir Jacobian's blocks is the pressure, if the values make that plain.
///
/// A cell's pressure follows its neighbours' almost fully, and its other unknowns hardly at all. So
/// the median over the cells of −Σⱼ≠ᵢ (Aᵢᵢ⁻¹ Aᵢⱼ)ₖₖ is near 1 for the pressure and near 0 for the rest,
/// whatever the units.
pub fn find_pressure<T: Scalar>(matrix: &Matrix<T>) -> Result<Option<usize>> {
    let (ceed, size, rows) = (matrix.ceed(), matrix.pattern().block_size(), matrix.shape().0);
    if size == 1 || rows == 0 {
        return Ok((size == 1).then_some(0));
    }
    let (diagonal, mut image) = (BlockJacobi::new(matrix)?, ceed.vector(rows)?);
    let mut scores = Vec::new();
    for unknown in 0..size {
        let mut x = super::stage::indicator(ceed, matrix.pattern(), unknown)?;
        matrix.apply(&x, &mut image)?;
        diagonal.apply(&image, &mut x)?;
        let mut cells = memory::collect(x.read()?[unknown..].iter().step_by(size).map(|x| 1.0 - x.widen()))?;
        scores.push(*cells.select_nth_unstable_by(rows / size / 2, f64::total_cmp).1);
    }
    let plain = scores.iter().filter(|&&score| score < LOCAL).count() == size - 1;
    Ok(scores.iter().position(|&score| plain && score > ELLIPTIC))
}

/// The error where CPR needs a pressure, and none is [found](find_pressure) in blocks of this size.
pub fn unclear_pressure(size: usize) -> Error {
    let cause = "the values do not show which of a block's unknowns is the pressure";
    Error::invalid("pressure index", format!("{cause}; give it, from 0 to {}", size - 1))
}
