//! Gathering the decorations of an id, with groups expanded.

use smallvec::SmallVec;
use spirel_grammar::OperandKind;
use spirel_ir::spirv::Decoration;
use spirel_ir::{Attr, AttrForm, Attrs, Op};

use super::ids::Meaning;
use super::{Lowering, Raw};
use crate::{LowerError, Malformed};

pub(super) fn member_number(word: u32) -> Result<u16, Malformed> {
    word.try_into().map_err(|_| Malformed::UnknownEnumerant(OperandKind::LiteralInteger, word))
}

impl<'a> Lowering<'a> {
    #[inline]
    pub(super) fn attrs_of(&mut self, id: u32) -> Result<Attrs, Malformed> {
        match self.index.ids.get(id).last_decoration {
            0 => Ok(Attrs::NONE),
            last => self.intern_decorations(last),
        }
    }

    fn intern_decorations(&mut self, last: u32) -> Result<Attrs, Malformed> {
        self.gather(last, None)?;
        self.attr_buffer.reverse();
        Ok(self.cx.drain_attrs(&mut self.attr_buffer))
    }

    /// Gathers one list, newest first. `group` is given inside a group, with the member it applies to.
    fn gather(&mut self, mut next: u32, group: Option<Option<u16>>) -> Result<(), Malformed> {
        while let Some(position) = next.checked_sub(1) {
            let entry = self.index.decorations[position as usize];
            let raw = Raw::at(self.stream, entry.offset as usize);
            if matches!(raw.op(), Op::GroupDecorate | Op::GroupMemberDecorate) {
                let applied = self.index.ids.get(raw.operands[0]);
                if group.is_some() || !matches!(applied.meaning, Meaning::DecorationGroup) {
                    return Err(Malformed::WrongKind(raw.operands[0]));
                }
                self.gather(applied.last_decoration, Some(entry.group_member))?;
            } else {
                self.decoration(&raw, group.flatten())?;
            }
            next = entry.previous;
        }
        Ok(())
    }

    #[inline]
    fn decoration(&mut self, raw: &Raw<'a>, mut member: Option<u16>) -> Result<(), Malformed> {
        let budget = self.decoration_budget.checked_sub(raw.operands.len());
        self.decoration_budget = budget.ok_or(Malformed::TooManyDecorations)?;
        let mut words = raw.words();
        words.word()?;
        if matches!(raw.op(), Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT) {
            member = Some(member_number(words.word()?)?);
        }
        let form = match raw.op() {
            Op::DecorateId | Op::MemberDecorateIdEXT => AttrForm::Id,
            Op::DecorateString | Op::MemberDecorateString => AttrForm::String,
            _ => AttrForm::Plain,
        };
        let decoration = { words }.enumerant(OperandKind::Decoration, Decoration::from_u32)?;
        self.reader(words).read_last(OperandKind::Decoration)?;
        let args = SmallVec::from_slice(&self.operand_buffer[1..]);
        if args.iter().any(|arg: &spirel_ir::Operand| arg.value().is_some_and(|value| value.inst().is_some()))
        {
            return Err(Malformed::WrongKind(raw.operands[raw.operands.len() - 1]));
        }
        self.attr_buffer.push(Attr { member, decoration, form, args });
        Ok(())
    }

    pub(super) fn check_decorated(&self) -> Result<(), LowerError> {
        let is_undefined = |id| matches!(self.index.ids.get(id).meaning, Meaning::Undefined);
        match self.index.decorations.iter().find(|entry| is_undefined(entry.target)) {
            Some(entry) => {
                Err(Raw::at(self.stream, entry.offset as usize).blame(Malformed::Undefined(entry.target)))
            }
            None => Ok(()),
        }
    }
}
