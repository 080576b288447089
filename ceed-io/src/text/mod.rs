//! The lines, words and numbers of a text file.

mod decimal;
mod lines;
pub(crate) mod number;
mod plain;
mod tokens;

pub(crate) use lines::Lines;
pub(crate) use plain::Plain;
pub(crate) use tokens::Tokens;
