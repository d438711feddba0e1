//! What the printer and the parser must agree on: names of operations, and what goes without saying.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use spirel_grammar::{ExtTable, OperandKind, Signature};
use spirel_ir::spirv::FunctionControl;
use spirel_ir::{Attr, AttrForm, Context, ExtSet, Loc, Op, Opcode, Operand, Str, Type};

/// The word that gives a decoration a form other than its [`usual_form`].
pub(crate) const ATTR_FORMS: [(AttrForm, &str); 3] =
    [(AttrForm::Plain, "plain"), (AttrForm::Id, "id"), (AttrForm::String, "string")];

/// The extended sets whose instructions are written as `glsl.Sqrt`.
const SET_PREFIXES: [(ExtSet, &str); 4] = [
    (ExtSet::GLSL, "glsl"),
    (ExtSet::OPENCL, "opencl"),
    (ExtSet::SHADER_DEBUG, "debug"),
    (ExtSet::OPENCL_DEBUG, "cldebug"),
];

/// All that a `#[...]` list can say.
#[derive(Clone, Default)]
pub(crate) struct Extras {
    pub(crate) attrs: Vec<Attr>,
    /// Each with the member that it names, if it is a member's.
    pub(crate) names: Vec<(Option<u32>, Str)>,
    pub(crate) ordinal: u32,
    pub(crate) control: Option<FunctionControl>,
    /// The type of a function, if its signature does not give it.
    pub(crate) ty: Option<Type>,
}

/// The location in effect, and the last file named.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    pub(crate) loc: Option<Loc>,
    pub(crate) file: Option<Str>,
}

/// How the operands of an operation are set off from it and from each other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Separators {
    /// `IAdd a, b`
    Spaced,
    /// `Matrix<a, b>`
    Angles,
    /// `debug.Scope(a, b)`
    Parentheses,
    /// `a(b, c)`: an enumerant, then its parameters.
    Enumerant,
}

impl Separators {
    /// The position of the first operand in brackets, and the brackets.
    pub(crate) fn brackets(self) -> Option<(usize, &'static str, &'static str)> {
        match self {
            Self::Spaced => None,
            Self::Angles => Some((0, "<", ">")),
            Self::Parentheses => Some((0, "(", ")")),
            Self::Enumerant => Some((1, "(", ")")),
        }
    }
}

/// One operand of a `qptr` operation.
#[derive(Clone, Copy)]
pub(crate) enum Slot {
    Id,
    /// A signed number of bytes.
    Bytes,
    /// A number after a word that says what it is.
    Keyed(&'static str),
    /// `below 4`, `in_array`, or nothing.
    Bound,
    /// `row_major`, or nothing.
    RowMajor,
    OptionalId,
    /// Any number of memory operands.
    Memory,
}

pub(crate) fn qptr_slots(op: Opcode) -> &'static [Slot] {
    use Slot::{Bound, Bytes, Id, Keyed, Memory, OptionalId, RowMajor};
    match op {
        Opcode::QVariable => &[Id, OptionalId],
        Opcode::QOffset => &[Id, Bytes],
        Opcode::QIndex => &[Id, Id, Keyed("stride"), Bound],
        Opcode::QElement => &[Id, Id],
        Opcode::QMatrix => &[Id, Keyed("stride"), RowMajor],
        Opcode::QCopy => &[Id, Id, Id, Id, Memory],
        Opcode::QDiff => &[Id, Id, Keyed("stride")],
        Opcode::QArrayLength => &[Id, Keyed("offset"), Keyed("stride")],
        Opcode::QTyped => &[Id],
        Opcode::Spv(_) | Opcode::TypeQPtr | Opcode::Removed | Opcode::Forwarded => &[],
    }
}

pub(crate) fn opcode_name(op: Opcode) -> &'static str {
    match op {
        Opcode::Spv(op) => Signature::of_op(op).grammar.opname,
        _ => Opcode::QPTR_OPS.iter().find(|(known, _)| *known == op).map_or("<removed>", |(_, name)| name),
    }
}

pub(crate) fn opcode_named(name: &str) -> Option<Opcode> {
    static OPCODES: LazyLock<FxHashMap<&str, Opcode>> = LazyLock::new(|| {
        let spirv = Signature::all().iter().map(|signature| (signature.grammar.opname, signature.op.into()));
        spirv.chain(Opcode::QPTR_OPS.map(|(op, name)| (name, op))).collect()
    });
    OPCODES.get(name).copied()
}

/// The result type of an operation where none is written.
pub(crate) fn implied_type(cx: &Context, op: Opcode) -> Option<Type> {
    match op {
        Opcode::Spv(Op::ExtInst | Op::ExtInstWithForwardRefsKHR | Op::FunctionCall) => Some(cx.void_type()),
        Opcode::QVariable | Opcode::QOffset | Opcode::QIndex | Opcode::QElement | Opcode::QMatrix => {
            Some(Type::QPTR)
        }
        _ => None,
    }
}

pub(crate) fn usual_form(args: &[Operand]) -> AttrForm {
    if args.iter().any(|arg| !matches!(arg, Operand::Literal(_) | Operand::Text(_))) {
        AttrForm::Id
    } else if !args.is_empty() && args.iter().all(|arg| matches!(arg, Operand::Text(_))) {
        AttrForm::String
    } else {
        AttrForm::Plain
    }
}

pub(crate) fn set_prefix(set: ExtSet) -> Option<&'static str> {
    SET_PREFIXES.iter().find(|(known, _)| *known == set).map(|&(_, prefix)| prefix)
}

pub(crate) fn set_with_prefix(prefix: &str) -> Option<ExtSet> {
    SET_PREFIXES.iter().find(|(_, known)| *known == prefix).map(|&(set, _)| set)
}

/// The numbers and names of a set's instructions. In the debug sets a name loses its `Debug`.
pub(crate) fn ext_names(cx: &Context, set: ExtSet) -> impl Iterator<Item = (u32, &'static str)> {
    let table: Option<ExtTable> = rspirv::grammar::ext_inst_table(&set.name(cx));
    let shorten =
        move |name: &'static str| name.strip_prefix("Debug").filter(|_| set.is_debug_info()).unwrap_or(name);
    let instructions = table.into_iter().flat_map(|table| table.iter());
    instructions.map(move |it| (it.opcode.into(), shorten(it.opname)))
}

/// The table that the operands after `taken`, a set and an instruction's number, follow.
pub(crate) fn ext_table_after(cx: &Context, taken: &[Operand]) -> Option<ExtTable> {
    let [.., Operand::ExtSet(set), _] = taken else { return None };
    spirel_grammar::ext_table(&set.name(cx))
}

/// The kind of enumerant that an id operand holds as a constant, so that it can be written by name.
pub(crate) fn enumerant_in_id(kind: OperandKind) -> Option<OperandKind> {
    match kind {
        OperandKind::IdScope => Some(OperandKind::Scope),
        OperandKind::IdMemorySemantics => Some(OperandKind::MemorySemantics),
        _ => None,
    }
}
