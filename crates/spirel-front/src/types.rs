//! The forms of a type: plain, stored, laid out and wrapped as a block.

use rustc_hash::FxHashMap;
use spirel_grammar::MAX_MEMBERS;
use spirel_ir::spirv::{Decoration, StorageClass};
use spirel_ir::{
    Attr, Attrs, Context, LayoutRules, LayoutSettings, Name, Op, Operand, Operands, SparseTable, Str, Traits,
    Type, TypeKind,
};
use spirel_layout::{Layouts, Twins, describe};

use crate::Program;

/// One member of a [`Program::record`].
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    /// Its name, or nothing.
    pub name: &'a str,
    /// Its plain type.
    pub ty: Type,
    /// Whether buffers keep the rows of its matrices together, instead of the columns.
    pub row_major: bool,
}

impl<'a> Member<'a> {
    /// A member whose matrices, if any, are column-major.
    pub fn new(name: &'a str, ty: Type) -> Self {
        Self { name, ty, row_major: false }
    }
}

/// What the program remembers about types.
#[derive(Debug)]
pub(crate) struct Forms<'cx> {
    pub(crate) twins: Twins,
    /// The layouts of memory that is not a buffer.
    pub(crate) layouts: Layouts<'cx>,
    by_rules: FxHashMap<LayoutRules, Layouts<'cx>>,
    /// A record's ordinal is its position here, counted from 1, and all its forms keep that.
    records: Vec<Record>,
    stored: FxHashMap<Storage, SparseTable<Type, Type>>,
    named: SparseTable<Type, ()>,
}

/// What a record's description says beyond its plain type.
#[derive(Debug)]
struct Record {
    plain: Type,
    name: Str,
    members: Vec<(Str, bool)>,
}

/// How memory that the host or another stage sees stores values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Storage {
    bool_width: u32,
    orders_matrices: bool,
}

impl<'cx> Forms<'cx> {
    pub(crate) fn new(cx: &'cx Context, settings: LayoutSettings) -> Self {
        let (twins, by_rules, records, stored, named) = Default::default();
        Self { twins, layouts: Layouts::new(cx, settings), by_rules, records, stored, named }
    }

    /// The plain type for memory of any type. Stored booleans outside a record stay integers.
    pub(crate) fn plain(&mut self, cx: &Context, ty: Type) -> Type {
        match cx.kind(ty) {
            TypeKind::Array { element, length } => {
                cx.array(self.plain(cx, element), Some(length), Attrs::NONE)
            }
            TypeKind::RuntimeArray { element } => cx.array(self.plain(cx, element), None, Attrs::NONE),
            _ => match self.by_ordinal(cx, ty).map(|record| record.plain) {
                Some(plain) if self.twins.are_twins(cx, ty, plain) => plain,
                _ => self.twins.strip(cx, ty),
            },
        }
    }

    /// The record whose plain type this is.
    fn record(&self, cx: &Context, ty: Type) -> Option<&Record> {
        self.by_ordinal(cx, ty).filter(|record| record.plain == ty)
    }

    /// The only record that a type can be a form of.
    fn by_ordinal(&self, cx: &Context, ty: Type) -> Option<&Record> {
        self.records.get((cx[ty].ordinal as usize).checked_sub(1)?).filter(|_| cx[ty].op == Op::TypeStruct)
    }

    /// The size of the widest scalar in a type, which any valid layout aligns it to.
    pub(crate) fn scalar_alignment(&mut self, ty: Type) -> u32 {
        let layouts = self.by_rules(LayoutRules::Scalar);
        layouts.of(ty, None).map_or(1, |layout| layouts[layout].align)
    }

    fn by_rules(&mut self, rules: LayoutRules) -> &mut Layouts<'cx> {
        let (cx, settings) = (self.layouts.cx(), LayoutSettings { rules, ..self.layouts.settings() });
        self.by_rules.entry(rules).or_insert_with(|| Layouts::by_rules(cx, settings))
    }

    /// The type with integers for booleans, and with `RowMajor` where its records ask for it.
    fn stored(&mut self, cx: &Context, ty: Type, storage: Storage) -> Type {
        if cx.kind(ty) == TypeKind::Bool {
            return cx.int_type(storage.bool_width, false);
        }
        if !cx[ty].holds(Traits::BOOL | Traits::MATRIX) {
            return ty;
        }
        if let Some(known) = self.stored.entry(storage).or_default().get(ty) {
            return known;
        }
        let store_part =
            |operand: &Operand| operand.ty().map_or(*operand, |part| self.stored(cx, part, storage).into());
        let operands: Operands = cx[ty].operands.iter().map(store_part).collect();
        let members = self
            .record(cx, ty)
            .filter(|_| storage.orders_matrices)
            .into_iter()
            .flat_map(|it| it.members.iter().enumerate());
        let row_major = members
            .filter(|(_, (_, row_major))| *row_major)
            .map(|(member, _)| Attr::flag(Decoration::RowMajor).on_member(member));
        let attrs = cx.attrs(cx[cx[ty].attrs].iter().cloned().chain(row_major));
        let stored = cx.intern_type(cx[ty].op, &operands, attrs, cx[ty].ordinal);
        self.stored.entry(storage).or_default().insert(ty, stored);
        stored
    }
}

impl<'cx> Program<'cx> {
    /// A new struct type in its plain form, distinct from every other. Its other forms share its names.
    ///
    /// The [`Context`] makes all other plain types.
    pub fn record(&mut self, name: &str, members: &[Member<'_>]) -> Type {
        let cx = self.cx;
        if members.len() > MAX_MEMBERS {
            self.fault(format!("`{name}` has more than {MAX_MEMBERS} members"));
            return cx.struct_type([], Attrs::NONE);
        }
        for member in members.iter().filter(|it| it.row_major && cx[cx.innermost(it.ty)].op != Op::TypeMatrix)
        {
            self.fault(format!(
                "`{name}.{}` is row-major, but is no matrix or array of matrices",
                member.name
            ));
        }
        let operands: Operands = members.iter().map(|member| member.ty.into()).collect();
        let ty = cx.intern_type(Op::TypeStruct, &operands, Attrs::NONE, self.forms.records.len() as u32 + 1);
        let members = members.iter().map(|member| (cx.str(member.name), member.row_major)).collect();
        self.forms.records.push(Record { plain: ty, name: cx.str(name), members });
        self.name_form(ty, ty);
        ty
    }

    /// The form of a plain type with explicit offsets and strides under some rules.
    ///
    /// A boolean is stored as an unsigned 0 or 1: in one byte under C's and OpenCL's rules, else in four.
    pub fn laid_out(&mut self, ty: Type, rules: LayoutRules) -> Type {
        let cx = self.cx;
        if !self.is_shallow(ty) {
            return cx.u32_type();
        }
        let bool_width = if matches!(rules, LayoutRules::C | LayoutRules::OpenCl) { 8 } else { 32 };
        let stored = self.forms.stored(cx, ty, Storage { bool_width, orders_matrices: true });
        let laid_out = self.forms.by_rules(rules).decorate(stored).unwrap_or_else(|error| {
            self.fault(error);
            stored
        });
        self.name_form(ty, laid_out);
        laid_out
    }

    /// The `Block` for a buffer that holds a plain type: the twin of a struct, or a wrapper of anything else.
    pub fn block(&mut self, ty: Type, rules: LayoutRules) -> Type {
        let cx = self.cx;
        let plain = if cx[ty].op == Op::TypeStruct { ty } else { cx.struct_type([ty], Attrs::NONE) };
        let laid_out = self.laid_out(plain, rules);
        let block = cx.redecorate(laid_out, cx.with_attr(cx[laid_out].attrs, Attr::flag(Decoration::Block)));
        self.name_form(plain, block);
        block
    }

    /// The form that a storage class keeps a plain type in: `std140` in `Uniform`, `std430` in other
    /// buffers, without booleans in inputs and outputs, and plain elsewhere.
    pub fn form_in(&mut self, class: StorageClass, ty: Type) -> Type {
        use StorageClass::{
            Input, Output, PhysicalStorageBuffer, PushConstant, ShaderRecordBufferKHR, StorageBuffer, Uniform,
        };
        match class {
            Uniform => self.laid_out(ty, LayoutRules::Std140),
            StorageBuffer | PushConstant | PhysicalStorageBuffer | ShaderRecordBufferKHR => {
                self.laid_out(ty, LayoutRules::Std430)
            }
            _ if !self.is_shallow(ty) => self.cx.u32_type(),
            Input | Output => {
                let stored =
                    self.forms.stored(self.cx, ty, Storage { bool_width: 32, orders_matrices: false });
                self.name_form(ty, stored);
                stored
            }
            _ => ty,
        }
    }

    /// A pointer to a plain type's [form in](Self::form_in) a storage class.
    pub fn pointer(&mut self, class: StorageClass, ty: Type) -> Type {
        self.cx.pointer(class, self.form_in(class, ty))
    }

    /// The layouts that raw memory operations see: those of the target's settings for plain types,
    /// and the explicit ones for laid-out types.
    pub fn layouts(&mut self) -> &mut Layouts<'cx> {
        &mut self.forms.layouts
    }

    /// Whether passes may recurse over a type; it is a fault if not.
    fn is_shallow(&mut self, ty: Type) -> bool {
        let is_shallow = self.cx[ty].depth() < spirel_ir::MAX_DEPTH;
        if !is_shallow {
            self.fault(format!("a type nests {} or more levels deep", spirel_ir::MAX_DEPTH));
        }
        is_shallow
    }

    /// Gives a form of a plain type, and each form inside it, the names of its record.
    fn name_form(&mut self, plain: Type, form: Type) {
        let cx = self.cx;
        let is_aggregate =
            matches!(cx[plain].op.spv(), Some(Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray));
        if !is_aggregate || self.forms.named.insert(form, ()).is_some() {
            return;
        }
        if let Some(record) = self.forms.record(cx, plain) {
            let members = (0..).zip(&record.members).map(|(member, &(name, _))| (Some(member), name));
            let given =
                [(None, record.name)].into_iter().chain(members).filter(|&(_, name)| !cx[name].is_empty());
            self.module.names.extend(given.map(|(member, name)| Name { target: form.into(), member, name }));
        }
        if plain != form {
            for (part, part_form) in cx[plain].operands.iter().zip(&cx[form].operands) {
                if let (&Operand::Type(part), &Operand::Type(part_form)) = (part, part_form) {
                    self.name_form(part, part_form);
                }
            }
        }
    }

    /// A type as messages spell it.
    pub(crate) fn spell(&self, ty: Type) -> String {
        match self.forms.record(self.cx, ty).map(|record| self.cx.text(record.name)) {
            Some(name) if !name.is_empty() => format!("`{name}`"),
            _ if self.cx[ty].depth() >= spirel_ir::MAX_DEPTH => "type".into(),
            _ => format!("`{}`", describe(self.cx, ty)),
        }
    }
}
