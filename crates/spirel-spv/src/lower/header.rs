//! The instructions before the types: capabilities, entry points, sources and names.

use smallvec::SmallVec;
use spirel_grammar::{OperandKind, RawInst};
use spirel_ir::spirv::{self, AddressingModel, Capability, ExecutionModel, MemoryModel};
use spirel_ir::{EntryPoint, ExecutionMode, Name, Op, Operand, Source, Str};

use super::ids::Meaning;
use super::operands::Words;
use super::{Lowering, Raw};
use crate::Malformed;

impl<'a> Lowering<'a> {
    #[inline]
    pub(super) fn header_item(&mut self, raw: &Raw<'a>) -> Result<(), Malformed> {
        let (cx, module, mut words) = (self.cx, &mut self.module, raw.words());
        match raw.op() {
            Op::Capability => {
                module.capabilities.push(words.enumerant(OperandKind::Capability, Capability::from_u32)?)
            }
            Op::Extension => module.extensions.push(words.string(cx)?),
            Op::SourceExtension => module.source_extensions.push(words.string(cx)?),
            Op::ModuleProcessed => module.processes.push(words.string(cx)?),
            Op::ExtInstImport => {
                let set = module.import(cx, words.string(cx)?);
                module.imports.push(set);
                self.index.ids.define_global(raw.id, Operand::ExtSet(set))?;
            }
            Op::String => {
                let string = words.string(cx)?;
                module.strings.push(string);
                self.index.ids.define_global(raw.id, Operand::String(string))?;
            }
            Op::MemoryModel if self.has_memory_model => return Err(Malformed::Misplaced),
            Op::MemoryModel => {
                module.addressing =
                    words.enumerant(OperandKind::AddressingModel, AddressingModel::from_u32)?;
                module.memory_model = words.enumerant(OperandKind::MemoryModel, MemoryModel::from_u32)?;
                self.has_memory_model = true;
            }
            Op::Source => self.source(&mut words, raw.end)?,
            Op::SourceContinued if raw.offset >= self.source_end => return Err(Malformed::Misplaced),
            Op::SourceContinued | Op::Nop => return Ok(()),
            _ => {
                self.postpone(raw);
                return Ok(());
            }
        }
        words.finish()
    }

    fn source(&mut self, words: &mut Words<'a>, next: usize) -> Result<(), Malformed> {
        let mut source = Source { language: words.word()?, version: words.word()?, file: None, text: None };
        if !words.0.is_empty() {
            source.file = Some(self.index.ids.string(words.word()?)?);
            if !words.0.is_empty() || self.continuation(next).is_some() {
                let first = if words.0.is_empty() { &[] } else { words.string_words()? };
                source.text = Some(self.continued_text(first, next)?);
            }
        }
        self.module.sources.push(source);
        Ok(())
    }

    fn continuation(&self, offset: usize) -> Option<RawInst<'a>> {
        RawInst::first(&self.stream[offset..]).filter(|inst| inst.opcode == Op::SourceContinued as u16)
    }

    /// Joins a source text with the `OpSourceContinued`s that start at `next`.
    fn continued_text(&mut self, first: &[u32], mut next: usize) -> Result<Str, Malformed> {
        let bytes_of = |words: &[u32]| -> Vec<u8> {
            words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect()
        };
        let mut text = bytes_of(first);
        while let Some(inst) = self.continuation(next) {
            text.extend(bytes_of(Words(inst.words).string_words()?));
            next += inst.word_count();
        }
        self.source_end = next;
        Ok(self.cx.str(text))
    }

    #[inline]
    pub(super) fn name(&mut self, raw: &Raw<'a>) -> Result<(), Malformed> {
        let mut words = raw.words();
        let id = words.word()?;
        let member = if raw.op() == Op::MemberName { Some(words.word()?) } else { None };
        let name = words.string(self.cx)?;
        let entry = self.index.ids.get(id);
        match (entry.meaning, entry.owner) {
            (Meaning::Operand(target), None) => self.module.names.push(Name { target, member, name }),
            (Meaning::Operand(local), Some(func)) => {
                self.module[func].names.extend(local.value().and_then(|value| Some((value.inst()?, name))));
            }
            (Meaning::Block(block), Some(func)) => self.module[func][block].name = Some(name),
            (Meaning::Undefined, _) => return Err(Malformed::Undefined(id)),
            (Meaning::DecorationGroup | Meaning::Block(_), _) => {}
        }
        words.finish()
    }

    pub(super) fn entry_point(&mut self, raw: &Raw<'a>) -> Result<(), Malformed> {
        let (ids, mut words) = (&self.index.ids, raw.words());
        let model = words.enumerant(OperandKind::ExecutionModel, ExecutionModel::from_u32)?;
        let (func, name) = (ids.func(words.word()?)?, words.string(self.cx)?);
        let mut interface = SmallVec::with_capacity(words.0.len());
        for &id in words.0 {
            interface.push(ids.value(id)?.global().ok_or(Malformed::WrongKind(id))?);
        }
        self.module.entry_points.push(EntryPoint { model, func, name, interface });
        Ok(())
    }

    pub(super) fn execution_mode(&mut self, raw: &Raw<'a>) -> Result<(), Malformed> {
        let mut words = raw.words();
        let func = self.index.ids.func(words.word()?)?;
        let mode = { words }.enumerant(OperandKind::ExecutionMode, spirv::ExecutionMode::from_u32)?;
        self.reader(words).read_last(OperandKind::ExecutionMode)?;
        let args = SmallVec::from_slice(&self.operand_buffer[1..]);
        self.module.execution_modes.push(ExecutionMode { func, mode, args });
        Ok(())
    }
}
