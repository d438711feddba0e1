//! Printing operands, with the grammar saying which numbers have names.

use std::fmt::Write;

use spirel_grammar::{ExtTable, OperandKind, OperandSource, Signature, enumerant_name, walk_operand};
use spirel_ir::{Bound, Op, Opcode, Operand, Type};

use super::Printer;
use crate::scalar::Scalar;
use crate::string::quote;
use crate::syntax::{
    Separators, Slot, enumerant_in_id, ext_names, ext_table_after, implied_type, opcode_name, qptr_slots,
    set_prefix,
};

impl<'a> Printer<'a> {
    /// Appends an opcode and its operands.
    pub(super) fn operation(&mut self, out: &mut String, op: Opcode, ty: Option<Type>, operands: &[Operand]) {
        self.operation_with(out, op, ty, operands, Separators::Spaced);
    }

    pub(super) fn operation_with(
        &mut self,
        out: &mut String,
        op: Opcode,
        ty: Option<Type>,
        operands: &[Operand],
        separators: Separators,
    ) {
        if let Some(implied) = implied_type(self.cx, op).filter(|&implied| Some(implied) == ty) {
            self.imply(implied.into());
        }
        let mut writer = Writer::new(self, out, operands, separators);
        if let (true, &[Operand::ExtSet(set), Operand::Literal(number), ..]) = (op == Op::ExtInst, operands)
            && let Some(prefix) = set_prefix(set)
            && let Some((_, name)) = ext_names(writer.printer.cx, set).find(|&(known, _)| known == number)
        {
            put!(writer.out, "{prefix}.{name}");
            writer.hidden = 2;
        } else {
            writer.out.push_str(opcode_name(op));
        }
        writer.operands(op, ty);
    }

    /// Appends the operands of an operation whose name is already written.
    pub(super) fn operands(
        &mut self,
        out: &mut String,
        op: Opcode,
        operands: &[Operand],
        separators: Separators,
    ) {
        Writer::new(self, out, operands, separators).operands(op, None);
    }

    /// Appends an enumerant or a mask, with its parameters in parentheses.
    pub(super) fn enumerant(
        &mut self,
        out: &mut String,
        kind: OperandKind,
        value: u32,
        parameters: &[Operand],
    ) {
        let operands = [&[Operand::Literal(value)], parameters].concat();
        let mut writer = Writer::new(self, out, &operands, Separators::Enumerant);
        let (Ok(()) | Err(Mismatch)) = walk_operand(kind, &mut writer);
        writer.finish();
    }
}

/// The operands are not what the grammar says.
struct Mismatch;

struct Writer<'w, 'a> {
    printer: &'w mut Printer<'a>,
    out: &'w mut String,
    operands: &'w [Operand],
    separators: Separators,
    /// How many operands are taken, and how many of the first ones the operation's name stands for.
    taken: usize,
    hidden: usize,
    /// The type of a literal number: the result's, or in a switch the selector's.
    number_type: Option<Type>,
    is_switch: bool,
}

impl<'w, 'a> Writer<'w, 'a> {
    fn new(
        printer: &'w mut Printer<'a>,
        out: &'w mut String,
        operands: &'w [Operand],
        separators: Separators,
    ) -> Self {
        Self { printer, out, operands, separators, taken: 0, hidden: 0, number_type: None, is_switch: false }
    }

    fn operands(mut self, op: Opcode, ty: Option<Type>) {
        self.is_switch = op == Op::Switch;
        let selector_type = || self.printer.type_of(self.operands.first()?.value()?);
        self.number_type = if self.is_switch { selector_type() } else { ty };
        let (Ok(()) | Err(Mismatch)) = match op {
            Opcode::Spv(op) => Signature::of_op(op).walk(&mut self),
            _ => qptr_slots(op).iter().try_for_each(|&slot| self.slot(slot)),
        };
        self.finish();
    }

    /// Writes what the grammar did not account for, so that an ill-formed module can be looked at.
    fn finish(mut self) {
        while self.id(OperandKind::IdRef).is_ok() {}
        if let Some((first, _, close)) = self.separators.brackets()
            && self.taken > self.hidden + first
        {
            self.out.push_str(close);
        }
    }

    /// Takes the next operand. Unless it is hidden, this writes the separator and gives it.
    fn next(&mut self) -> Result<Option<Operand>, Mismatch> {
        let operand = *self.operands.get(self.taken).ok_or(Mismatch)?;
        self.taken += 1;
        let Some(position) = self.taken.checked_sub(1 + self.hidden) else { return Ok(None) };
        self.out.push_str(match self.separators.brackets() {
            Some((first, open, _)) if position == first => open,
            Some(_) if position == 0 => "",
            None if position == 0 => " ",
            _ if self.is_switch && position > 1 && matches!(operand, Operand::Edge(_)) => ": ",
            _ => ", ",
        });
        Ok(Some(operand))
    }

    fn peek_word(&self) -> Result<u32, Mismatch> {
        self.operands.get(self.taken).and_then(|operand| operand.literal()).ok_or(Mismatch)
    }

    fn slot(&mut self, slot: Slot) -> Result<(), Mismatch> {
        let text = match slot {
            Slot::OptionalId if self.is_empty() => return Ok(()),
            Slot::Id | Slot::OptionalId => return self.id(OperandKind::IdRef),
            Slot::Memory => loop {
                walk_operand(OperandKind::MemoryAccess, self)?;
            },
            Slot::Bound | Slot::RowMajor if self.peek_word()? == 0 => {
                self.taken += 1;
                return Ok(());
            }
            Slot::Bound if self.operands[self.taken] == Bound::InArray.operand() => "in_array".into(),
            Slot::Bound => format!("below {}", self.peek_word()?),
            Slot::RowMajor => "row_major".into(),
            Slot::Bytes => (self.peek_word()? as i32).to_string(),
            Slot::Keyed(key) => format!("{key} {}", self.peek_word()?),
        };
        self.next()?;
        self.out.push_str(&text);
        Ok(())
    }

    fn word_name(&self, kind: OperandKind, word: u32) -> Option<String> {
        match (kind, &self.operands[..self.taken]) {
            (OperandKind::LiteralSpecConstantOpInteger, _) => {
                Some(Signature::of(word)?.grammar.opname.into())
            }
            (OperandKind::LiteralExtInstInteger, &[.., Operand::ExtSet(set), _]) => {
                ext_names(self.printer.cx, set).find(|&(known, _)| known == word).map(|(_, name)| name.into())
            }
            _ => enumerant_name(kind, word),
        }
    }

    /// The name of a scope or of memory semantics that is given as a plain `u32`.
    fn constant_name(&mut self, kind: OperandKind, operand: Operand) -> Option<String> {
        let kind = enumerant_in_id(kind)?;
        let (cx, constant) = (self.printer.cx, operand.value()?.constant()?);
        let number = u32::try_from(cx.as_uint(constant)?).ok()?;
        let name = enumerant_name(kind, number).filter(|_| constant == cx.u32(number))?;
        self.printer.imply(operand);
        Some(name)
    }
}

impl OperandSource for Writer<'_, '_> {
    type Error = Mismatch;

    fn is_empty(&self) -> bool {
        self.taken == self.operands.len()
    }

    fn id(&mut self, kind: OperandKind) -> Result<(), Mismatch> {
        let Some(operand) = self.next()? else { return Ok(()) };
        let is_debug_info = matches!(self.operands[0], Operand::ExtSet(set) if set.is_debug_info());
        match (self.constant_name(kind, operand), operand) {
            (Some(name), _) => self.out.push_str(&name),
            (_, Operand::Value(value)) if is_debug_info && value.constant().is_some() => {
                self.printer.terse(self.out, operand, Scalar::U32);
            }
            (_, Operand::Value(value)) => self.printer.value(self.out, value),
            (_, Operand::Edge(position)) => self.printer.edge(self.out, position),
            (_, Operand::Literal(word)) => put!(self.out, "{word}"),
            (_, Operand::Text(text)) => quote(self.out, &self.printer.cx[text]),
            (_, Operand::Type(_) | Operand::String(_) | Operand::ExtSet(_)) => {
                self.printer.item(self.out, operand)
            }
        }
        Ok(())
    }

    fn word(&mut self, kind: OperandKind) -> Result<u32, Mismatch> {
        let word = self.peek_word()?;
        if self.next()?.is_some() {
            match (self.word_name(kind, word), kind) {
                (Some(name), _) => self.out.push_str(&name),
                (None, OperandKind::LiteralFloat) => Scalar::Float(32).write(self.out, word.into(), false),
                (None, _) => Scalar::U32.write(self.out, word.into(), false),
            }
        }
        Ok(word)
    }

    fn string(&mut self) -> Result<(), Mismatch> {
        self.id(OperandKind::LiteralString)
    }

    fn number(&mut self) -> Result<(), Mismatch> {
        let rest = &self.operands[self.taken..];
        let words = &rest[..rest.iter().take_while(|operand| operand.literal().is_some()).count()];
        let scalar = self.number_type.and_then(|ty| Scalar::of(self.printer.cx, ty));
        match (scalar.filter(|it| it.words(0).count() == words.len()), Operand::number(words)) {
            (Some(scalar), Some(bits)) => {
                self.next()?;
                self.taken += words.len() - 1;
                // The parser may not have met the selector yet, and then assumes one word.
                scalar.write(
                    self.out,
                    bits,
                    self.is_switch && scalar != Scalar::U32 && scalar != Scalar::Signed(32),
                );
                Ok(())
            }
            _ if words.is_empty() => Err(Mismatch),
            _ => words.iter().try_for_each(|_| self.word(OperandKind::LiteralInteger).map(drop)),
        }
    }

    fn ext_table(&self) -> Option<ExtTable> {
        ext_table_after(self.printer.cx, &self.operands[..self.taken])
    }

    fn unknown(&self, _: OperandKind, _: u32) -> Mismatch {
        Mismatch
    }
}
