//! A dense table from opcode to signature.

use std::sync::LazyLock;

use rspirv::grammar::{
    INSTRUCTION_TABLE, Instruction, LogicalOperand, OperandKind, OperandQuantifier, reflect,
};
use spirv::Op;

use crate::Placement;

/// What the grammar says about one opcode.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    /// The opcode.
    pub op: Op,
    /// What kind of instruction it is.
    pub class: Class,
    /// Where it belongs.
    pub placement: Placement,
    /// Whether the first word is a result type.
    pub has_type: bool,
    /// Whether the next word is a result id.
    pub has_result: bool,
    /// rspirv's own entry, with the name, capabilities and extensions.
    pub grammar: &'static Instruction<'static>,
    /// How many ids its operands always start with. For most instructions that is all there is.
    pub(crate) leading_ids: u8,
    /// The operands after those, and whether any must be present.
    pub(crate) operands: &'static [LogicalOperand],
    pub(crate) requires_more: bool,
}

/// The kinds of instruction that readers treat alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Declares a type.
    Type,
    /// Declares a constant.
    Constant,
    /// Decorates an id, or makes or applies a group of decorations.
    Annotation,
    /// Ends a block.
    Terminator,
    /// Anything else.
    Other,
}

struct Signatures {
    /// For each opcode, its position in `all`, or one past the end.
    positions: Vec<u16>,
    all: Vec<Signature>,
}

static SIGNATURES: LazyLock<Signatures> = LazyLock::new(|| {
    let all: Vec<Signature> = INSTRUCTION_TABLE.iter().map(Signature::compile).collect();
    let opcodes = all.iter().map(|signature| signature.op as usize + 1).max().unwrap_or(0);
    let mut positions = vec![all.len() as u16; opcodes];
    for (position, signature) in all.iter().enumerate() {
        positions[signature.op as usize] = position as u16;
    }
    Signatures { positions, all }
});

impl Signature {
    /// The signature of an opcode that the grammar knows.
    #[inline]
    pub fn of(opcode: u32) -> Option<&'static Self> {
        let signatures = &*SIGNATURES;
        signatures.all.get(usize::from(*signatures.positions.get(opcode as usize)?))
    }

    /// The signature of an opcode.
    #[inline]
    pub fn of_op(op: Op) -> &'static Self {
        Self::of(op as u32).expect("rspirv's tables cover its own opcodes")
    }

    /// Every signature.
    pub fn all() -> &'static [Self] {
        &SIGNATURES.all
    }

    fn compile(grammar: &'static Instruction<'static>) -> Self {
        let has = |kind| grammar.operands.iter().take(2).any(|operand| operand.kind == kind);
        let (has_type, has_result) = (has(OperandKind::IdResultType), has(OperandKind::IdResult));
        let op = grammar.opcode;
        let class = match op {
            // Continuations and forward declarations are classed with types, but declare none.
            _ if op.is_type() && has_result => Class::Type,
            _ if op.is_constant() && has_type => Class::Constant,
            _ if op.is_annotation() => Class::Annotation,
            _ if reflect::is_block_terminator(op) => Class::Terminator,
            _ => Class::Other,
        };
        let operands = &grammar.operands[usize::from(has_type) + usize::from(has_result)..];
        let is_required = |operand: &LogicalOperand| operand.quantifier == OperandQuantifier::One;
        let leading_ids =
            operands.iter().take_while(|it| is_required(it) && it.kind == OperandKind::IdRef).count() as u8;
        let (operands, placement) = (&operands[leading_ids.into()..], Placement::of(class, op));
        let requires_more = operands.iter().any(is_required);
        Self { op, class, placement, has_type, has_result, grammar, leading_ids, operands, requires_more }
    }
}
