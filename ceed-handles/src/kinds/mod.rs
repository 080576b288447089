//! The kinds of operator, each with its constructor and what only it can do.

mod basis;
mod callback;
mod crs;
mod gallery;
mod matrix;
mod restriction;
mod wells;

pub use basis::Element;
pub use gallery::Gallery;
