//! Types, constants and globals.

use smallvec::SmallVec;
use spirel_grammar::OperandKind;
use spirel_ir::spirv::StorageClass;
use spirel_ir::{Const, Decl, Def, Global, GlobalData, Handle, MAX_DEPTH, Op, Operand, Traits, Type};

use super::ids::Meaning;
use super::operands::{Reader, Words};
use super::{Lowering, Raw};
use crate::Malformed;
use crate::lift::Section;

impl<'a> Lowering<'a> {
    /// A reader into the emptied operand buffer.
    #[inline]
    pub(super) fn reader(&mut self, words: Words<'a>) -> Reader<'_> {
        self.operand_buffer.clear();
        Reader { cx: self.cx, ids: &self.index.ids, words, out: &mut self.operand_buffer }
    }

    #[inline]
    fn declare(&mut self, item: impl Into<Operand>) {
        self.module.decls.push(Decl { item: item.into(), loc: self.loc });
    }

    pub(super) fn declare_type(&mut self, raw: &Raw<'a>) -> Result<(), Malformed> {
        let op = raw.op();
        if op == Op::TypeForwardPointer {
            return self.open_pointer(raw);
        }
        if let (Op::TypePointer, Meaning::Operand(Operand::Type(ty))) =
            (op, self.index.ids.get(raw.id).meaning)
        {
            return self.close_pointer(raw, ty);
        }
        let attrs = self.attrs_of(raw.id)?;
        self.reader(raw.words()).read_all(raw.signature)?;
        let mut ty = self.cx.intern_type(op, &self.operand_buffer, attrs, 0);
        let earlier = self.type_counts.get(ty).unwrap_or(0);
        self.type_counts.insert(ty, earlier + 1);
        if earlier > 0 && may_repeat(op) {
            ty = self.cx.intern_type(op, &self.operand_buffer, attrs, earlier);
        }
        check_depth(&self.cx[ty])?;
        self.declare(ty);
        self.index.ids.define_global(raw.id, ty)
    }

    /// A forward-declared pointer is in the list of declarations twice: here, and where it closes.
    fn open_pointer(&mut self, raw: &Raw<'a>) -> Result<(), Malformed> {
        let mut words = raw.words();
        let id = words.word()?;
        let class = words.enumerant(OperandKind::StorageClass, StorageClass::from_u32)?;
        if !matches!(self.index.ids.get(id).meaning, Meaning::Operand(Operand::Type(_))) {
            let ty = self.cx.forward_pointer(class, self.attrs_of(id)?);
            self.index.ids.define_global(id, ty)?;
            self.open_pointers += 1;
            self.declare(ty);
        }
        words.finish()
    }

    fn close_pointer(&mut self, raw: &Raw<'a>, ty: Type) -> Result<(), Malformed> {
        let mut words = raw.words();
        let (class, pointee) = (Operand::Literal(words.word()?), self.index.ids.ty(words.word()?)?);
        let is_open = self.cx[ty].op == Op::TypePointer && self.cx[ty].operands[..] == [class];
        if !is_open || !self.cx.set_pointee(ty, pointee) {
            return Err(Malformed::ForwardPointer);
        }
        self.open_pointers -= 1;
        self.declare(ty);
        words.finish()
    }

    pub(super) fn declare_constant(&mut self, raw: &Raw<'a>) -> Result<(), Malformed> {
        let constant = self.constant(raw)?;
        self.index.ids.define_global(raw.id, constant)
    }

    /// Interns and declares a constant. Equal ones become one unless they are specialized.
    fn constant(&mut self, raw: &Raw<'a>) -> Result<Const, Malformed> {
        let (ty, attrs) = (self.index.ids.ty(raw.type_id)?, self.attrs_of(raw.id)?);
        self.reader(raw.words()).read_all(raw.signature)?;
        let mut constant = self.cx.intern_const(raw.op(), ty, &self.operand_buffer, attrs, 0);
        let earlier = self.const_counts.get(constant).unwrap_or(0);
        self.const_counts.insert(constant, earlier + 1);
        if earlier > 0 {
            if !self.cx[constant].holds(Traits::SPECIALIZED) {
                return Ok(constant);
            }
            constant = self.cx.intern_const(raw.op(), ty, &self.operand_buffer, attrs, earlier);
        }
        check_depth(&self.cx[constant])?;
        self.declare(constant);
        Ok(constant)
    }

    /// Gives a global its place. Its operands may refer forward, so they are read last.
    pub(super) fn declare_global(&mut self, raw: &Raw<'a>) -> Result<(), Malformed> {
        let ty = raw.signature.has_type.then(|| self.index.ids.ty(raw.type_id)).transpose()?;
        let data =
            GlobalData { op: raw.op().into(), ty, attrs: Default::default(), operands: SmallVec::new() };
        let global = self.module.globals.push(data);
        if self.module.funcs.is_empty() && Section::of_global(raw.op()) == Section::Declarations {
            self.declare(global);
        } else {
            self.module.epilogue.push(global);
        }
        self.postpone(raw);
        Ok(())
    }

    pub(super) fn define_global(&mut self, raw: &Raw<'a>) -> Result<(), Malformed> {
        let global = Global::new(self.defined_globals);
        self.defined_globals += 1;
        self.module[global].attrs = self.attrs_of(raw.id)?;
        self.reader(raw.words()).read_all(raw.signature)?;
        self.module[global].operands = SmallVec::from_slice(&self.operand_buffer);
        Ok(())
    }
}

/// Whether SPIR-V lets equal declarations of this kind be distinct types.
fn may_repeat(op: Op) -> bool {
    matches!(
        op,
        Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray | Op::TypePointer | Op::TypeUntypedPointerKHR
    ) || op == Op::TypeNodePayloadArrayAMDX
}

fn check_depth(def: &Def) -> Result<(), Malformed> {
    if def.depth() > MAX_DEPTH { Err(Malformed::TooDeep) } else { Ok(()) }
}
