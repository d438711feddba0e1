//! The account that the lift gives of each variable.

use std::fmt::{self, Write};

use rustc_hash::FxHashMap;
use spirel_ir::spirv::StorageClass;
use spirel_ir::{Context, Func, Inst, Loc, Module, Opcode, Operand, Site, Str};

const UNNAMED: &str = "<unnamed>";

/// A way to store a variable. Later ones serve more accesses and cost more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Rung {
    /// The variable became SSA values before the lift.
    Promoted,
    /// Every access reaches parts of the declared type.
    Declared,
    /// The variable became an array of integers.
    Retyped,
    /// Some accesses go through a second variable on the same binding.
    View,
    /// The type must stay, so some accesses find their part of it at run time.
    Accessor,
}

/// How one variable is stored, and why.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Decision {
    /// The variable.
    pub variable: Site,
    /// Its storage class.
    pub class: StorageClass,
    /// How it is stored.
    pub rung: Rung,
    /// The first access that the declared type could not serve.
    pub cause: Option<Cause>,
}

impl Decision {
    /// The decision for a local that an earlier pass made into SSA values.
    pub fn promoted(func: Func, local: Inst) -> Self {
        Self {
            variable: Site::Inst(func, local),
            class: StorageClass::Function,
            rung: Rung::Promoted,
            cause: None,
        }
    }
}

/// An access, as it was before the lift.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Cause {
    /// Its opcode.
    pub op: Opcode,
    /// Its function.
    pub func: Func,
    /// Where it came from.
    pub loc: Option<Loc>,
    /// The constant part of its byte offset.
    pub offset: i64,
    /// The greatest common divisor of the strides of its run-time indices, or 0 if it has none.
    pub stride: u32,
}

impl fmt::Display for Rung {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Promoted => "promoted to values",
            Self::Declared => "declared type",
            Self::Retyped => "retyped as integers",
            Self::View => "aliased view",
            Self::Accessor => "leaf accessor",
        })
    }
}

/// One line of text for each decision.
pub fn explain(cx: &Context, module: &Module, decisions: &[Decision]) -> Vec<String> {
    let own_names = module.names.iter().filter(|name| name.member.is_none());
    let names: FxHashMap<Operand, Str> = own_names.map(|name| (name.target, name.name)).collect();
    let local_names: FxHashMap<_, Str> = module
        .functions()
        .flat_map(|(func, function)| function.names.iter().map(move |&(inst, name)| ((func, inst), name)))
        .collect();
    let text = |name: Option<&Str>| {
        name.filter(|&&name| !cx[name].is_empty()).map_or(UNNAMED.into(), |&name| cx.text(name))
    };
    let global_locs: FxHashMap<_, _> =
        module.decls.iter().filter_map(|it| Some((it.item, it.loc?))).collect();
    let declared_at = |variable| match variable {
        Site::Inst(func, inst) => module[func][inst].loc,
        Site::Global(global) => global_locs.get(&Operand::from(global)).copied(),
        Site::Func(_) | Site::Module => None,
    };
    let describe = |decision: &Decision| {
        let mut line = match decision.variable {
            Site::Inst(func, inst) => {
                format!("{} in {}", text(local_names.get(&(func, inst))), module.describe_func(cx, func))
            }
            Site::Global(global) => {
                text(names.get(&global.into())).into_owned() + &binding(cx, module, global)
            }
            Site::Func(_) | Site::Module => String::new(),
        };
        if line.starts_with(UNNAMED) {
            line += &place(cx, module, declared_at(decision.variable));
        }
        _ = write!(line, " ({:?}): {}", decision.class, decision.rung);
        line + &decision.cause.map(|cause| cause.describe(cx, module)).unwrap_or_default()
    };
    decisions.iter().map(describe).collect()
}

fn binding(cx: &Context, module: &Module, global: spirel_ir::Global) -> String {
    use spirel_ir::spirv::Decoration::{Binding, DescriptorSet};
    let [set, binding] = [DescriptorSet, Binding].map(|it| cx.attr_number(module[global].attrs, it));
    set.zip(binding).map(|(set, binding)| format!(" at set {set}, binding {binding}")).unwrap_or_default()
}

fn place(cx: &Context, module: &Module, loc: Option<Loc>) -> String {
    module.source_line(cx, loc).map(|it| format!(" ({}:{})", cx.text(it.file), it.line)).unwrap_or_default()
}

impl Cause {
    fn describe(self, cx: &Context, module: &Module) -> String {
        let mut text = format!(", forced by {} at byte {}", self.op, self.offset);
        if self.stride != 0 {
            _ = write!(text, " + {}n", self.stride);
        }
        _ = write!(text, " in {}", module.describe_func(cx, self.func));
        text + &place(cx, module, self.loc)
    }
}
