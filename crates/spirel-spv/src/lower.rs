//! From words to the IR, in two scans: [`index`] gives out handles and sizes, then this builds.

mod body;
mod declarations;
mod decorations;
mod header;
mod ids;
mod index;
mod operands;

use std::borrow::Cow;

use spirel_grammar::{HEADER_WORDS, Placement, RawInst, Signature};
use spirel_ir::spirv::MAGIC_NUMBER;
use spirel_ir::{Attr, Const, Context, Line, Loc, Location, Module, Op, Operand, SparseTable, Type, Version};

use self::index::Index;
use self::operands::Words;
use crate::{LowerError, Malformed};

/// The most words that a module may have: one GiB of SPIR-V.
pub const MAX_WORDS: usize = 1 << 28;

/// Lowers a module given as words, in either byte order.
pub fn lower(cx: &Context, words: &[u32]) -> Result<Module, LowerError> {
    let whole = |reason| LowerError { offset: 0, op: None, reason };
    let words: Cow<'_, [u32]> = match words.first() {
        None => return Err(whole(Malformed::Empty)),
        _ if words.len() > MAX_WORDS => return Err(whole(Malformed::TooLarge)),
        Some(&MAGIC_NUMBER) => words.into(),
        Some(magic) if magic.swap_bytes() == MAGIC_NUMBER => {
            words.iter().map(|word| word.swap_bytes()).collect()
        }
        Some(_) => return Err(whole(Malformed::Magic)),
    };
    let &[_, version, generator, bound, _] = words.first_chunk().ok_or(whole(Malformed::CutShort))?;
    let [_, major, minor, _] = version.to_be_bytes();
    if major != 1 || minor > 6 {
        return Err(LowerError { offset: 1, op: None, reason: Malformed::Version(major, minor) });
    }
    let index = Index::of(&words, bound)?;
    let mut module = Module::new(Version(major, minor));
    module.generator = generator;
    index.reserve(&mut module);
    Lowering::new(cx, &words[..index.end], index, module).run()
}

/// Lowers a module given as bytes, in either byte order.
pub fn lower_bytes(cx: &Context, bytes: &[u8]) -> Result<Module, LowerError> {
    if let Ok(words) = bytemuck::try_cast_slice(bytes) {
        return lower(cx, words);
    }
    let (whole, rest) = bytes.as_chunks();
    let cut_short = LowerError { offset: whole.len(), op: None, reason: Malformed::CutShort };
    if whole.is_empty() && !rest.is_empty() {
        return Err(cut_short);
    }
    let module = lower(cx, &whole.iter().map(|&word| u32::from_ne_bytes(word)).collect::<Vec<_>>())?;
    let is_padding = rest.iter().all(|&byte| byte == 0);
    is_padding.then_some(module).ok_or(cut_short)
}

/// One instruction, with its result split off.
#[derive(Clone, Copy)]
struct Raw<'a> {
    offset: usize,
    signature: &'static Signature,
    /// The id of the result type and of the result, each zero if there is none.
    type_id: u32,
    id: u32,
    operands: &'a [u32],
    end: usize,
}

impl<'a> Raw<'a> {
    /// An instruction that the first scan has read.
    #[inline(always)]
    fn at(stream: &'a [u32], offset: usize) -> Self {
        Self::decode(stream, offset).expect("the first scan read it")
    }

    #[inline(always)]
    fn decode(stream: &'a [u32], offset: usize) -> Option<Self> {
        let inst = RawInst::first(stream.get(offset..)?)?;
        let signature = Signature::of(inst.opcode.into())?;
        // Arithmetic in place of branches, which the mix of opcodes would make hard to predict.
        let (types, results) = (u32::from(signature.has_type), u32::from(signature.has_result));
        let operands = inst.words.get((types + results) as usize..)?;
        let (type_id, id) =
            (stream[offset + types as usize] * types, stream[offset + (types + results) as usize] * results);
        Some(Self { offset, signature, type_id, id, operands, end: offset + inst.word_count() })
    }

    #[cold]
    fn explain(stream: &[u32], offset: usize) -> LowerError {
        let op = Signature::of(stream[offset] & 0xffff).map(|signature| signature.op);
        let (op, reason) = match (RawInst::first(&stream[offset..]), op) {
            (None, _) if stream[offset] >> 16 == 0 => (None, Malformed::ZeroLength),
            (None, _) => (op, Malformed::CutShort),
            (Some(inst), None) => (op, Malformed::UnknownOpcode(inst.opcode)),
            (Some(_), Some(_)) => (op, Malformed::MissingOperand),
        };
        LowerError { offset, op, reason }
    }

    #[inline]
    fn op(&self) -> Op {
        self.signature.op
    }

    #[inline]
    fn words(&self) -> Words<'a> {
        Words(self.operands)
    }

    #[cold]
    fn blame(&self, reason: Malformed) -> LowerError {
        LowerError { offset: self.offset, op: Some(self.op()), reason }
    }
}

struct Lowering<'a> {
    cx: &'a Context,
    stream: &'a [u32],
    index: Index,
    module: Module,
    /// The offsets of instructions that may refer forward, and so are lowered last.
    postponed: Vec<u32>,
    /// How many times each type and constant has been declared.
    type_counts: SparseTable<Type, u32>,
    const_counts: SparseTable<Const, u32>,
    location: Location,
    loc: Option<Loc>,
    has_memory_model: bool,
    /// The offset after the last `OpSourceContinued` that has been joined to its source.
    source_end: usize,
    open_pointers: usize,
    defined_globals: usize,
    decoration_budget: usize,
    operand_buffer: Vec<Operand>,
    attr_buffer: Vec<Attr>,
}

impl<'a> Lowering<'a> {
    fn new(cx: &'a Context, stream: &'a [u32], index: Index, module: Module) -> Self {
        Self {
            cx,
            stream,
            postponed: Vec::with_capacity(index.names + index.globals + 4),
            index,
            module,
            type_counts: SparseTable::default(),
            const_counts: SparseTable::default(),
            location: Location::default(),
            loc: None,
            has_memory_model: false,
            source_end: 0,
            open_pointers: 0,
            defined_globals: 0,
            decoration_budget: 16 * stream.len() + (1 << 16),
            operand_buffer: Vec::with_capacity(16),
            attr_buffer: Vec::with_capacity(16),
        }
    }

    fn run(mut self) -> Result<Module, LowerError> {
        let mut offset = HEADER_WORDS;
        while offset < self.stream.len() {
            let raw = Raw::at(self.stream, offset);
            offset = match raw.op() {
                Op::Function => self.function(&raw)?,
                _ => self.module_item(&raw).map(|()| raw.end).map_err(|reason| raw.blame(reason))?,
            };
        }
        for offset in std::mem::take(&mut self.postponed) {
            let raw = Raw::at(self.stream, offset as usize);
            self.postponed_item(&raw).map_err(|reason| raw.blame(reason))?;
        }
        self.check_decorated()?;
        let reason = match (self.has_memory_model, self.open_pointers) {
            (false, _) => Malformed::NoMemoryModel,
            (true, 1..) => Malformed::ForwardPointer,
            (true, 0) => return Ok(self.module),
        };
        Err(LowerError { offset, op: None, reason })
    }

    #[inline]
    fn module_item(&mut self, raw: &Raw<'a>) -> Result<(), Malformed> {
        match raw.signature.placement {
            Placement::Annotation => Ok(()),
            Placement::Type => self.declare_type(raw),
            Placement::Constant => self.declare_constant(raw),
            Placement::Marker => self.line_marker(raw),
            Placement::Header => self.header_item(raw),
            Placement::Global => self.declare_global(raw),
            Placement::Body => Err(Malformed::Misplaced),
        }
    }

    #[inline]
    fn postponed_item(&mut self, raw: &Raw<'a>) -> Result<(), Malformed> {
        match raw.op() {
            Op::Name | Op::MemberName => self.name(raw),
            Op::EntryPoint => self.entry_point(raw),
            Op::ExecutionMode | Op::ExecutionModeId => self.execution_mode(raw),
            _ => self.define_global(raw),
        }
    }

    #[inline]
    fn postpone(&mut self, raw: &Raw<'a>) {
        self.postponed.push(raw.offset as u32);
    }

    fn line_marker(&mut self, raw: &Raw<'a>) -> Result<(), Malformed> {
        let line = match *raw.operands {
            [] if raw.op() == Op::NoLine => None,
            _ if raw.op() == Op::NoLine => return Err(Malformed::ExtraOperand),
            [file, line, column] => Some(Line { file: self.index.ids.string(file)?, line, column }),
            [_, _, _, _, ..] => return Err(Malformed::ExtraOperand),
            _ => return Err(Malformed::MissingOperand),
        };
        self.set_location(Location { line, ..self.location });
        Ok(())
    }

    fn set_location(&mut self, location: Location) {
        (self.location, self.loc) = (location, self.cx.loc(location));
    }
}
