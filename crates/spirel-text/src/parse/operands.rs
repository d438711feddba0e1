//! Operations and their operands, led by the grammar.

use spirel_grammar::{ExtTable, OperandKind, OperandSource, Signature, parse_enumerant, walk_operand};
use spirel_ir::{Bound, Op, Opcode, Operand, Operands, Type};

use super::cursor::Error;
use super::{Parsed, Parser};
use crate::scalar::Scalar;
use crate::syntax::{
    Separators, Slot, enumerant_in_id, ext_names, ext_table_after, implied_type, opcode_named, qptr_slots,
    set_with_prefix,
};
use crate::{Token, TokenKind};

/// An instruction without its result and its decorations.
pub(super) struct Operation<'a> {
    pub(super) name: Token<'a>,
    pub(super) op: Opcode,
    pub(super) ty: Option<Type>,
    pub(super) operands: Operands,
}

impl<'a> Parser<'a> {
    /// Reads an opcode and its operands. `written` is the result type, if one stood before them.
    pub(super) fn operation(&mut self, written: Option<Type>) -> Parsed<Operation<'a>> {
        self.operation_with(written, Separators::Spaced)
    }

    pub(super) fn operation_with(
        &mut self,
        written: Option<Type>,
        separators: Separators,
    ) -> Parsed<Operation<'a>> {
        let name = self.at.take(TokenKind::Word, "an operation")?;
        let (op, given) = self.opcode(name)?;
        let has_type = op.spv().map_or(op != Opcode::QCopy, |op| Signature::of_op(op).has_type);
        let ty = written.or_else(|| implied_type(self.cx, op).inspect(|&ty| self.declare(ty)));
        match (has_type, ty) {
            (true, None) => {
                Err(name
                    .error(format!("`{0}` needs a result and its type, as in `%x: u32 = {0}`", name.text)))
            }
            (false, Some(_)) => Err(name.error(format!("`{}` has no result type", name.text))),
            _ => Ok(Operation { name, op, ty, operands: self.operands(op, ty, &given, separators)? }),
        }
    }

    /// The opcode that a name stands for, and the first operands if it gives them too.
    fn opcode(&mut self, name: Token<'a>) -> Parsed<(Opcode, Operands)> {
        if let Some(op) = opcode_named(name.text) {
            return Ok((op, Operands::new()));
        }
        if let Some((prefix, rest)) = name.text.split_once('.')
            && let Some(set) = set_with_prefix(prefix)
            && let Some((number, _)) = ext_names(self.cx, set).find(|&(_, known)| known == rest)
        {
            self.declare(Operand::ExtSet(set));
            return Ok((
                Op::ExtInst.into(),
                Operands::from_slice(&[Operand::ExtSet(set), Operand::Literal(number)]),
            ));
        }
        Err(name.error(match name.text.strip_prefix("Op").filter(|bare| opcode_named(bare).is_some()) {
            Some(bare) => format!("`{}` is written `{bare}`", name.text),
            None => format!("`{}` is not an operation", name.text),
        }))
    }

    /// Reads the operands of an operation, after any that its name has `given`.
    pub(super) fn operands(
        &mut self,
        op: Opcode,
        ty: Option<Type>,
        given: &[Operand],
        separators: Separators,
    ) -> Parsed<Operands> {
        if let Opcode::Spv(op @ (Op::Branch | Op::BranchConditional | Op::Switch)) = op {
            return self.branch_operands(op);
        }
        let mut reader = Reader::new(self, given, separators);
        reader.number_type = ty;
        reader.is_extended = op == Op::ExtInst || op == Op::ExtInstWithForwardRefsKHR;
        match op {
            Opcode::Spv(op) => Signature::of_op(op).walk(&mut reader)?,
            _ => qptr_slots(op).iter().try_for_each(|&slot| reader.slot(slot))?,
        }
        reader.finish()
    }

    /// An enumerant or a mask, by name or by number.
    pub(super) fn word(&mut self, kind: OperandKind) -> Parsed<u32> {
        if self.at.peek().kind == TokenKind::Number || kind == OperandKind::LiteralInteger {
            return self.at.u32();
        }
        let (mut word, is_mask) = (0, parse_enumerant(kind, "None|None").is_some());
        loop {
            let name = self.at.take(TokenKind::Word, &format!("a {kind:?}"))?;
            word |= parse_enumerant(kind, name.text)
                .ok_or_else(|| name.error(format!("`{}` is not a {kind:?}", name.text)))?;
            if !is_mask || !self.at.eat("|") {
                return Ok(word);
            }
        }
    }

    /// An enumerant that the IR holds as one of rspirv's enums.
    pub(super) fn known<T>(&mut self, kind: OperandKind, convert: fn(u32) -> Option<T>) -> Parsed<T> {
        let start = self.at.peek();
        convert(self.word(kind)?).ok_or_else(|| start.error(format!("`{}` is not a {kind:?}", start.text)))
    }

    /// An enumerant or a mask with its parameters in parentheses.
    pub(super) fn with_parameters<T>(
        &mut self,
        kind: OperandKind,
        convert: fn(u32) -> Option<T>,
    ) -> Parsed<(T, Operands)> {
        let mut reader = Reader::new(self, &[], Separators::Enumerant);
        walk_operand(kind, &mut reader)?;
        let mut operands = reader.finish()?;
        let value = operands.remove(0).literal().and_then(convert).expect("the grammar knew the enumerant");
        Ok((value, operands))
    }
}

struct Reader<'r, 'a> {
    parser: &'r mut Parser<'a>,
    /// The first operands, which the operation's name stands for.
    given: &'r [Operand],
    separators: Separators,
    operands: Operands,
    /// How many operands were written, and the first token of the last one.
    written: usize,
    last: Token<'a>,
    number_type: Option<Type>,
    is_extended: bool,
}

impl<'r, 'a> Reader<'r, 'a> {
    fn new(parser: &'r mut Parser<'a>, given: &'r [Operand], separators: Separators) -> Self {
        let (operands, last) = (Operands::new(), parser.at.peek());
        Self { parser, given, separators, operands, written: 0, last, number_type: None, is_extended: false }
    }

    /// What stands before the next operand, if anything does.
    fn separator(&self) -> Option<&'static str> {
        match self.separators.brackets() {
            Some((first, open, _)) if self.written == first => Some(open),
            _ => (self.written > 0).then_some(","),
        }
    }

    fn start_operand(&mut self) -> Parsed<()> {
        if let Some(separator) = self.separator().filter(|separator| !self.parser.at.eat(separator)) {
            return Err(self.parser.at.expected(&format!("`{separator}` and an operand")));
        }
        (self.written, self.last) = (self.written + 1, self.parser.at.peek());
        Ok(())
    }

    /// Takes the next operand from those given, or else from the text with `read`.
    fn push(&mut self, read: impl FnOnce(&mut Self) -> Parsed<Operand>) -> Parsed<Operand> {
        let operand = match self.given.split_off_first() {
            Some(&given) => given,
            None => self.start_operand().and_then(|()| read(self))?,
        };
        self.operands.push(operand);
        Ok(operand)
    }

    fn finish(self) -> Parsed<Operands> {
        let is_open = |&(first, _, _): &(usize, &str, &str)| self.written > first;
        match self.separators.brackets().filter(is_open) {
            Some((_, _, close)) => self.parser.at.expect(close)?,
            None if self.separators == Separators::Spaced && !self.is_empty() => {
                return Err(self.parser.at.peek().error("there are too many operands"));
            }
            None => {}
        }
        Ok(self.operands)
    }

    fn slot(&mut self, slot: Slot) -> Parsed<()> {
        match slot {
            Slot::OptionalId | Slot::Memory if self.is_empty() => Ok(()),
            Slot::Bound | Slot::RowMajor if self.is_empty() => {
                self.operands.push(Operand::Literal(0));
                Ok(())
            }
            Slot::Id | Slot::OptionalId => self.id(OperandKind::IdRef),
            Slot::Memory => {
                walk_operand(OperandKind::MemoryAccess, self)?;
                if self.is_empty() { Ok(()) } else { walk_operand(OperandKind::MemoryAccess, self) }
            }
            Slot::Bytes => self
                .push(|this| Ok(Operand::Literal(this.parser.at.number(Scalar::Signed(32))? as u32)))
                .map(drop),
            Slot::Keyed(key) => self.push(|this| this.keyed(key)).map(drop),
            Slot::RowMajor => {
                self.push(|this| this.parser.at.expect("row_major").map(|()| Operand::Literal(1))).map(drop)
            }
            Slot::Bound => self
                .push(|this| {
                    if this.parser.at.eat("in_array") {
                        Ok(Bound::InArray.operand())
                    } else {
                        this.keyed("below")
                    }
                })
                .map(drop),
        }
    }

    fn keyed(&mut self, key: &str) -> Parsed<Operand> {
        self.parser.at.expect(key)?;
        self.parser.at.u32().map(Operand::Literal)
    }

    fn read_id(&mut self, kind: OperandKind) -> Parsed<Operand> {
        if self.is_extended && self.operands.is_empty() {
            return self.parser.ext_set().map(Operand::ExtSet);
        }
        let is_name = self.last.kind == TokenKind::Word && self.last.text.starts_with(char::is_uppercase);
        let Some(kind) = enumerant_in_id(kind).filter(|_| is_name) else { return self.parser.id(None) };
        let constant = self.parser.cx.u32(self.parser.word(kind)?);
        self.parser.declare(self.parser.cx.u32_type());
        self.parser.declare(constant);
        Ok(constant.into())
    }

    fn read_word(&mut self, kind: OperandKind) -> Parsed<u32> {
        let (name, cx) = (self.last, self.parser.cx);
        let number = match (kind, name.kind, self.operands.last()) {
            (OperandKind::LiteralFloat, ..) => return Ok(self.parser.at.number(Scalar::Float(32))? as u32),
            (OperandKind::LiteralSpecConstantOpInteger, TokenKind::Word, _) => {
                opcode_named(name.text).and_then(Opcode::spv).map(|op| op as u32)
            }
            (OperandKind::LiteralExtInstInteger, TokenKind::Word, Some(&Operand::ExtSet(set))) => {
                ext_names(cx, set).find(|&(_, known)| known == name.text).map(|(number, _)| number)
            }
            _ => return self.parser.word(kind),
        };
        self.parser.at.advance();
        number.ok_or_else(|| name.error(format!("`{}` is not an operation", name.text)))
    }
}

impl OperandSource for Reader<'_, '_> {
    type Error = Error;

    fn is_empty(&self) -> bool {
        let next = self.parser.at.peek();
        self.given.is_empty()
            && match self.separator() {
                Some(separator) => next.text != separator,
                None => matches!(next.text, "" | "#[" | "at" | "merge"),
            }
    }

    fn id(&mut self, kind: OperandKind) -> Parsed<()> {
        self.push(|this| this.read_id(kind)).map(drop)
    }

    fn word(&mut self, kind: OperandKind) -> Parsed<u32> {
        let operand = self.push(|this| this.read_word(kind).map(Operand::Literal))?;
        Ok(operand.literal().expect("only a set and a number are given, in that order"))
    }

    fn string(&mut self) -> Parsed<()> {
        self.push(|this| this.parser.string().map(Operand::Text)).map(drop)
    }

    /// A number of a scalar type, or for any other type its words.
    fn number(&mut self) -> Parsed<()> {
        if let Some(scalar) = self.number_type.and_then(|ty| Scalar::of(self.parser.cx, ty)) {
            self.start_operand()?;
            let bits = self.parser.at.number(scalar)?;
            self.operands.extend(scalar.words(bits).map(Operand::Literal));
            return Ok(());
        }
        self.word(OperandKind::LiteralInteger)?;
        while !self.is_empty() {
            self.word(OperandKind::LiteralInteger)?;
        }
        Ok(())
    }

    fn ext_table(&self) -> Option<ExtTable> {
        ext_table_after(self.parser.cx, &self.operands)
    }

    fn unknown(&self, kind: OperandKind, _: u32) -> Error {
        self.last.error(format!("`{}` is not a known {kind:?}", self.last.text))
    }
}
