//! The subcommands, each in a module of its own.

mod check_layout;
mod layout;
mod legalize;
mod link;
mod print;
mod roundtrip;
mod verify;

use crate::report::Outcome;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    CheckLayout(check_layout::CheckLayout),
    Layout(layout::Layout),
    Legalize(legalize::Legalize),
    Link(link::Link),
    Print(print::Print),
    Roundtrip(roundtrip::Roundtrip),
    Verify(verify::Verify),
}

impl Command {
    pub(crate) fn run(&self) -> Outcome {
        match self {
            Self::CheckLayout(command) => command.run(),
            Self::Layout(command) => command.run(),
            Self::Legalize(command) => command.run(),
            Self::Link(command) => command.run(),
            Self::Print(command) => command.run(),
            Self::Roundtrip(command) => command.run(),
            Self::Verify(command) => command.run(),
        }
    }
}
