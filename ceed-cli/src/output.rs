//! What a command prints, as text or as JSON.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::{Value, json};

use crate::failure::Failure;

/// The result of a command, in both forms.
pub struct Output {
    /// An object, which a failure is added to, or a list that shows its own failures.
    pub json: Value,
    pub text: Lines,
    pub failure: Option<Failure>,
}

impl From<Failure> for Output {
    fn from(failure: Failure) -> Self {
        Self { json: json!({}), text: Lines::default(), failure: Some(failure) }
    }
}

/// An [`Output`] as the process gives it.
pub struct Rendered {
    pub stdout: String,
    pub stderr: String,
    pub status: u8,
}

impl Output {
    /// Prints the result to standard output and any failure to standard error.
    pub fn print(self, json: bool) -> ExitCode {
        let mut rendered = self.render(json);
        let mut stdout = io::stdout().lock();
        let written = stdout.write_all(rendered.stdout.as_bytes()).and_then(|()| stdout.flush());
        // A reader that has left wants no more, which is no failure of the command.
        if let Some(error) = written.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            rendered.add(Failure::output(format!("cannot write to standard output: {error}")));
        }
        let _ = io::stderr().write_all(rendered.stderr.as_bytes());
        ExitCode::from(rendered.status)
    }

    pub fn render(mut self, json: bool) -> Rendered {
        if let Some(Failure { reason, message, hint, .. }) = &self.failure
            && self.json.is_object()
        {
            self.json["reason"] = json!(reason);
            self.json["error"] = json!(message);
            if let Some(hint) = hint {
                self.json["hint"] = json!(hint);
            }
        }
        let mut rendered = Rendered {
            stdout: if json { format!("{}\n", self.json) } else { self.text.aligned() },
            stderr: self.text.notes.iter().map(|note| format!("{note}\n")).collect(),
            status: 0,
        };
        if let Some(failure) = self.failure {
            rendered.add(failure);
        }
        rendered
    }
}

impl Rendered {
    fn add(&mut self, failure: Failure) {
        let hint = failure.hint.map(|hint| format!("hint: {hint}\n")).unwrap_or_default();
        self.stderr += &format!("error: {}\n{hint}", failure.message);
        self.status = failure.status;
    }
}

/// Labelled lines of text, and what follows them.
#[derive(Default)]
pub struct Lines {
    labelled: Vec<(&'static str, String)>,
    paragraphs: String,
    notes: Vec<String>,
}

impl Lines {
    /// Adds a line.
    pub fn push(&mut self, label: &'static str, text: impl Display) {
        self.labelled.push((label, text.to_string()));
    }

    /// Adds a paragraph after all the lines.
    pub fn paragraph(&mut self, text: impl Display) {
        self.paragraphs += &format!("\n{text}\n");
    }

    /// Adds a line for standard error, which is printed beside JSON too.
    pub fn note(&mut self, text: impl Display) {
        self.notes.push(text.to_string());
    }

    fn aligned(&self) -> String {
        let width = self.labelled.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
        let lines = self.labelled.iter().map(|(label, text)| format!("{label:width$}  {text}\n"));
        lines.collect::<String>() + &self.paragraphs
    }
}
