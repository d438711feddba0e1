//! Printing a module: its header, and the order of its sections.

mod attrs;
mod decls;
mod function;
mod operands;
mod spell;

use std::fmt::Write;
use std::mem::take;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use spirel_grammar::OperandKind;
use spirel_ir::{Context, Loc, Module, Op, Operand, Site, Str, Version};

use crate::FORMAT_VERSION;
use crate::label::Labels;
use crate::string::quote;
use crate::syntax::Separators;

/// A list at module scope goes on in a new line past this column.
const LINE_WIDTH: usize = 100;

/// The text form of a module. It also prints one that a pass has left ill-formed.
pub fn print(cx: &Context, module: &Module) -> String {
    Listing::of(cx, module).section.text
}

/// The text form of a module, with the place of each instruction in it.
#[derive(Clone, Debug)]
pub struct Listing {
    section: Section,
}

impl Listing {
    /// Prints a module.
    pub fn of(cx: &Context, module: &Module) -> Self {
        let mut printer = Printer::new(cx, module);
        let (mut head, mut functions) = (Section::default(), Section::default());
        printer.header(&mut head.text);
        printer.declarations();
        let (modes, modes_have_ids) = printer.execution_modes();
        for &func in &module.func_order {
            printer.function(&mut functions, func);
        }
        let (epilogue, sources) = (printer.epilogue(), printer.sources());
        printer.finish_declarations();
        // A mode can name a constant, which must be declared first.
        let with_modes = if modes_have_ids { &mut printer.declared } else { &mut head };
        with_modes.text += &modes;
        for section in [take(&mut printer.declared), functions, epilogue, sources] {
            head.append(section);
        }
        Self { section: head }
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.section.text
    }

    /// The line, counted from 1, that holds a global, a function or an instruction.
    pub fn line_of(&self, site: Site) -> Option<usize> {
        let &(_, offset) = self.section.sites.iter().find(|(known, _)| *known == site)?;
        Some(self.text()[..offset].matches('\n').count() + 1)
    }
}

/// A run of whole lines.
#[derive(Clone, Debug, Default)]
struct Section {
    text: String,
    sites: Vec<(Site, usize)>,
}

impl Section {
    fn mark(&mut self, site: Site) {
        self.sites.push((site, self.text.len()));
    }

    /// Appends another section after an empty line.
    fn append(&mut self, other: Self) {
        if !other.text.is_empty() {
            self.text.push('\n');
            self.sites.extend(other.sites.into_iter().map(|(site, offset)| (site, offset + self.text.len())));
            self.text += &other.text;
        }
    }
}

struct Printer<'a> {
    cx: &'a Context,
    module: &'a Module,
    /// The declarations so far. Spelling an item for the first time may add one.
    declared: Section,
    spellings: FxHashMap<Operand, spell::Spelling>,
    names: FxHashMap<Operand, Vec<(Option<u32>, Str)>>,
    decl_locs: FxHashMap<Operand, Loc>,
    /// The first of each group of equal but distinct types. It is declared, so that it stays the first.
    twins: FxHashSet<Operand>,
    /// Forward-declared pointers whose pointees have yet to be given.
    open_pointers: IndexSet<Operand, FxBuildHasher>,
    type_labels: Labels,
    global_labels: Labels,
    locals: function::Locals,
}

impl<'a> Printer<'a> {
    fn new(cx: &'a Context, module: &'a Module) -> Self {
        let mut printer = Self {
            cx,
            module,
            declared: Section::default(),
            spellings: FxHashMap::default(),
            names: FxHashMap::default(),
            decl_locs: module.decls.iter().filter_map(|decl| Some((decl.item, decl.loc?))).collect(),
            twins: FxHashSet::default(),
            open_pointers: IndexSet::default(),
            type_labels: Labels::default(),
            global_labels: Labels::default(),
            locals: function::Locals::default(),
        };
        for &name in &module.names {
            printer.names.entry(name.target).or_default().push((name.member, name.name));
        }
        for ty in module.decls.iter().filter_map(|decl| decl.item.ty()) {
            let def = &cx[ty];
            if def.ordinal > 0 && !printer.is_forward(ty) {
                printer.twins.insert(cx.intern_type(def.op, &def.operands, def.attrs, 0).into());
            }
        }
        let funcs = module.func_order.iter().map(|&func| Operand::from(func));
        for item in module.live_globals().map(Operand::from).chain(funcs) {
            printer.give_label(item);
        }
        printer
    }

    fn header(&mut self, out: &mut String) {
        let (cx, module, Version(major, minor)) = (self.cx, self.module, self.module.version);
        put!(out, "spirel {FORMAT_VERSION}\nspirv {major}.{minor}");
        if module.generator != 0 {
            put!(out, ", generator {:#x}", module.generator);
        }
        out.push('\n');
        if !module.capabilities.is_empty() {
            out.push_str("capability ");
            write_list(out, &module.capabilities, |out, capability| put!(out, "{capability:?}"));
            out.push('\n');
        }
        self.string_lines(out, "extension", &module.extensions);
        for &set in &module.imports {
            self.import(out, set);
        }
        put!(out, "memory_model {:?}, {:?}\n", module.addressing, module.memory_model);
        for entry in &module.entry_points {
            put!(out, "entry_point {:?}, ", entry.model);
            self.item(out, entry.func.into());
            out.push_str(", ");
            quote(out, &cx[entry.name]);
            for &global in &entry.interface {
                write_comma(out);
                self.item(out, global.into());
            }
            out.push('\n');
        }
    }

    /// The lines of the modes, and whether any has an id among its parameters.
    fn execution_modes(&mut self) -> (String, bool) {
        let (mut out, modes) = (String::new(), &self.module.execution_modes);
        for mode in modes {
            out.push_str("execution_mode ");
            self.item(&mut out, mode.func.into());
            out.push_str(", ");
            self.enumerant(&mut out, OperandKind::ExecutionMode, mode.mode as u32, &mode.args);
            out.push('\n');
        }
        (out, modes.iter().flat_map(|mode| &mode.args).any(|arg| arg.literal().is_none()))
    }

    fn sources(&mut self) -> Section {
        let (mut text, module) = (String::new(), self.module);
        for source in &module.sources {
            let numbers = [source.language, source.version].map(Operand::Literal).into_iter();
            let strings = source.file.map(Operand::String).into_iter().chain(source.text.map(Operand::Text));
            text.push_str("source");
            let operands: Vec<Operand> = numbers.chain(strings).collect();
            self.operands(&mut text, Op::Source.into(), &operands, Separators::Spaced);
            text.push('\n');
        }
        self.string_lines(&mut text, "source_extension", &module.source_extensions);
        self.string_lines(&mut text, "processed", &module.processes);
        Section { text, sites: Vec::new() }
    }

    fn string_lines(&self, out: &mut String, keyword: &str, strings: &[Str]) {
        for &string in strings {
            put!(out, "{keyword} ");
            quote(out, &self.cx[string]);
            out.push('\n');
        }
    }
}

fn write_list<T>(
    out: &mut String,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut String, T),
) {
    for (position, item) in items.into_iter().enumerate() {
        if position > 0 {
            write_comma(out);
        }
        write(out, item);
    }
}

/// Appends a comma, and goes on in a new line if this one is full.
fn write_comma(out: &mut String) {
    let is_full = out.len() >= LINE_WIDTH && !out.as_bytes()[out.len() - LINE_WIDTH..].contains(&b'\n');
    out.push_str(if is_full { ",\n    " } else { ", " });
}
