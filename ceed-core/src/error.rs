//! The one error type, and the checks that most calls begin with.

use crate::Report;

/// The result of any fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. The objects involved stay usable.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// The resource string is malformed.
    #[error("invalid resource {resource:?}: {cause}")]
    InvalidResource { resource: String, cause: String },

    /// No backend answers to the resource string.
    #[error("no backend matches {resource:?}; the nearest is {nearest} (known: {})", known.join(", "))]
    UnknownResource { resource: String, nearest: String, known: Vec<String> },

    /// The backend exists but cannot run on this machine.
    #[error("{resource} is unavailable: {cause}")]
    Unavailable { resource: String, cause: String },

    /// An array or vector has the wrong length.
    #[error("{what} has length {found}, expected {expected}")]
    Length { what: &'static str, expected: usize, found: usize },

    /// A vector or matrix was made by another context.
    #[error("{what} belongs to another context")]
    ForeignContext { what: &'static str },

    /// A description or setting is not valid.
    #[error("invalid {what}: {cause}")]
    Invalid { what: &'static str, cause: String },

    /// A size passes what the library can index.
    #[error("{what} is {found}, which is over the limit of {limit}")]
    TooLarge { what: &'static str, found: u128, limit: u128 },

    /// The host or the device has no room.
    #[error("out of memory while allocating {bytes} bytes")]
    OutOfMemory { bytes: usize },

    /// The operation needs a square operator.
    #[error("the matrix is {rows} x {columns}, but must be square")]
    NotSquare { rows: usize, columns: usize },

    /// A preconditioner was refreshed from a matrix with another pattern.
    #[error("the matrix has another pattern than the one that the preconditioner was built for")]
    PatternMismatch,

    /// The pattern has no entry in a diagonal block. Blocks and rows count from zero.
    #[error("diagonal block {block} ({}) is not stored in the matrix", span(rows))]
    MissingDiagonal { block: usize, rows: std::ops::Range<usize> },

    /// A diagonal block, or a pivot block of a factorisation, has no inverse at this precision.
    #[error("diagonal block {block} ({}) is singular", span(rows))]
    SingularBlock { block: usize, rows: std::ops::Range<usize> },

    /// A well's D has no inverse at this precision. Wells count from zero, as they were added.
    #[error("the matrix D of well {well} is singular")]
    SingularWell { well: usize },

    /// An operator or preconditioner was applied before a refresh had succeeded.
    #[error("it holds no current values: refresh it first")]
    NotRefreshed,

    /// The solve ended above its tolerance. `x` holds the last finite iterate.
    #[error("{0}")]
    NotConverged(Box<Report>),

    /// The driver, the run-time compiler or a kernel failed.
    #[error("backend failure: {0}")]
    Backend(String),

    /// The backend declines a request. An object that it declines to make runs on the reference code.
    #[error("the backend does not support {what}")]
    Unsupported { what: &'static str },

    /// A plugin cannot be loaded, or has panicked.
    #[error("plugin {}: {cause}", file.display())]
    Plugin { file: std::path::PathBuf, cause: String },

    /// Another rank has failed in a call that all ranks make together. There the error is the original one.
    #[error("rank {rank}: {cause}")]
    OnRank { rank: usize, kind: ErrorKind, cause: String },

    /// An error from the caller's own operator or preconditioner.
    #[error(transparent)]
    Other(#[from] Box<dyn std::error::Error + Send + Sync>),
}

/// The classes of [`Error`] that a caller may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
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
}

impl ErrorKind {
    /// Every kind, in the order of its number.
    pub const ALL: [Self; 7] = [
        Self::Argument,
        Self::Resource,
        Self::NotConverged,
        Self::Singular,
        Self::OutOfMemory,
        Self::Backend,
        Self::Callback,
    ];
}

fn span(rows: &std::ops::Range<usize>) -> String {
    match rows.len() {
        1 => format!("row {}, counting from 0", rows.start),
        _ => format!("rows {} to {}, counting from 0", rows.start, rows.end - 1),
    }
}

impl Error {
    /// Its class. Another rank's error has the class that it has there.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::InvalidResource { .. } | Self::UnknownResource { .. } | Self::Unavailable { .. } => {
                ErrorKind::Resource
            }
            Self::NotConverged(_) => ErrorKind::NotConverged,
            Self::SingularBlock { .. } | Self::MissingDiagonal { .. } | Self::SingularWell { .. } => {
                ErrorKind::Singular
            }
            Self::OutOfMemory { .. } => ErrorKind::OutOfMemory,
            Self::Backend(_) | Self::Unsupported { .. } | Self::Plugin { .. } => ErrorKind::Backend,
            Self::Other(_) => ErrorKind::Callback,
            Self::OnRank { kind, .. } => *kind,
            _ => ErrorKind::Argument,
        }
    }

    pub(crate) fn invalid(what: &'static str, cause: impl Into<String>) -> Self {
        Self::Invalid { what, cause: cause.into() }
    }
}

pub(crate) fn check_length(what: &'static str, found: usize, expected: usize) -> Result<()> {
    if found == expected { Ok(()) } else { Err(Error::Length { what, expected, found }) }
}

pub(crate) fn check_square(rows: usize, columns: usize) -> Result<()> {
    if rows == columns { Ok(()) } else { Err(Error::NotSquare { rows, columns }) }
}

/// The message of a caught panic.
pub fn panic_message(payload: &(dyn std::any::Any + Send)) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("no message")
}
