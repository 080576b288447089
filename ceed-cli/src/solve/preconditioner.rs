//! Turns the options into a preconditioner, and its errors into the command's.

#[cfg(feature = "mpi")]
use ceed::mpi::SpreadPreconditioner;
use ceed::{
    AnyPreconditioner, Ceed, Error, LinearOperator, Matrix, Preconditioner, Recipe, RecipeOption, Vector,
};

use super::system::System;
use crate::arguments::Solve;
use crate::failure::Failure;

/// Refuses an option that the chosen preconditioner would ignore, before any file is read.
pub fn check(options: &Solve) -> Result<(), Failure> {
    #[cfg(feature = "mpi")]
    SpreadPreconditioner::<f64>::check_overlap(options.pc, options.overlap).map_err(Failure::usage)?;
    [
        (options.block_sizes.is_some(), "--block-sizes", RecipeOption::BlockSizes),
        (options.pressure_index.is_some(), "--pressure-index", RecipeOption::PressureIndex),
        (options.coordinates.is_some(), "--coordinates", RecipeOption::NearNullSpace),
        (options.ordering.is_some(), "--ordering", RecipeOption::Ordering),
    ]
    .into_iter()
    .filter(|&(given, ..)| given)
    .find_map(|(_, flag, option)| Some(format!("{flag} is only for --pc {}", option.only_for(options.pc)?)))
    .map_or(Ok(()), |message| Err(Failure::usage(message)))
}

/// The rigid-body modes of `--coordinates`, if that is given.
pub fn modes(ceed: &Ceed, system: &System) -> Result<Vec<Vector>, Error> {
    let modes = |points: &Vec<f64>| ceed::rigid_body_modes(ceed, system.pattern.block_size(), points);
    system.coordinates.as_ref().map_or(Ok(Vec::new()), modes)
}

pub fn recipe<'a>(options: &Solve, block_sizes: Option<&'a [usize]>, modes: &'a [Vector]) -> Recipe<'a> {
    let &Solve { pc, ordering, pressure_index, .. } = options;
    Recipe { kind: pc, block_sizes, ordering, pressure_index, near_null_space: modes }
}

/// Words an error of the first set-up.
pub fn refusal(error: Error, system: Option<&System>) -> Failure {
    match (error, system) {
        (Error::Invalid { what: "pressure index", .. }, Some(system)) => {
            let advice = format!("give --pressure-index N, from 0 to {}", system.pattern.block_size() - 1);
            Failure::usage("the values do not show which of a block's unknowns is the pressure")
                .hint(system.first_non_finite().unwrap_or(advice))
        }
        (other, _) => other.into(),
    }
}

/// A matrix and its preconditioner, analysed.
pub trait Prepared {
    /// Uploads the values, and refreshes the preconditioner.
    fn set_up(&mut self) -> Result<(), Error>;

    fn parts(&self) -> (&dyn LinearOperator, &dyn Preconditioner);

    /// The pressure index, and the rows of each level.
    fn choices(&self) -> (Option<usize>, Vec<usize>);
}

/// Those of a system on one process.
pub struct Whole<'a> {
    a: Matrix,
    values: &'a [f64],
    pc: AnyPreconditioner,
}

impl<'a> Whole<'a> {
    pub fn new(ceed: &Ceed, system: &'a System, options: &Solve) -> Result<Self, Error> {
        let (a, modes) = (ceed.zero_matrix(&system.pattern)?, modes(ceed, system)?);
        let pc = recipe(options, system.block_sizes.as_deref(), &modes).analyse(ceed, &system.pattern)?;
        Ok(Self { a, values: &system.values, pc })
    }
}

impl Prepared for Whole<'_> {
    fn set_up(&mut self) -> Result<(), Error> {
        self.a.set_values(self.values)?;
        self.pc.refresh(&self.a)
    }

    fn parts(&self) -> (&dyn LinearOperator, &dyn Preconditioner) {
        (&self.a, &self.pc)
    }

    fn choices(&self) -> (Option<usize>, Vec<usize>) {
        (self.pc.pressure_index(), self.pc.level_sizes())
    }
}
