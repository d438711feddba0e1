//! An interpreter of compute entry points on byte-addressed memory: the oracle for passes.
//!
//! It runs typed IR, however illegal its pointers are, and the `qptr` form. Layout and arithmetic
//! are computed here, by code that no pass shares, so that a pass cannot agree with it by mistake.
//!
//! Each bit is known or undefined. Undefined bits may be loaded, copied, masked away and passed
//! along edges; a run fails when one decides a branch, an address or a buffer's final contents.
//!
//! ```no_run
//! # fn check(cx: &spirel_ir::Context, module: &spirel_ir::Module) -> Result<(), Box<dyn std::error::Error>> {
//! use spirel_interp::{Options, run};
//!
//! let job = spirel_testkit::Job::load("case.json")?;
//! job.check(&run(cx, module, &job, &Options::default())?)?;
//! # Ok(())
//! # }
//! ```

mod access;
mod address;
mod control;
mod evaluate;
mod float;
mod glsl;
mod integer;
mod layout;
mod machine;
mod memory;
mod scalar;
mod variables;

use spirel_ir::{Context, Diagnostic, LayoutSettings, Module};
use spirel_testkit::{Job, Outcome};

/// Runs the entry point that `job` names, and returns what its buffers hold afterwards.
pub fn run(cx: &Context, module: &Module, job: &Job, options: &Options) -> Result<Outcome, Error> {
    let mut machine = machine::Machine::new(cx, module, job, options);
    machine.dispatch().map_err(|fault| {
        let diagnostic = Box::new(Diagnostic::new(fault.to_string()).at(cx, module, machine.site));
        Error { fault, diagnostic }
    })
}

/// How to run a module.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How types without layout decorations are laid out. The rules are `C` or `OpenCl`.
    pub layout: LayoutSettings,
    /// The most instructions that all invocations together may execute.
    pub step_limit: u64,
    /// Takes the liberties that a device may take: NaNs and denormals lose their bits when loaded
    /// or stored as floats, other invocations run after each read of shared memory, and objects
    /// get other addresses.
    pub adversarial: bool,
}

impl Options {
    /// The options for legalized modules, which must be right on any device.
    pub fn adversarial() -> Self {
        Self { adversarial: true, ..Self::default() }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self { layout: LayoutSettings::default(), step_limit: 10_000_000, adversarial: false }
    }
}

/// A failed run.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{diagnostic}")]
pub struct Error {
    /// What went wrong.
    pub fault: Fault,
    /// The same, with the place.
    pub diagnostic: Box<Diagnostic>,
}

/// Why a run cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// An access leaves its object.
    #[error("{size} bytes at offset {offset} lie outside an object of {object_size} bytes")]
    OutOfBounds {
        /// Where the access starts.
        offset: i64,
        /// Its length.
        size: u64,
        /// The length of the object.
        object_size: usize,
    },
    /// An undefined bit decides what is named.
    #[error("uninitialized data decides {0}")]
    Uninitialized(&'static str),
    /// The program does something else that has no defined behaviour.
    #[error("undefined behaviour: {0}")]
    Undefined(&'static str),
    /// [`Options::step_limit`] is spent.
    #[error("the step limit is reached")]
    StepLimit,
    /// The job lacks what is named.
    #[error("the job does not fit the module: there is no {0}")]
    Missing(String),
    /// The module is ill-formed, or uses something that the interpreter lacks.
    #[error("cannot interpret {0}")]
    Unsupported(String),
}

type Run<T> = Result<T, Fault>;

fn unsupported<T>(what: impl std::fmt::Debug) -> Run<T> {
    Err(Fault::Unsupported(format!("{what:?}")))
}
