//! The instructions before the annotations, written last since they name ids from all over.

use spirel_grammar::MAX_INST_WORDS;
use spirel_ir::spirv::MAGIC_NUMBER;
use spirel_ir::{Op, Operand, Source, Str, ValueKind, Version};

use super::{Lifting, Section};
use crate::LiftError;

/// The most bytes of source text that fit in one `OpSource`.
const MAX_TEXT: usize = 4 * (MAX_INST_WORDS - 5);

impl Lifting<'_> {
    /// Writes the header and joins the sections.
    pub(super) fn finish(mut self) -> Result<Vec<u32>, LiftError> {
        self.declare_what_the_header_needs();
        let (cx, module) = (self.cx, self.module);
        let size: usize = self.sections.iter().map(Vec::len).sum();
        let mut out = Vec::with_capacity(size + 8 * (module.names.len() + self.local_names.len()) + 128);
        let Version(major, minor) = module.version;
        out.extend([MAGIC_NUMBER, u32::from_be_bytes([0, major, minor, 0]), module.generator, 0, 0]);
        for &capability in &module.capabilities {
            self.write(&mut out, Op::Capability, &[capability as u32], None);
        }
        self.append(&mut out, Section::Capabilities);
        self.write_each(&mut out, Op::Extension, &module.extensions);
        self.append(&mut out, Section::Extensions);
        for (set, id) in self.ids.sets.clone() {
            self.write(&mut out, Op::ExtInstImport, &[id], Some(cx.str(&*module.import_name(cx, set))));
        }
        self.write(&mut out, Op::MemoryModel, &[module.addressing as u32, module.memory_model as u32], None);
        self.append(&mut out, Section::Models);
        self.entry_points(&mut out);
        self.append(&mut out, Section::Strings);
        module.sources.iter().for_each(|source| self.source(&mut out, source));
        self.write_each(&mut out, Op::SourceExtension, &module.source_extensions);
        self.names(&mut out);
        self.write_each(&mut out, Op::ModuleProcessed, &module.processes);
        for section in [Section::Annotations, Section::Declarations, Section::Code] {
            self.append(&mut out, section);
        }
        out[3] = self.ids.next;
        match self.error {
            Some(error) => Err(error),
            None if self.ids.undefined != 0 => Err(LiftError::Dangling),
            None => Ok(out),
        }
    }

    fn declare_what_the_header_needs(&mut self) {
        self.module.sources.iter().filter_map(|source| source.file).for_each(|file| _ = self.string_id(file));
        for &arg in self.module.execution_modes.iter().flat_map(|mode| &mode.args) {
            self.operand_word(arg);
        }
        while let Some(&pointer) = self.open_pointers.last() {
            self.close_pointer(pointer);
        }
    }

    #[inline]
    fn append(&self, out: &mut Vec<u32>, section: Section) {
        out.extend_from_slice(&self.sections[section as usize]);
    }

    /// Writes an instruction whose operands `operands` appends.
    #[inline]
    fn write_with(&mut self, out: &mut Vec<u32>, op: Op, operands: impl FnOnce(&mut Self, &mut Vec<u32>)) {
        let start = out.len();
        out.push(0);
        operands(self, out);
        out[start] = self.first_word(op, out.len() - start);
    }

    #[inline]
    fn write(&mut self, out: &mut Vec<u32>, op: Op, words: &[u32], text: Option<Str>) {
        self.write_with(out, op, |this, out| {
            out.extend_from_slice(words);
            if let Some(text) = text {
                out.extend(this.cx.str_words(text));
            }
        });
    }

    fn write_each(&mut self, out: &mut Vec<u32>, op: Op, texts: &[Str]) {
        texts.iter().for_each(|&text| self.write(out, op, &[], Some(text)));
    }

    fn entry_points(&mut self, out: &mut Vec<u32>) {
        for entry in &self.module.entry_points {
            self.write_with(out, Op::EntryPoint, |this, out| {
                out.extend([entry.model as u32, this.operand_word(entry.func.into())]);
                out.extend(this.cx.str_words(entry.name));
                out.extend(entry.interface.iter().map(|&global| this.operand_word(global.into())));
            });
        }
        self.append(out, Section::EntryPoints);
        for mode in &self.module.execution_modes {
            let has_ids = mode.args.iter().any(|arg| arg.literal().is_none());
            self.write_with(
                out,
                if has_ids { Op::ExecutionModeId } else { Op::ExecutionMode },
                |this, out| {
                    out.extend([this.operand_word(mode.func.into()), mode.mode as u32]);
                    mode.args.iter().for_each(|&arg| this.push_operand(out, arg));
                },
            );
        }
    }

    fn source(&mut self, out: &mut Vec<u32>, source: &Source) {
        let cx = self.cx;
        let mut head = super::Draft::from_slice(&[source.language, source.version]);
        head.extend(source.file.map(|file| self.string_id(file)));
        let mut rest = source.file.and(source.text).map(|text| &cx[text]);
        self.write(out, Op::Source, &head, rest.as_mut().map(|rest| cx.str(take_text(rest))));
        while let Some(rest) = rest.as_mut().filter(|rest| !rest.is_empty()) {
            self.write(out, Op::SourceContinued, &[], Some(cx.str(take_text(rest))));
        }
    }

    fn names(&mut self, out: &mut Vec<u32>) {
        for name in &self.module.names {
            match (self.known_id(name.target), name.member) {
                (Some(id), Some(member)) => self.write(out, Op::MemberName, &[id, member], Some(name.name)),
                (Some(id), None) => self.write(out, Op::Name, &[id], Some(name.name)),
                (None, _) => {}
            }
        }
        for (id, name) in std::mem::take(&mut self.local_names) {
            self.write(out, Op::Name, &[id], Some(name));
        }
    }

    /// The id of something that has been emitted.
    #[inline]
    fn known_id(&self, target: Operand) -> Option<u32> {
        let id = match target {
            Operand::Type(ty) => self.ids.types.get(ty)?,
            Operand::String(string) => self.ids.strings.get(string)?,
            Operand::ExtSet(set) => self.ids.sets.iter().find(|(known, _)| *known == set)?.1,
            _ => match target.value()?.kind() {
                ValueKind::Const(constant) => self.ids.constants.get(constant)?,
                ValueKind::Global(global) => self.ids.globals[global],
                ValueKind::Func(func) => self.ids.funcs[func],
                ValueKind::Inst(_) => 0,
            },
        };
        (id != 0).then_some(id)
    }
}

/// Takes as much text as fits in one instruction, without cutting a UTF-8 sequence.
fn take_text<'a>(text: &mut &'a [u8]) -> &'a [u8] {
    let starts_character = |&position: &usize| text.get(position).is_none_or(|byte| byte & 0xc0 != 0x80);
    let length = (MAX_TEXT - 3..=MAX_TEXT).rev().find(starts_character).unwrap_or(MAX_TEXT).min(text.len());
    let head;
    (head, *text) = text.split_at(length);
    head
}
