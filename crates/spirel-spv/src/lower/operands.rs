//! Reading operands: by the grammar, or one at a time for the instructions that have their own form.

use spirel_grammar::{
    ExtTable, OperandKind, OperandSource, Signature, ext_table, split_string, walk_operand,
};
use spirel_ir::{Context, ExtSet, Operand, Str};

use super::ids::Ids;
use crate::Malformed;

/// The operand words that are still to be read.
#[derive(Clone, Copy)]
pub(super) struct Words<'a>(pub(super) &'a [u32]);

impl<'a> Words<'a> {
    #[inline]
    pub(super) fn word(&mut self) -> Result<u32, Malformed> {
        self.0.split_off_first().copied().ok_or(Malformed::MissingOperand)
    }

    #[inline]
    pub(super) fn enumerant<T>(
        &mut self,
        kind: OperandKind,
        parse: fn(u32) -> Option<T>,
    ) -> Result<T, Malformed> {
        let word = self.word()?;
        parse(word).ok_or(Malformed::UnknownEnumerant(kind, word))
    }

    #[inline]
    pub(super) fn string_words(&mut self) -> Result<&'a [u32], Malformed> {
        let string;
        (string, self.0) = split_string(self.0).ok_or(Malformed::UnterminatedString)?;
        Ok(string)
    }

    #[inline]
    pub(super) fn string(&mut self, cx: &Context) -> Result<Str, Malformed> {
        Ok(cx.str_from_words(self.string_words()?))
    }

    #[inline]
    pub(super) fn finish(self) -> Result<(), Malformed> {
        if self.0.is_empty() { Ok(()) } else { Err(Malformed::ExtraOperand) }
    }
}

/// Appends the operands that it is led through to a list.
pub(super) struct Reader<'a> {
    pub(super) cx: &'a Context,
    pub(super) ids: &'a Ids,
    pub(super) words: Words<'a>,
    pub(super) out: &'a mut Vec<Operand>,
}

impl Reader<'_> {
    /// Reads all that follows an instruction's result.
    #[inline(always)]
    pub(super) fn read_all(mut self, signature: &Signature) -> Result<(), Malformed> {
        signature.walk(&mut self)?;
        self.words.finish()
    }

    /// Reads a last operand with its parameters.
    #[inline]
    pub(super) fn read_last(mut self, kind: OperandKind) -> Result<(), Malformed> {
        walk_operand(kind, &mut self)?;
        self.words.finish()
    }
}

impl OperandSource for Reader<'_> {
    type Error = Malformed;

    #[inline]
    fn is_empty(&self) -> bool {
        self.words.0.is_empty()
    }

    #[inline(always)]
    fn id(&mut self, _: OperandKind) -> Result<(), Malformed> {
        self.out.push(self.ids.operand(self.words.word()?)?);
        Ok(())
    }

    #[inline]
    fn word(&mut self, _: OperandKind) -> Result<u32, Malformed> {
        let word = self.words.word()?;
        self.out.push(Operand::Literal(word));
        Ok(word)
    }

    fn string(&mut self) -> Result<(), Malformed> {
        self.out.push(Operand::Text(self.words.string(self.cx)?));
        Ok(())
    }

    /// Switches have their own reader, so a number is the last operand and takes what is left.
    fn number(&mut self) -> Result<(), Malformed> {
        self.word(OperandKind::LiteralInteger)?;
        self.out.extend(std::mem::take(&mut self.words.0).iter().map(|&word| Operand::Literal(word)));
        Ok(())
    }

    fn ext_table(&self) -> Option<ExtTable> {
        match self.out[..] {
            [.., Operand::ExtSet(ExtSet::GLSL | ExtSet::SHADER_DEBUG), _] => None,
            [.., Operand::ExtSet(set), _] => ext_table(&set.name(self.cx)),
            _ => None,
        }
    }

    fn unknown(&self, kind: OperandKind, value: u32) -> Malformed {
        Malformed::UnknownEnumerant(kind, value)
    }
}
