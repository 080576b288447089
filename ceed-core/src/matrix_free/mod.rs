//! Matrix-free operators A = Eᵀ Bᵀ D B E.
//!
//! A caller's [`Form`] is [bound](bind) into a [`Plan`] for each integral, which is all that a backend sees.
//! The [`diagonal`], the [`sparse`] matrix and the [`transfer`]s between spaces are further plans, so a
//! backend has one operation to write.

mod bind;
mod coarsening;
mod constraint;
mod diagonal;
mod form;
mod member;
mod multigrid;
mod operator;
mod plan;
mod select;
mod space;
mod sparse;
mod transfer;
mod tree;

pub use constraint::Entries;
pub use form::Form;
pub use multigrid::{PMultigrid, PMultigridOn};
pub use operator::Operator;
pub use plan::{Coefficients, Field, Parts, Plan, Scatter, Stage, Switches, Term};
pub use space::Space;
pub use transfer::Transfer;
pub use tree::Tree;
