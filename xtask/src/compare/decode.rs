//! Splits words into instructions, and tells ids from literals by rspirv's grammar alone.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use rspirv::grammar::{
    ExtInstOp, INSTRUCTION_TABLE, InstructionTable, LogicalOperand, OperandKind, OperandQuantifier,
    ext_inst_table,
};
use rspirv::spirv::{MAGIC_NUMBER, MemoryAccess, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Operand {
    Id(u32),
    Literal(u32),
}

#[derive(Clone, Debug)]
pub(super) struct Inst {
    pub(super) op: Op,
    pub(super) ty: Option<u32>,
    pub(super) result: Option<u32>,
    pub(super) operands: Vec<Operand>,
    /// The name of an extended instruction, where the grammar knows its set.
    pub(super) extended: Option<&'static str>,
}

/// Decodes a valid module of either byte order, and gives its version too.
pub(super) fn decode(words: &[u32]) -> Result<(u32, Vec<Inst>)> {
    let swapped = words.first() != Some(&MAGIC_NUMBER);
    let words: Vec<_> = words.iter().map(|&word| if swapped { word.swap_bytes() } else { word }).collect();
    let (header, mut rest) = words.split_at_checked(5).context("no header")?;
    ensure!(header[0] == MAGIC_NUMBER, "no magic number");
    let (mut decoder, mut insts) = (Decoder::default(), Vec::new());
    while let Some(first) = rest.first() {
        let words = rest.split_off(..(first >> 16).max(1) as usize).context("an instruction is cut short")?;
        insts.push(decoder.instruction(first & 0xffff, &words[1..])?);
    }
    Ok((header[1], insts))
}

impl Inst {
    pub(super) fn ids(&self) -> impl Iterator<Item = u32> {
        self.operands.iter().filter(|operand| matches!(operand, Operand::Id(_))).map(|operand| operand.word())
    }
}

impl Operand {
    pub(super) fn word(self) -> u32 {
        let (Self::Id(word) | Self::Literal(word)) = self;
        word
    }
}

/// The bytes of a string that starts at the first operand.
pub(super) fn string(operands: &[Operand]) -> impl Iterator<Item = u8> {
    operands.iter().flat_map(|operand| operand.word().to_le_bytes()).take_while(|&byte| byte != 0)
}

#[derive(Default)]
struct Decoder {
    sets: HashMap<u32, &'static InstructionTable<ExtInstOp>>,
    /// The number of words in a literal of this integer type, or of this value's type.
    literal_words: HashMap<u32, usize>,
}

/// One instruction, partly read.
struct Reader<'a> {
    decoder: &'a Decoder,
    inst: Inst,
    rest: &'a [u32],
}

impl Decoder {
    fn instruction(&mut self, opcode: u32, words: &[u32]) -> Result<Inst> {
        let grammar =
            INSTRUCTION_TABLE.lookup_opcode(opcode).with_context(|| format!("unknown opcode {opcode}"))?;
        let inst = Inst { op: grammar.opcode, ty: None, result: None, operands: Vec::new(), extended: None };
        let mut reader = Reader { decoder: self, inst, rest: words };
        reader.operands(grammar.operands);
        // What remains are parameters of an enumerant, or the later words of a number.
        let ids = matches!(grammar.opcode, Op::DecorateId | Op::ExecutionModeId);
        reader.take(usize::MAX, if ids { Operand::Id } else { Operand::Literal });
        let inst = reader.inst;

        match (inst.op, inst.result) {
            (Op::ExtInstImport, Some(id)) => {
                let name = String::from_utf8(string(&inst.operands).collect())?;
                self.sets.extend(ext_inst_table(&name).map(|table| (id, table)));
            }
            (Op::TypeInt, Some(id)) => {
                self.literal_words.extend([(id, inst.operands[0].word().div_ceil(32) as usize)])
            }
            (_, Some(id)) => {
                let words = inst.ty.and_then(|ty| self.literal_words.get(&ty).copied());
                self.literal_words.extend(words.map(|words| (id, words)));
            }
            _ => {}
        }
        Ok(inst)
    }
}

impl Reader<'_> {
    fn operands(&mut self, grammar: &[LogicalOperand]) {
        for operand in grammar {
            while !self.rest.is_empty() {
                self.operand(operand.kind);
                if operand.quantifier != OperandQuantifier::ZeroOrMore {
                    break;
                }
            }
        }
    }

    fn operand(&mut self, kind: OperandKind) {
        use Operand::{Id, Literal};
        use OperandKind as Kind;
        let first = self.rest[0];
        match kind {
            Kind::IdResultType => self.inst.ty = self.rest.split_off_first().copied(),
            Kind::IdResult => self.inst.result = self.rest.split_off_first().copied(),
            Kind::IdRef | Kind::IdScope | Kind::IdMemorySemantics | Kind::PairIdRefIdRef => self.take(1, Id),
            Kind::LiteralString => {
                let last = self.rest.iter().position(|word| word >> 24 == 0);
                self.take(last.map_or(usize::MAX, |last| last + 1), Literal);
            }
            Kind::PairIdRefLiteralInteger => {
                self.take(1, Id);
                self.take(1, Literal);
            }
            Kind::PairLiteralIntegerIdRef => {
                let selector = self.inst.operands[0].word();
                self.take(self.decoder.literal_words.get(&selector).copied().unwrap_or(1), Literal);
                self.take(1, Id);
            }
            Kind::MemoryAccess => self.memory_access(MemoryAccess::from_bits_retain(first)),
            Kind::ImageOperands | Kind::TensorAddressingOperands | Kind::TensorOperands => {
                self.take(1, Literal);
                self.take(usize::MAX, Id);
            }
            Kind::LiteralExtInstInteger => self.extended(first),
            Kind::LiteralSpecConstantOpInteger => {
                self.take(1, Literal);
                // The type and the result belong to the outer instruction.
                self.operands(
                    INSTRUCTION_TABLE.lookup_opcode(first).map_or(&[], |inner| &inner.operands[2..]),
                );
            }
            _ => self.take(1, Literal),
        }
    }

    fn memory_access(&mut self, mask: MemoryAccess) {
        let without_ids = MemoryAccess::VOLATILE
            | MemoryAccess::ALIGNED
            | MemoryAccess::NONTEMPORAL
            | MemoryAccess::NON_PRIVATE_POINTER;
        self.take(1 + usize::from(mask.contains(MemoryAccess::ALIGNED)), Operand::Literal);
        self.take(mask.difference(without_ids).bits().count_ones() as usize, Operand::Id);
    }

    fn extended(&mut self, number: u32) {
        let set = self.decoder.sets.get(&self.inst.operands[0].word());
        self.take(1, Operand::Literal);
        if let Some(grammar) = set.and_then(|set| set.lookup_opcode(number)) {
            self.inst.extended = Some(grammar.opname);
            self.operands(grammar.operands);
        }
    }

    fn take(&mut self, count: usize, kind: fn(u32) -> Operand) {
        let (taken, rest) = self.rest.split_at(count.min(self.rest.len()));
        self.inst.operands.extend(taken.iter().copied().map(kind));
        self.rest = rest;
    }
}
