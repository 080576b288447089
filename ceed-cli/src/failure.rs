//! Why a command failed: a name for programs, a message for people, and an exit status.

use ceed::{Error, ErrorKind, Reason, Report};

/// A failure of the command.
#[derive(Debug)]
pub struct Failure {
    /// The `reason` in JSON.
    pub reason: &'static str,
    /// The exit status: 1 if the mathematics failed, 2 if anything else did.
    pub status: u8,
    pub message: String,
    /// What to try next.
    pub hint: Option<String>,
}

impl Failure {
    const SINGULAR_BLOCK: &str = "singular_block";
    /// Another rank has the real failure.
    pub const ON_RANK: &str = "failed_rank";

    fn new(reason: &'static str, status: u8, message: impl ToString) -> Self {
        Self { reason, status, message: message.to_string(), hint: None }
    }

    /// The command line makes no sense.
    pub fn usage(message: impl ToString) -> Self {
        Self::new("usage", 2, message)
    }

    /// A file is unreadable or broken, or does not fit the rest.
    pub fn input(message: impl ToString) -> Self {
        Self::new("bad_input", 2, message)
    }

    /// No backend could be opened.
    pub fn resource(message: impl ToString) -> Self {
        Self::new("bad_resource", 2, message).hint("`ceed backends` lists what can run here")
    }

    /// A backend failed some cases of the suite.
    pub fn nonconforming(message: impl ToString) -> Self {
        Self::new("failed_cases", 1, message)
    }

    /// A result cannot be written.
    pub fn output(message: impl ToString) -> Self {
        Self::new("cannot_write", 2, message)
    }

    /// The host or the device has no room.
    pub fn out_of_memory(message: impl ToString) -> Self {
        Self::new("out_of_memory", 2, message)
    }

    /// A diagonal block has no inverse, or is not stored at all.
    pub fn singular(message: impl ToString) -> Self {
        Self::new(Self::SINGULAR_BLOCK, 1, message)
    }

    /// A solve ended short of its tolerance.
    pub fn not_converged(report: &Report) -> Self {
        let reason = match report.reason {
            Reason::IterationLimit => "iteration_limit",
            Reason::Stagnation => "stagnation",
            Reason::Breakdown => "breakdown",
            Reason::Divergence => "divergence",
            Reason::NotFinite => "not_finite",
            _ => "not_converged",
        };
        Self::new(reason, 1, report)
    }

    /// Whether this came from [`singular`](Self::singular).
    pub fn is_singular(&self) -> bool {
        self.reason == Self::SINGULAR_BLOCK
    }

    /// Adds advice.
    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::NotConverged(report) => Self::not_converged(&report),
            Error::OnRank { .. } => Self::new(Self::ON_RANK, 2, error),
            Error::Plugin { .. } => Self::new("bad_plugin", 2, error),
            _ => match error.kind() {
                ErrorKind::Singular => Self::singular(error),
                ErrorKind::Resource => Self::resource(error),
                ErrorKind::OutOfMemory => Self::out_of_memory(error),
                ErrorKind::Backend => Self::new("backend_failure", 2, error),
                _ => Self::input(error),
            },
        }
    }
}

impl From<ceed::io::Error> for Failure {
    fn from(error: ceed::io::Error) -> Self {
        match error {
            ceed::io::Error::Write { .. } => Self::output(error),
            _ => Self::input(error),
        }
    }
}
