//! Following the grammar through an instruction's operands to find its enumerants.

use rspirv::grammar::GLSL_STD_450_INSTRUCTION_TABLE;
use spirel_grammar::{ExtTable, OperandKind, OperandSource};
use spirel_ir::{Context, ExtSet, Operand};

use super::Needs;

/// The operands are not those that the grammar asks for.
pub(super) struct Misshapen;

pub(super) struct Reader<'a> {
    cx: &'a Context,
    rest: &'a [Operand],
    set: Option<ExtSet>,
    needs: &'a mut Needs,
}

impl<'a> Reader<'a> {
    pub(super) fn new(cx: &'a Context, operands: &'a [Operand], needs: &'a mut Needs) -> Self {
        Self { cx, rest: operands, set: None, needs }
    }

    pub(super) fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    fn next(&mut self) -> Result<Operand, Misshapen> {
        self.rest.split_off_first().copied().ok_or(Misshapen)
    }
}

impl OperandSource for Reader<'_> {
    type Error = Misshapen;

    fn is_empty(&self) -> bool {
        self.is_done()
    }

    fn id(&mut self, _: OperandKind) -> Result<(), Misshapen> {
        match self.next()? {
            Operand::Literal(_) | Operand::Text(_) => return Err(Misshapen),
            Operand::ExtSet(set) => self.set = Some(set),
            _ => {}
        }
        Ok(())
    }

    fn word(&mut self, kind: OperandKind) -> Result<u32, Misshapen> {
        let word = self.next()?.literal().ok_or(Misshapen)?;
        match self.set.filter(|_| kind == OperandKind::LiteralExtInstInteger) {
            Some(ExtSet::GLSL) => {
                let function = GLSL_STD_450_INSTRUCTION_TABLE.lookup_opcode(word).ok_or(Misshapen)?;
                self.needs.grammar(function.capabilities, function.extensions);
            }
            Some(set) if set.name(self.cx).starts_with("NonSemantic.") => {
                self.needs.grammar(&[], &["SPV_KHR_non_semantic_info"])
            }
            _ => self.needs.enumerant(kind, word),
        }
        Ok(word)
    }

    fn string(&mut self) -> Result<(), Misshapen> {
        matches!(self.next()?, Operand::Text(_)).then_some(()).ok_or(Misshapen)
    }

    fn number(&mut self) -> Result<(), Misshapen> {
        let words = self.rest.iter().take_while(|operand| operand.literal().is_some()).count();
        self.rest = &self.rest[words..];
        (words > 0).then_some(()).ok_or(Misshapen)
    }

    fn ext_table(&self) -> Option<ExtTable> {
        spirel_grammar::ext_table(&self.set?.name(self.cx))
    }

    fn unknown(&self, _: OperandKind, _: u32) -> Misshapen {
        Misshapen
    }
}
