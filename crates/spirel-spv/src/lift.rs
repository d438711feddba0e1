//! From the IR to words. Ids are given out on first mention, and each section is its own vector,
//! so that a type, constant or string can be declared at the moment that something first needs it.

mod body;
mod declarations;
mod header;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use spirel_grammar::MAX_INST_WORDS;
use spirel_ir::{
    AttrForm, Attrs, Const, Context, ExtSet, Func, Global, Line, Module, Op, Opcode, Operand, SideTable,
    SparseTable, Str, Type, ValueKind,
};

use crate::LiftError;

/// Lifts a module to SPIR-V words.
pub fn lift(cx: &Context, module: &Module) -> Result<Vec<u32>, LiftError> {
    let mut lifting = Lifting::new(cx, module);
    lifting.declarations();
    lifting.functions_and_epilogue();
    lifting.finish()
}

/// Lifts a module to the little-endian bytes of a `.spv` file.
pub fn lift_to_bytes(cx: &Context, module: &Module) -> Result<Vec<u8>, LiftError> {
    Ok(lift(cx, module)?.into_iter().flat_map(u32::to_le_bytes).collect())
}

/// The parts of a module, in the order that SPIR-V requires.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Section {
    Capabilities,
    Extensions,
    /// The memory model and what follows it.
    Models,
    EntryPoints,
    Strings,
    Annotations,
    Declarations,
    Code,
}

impl Section {
    const COUNT: usize = Self::Code as usize + 1;

    /// Where an instruction at module scope that has no form of its own in the IR goes.
    pub(crate) fn of_global(op: Op) -> Self {
        match op {
            Op::ConditionalCapabilityINTEL => Self::Capabilities,
            Op::ConditionalExtensionINTEL => Self::Extensions,
            Op::SamplerImageAddressingModeNV => Self::Models,
            Op::ConditionalEntryPointINTEL => Self::EntryPoints,
            _ => Self::Declarations,
        }
    }
}

/// The ids given out so far. Those of instructions and blocks are with their function.
struct Ids {
    next: u32,
    /// Ids given out less ids defined: not zero at the end if the module has a dangling use.
    undefined: isize,
    types: SparseTable<Type, u32>,
    constants: SparseTable<Const, u32>,
    strings: SparseTable<Str, u32>,
    sets: smallvec::SmallVec<[(ExtSet, u32); 4]>,
    globals: SideTable<Global, u32>,
    funcs: SideTable<Func, u32>,
}

impl Ids {
    /// An id for something that is defined at once.
    #[inline]
    fn fresh(&mut self) -> u32 {
        self.next += 1;
        self.next - 1
    }
}

/// The id in `$slot`, given out first if it has none. It counts as undefined until `defined` is called.
macro_rules! id_in {
    ($ids:expr, $slot:expr) => {{
        if $slot == 0 {
            $slot = $ids.fresh();
            $ids.undefined += 1;
        }
        $slot
    }};
}
use id_in;

struct Lifting<'a> {
    cx: &'a Context,
    module: &'a Module,
    ids: Ids,
    sections: [Vec<u32>; Section::COUNT],
    local_names: Vec<(u32, Str)>,
    /// Forward-declared pointers whose `OpTypePointer` is still to come.
    open_pointers: IndexSet<Type, FxBuildHasher>,
    /// The `OpLine` in effect among the declarations.
    declaration_line: Option<Line>,
    error: Option<LiftError>,
}

/// The words of an instruction whose operands may have to be declared first, in the same section.
type Draft = smallvec::SmallVec<[u32; 16]>;

impl<'a> Lifting<'a> {
    fn new(cx: &'a Context, module: &'a Module) -> Self {
        let mut sections = <[Vec<u32>; Section::COUNT]>::default();
        sections[Section::Annotations as usize].reserve(8 * module.globals.len() + 4 * module.decls.len());
        sections[Section::Declarations as usize].reserve(5 * module.decls.len() + 64);
        let ids = Ids {
            next: 1,
            undefined: 0,
            types: SparseTable::default(),
            constants: SparseTable::default(),
            strings: SparseTable::default(),
            sets: Default::default(),
            globals: SideTable::filled(module.globals.len(), 0),
            funcs: SideTable::filled(module.funcs.len(), 0),
        };
        let (local_names, open_pointers) = Default::default();
        Self { cx, module, ids, sections, local_names, open_pointers, declaration_line: None, error: None }
    }

    #[cold]
    fn fail(&mut self, error: LiftError) {
        self.error.get_or_insert(error);
    }

    #[inline]
    fn spirv_op(&mut self, op: Opcode) -> Op {
        op.spv().unwrap_or_else(|| {
            self.fail(LiftError::NotSpirv(op));
            Op::Nop
        })
    }

    /// The first word of an instruction of `count` words.
    #[inline]
    fn first_word(&mut self, op: Op, count: usize) -> u32 {
        if count > MAX_INST_WORDS {
            self.fail(LiftError::TooLong(op));
        }
        (count as u32) << 16 | op as u32
    }

    #[inline]
    fn emit(&mut self, section: Section, op: Op, words: &[u32]) {
        let first = self.first_word(op, 1 + words.len());
        let out = &mut self.sections[section as usize];
        out.push(first);
        out.extend_from_slice(words);
    }

    /// Appends the words of an operand that is not local to a function.
    #[inline]
    fn push_operand(&mut self, out: &mut impl Extend<u32>, operand: Operand) {
        match operand {
            Operand::Text(string) => out.extend(self.cx.str_words(string)),
            _ => out.extend([self.operand_word(operand)]),
        }
    }

    #[inline]
    fn operand_word(&mut self, operand: Operand) -> u32 {
        match operand {
            Operand::Literal(word) => word,
            Operand::Type(ty) => self.type_id(ty),
            Operand::Value(value) => match value.kind() {
                ValueKind::Const(constant) => self.constant_id(constant),
                ValueKind::Global(global) => id_in!(self.ids, self.ids.globals[global]),
                ValueKind::Func(func) => id_in!(self.ids, self.ids.funcs[func]),
                ValueKind::Inst(_) => self.dangling(),
            },
            Operand::String(string) => self.string_id(string),
            Operand::ExtSet(set) => self.set_id(set),
            Operand::Text(_) | Operand::Edge(_) => self.dangling(),
        }
    }

    #[cold]
    fn dangling(&mut self) -> u32 {
        self.fail(LiftError::Dangling);
        0
    }

    #[inline]
    fn decorate(&mut self, id: u32, attrs: Attrs) {
        if attrs != Attrs::NONE {
            self.emit_decorations(id, attrs);
        }
    }

    fn emit_decorations(&mut self, id: u32, attrs: Attrs) {
        let mut words = Draft::new();
        for attr in &self.cx[attrs] {
            let op = match (attr.form, attr.member) {
                (AttrForm::Plain, None) => Op::Decorate,
                (AttrForm::Plain, Some(_)) => Op::MemberDecorate,
                (AttrForm::Id, None) => Op::DecorateId,
                (AttrForm::Id, Some(_)) => Op::MemberDecorateIdEXT,
                (AttrForm::String, None) => Op::DecorateString,
                (AttrForm::String, Some(_)) => Op::MemberDecorateString,
            };
            words.clear();
            words.push(id);
            words.extend(attr.member.map(u32::from));
            words.push(attr.decoration as u32);
            attr.args.iter().for_each(|&arg| self.push_operand(&mut words, arg));
            self.emit(Section::Annotations, op, &words);
        }
    }

    /// The opcode and operands that put `line` in effect.
    fn line_marker(&mut self, line: Option<Line>) -> (Op, Draft) {
        match line {
            Some(line) => (Op::Line, Draft::from_slice(&[self.string_id(line.file), line.line, line.column])),
            None => (Op::NoLine, Draft::new()),
        }
    }
}
