//! Types, constants, globals, strings and imports, each declared before its first use.

use std::ops::Range;

use rustc_hash::FxHashMap;
use spirel_ir::{Const, Def, ExtSet, Global, Line, Op, Operand, Str, Type, ValueKind};

use super::{Draft, Lifting, Section, id_in};

impl Lifting<'_> {
    pub(super) fn declarations(&mut self) {
        // Numbering functions and globals first keeps their ids steady when only code changes.
        self.module.func_order.iter().for_each(|&func| _ = self.operand_word(func.into()));
        for global in self.module.live_globals().filter(|&global| self.module[global].ty.is_some()) {
            self.operand_word(global.into());
        }
        self.module.imports.iter().for_each(|&set| _ = self.set_id(set));
        self.module.strings.iter().for_each(|&string| _ = self.string_id(string));
        for decl in &self.module.decls {
            self.set_line(self.cx.location(decl.loc).line);
            match (decl.item, decl.item.value().map(|value| value.kind())) {
                (_, Some(ValueKind::Global(global))) => self.global(global, Section::Declarations),
                (Operand::Type(ty), _) if self.ids.types.get(ty).is_none() => _ = self.declare_type(ty),
                (item, _) => _ = self.operand_word(item),
            }
        }
        self.set_line(None);
    }

    /// The epilogue follows the functions, but no part of it may follow a function that uses it.
    pub(super) fn functions_and_epilogue(&mut self) {
        let module = self.module;
        let ends: FxHashMap<Global, usize> = module.epilogue.iter().copied().zip(1..).collect();
        let mut written = 0;
        for (func, function) in module.functions() {
            if written < module.epilogue.len() {
                let used = function.uses().filter_map(|value| ends.get(&value.global()?).copied());
                let needed = used.fold(written, usize::max);
                self.epilogue(written..needed);
                written = needed;
            }
            self.function(func, function);
        }
        self.epilogue(written..module.epilogue.len());
    }

    fn epilogue(&mut self, positions: Range<usize>) {
        for &global in &self.module.epilogue[positions] {
            self.global(global, Section::Code);
        }
    }

    #[inline]
    fn set_line(&mut self, line: Option<Line>) {
        if self.declaration_line != line {
            self.declaration_line = line;
            let (op, words) = self.line_marker(line);
            self.emit(Section::Declarations, op, &words);
        }
    }

    fn global(&mut self, global: Global, usual_section: Section) {
        let data = &self.module[global];
        let op = self.spirv_op(data.op);
        let mut words = Draft::new();
        words.extend(data.ty.map(|ty| self.type_id(ty)));
        let mut id = 0;
        if data.ty.is_some() || spirel_grammar::Signature::of_op(op).has_result {
            id = id_in!(self.ids, self.ids.globals[global]);
            self.ids.undefined -= 1;
            words.push(id);
        }
        data.operands.iter().for_each(|&operand| self.push_operand(&mut words, operand));
        let section = Some(Section::of_global(op)).filter(|&own| own != Section::Declarations);
        self.emit(section.unwrap_or(usual_section), op, &words);
        self.decorate(id, data.attrs);
    }

    /// The id of a type, for any use but as part of another type.
    #[inline]
    pub(super) fn type_id(&mut self, ty: Type) -> u32 {
        let id = self.part_id(ty);
        if !self.open_pointers.is_empty() {
            self.close_pointer(ty);
        }
        id
    }

    /// The id of a type, which may be a pointer that is only forward-declared so far.
    #[inline]
    fn part_id(&mut self, ty: Type) -> u32 {
        self.ids.types.get(ty).unwrap_or_else(|| self.declare_type(ty))
    }

    fn declare_type(&mut self, ty: Type) -> u32 {
        let def = &self.cx[ty];
        let id = if let (true, &[Operand::Literal(class)]) = (def.op == Op::TypePointer, &def.operands[..]) {
            let id = self.ids.fresh();
            self.emit(Section::Declarations, Op::TypeForwardPointer, &[id, class]);
            self.decorate(id, def.attrs);
            self.open_pointers.insert(ty);
            id
        } else {
            self.declare(def)
        };
        self.ids.types.insert(ty, id);
        id
    }

    /// Defines a forward-declared pointer, if `ty` is one that is still open.
    pub(super) fn close_pointer(&mut self, ty: Type) {
        if !self.open_pointers.swap_remove(&ty) {
            return;
        }
        let Some((class, pointee)) = self.cx.pointer_parts(ty) else {
            return self.fail(crate::LiftError::Dangling);
        };
        let words = [self.part_id(ty), class as u32, self.part_id(pointee)];
        self.emit(Section::Declarations, Op::TypePointer, &words);
    }

    #[inline]
    pub(super) fn constant_id(&mut self, constant: Const) -> u32 {
        self.ids.constants.get(constant).unwrap_or_else(|| self.declare_constant(constant))
    }

    fn declare_constant(&mut self, constant: Const) -> u32 {
        let id = self.declare(&self.cx[constant]);
        self.ids.constants.insert(constant, id);
        id
    }

    fn declare(&mut self, def: &Def) -> u32 {
        let op = self.spirv_op(def.op);
        let mut words = Draft::new();
        if let Some(ty) = def.ty {
            words.push(self.type_id(ty));
        }
        let result = words.len();
        words.push(0);
        for &operand in &def.operands {
            match operand {
                Operand::Type(part) => words.push(self.part_id(part)),
                _ => self.push_operand(&mut words, operand),
            }
        }
        // The operands of an id decoration must be declared before its target.
        for attr in self.cx[def.attrs].iter().filter(|attr| attr.form == spirel_ir::AttrForm::Id) {
            attr.args.iter().for_each(|&arg| self.push_operand(&mut Draft::new(), arg));
        }
        let id = self.ids.fresh();
        words[result] = id;
        self.emit(Section::Declarations, op, &words);
        self.decorate(id, def.attrs);
        id
    }

    pub(super) fn string_id(&mut self, string: Str) -> u32 {
        self.ids.strings.get(string).unwrap_or_else(|| {
            let id = self.ids.fresh();
            self.ids.strings.insert(string, id);
            let words: Draft = [id].into_iter().chain(self.cx.str_words(string)).collect();
            self.emit(Section::Strings, Op::String, &words);
            id
        })
    }

    #[inline]
    pub(super) fn set_id(&mut self, set: ExtSet) -> u32 {
        if let Some(&(_, id)) = self.ids.sets.iter().find(|(known, _)| *known == set) {
            return id;
        }
        let id = self.ids.fresh();
        self.ids.sets.push((set, id));
        id
    }
}
