//! The one error type of the workspace.

mod source;

use std::fmt;

pub use source::SourceSpan;

use crate::{CallGraph, Context, Func, Global, Inst, Module, Operand};

/// One thing that is wrong. It can be shown without its module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// What is wrong.
    pub message: String,
    /// The instruction at fault.
    pub instruction: Option<String>,
    /// Where it is in the module, as that was when the fault was found.
    pub site: Site,
    /// Where it is in the source.
    pub source: Option<SourceSpan>,
    /// The functions from an entry point to the instruction.
    pub call_path: Vec<String>,
    /// Further facts and advice.
    pub notes: Vec<String>,
}

/// All that one run found wrong. There is at least one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostics(pub Vec<Diagnostic>);

/// Where in a module a fault lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Site {
    /// Nowhere in particular.
    #[default]
    Module,
    /// In a global.
    Global(Global),
    /// In a function as a whole.
    Func(Func),
    /// In an instruction.
    Inst(Func, Inst),
}

/// Collects the faults that a pass finds, so that it can go on and report them all.
#[derive(Clone, Debug, Default)]
pub struct Faults(Vec<(Site, Diagnostic)>);

impl Faults {
    /// More than this many faults tell a reader nothing new.
    const LIMIT: usize = 50;

    /// Records a fault, unless the same one is already known.
    #[cold]
    pub fn report(&mut self, site: Site, fault: impl Into<Diagnostic>) {
        if self.0.len() < Self::LIMIT {
            let entry = (site, fault.into());
            if !self.0.contains(&entry) {
                self.0.push(entry);
            }
        }
    }

    /// Whether nothing is wrong so far.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Fails with the faults recorded so far, if any. Their instructions must still exist.
    #[inline]
    pub fn check(&mut self, cx: &Context, module: &Module) -> Result<(), Diagnostics> {
        if self.is_empty() { Ok(()) } else { Err(self.locate(cx, module)) }
    }

    fn locate(&mut self, cx: &Context, module: &Module) -> Diagnostics {
        let calls = CallGraph::of(cx, module);
        Diagnostics(self.0.drain(..).map(|(site, fault)| fault.locate(cx, module, &calls, site)).collect())
    }
}

impl Diagnostic {
    /// A diagnostic with no location yet.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// Adds a fact or a piece of advice.
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Fills in the instruction, the source location and the call path.
    pub fn at(self, cx: &Context, module: &Module, site: Site) -> Self {
        self.locate(cx, module, &CallGraph::of(cx, module), site)
    }

    fn locate(mut self, cx: &Context, module: &Module, calls: &CallGraph, site: Site) -> Self {
        let (op, name, loc) = match site {
            Site::Module => return self,
            Site::Global(global) => {
                let decl = module.decls.iter().find(|decl| decl.item == Operand::from(global));
                (module[global].op, module.name_of(global), decl.and_then(|decl| decl.loc))
            }
            Site::Func(func) => (spirv::Op::Function.into(), module.name_of(func), module[func].loc),
            Site::Inst(func, inst) => {
                (module[func][inst].op, module[func].name_of(inst), module[func][inst].loc)
            }
        };
        self.instruction = op.is_live().then(|| match name {
            Some(name) => format!("%{} = {op}", cx.text(name)),
            None => op.to_string(),
        });
        self.site = site;
        self.source = SourceSpan::of(cx, module, loc);
        if let Site::Func(func) | Site::Inst(func, _) = site {
            self.call_path =
                calls.path_to(func).into_iter().map(|func| module.describe_func(cx, func)).collect();
        }
        self
    }
}

impl Module {
    /// The best name that the module gives a function.
    pub fn describe_func(&self, cx: &Context, func: Func) -> String {
        let entry = || self.entry_points.iter().find(|entry| entry.func == func).map(|entry| entry.name);
        let symbol = || cx.linkage(self[func].attrs).map(|(symbol, _)| symbol);
        self.name_of(func)
            .or_else(entry)
            .or_else(symbol)
            .map_or("<unnamed>".into(), |name| cx.text(name).into())
    }
}

impl From<String> for Diagnostic {
    fn from(message: String) -> Self {
        Self::new(message)
    }
}

impl From<&str> for Diagnostic {
    fn from(message: &str) -> Self {
        Self::new(message)
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(source) = &self.source {
            write!(f, "{}:{}: ", source.file, source.line)?;
        }
        f.write_str(&self.message)?;
        if let Some(instruction) = &self.instruction {
            write!(f, " (at {instruction})")?;
        }
        self.notes.iter().try_for_each(|note| write!(f, "; {note}"))
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<String> = self.0.iter().map(Diagnostic::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for Diagnostic {}
impl std::error::Error for Diagnostics {}
