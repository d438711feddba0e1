//! How a use spells a type, a constant or a string: in place if it is short and plain, else by a label.

use std::fmt::Write;

use spirel_ir::spirv::Decoration;
use spirel_ir::{Attr, Attrs, Const, ConstKind, Op, Operand, Traits, Type, TypeKind, ValueKind};

use super::{Printer, write_list};
use crate::scalar::Scalar;
use crate::string::quote;
use crate::syntax::{Separators, opcode_name};

/// Anything longer gets a label, which keeps the text linear in the size of the module.
const MAX_INLINE: usize = 72;

pub(super) struct Spelling {
    pub(super) text: String,
    /// Whether the text declares the item, or spells it out somewhere.
    pub(super) is_shown: bool,
}

impl Printer<'_> {
    /// Appends a use of something at module scope.
    pub(super) fn item(&mut self, out: &mut String, item: Operand) {
        match self.spellings.get_mut(&item) {
            Some(spelling) => {
                spelling.is_shown = true;
                out.push_str(&spelling.text);
            }
            None => {
                self.prepare(item);
                self.item(out, item);
            }
        }
    }

    /// Notes a use that the parser can tell without its being written.
    pub(super) fn imply(&mut self, item: Operand) {
        self.prepare(item);
        self.spellings.entry(item).and_modify(|spelling| spelling.is_shown = true);
    }

    /// Settles how an item is spelled, and declares it if that takes a label.
    pub(super) fn prepare(&mut self, item: Operand) {
        if self.spellings.contains_key(&item) {
            return;
        }
        let mut text = String::new();
        // A function's type is seldom written out, since its signature implies it.
        let is_function = item.ty().is_some_and(|ty| self.cx[ty].op == Op::TypeFunction);
        let room = if is_function { 16 * MAX_INLINE } else { MAX_INLINE };
        let is_inline = !self.is_annotated(item) && self.inline(&mut text, item) && text.len() <= room;
        if is_inline {
            self.spellings.insert(item, Spelling { text, is_shown: false });
        } else {
            self.declare(item);
        }
    }

    pub(super) fn give_label(&mut self, item: Operand) -> String {
        let own_name =
            self.names.get(&item).and_then(|names| names.iter().find(|(member, _)| member.is_none()));
        let name = own_name.map(|&(_, name)| &self.cx[name]);
        let text = match item {
            Operand::Type(_) => self.type_labels.fresh('$', name),
            _ => self.global_labels.fresh('@', name),
        };
        self.spellings.insert(item, Spelling { text: text.clone(), is_shown: true });
        text
    }

    /// Whether the module says more about an item than what it is.
    fn is_annotated(&self, item: Operand) -> bool {
        self.names.contains_key(&item) || self.decl_locs.contains_key(&item) || self.twins.contains(&item)
    }

    fn inline(&mut self, out: &mut String, item: Operand) -> bool {
        let cx = self.cx;
        match (item, item.value().map(|value| value.kind())) {
            (Operand::Type(ty), _) => {
                let is_plain =
                    cx[ty].ordinal == 0 && (cx[ty].attrs == Attrs::NONE || self.stride(ty).is_some());
                if is_plain && !self.is_forward(ty) {
                    self.type_body(out, ty);
                }
                !out.is_empty()
            }
            (_, Some(ValueKind::Const(constant))) => self.inline_constant(out, constant),
            (Operand::String(string), _) => {
                quote(out, &cx[string]);
                !out.contains('\n')
            }
            (Operand::ExtSet(set), _) => {
                quote(out, self.module.import_name(cx, set).as_bytes());
                !out.contains('\n')
            }
            _ => {
                out.push_str("<removed>");
                true
            }
        }
    }

    pub(super) fn is_forward(&self, ty: Type) -> bool {
        self.cx[ty].op == Op::TypePointer && self.cx[ty].operands.len() == 1
    }

    /// The stride of an array that has no other decoration.
    pub(super) fn stride(&self, ty: Type) -> Option<u32> {
        let stride = self.cx.attr_number(self.cx[ty].attrs, Decoration::ArrayStride)?;
        let is_array = matches!(self.cx.kind(ty), TypeKind::Array { .. } | TypeKind::RuntimeArray { .. });
        let only = Attr::number(Decoration::ArrayStride, stride);
        (is_array && self.cx[self.cx[ty].attrs] == [only]).then_some(stride)
    }

    /// Spells out a type, with no decoration but its [`Self::stride`].
    pub(super) fn type_body(&mut self, out: &mut String, ty: Type) {
        let cx = self.cx;
        if let Some(scalar) = Scalar::of(cx, ty) {
            return put!(out, "{scalar}");
        }
        match cx.kind(ty) {
            TypeKind::Void => out.push_str("void"),
            TypeKind::Bool => out.push_str("bool"),
            TypeKind::QPtr => out.push_str("qptr"),
            TypeKind::Vector { element, count } if self.is_lane(element) => {
                self.item(out, element.into());
                put!(out, "x{count}");
            }
            TypeKind::Array { element, length } => self.array(out, ty, element, Some(length)),
            TypeKind::RuntimeArray { element } => self.array(out, ty, element, None),
            TypeKind::Struct { members } => self.enclosed(out, "{", members, "}"),
            TypeKind::Pointer { class, pointee } => {
                put!(out, "*{class:?} ");
                self.item(out, pointee.into());
            }
            TypeKind::Function { result, params } => {
                self.enclosed(out, "fn(", params, ") -> ");
                self.item(out, result.into());
            }
            _ => {
                out.push_str(opcode_name(cx[ty].op).trim_start_matches("Type"));
                self.operands(out, cx[ty].op, &cx[ty].operands, Separators::Angles);
            }
        }
    }

    /// Whether a type is spelled as one word that `x4` can follow.
    fn is_lane(&mut self, ty: Type) -> bool {
        (self.cx.kind(ty) == TypeKind::Bool || Scalar::of(self.cx, ty).is_some()) && self.is_inline(ty.into())
    }

    pub(super) fn is_inline(&mut self, item: Operand) -> bool {
        self.prepare(item);
        !self.spellings[&item].text.starts_with(['$', '@'])
    }

    fn array(&mut self, out: &mut String, ty: Type, element: Type, length: Option<Const>) {
        out.push('[');
        self.item(out, element.into());
        if let Some(length) = length {
            out.push_str("; ");
            self.terse(out, length.into(), Scalar::U32);
        }
        if let Some(stride) = self.stride(ty) {
            put!(out, ", stride {stride}");
        }
        out.push(']');
    }

    fn enclosed(&mut self, out: &mut String, open: &str, items: &[Operand], close: &str) {
        out.push_str(open);
        write_list(out, items, |out, &item| self.item(out, item));
        out.push_str(close);
    }

    /// Appends a use where a bare number is known to have the type `implied`.
    pub(super) fn terse(&mut self, out: &mut String, item: Operand, implied: Scalar) {
        let start = out.len();
        self.item(out, item);
        if out[start..].starts_with(|first: char| first.is_ascii_digit() || first == '-')
            && let (digits, Some(suffix)) = Scalar::split_suffix(&out[start..])
            && suffix == implied
        {
            out.truncate(start + digits.len());
        }
    }

    fn inline_constant(&mut self, out: &mut String, constant: Const) -> bool {
        let (cx, ty, def) = (self.cx, self.cx.const_type(constant), &self.cx[constant]);
        if def.attrs != Attrs::NONE || def.ordinal != 0 {
            return false;
        }
        let has_bare_type = cx[ty].attrs == Attrs::NONE && cx[ty].ordinal == 0;
        match (cx.const_kind(constant), Scalar::of(cx, ty)) {
            (ConstKind::Bool(truth), _) if has_bare_type && cx.kind(ty) == TypeKind::Bool => {
                put!(out, "{truth}")
            }
            (ConstKind::Scalar(bits), Some(scalar)) if has_bare_type => scalar.write(out, bits, true),
            (ConstKind::Null, _) => self.enclosed(out, "null<", &[ty.into()], ">"),
            (ConstKind::Undef, _) => self.enclosed(out, "undef<", &[ty.into()], ">"),
            (ConstKind::Composite(_), _)
                if def.op == Op::ConstantComposite && !def.holds(Traits::SPECIALIZED) =>
            {
                return self.inline_composite(out, constant);
            }
            _ => return false,
        }
        self.imply(ty.into());
        true
    }

    fn inline_composite(&mut self, out: &mut String, constant: Const) -> bool {
        let (cx, ty) = (self.cx, self.cx.const_type(constant));
        if cx.part(ty, 0).is_none() || cx[constant].operands.len() > MAX_INLINE {
            return false;
        }
        self.item(out, ty.into());
        out.push('(');
        write_list(out, cx[constant].operands.iter().zip(0..), |out, (&part, index)| {
            match cx.part(ty, index).and_then(|part_type| Scalar::of(cx, part_type)) {
                Some(implied) => self.terse(out, part, implied),
                None => self.item(out, part),
            }
        });
        out.push(')');
        true
    }
}
