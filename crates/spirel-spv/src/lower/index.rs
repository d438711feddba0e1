//! The first scan. It gives a handle to everything that may be used before it is defined, files
//! decorations under their targets, and measures the tables that the second scan fills.

use smallvec::SmallVec;
use spirel_grammar::HEADER_WORDS;
use spirel_ir::{Block, Func, Global, Handle, Inst, Module, Op, Table};

use super::ids::{Ids, Meaning};
use super::{Placement, Raw};
use crate::{LowerError, Malformed};

pub(super) struct Index {
    pub(super) ids: Ids,
    pub(super) decorations: Vec<Decorated>,
    pub(super) functions: SmallVec<[Extent; 4]>,
    pub(super) globals: usize,
    pub(super) names: usize,
    declarations: usize,
    /// Where the module ends and any zero padding starts.
    pub(super) end: usize,
}

/// One decoration, or one group of them, in the list of one target.
#[derive(Clone, Copy)]
pub(super) struct Decorated {
    pub(super) offset: u32,
    pub(super) target: u32,
    /// The member that an `OpGroupMemberDecorate` names.
    pub(super) group_member: Option<u16>,
    /// The decoration before it on the same target, counted from one.
    pub(super) previous: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    pub(super) insts: usize,
    pub(super) operands: usize,
    pub(super) blocks: usize,
}

/// Whether an instruction in a function takes a place in its table of instructions.
#[inline]
fn takes_slot(op: Op) -> bool {
    !matches!(op, Op::Line | Op::NoLine | Op::Nop | Op::LoopMerge | Op::SelectionMerge)
}

impl Index {
    pub(super) fn of(stream: &[u32], bound: u32) -> Result<Self, LowerError> {
        let mut index = Self {
            ids: Ids::new(bound, stream.len()),
            decorations: Vec::with_capacity(64),
            functions: SmallVec::new(),
            globals: 0,
            names: 0,
            declarations: 0,
            end: HEADER_WORDS,
        };
        let last_nonzero = stream.iter().rposition(|&word| word != 0).unwrap_or(0);
        while index.end <= last_nonzero {
            let Some(raw) = Raw::decode(stream, index.end) else {
                return Err(Raw::explain(stream, index.end));
            };
            index.end = match raw.op() {
                Op::Function => index.function(stream, &raw)?,
                _ => index.module_item(&raw).map(|()| raw.end).map_err(|reason| raw.blame(reason))?,
            };
        }
        Ok(index)
    }

    pub(super) fn reserve(&self, module: &mut Module) {
        module.decls = Vec::with_capacity(self.declarations + self.globals);
        module.names = Vec::with_capacity(self.names);
        module.globals = Table::with_capacity(self.globals);
        module.funcs = Table::with_capacity(self.functions.len());
    }

    #[inline]
    fn module_item(&mut self, raw: &Raw<'_>) -> Result<(), Malformed> {
        match raw.signature.placement {
            Placement::Annotation => return self.annotation(raw),
            Placement::Type | Placement::Constant => self.declarations += 1,
            Placement::Header => self.names += usize::from(matches!(raw.op(), Op::Name | Op::MemberName)),
            Placement::Global => {
                if raw.signature.has_result {
                    self.ids.define_global(raw.id, Global::new(self.globals))?;
                }
                self.globals += 1;
            }
            Placement::Marker | Placement::Body => {}
        }
        Ok(())
    }

    #[inline]
    fn annotation(&mut self, raw: &Raw<'_>) -> Result<(), Malformed> {
        match (raw.op(), raw.operands) {
            (Op::DecorationGroup, _) => self.ids.define(raw.id, Meaning::DecorationGroup, None),
            (Op::GroupDecorate, [_, targets @ ..]) => {
                targets.iter().try_for_each(|&id| self.file(raw, id, None))
            }
            (Op::GroupMemberDecorate, [_, pairs @ ..]) => pairs.chunks(2).try_for_each(|pair| match *pair {
                [id, member] => self.file(raw, id, Some(super::decorations::member_number(member)?)),
                _ => Err(Malformed::MissingOperand),
            }),
            (_, &[target, ..]) => self.file(raw, target, None),
            _ => Err(Malformed::MissingOperand),
        }
    }

    #[inline]
    fn file(&mut self, raw: &Raw<'_>, target: u32, group_member: Option<u16>) -> Result<(), Malformed> {
        let entry = self.ids.get_mut(target)?;
        self.decorations.push(Decorated {
            offset: raw.offset as u32,
            target,
            group_member,
            previous: entry.last_decoration,
        });
        entry.last_decoration = self.decorations.len() as u32;
        Ok(())
    }

    /// Indexes a function and returns the offset after it.
    fn function(&mut self, stream: &[u32], head: &Raw<'_>) -> Result<usize, LowerError> {
        let func = Func::new(self.functions.len());
        self.ids.define_global(head.id, func).map_err(|reason| head.blame(reason))?;
        let (mut extent, mut offset) = (Extent::default(), head.end);
        while offset < stream.len() {
            let Some(raw) = Raw::decode(stream, offset) else { return Err(Raw::explain(stream, offset)) };
            offset = raw.end;
            extent.operands += raw.operands.len();
            let meaning = match raw.op() {
                Op::FunctionEnd => {
                    self.functions.push(extent);
                    return Ok(offset);
                }
                Op::Label => {
                    extent.blocks += 1;
                    Meaning::Block(Block::new(extent.blocks - 1))
                }
                op => {
                    let inst = Inst::new(extent.insts);
                    extent.insts += usize::from(takes_slot(op));
                    Meaning::Operand(inst.into())
                }
            };
            if raw.signature.has_result {
                self.ids.define(raw.id, meaning, Some(func)).map_err(|reason| raw.blame(reason))?;
            }
        }
        Err(head.blame(Malformed::UnterminatedFunction))
    }
}
