//! Following a signature through an instruction's operands.

use std::sync::OnceLock;

use rspirv::grammar::{ExtInstOp, InstructionTable, LogicalOperand, OperandKind, OperandQuantifier};

use crate::{Signature, enumerant};

/// The instructions of an extended set.
pub type ExtTable = &'static InstructionTable<ExtInstOp>;

/// The table needed to follow the instructions of a set, or none if all their operands are ids.
pub fn ext_table(set: &str) -> Option<ExtTable> {
    rspirv::grammar::ext_inst_table(set).filter(|_| set != "GLSL.std.450" && !set.starts_with("NonSemantic."))
}

/// The operands of one instruction, in whatever form. Each method takes the next one.
pub trait OperandSource {
    /// Why an operand could not be taken.
    type Error;

    /// Whether no operand is left.
    fn is_empty(&self) -> bool;

    /// Takes an id.
    fn id(&mut self, kind: OperandKind) -> Result<(), Self::Error>;

    /// Takes a one-word literal, enumerant or mask, and gives its value.
    fn word(&mut self, kind: OperandKind) -> Result<u32, Self::Error>;

    /// Takes a string.
    fn string(&mut self) -> Result<(), Self::Error>;

    /// Takes a number as wide as the result type, or in a switch as the selector.
    fn number(&mut self) -> Result<(), Self::Error>;

    /// The [`ext_table`] of the instruction set that the first operand named.
    fn ext_table(&self) -> Option<ExtTable>;

    /// The error for a value that the grammar does not know, so that what follows it is unknown.
    fn unknown(&self, kind: OperandKind, value: u32) -> Self::Error;
}

impl Signature {
    /// Takes the operands that follow the result. The caller checks that none is left over.
    #[inline(always)]
    pub fn walk<S: OperandSource>(&self, source: &mut S) -> Result<(), S::Error> {
        for _ in 0..self.leading_ids {
            source.id(OperandKind::IdRef)?;
        }
        if self.requires_more || !source.is_empty() { walk(self.operands, source) } else { Ok(()) }
    }
}

#[inline(always)]
fn walk<S: OperandSource>(operands: &[LogicalOperand], source: &mut S) -> Result<(), S::Error> {
    for operand in operands {
        while operand.quantifier == OperandQuantifier::One || !source.is_empty() {
            match operand.kind {
                OperandKind::IdRef => source.id(operand.kind)?,
                OperandKind::LiteralInteger => drop(source.word(operand.kind)?),
                kind => walk_operand(kind, source)?,
            }
            if operand.quantifier != OperandQuantifier::ZeroOrMore {
                break;
            }
        }
    }
    Ok(())
}

#[inline(never)]
fn walk_nested<S: OperandSource>(operands: &[LogicalOperand], source: &mut S) -> Result<(), S::Error> {
    walk(operands, source)
}

/// Takes one operand, with any parameters that its value calls for.
pub fn walk_operand<S: OperandSource>(kind: OperandKind, source: &mut S) -> Result<(), S::Error> {
    use OperandKind as Kind;
    static DECORATION: Parameters = Parameters::new(Kind::Decoration);
    static EXECUTION_MODE: Parameters = Parameters::new(Kind::ExecutionMode);
    static IMAGE: Parameters = Parameters::new(Kind::ImageOperands);
    static LOOP: Parameters = Parameters::new(Kind::LoopControl);
    static MEMORY: Parameters = Parameters::new(Kind::MemoryAccess);
    static TENSOR: Parameters = Parameters::new(Kind::TensorOperands);
    static TENSOR_ADDRESSING: Parameters = Parameters::new(Kind::TensorAddressingOperands);
    match kind {
        Kind::IdRef | Kind::IdScope | Kind::IdMemorySemantics => source.id(kind),
        Kind::LiteralString => source.string(),
        Kind::LiteralContextDependentNumber => source.number(),
        Kind::LiteralExtInstInteger => walk_extended(source),
        Kind::LiteralSpecConstantOpInteger => walk_specialized(source),
        Kind::PairLiteralIntegerIdRef => source.number().and_then(|()| source.id(Kind::IdRef)),
        Kind::PairIdRefLiteralInteger => {
            source.id(Kind::IdRef).and_then(|()| source.word(Kind::LiteralInteger).map(drop))
        }
        Kind::PairIdRefIdRef => source.id(Kind::IdRef).and_then(|()| source.id(Kind::IdRef)),
        Kind::Decoration => DECORATION.walk_enumerant(source),
        Kind::ExecutionMode => EXECUTION_MODE.walk_enumerant(source),
        Kind::ImageOperands => IMAGE.walk_mask(source),
        Kind::LoopControl => LOOP.walk_mask(source),
        Kind::MemoryAccess => MEMORY.walk_mask(source),
        Kind::TensorOperands => TENSOR.walk_mask(source),
        Kind::TensorAddressingOperands => TENSOR_ADDRESSING.walk_mask(source),
        _ => source.word(kind).map(drop),
    }
}

fn walk_extended<S: OperandSource>(source: &mut S) -> Result<(), S::Error> {
    let kind = OperandKind::LiteralExtInstInteger;
    let number = source.word(kind)?;
    let Some(table) = source.ext_table() else { return Ok(()) };
    walk_nested(table.lookup_opcode(number).ok_or_else(|| source.unknown(kind, number))?.operands, source)
}

fn walk_specialized<S: OperandSource>(source: &mut S) -> Result<(), S::Error> {
    let kind = OperandKind::LiteralSpecConstantOpInteger;
    let opcode = source.word(kind)?;
    let signature =
        Signature::of(opcode).filter(|signature| signature.has_type && !signature.op.is_constant());
    signature.ok_or_else(|| source.unknown(kind, opcode))?.walk(source)
}

/// The parameters of the enumerants or mask bits of one kind. rspirv allocates a list each time it
/// is asked, so the low values, which nearly all modules keep to, are remembered.
struct Parameters {
    kind: OperandKind,
    low: [OnceLock<Option<Vec<LogicalOperand>>>; 64],
}

impl Parameters {
    const fn new(kind: OperandKind) -> Self {
        Self { kind, low: [const { OnceLock::new() }; 64] }
    }

    fn walk_enumerant<S: OperandSource>(&self, source: &mut S) -> Result<(), S::Error> {
        let value = source.word(self.kind)?;
        self.walk_parameters(value, value, source)
    }

    /// Parameters follow in the order of their bits, which rspirv does not keep for a whole mask.
    fn walk_mask<S: OperandSource>(&self, source: &mut S) -> Result<(), S::Error> {
        let mut mask = source.word(self.kind)?;
        while mask != 0 {
            let bit = mask.trailing_zeros();
            self.walk_parameters(bit, 1 << bit, source)?;
            mask &= mask - 1;
        }
        Ok(())
    }

    fn walk_parameters<S: OperandSource>(
        &self,
        slot: u32,
        value: u32,
        source: &mut S,
    ) -> Result<(), S::Error> {
        let ask = || Some(enumerant(self.kind, value)?.additional_operands());
        let asked;
        let parameters = if let Some(slot) = self.low.get(slot as usize) {
            slot.get_or_init(ask)
        } else {
            asked = ask();
            &asked
        };
        walk_nested(parameters.as_ref().ok_or_else(|| source.unknown(self.kind, value))?, source)
    }
}
