//! Turns the options into a preconditioner's recipe, and its errors into the command's.

use ceed::{AnyPreconditioner, Error, Matrix, Preconditioner, PreconditionerKind, Recipe, RecipeOption};

use super::Summary;
use super::system::System;
use crate::arguments::Solve;
use crate::failure::Failure;

/// Refuses an option that the chosen preconditioner would ignore, before any file is read.
pub fn check(options: &Solve) -> Result<(), Failure> {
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

/// Does the work that is done once for a pattern. A multigrid chooses its levels from the values, so for
/// those it sets them in `a`.
pub fn analyse(
    a: &mut Matrix,
    system: &System,
    options: &Solve,
    summary: &mut Summary,
) -> Result<AnyPreconditioner, Failure> {
    let (ceed, size) = (a.ceed(), system.pattern.block_size());
    let modes = system.coordinates.as_ref().map(|points| ceed::rigid_body_modes(ceed, size, points));
    let recipe = Recipe {
        kind: options.pc,
        block_sizes: system.block_sizes.as_deref(),
        ordering: options.ordering,
        pressure_index: options.pressure_index,
        near_null_space: &modes.transpose()?.unwrap_or_default(),
    };
    summary.pressure = options.pressure_index.map(|index| (index, false));
    let mut pc = recipe.analyse(ceed, &system.pattern)?;
    if matches!(options.pc, PreconditionerKind::Amg | PreconditionerKind::Cpr) {
        a.set_values(&system.values)?;
        let outcome = pc.refresh(a);
        summary.pressure = pc.pressure_index().map(|index| (index, options.pressure_index.is_none()));
        outcome.map_err(|error| match error {
            Error::Invalid { what: "pressure index", .. } => {
                let advice = format!("give --pressure-index N, from 0 to {}", size - 1);
                Failure::usage("the values do not show which of a block's unknowns is the pressure")
                    .hint(system.first_non_finite().unwrap_or(advice))
            }
            other => other.into(),
        })?;
        summary.levels = Some(pc.level_sizes());
    }
    Ok(pc)
}
