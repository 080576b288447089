//! The classes of error that a caller can tell apart.

use ceed::Error;

/// What an interface makes a status code or an exception type of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// An argument is wrong, or does not fit the others.
    Argument,
    /// No backend could be opened.
    Resource,
    /// A solve ended above its tolerance.
    NotConverged,
    /// A diagonal block or a well has no inverse.
    Singular,
    /// The host or the device has no room.
    OutOfMemory,
    /// The driver, its compiler, a kernel or a plugin failed.
    Backend,
    /// The caller's own function failed.
    Callback,
    /// Another MPI rank failed.
    OtherRank,
}

impl From<&Error> for Failure {
    fn from(error: &Error) -> Self {
        match error {
            Error::InvalidResource { .. } | Error::UnknownResource { .. } | Error::Unavailable { .. } => {
                Self::Resource
            }
            Error::NotConverged(_) => Self::NotConverged,
            Error::SingularBlock { .. } | Error::MissingDiagonal { .. } | Error::SingularWell { .. } => {
                Self::Singular
            }
            Error::OutOfMemory { .. } => Self::OutOfMemory,
            Error::Backend(_) | Error::Unsupported { .. } | Error::Plugin { .. } => Self::Backend,
            Error::Other(_) => Self::Callback,
            Error::OnRank { .. } => Self::OtherRank,
            _ => Self::Argument,
        }
    }
}

/// The error `invalid WHAT: CAUSE`.
pub fn invalid(what: &'static str, cause: impl Into<String>) -> Error {
    Error::Invalid { what, cause: cause.into() }
}
