//! Failures, and how they reach the user.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anstream::{AutoStream, ColorChoice};
use spirel::text::{Color, render};
use spirel::{Diagnostic, Diagnostics};

/// The result of a command, or of one step of it.
pub(crate) type Outcome<T = ()> = Result<T, Failure>;

/// Why a command failed.
pub(crate) struct Failure {
    pub(crate) diagnostics: Vec<Diagnostic>,
    is_usage: bool,
}

impl Failure {
    /// The command line asks for something that cannot be done with any input.
    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self { diagnostics: vec![Diagnostic::new(message)], is_usage: true }
    }

    /// The system refused to `action` a file.
    pub(crate) fn io(action: &str, path: &Path, error: &io::Error) -> Self {
        Diagnostic::new(format!("cannot {action} {}: {error}", path.display())).into()
    }

    /// Shows every diagnostic on standard error, and gives the exit status.
    pub(crate) fn report(&self) -> ExitCode {
        let color = color_of(&io::stderr());
        let rendered: Vec<String> = self.diagnostics.iter().map(|it| render(it, color) + "\n").collect();
        inform(&rendered.join("\n"));
        ExitCode::from(if self.is_usage { 2 } else { 1 })
    }
}

impl From<Diagnostics> for Failure {
    fn from(Diagnostics(diagnostics): Diagnostics) -> Self {
        Self { diagnostics, is_usage: false }
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Diagnostics::from(diagnostic).into()
    }
}

/// Whether a stream takes colour, by what it is and by `NO_COLOR` and `CLICOLOR_FORCE`.
pub(crate) fn color_of(stream: &impl anstream::stream::RawStream) -> Color {
    if AutoStream::choice(stream) == ColorChoice::Never { Color::Never } else { Color::Always }
}

/// Writes to standard error in one piece, so that threads do not mix their lines.
pub(crate) fn inform(text: &str) {
    // If standard error is closed there is nowhere left to say so.
    let _ = anstream::stderr().lock().write_all(text.as_bytes());
}
