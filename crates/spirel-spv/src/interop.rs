//! Conversion to and from `rspirv::dr::Module`, by way of words.
//!
//! rspirv's own loader rejects some valid modules, so the way back follows our grammar instead.

use rspirv::binary::Assemble;
use rspirv::dr;
use rustc_hash::FxHashMap;
use spirel_grammar::{
    Class, ExtTable, HEADER_WORDS, OperandKind, OperandSource, RawInst, Signature, enumerant, ext_table,
    split_string,
};
use spirel_ir::{Context, Module, Op};

use crate::lift::Section;
use crate::{LiftError, LowerError, lift, lower};

/// Lowers a module made with rspirv.
pub fn lower_rspirv(cx: &Context, module: &dr::Module) -> Result<Module, LowerError> {
    lower(cx, &module.assemble())
}

/// Lifts a module to rspirv's form.
///
/// That form has no place for some things. Instructions that follow the functions join the globals,
/// and parameters lose their `OpLine`, as do the headers of all functions but the first.
pub fn lift_to_rspirv(cx: &Context, module: &Module) -> Result<dr::Module, LiftError> {
    let words = lift(cx, module)?;
    let header =
        dr::ModuleHeader { version: words[1], generator: words[2], ..dr::ModuleHeader::new(words[3]) };
    let mut converter = Converter::default();
    converter.module.header = Some(header);
    let mut rest = &words[HEADER_WORDS..];
    while let Some(raw) = RawInst::first(rest) {
        let signature = Signature::of(raw.opcode.into()).expect("lifting emits known opcodes");
        let inst = converter.convert(signature, raw.words).ok_or(LiftError::NoRspirvForm(signature.op))?;
        converter.place(signature, inst);
        rest = &rest[raw.word_count()..];
    }
    Ok(converter.module)
}

#[derive(Default)]
struct Converter {
    module: dr::Module,
    function: Option<dr::Function>,
    sets: FxHashMap<u32, ExtTable>,
    /// The ids of 64-bit types and values.
    wide: rustc_hash::FxHashSet<u32>,
}

impl Converter {
    fn convert(&mut self, signature: &Signature, mut words: &[u32]) -> Option<dr::Instruction> {
        let mut take_if = |present: bool| present.then(|| words.split_off_first().copied()).flatten();
        let (ty, id) = (take_if(signature.has_type), take_if(signature.has_result));
        let is_wide = ty.or(words.first().copied()).is_some_and(|id| self.wide.contains(&id));
        let table = words.first().and_then(|set| self.sets.get(set).copied());
        let mut source = Operands { words, is_wide, table, out: Vec::new() };
        signature.walk(&mut source).ok().filter(|()| source.words.is_empty())?;
        match (signature.op, &source.out[..], id) {
            (Op::ExtInstImport, [dr::Operand::LiteralString(name)], Some(id)) => {
                self.sets.extend(ext_table(name).map(|table| (id, table)));
            }
            (Op::TypeInt | Op::TypeFloat, [dr::Operand::LiteralBit32(33..), ..], _) => self.wide.extend(id),
            _ => self.wide.extend(id.filter(|_| ty.is_some() && is_wide)),
        }
        Some(dr::Instruction::new(signature.op, ty, id, source.out))
    }

    fn place(&mut self, signature: &Signature, inst: dr::Instruction) {
        let Some(function) = &mut self.function else { return self.place_global(signature, inst) };
        match (signature.op, function.blocks.last_mut()) {
            (Op::Label, _) => function.blocks.push(dr::Block { label: Some(inst), instructions: Vec::new() }),
            (Op::FunctionEnd, _) => {
                function.end = Some(inst);
                self.module.functions.extend(self.function.take());
            }
            (_, Some(block)) => block.instructions.push(inst),
            (Op::FunctionParameter, None) => function.parameters.push(inst),
            // rspirv has no place for the lines of parameters.
            (_, None) => {}
        }
    }

    fn place_global(&mut self, signature: &Signature, inst: dr::Instruction) {
        let module = &mut self.module;
        let list = match (signature.op, Section::of_global(signature.op)) {
            (Op::Function, _) => {
                return self.function = Some(dr::Function { def: Some(inst), ..Default::default() });
            }
            // Among the globals it would give its line to the first function.
            (Op::Line | Op::NoLine, _) if !module.functions.is_empty() => return,
            (Op::MemoryModel, _) => return module.memory_model = Some(inst),
            (Op::Capability, _) | (_, Section::Capabilities) => &mut module.capabilities,
            (Op::Extension, _) | (_, Section::Extensions) => &mut module.extensions,
            (Op::ExtInstImport, _) => &mut module.ext_inst_imports,
            (Op::EntryPoint, _) | (_, Section::Models | Section::EntryPoints) => &mut module.entry_points,
            (Op::ExecutionMode | Op::ExecutionModeId, _) => &mut module.execution_modes,
            (Op::String | Op::Source | Op::SourceContinued | Op::SourceExtension, _) => {
                &mut module.debug_string_source
            }
            (Op::Name | Op::MemberName, _) => &mut module.debug_names,
            (Op::ModuleProcessed, _) => &mut module.debug_module_processed,
            _ if signature.class == Class::Annotation => &mut module.annotations,
            _ => &mut module.types_global_values,
        };
        list.push(inst);
    }
}

struct Operands<'a> {
    words: &'a [u32],
    is_wide: bool,
    table: Option<ExtTable>,
    out: Vec<dr::Operand>,
}

impl Operands<'_> {
    fn next(&mut self) -> Result<u32, ()> {
        self.words.split_off_first().copied().ok_or(())
    }
}

impl OperandSource for Operands<'_> {
    type Error = ();

    fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    fn id(&mut self, kind: OperandKind) -> Result<(), ()> {
        let id = self.next()?;
        self.out.push(match kind {
            OperandKind::IdScope => dr::Operand::IdScope(id),
            OperandKind::IdMemorySemantics => dr::Operand::IdMemorySemantics(id),
            _ => dr::Operand::IdRef(id),
        });
        Ok(())
    }

    fn word(&mut self, kind: OperandKind) -> Result<u32, ()> {
        let word = self.next()?;
        self.out.push(match kind {
            OperandKind::LiteralExtInstInteger => dr::Operand::LiteralExtInstInteger(word),
            OperandKind::LiteralSpecConstantOpInteger => {
                dr::Operand::LiteralSpecConstantOpInteger(Op::from_u32(word).ok_or(())?)
            }
            _ => enumerant(kind, word).unwrap_or(dr::Operand::LiteralBit32(word)),
        });
        Ok(word)
    }

    fn string(&mut self) -> Result<(), ()> {
        let string;
        (string, self.words) = split_string(self.words).ok_or(())?;
        let bytes = string.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
        self.out.push(dr::Operand::LiteralString(String::from_utf8(bytes.collect()).map_err(drop)?));
        Ok(())
    }

    fn number(&mut self) -> Result<(), ()> {
        let low = self.next()?;
        let number = match self.is_wide {
            true => dr::Operand::LiteralBit64(u64::from(self.next()?) << 32 | u64::from(low)),
            false => dr::Operand::LiteralBit32(low),
        };
        self.out.push(number);
        Ok(())
    }

    fn ext_table(&self) -> Option<ExtTable> {
        self.table
    }

    fn unknown(&self, _: OperandKind, _: u32) {}
}
