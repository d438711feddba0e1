//! Reaching a cell of a variable whose type must stay, by descending that type at run time.
//!
//! With a constant offset the descent folds to one chain. Otherwise it is a function, written once.

use std::collections::hash_map::Entry;

use smallvec::{SmallVec, smallvec};
use spirel_ir::{Builder, Function, Op, Value};
use spirel_layout::{Field, Layout, Shape};

use super::access::Access;
use super::bits::{byte_mask, from_words, to_words};
use super::chain::Typed;
use super::{Outcome, Storage};
use crate::parts::{check_divisible, is_empty};

/// A cell on its way to be read, or written with `stored`.
struct Descent<'a> {
    access: &'a Access,
    width: u32,
    stored: Option<Value>,
    /// The variable and the indices so far.
    chain: SmallVec<[Value; 8]>,
}

impl Storage<'_, '_> {
    /// The widest cell that never spans two scalars of a layout.
    pub(super) fn leaf_width(&self, layout: Layout) -> Outcome<u32> {
        fn granule(storage: &Storage<'_, '_>, layout: Layout) -> u32 {
            let layouts = &storage.layouts;
            match layouts[layout].shape {
                _ if is_empty(layouts, layout) => 0,
                Shape::Scalar | Shape::Opaque => layouts[layout].size,
                Shape::Sequence { element, stride, .. } => stride | granule(storage, element),
                Shape::Struct { .. } => layouts
                    .fields(layout)
                    .iter()
                    .fold(0, |all, it| all | it.offset | granule(storage, it.layout)),
            }
        }
        if !self.layouts[layout].is_unsized || self.layouts[layout].nominal {
            check_divisible(self.layouts, layout)?;
        }
        Ok(1 << (granule(self, layout) | 4).trailing_zeros())
    }

    /// Reads the cell at a byte offset, or writes it with `stored`.
    pub(super) fn access_leaf(
        &mut self,
        b: &mut Builder<'_>,
        access: &Access,
        offset: Value,
        stored: Option<Value>,
    ) -> Outcome<Value> {
        if offset.constant().is_some() {
            return self.descend_from_top(b, access, offset, stored);
        }
        let (cx, word) = (self.cx, self.cx.u32_type());
        let args: SmallVec<[Value; 2]> = [offset].into_iter().chain(stored).collect();
        let key = (access.object, if stored.is_some() { Op::Store } else { Op::Load });
        if let Entry::Vacant(slot) = self.accessors.entry(key) {
            let result = if stored.is_some() { cx.void_type() } else { word };
            let func = b.module.add_func(Function::define(cx, result, &[word; 2][..args.len()]));
            slot.insert(func);
            let b = &mut Builder::new(cx, b.module, func);
            let params = b.function().params.clone();
            let value =
                self.descend_from_top(b, access, params[0].into(), params.get(1).map(|&it| it.into()))?;
            b.ret(stored.is_none().then_some(value));
        }
        Ok(b.call(self.accessors[&key], &args))
    }

    fn descend_from_top(
        &mut self,
        b: &mut Builder<'_>,
        access: &Access,
        offset: Value,
        stored: Option<Value>,
    ) -> Outcome<Value> {
        let backing = self.backing(access.object)?;
        let mut descent = Descent {
            access,
            width: self.leaf_width(backing.layout)?,
            stored,
            chain: smallvec![backing.variable],
        };
        self.descend_if_inside(b, &mut descent, backing.layout, offset)
    }

    /// Padding reads as zero and ignores stores.
    fn descend_if_inside(
        &mut self,
        b: &mut Builder<'_>,
        descent: &mut Descent<'_>,
        layout: Layout,
        offset: Value,
    ) -> Outcome<Value> {
        let is_inside = match self.layouts[layout].is_unsized {
            true => self.cx.bool(true).into(),
            false => b.compare(Op::ULessThan, offset, b.u32(self.layouts[layout].extent)),
        };
        let (mut outcome, zero) = (Ok(()), b.u32(0));
        let value = b.if_else(is_inside, Some(self.cx.u32_type()), |b, inside| match inside {
            true => self.descend(b, descent, layout, offset).map_err(|fault| outcome = Err(fault)).ok(),
            false => Some(zero),
        });
        outcome.map(|()| value.unwrap_or(zero))
    }

    fn descend(
        &mut self,
        b: &mut Builder<'_>,
        descent: &mut Descent<'_>,
        layout: Layout,
        offset: Value,
    ) -> Outcome<Value> {
        match self.layouts[layout].shape {
            Shape::Scalar | Shape::Opaque => self.leaf(b, descent, layout, offset),
            Shape::Struct { .. } => self.descend_to_member(b, descent, layout, offset),
            Shape::Sequence { element, stride, count } => {
                let within_row = match self.layouts[element].shape {
                    Shape::Sequence { stride: row, .. }
                        if self.layouts[element].matrix.is_some() && row > stride =>
                    {
                        b.rem_by(offset, row)
                    }
                    _ => offset,
                };
                let index = b.div_by(within_row, stride.max(1));
                let start = b.binary_by(Op::IMul, index, stride.into());
                let mut rest = b.binary(Op::ISub, offset, start);
                if let Some(count) = count.fixed().filter(|_| within_row != offset) {
                    let is_column = b.compare(Op::ULessThan, index, b.u32(count));
                    rest = b.select(is_column, rest, b.u32(u32::MAX));
                }
                let has_gaps = stride != self.layouts[element].extent;
                self.enter(b, descent, index, (element, has_gaps), rest)
            }
        }
    }

    fn enter(
        &mut self,
        b: &mut Builder<'_>,
        descent: &mut Descent<'_>,
        index: Value,
        (part, has_gaps): (Layout, bool),
        offset: Value,
    ) -> Outcome<Value> {
        descent.chain.push(index);
        let value = if has_gaps {
            self.descend_if_inside(b, descent, part, offset)
        } else {
            self.descend(b, descent, part, offset)
        };
        descent.chain.pop();
        value
    }

    fn descend_to_member(
        &mut self,
        b: &mut Builder<'_>,
        descent: &mut Descent<'_>,
        layout: Layout,
        offset: Value,
    ) -> Outcome<Value> {
        let fields = self
            .layouts
            .fields_by_offset(layout)
            .iter()
            .filter(|field| !is_empty(self.layouts, field.layout));
        let fields: Vec<Field> = fields.copied().collect();
        let mut position = b.u32(0);
        for (field, number) in fields.iter().zip(0..).skip(1) {
            let is_reached = b.compare(Op::UGreaterThanEqual, offset, b.u32(field.offset));
            position = b.select(is_reached, b.u32(number), position);
        }
        let (cases, has_gaps) =
            ((0..fields.len().max(1) as u32).collect::<Vec<_>>(), !self.layouts[layout].dense);
        let mut outcome = Ok(());
        let value = b.switch(position, &cases, Some(self.cx.u32_type()), |b, position| {
            let field = fields.get(position)?;
            let rest = b.binary_by(Op::ISub, offset, field.offset.into());
            self.enter(b, descent, b.u32(field.member), (field.layout, has_gaps), rest)
                .map_err(|fault| outcome = Err(fault))
                .ok()
        });
        outcome.map(|()| value.unwrap_or_else(|| b.u32(0)))
    }

    fn leaf(
        &mut self,
        b: &mut Builder<'_>,
        descent: &Descent<'_>,
        layout: Layout,
        offset: Value,
    ) -> Outcome<Value> {
        let (ty, size, memory) = (self.layouts[layout].ty, self.layouts[layout].size, descent.access.memory);
        let pointer_type = self.cx.pointer(self.survey.objects[descent.access.object].class(), ty);
        let ptr = if let [variable] = descent.chain[..] {
            variable
        } else {
            b.op(Op::AccessChain, pointer_type, &descent.chain)
        };
        let typed = Typed { ptr, pointee: ty };
        if let Some(stored) = descent.stored.filter(|_| size == descent.width) {
            let value = from_words(b, ty, size, &[stored])?;
            self.store_typed(b, typed, value, memory);
            return Ok(b.u32(0));
        }
        let offset = if size == descent.width { b.u32(0) } else { offset };
        let old = self.load_typed(b, typed, ty, memory);
        let mut words = to_words(b, old, size)?;
        let (is_low, within) = (b.compare(Op::ULessThan, offset, b.u32(4)), b.rem_by(offset, 4));
        let shift = b.binary_by(Op::ShiftLeftLogical, within, 3);
        let word = b.select(is_low, words[0], words[words.len() - 1]);
        let Some(stored) = descent.stored else { return Ok(b.binary(Op::ShiftRightLogical, word, shift)) };
        self.check_partial_store(b, descent.access)?;
        // Only the bits that differ within the cell are flipped.
        let (placed, mask) =
            (b.binary(Op::ShiftLeftLogical, stored, shift), b.u32(byte_mask(descent.width) as u32));
        let (difference, mask) =
            (b.binary(Op::BitwiseXor, word, placed), b.binary(Op::ShiftLeftLogical, mask, shift));
        let flips = b.binary(Op::BitwiseAnd, difference, mask);
        let new = b.binary(Op::BitwiseXor, word, flips);
        words = match words[..] {
            [low, high] => smallvec![b.select(is_low, new, low), b.select(is_low, high, new)],
            _ => smallvec![new],
        };
        let value = from_words(b, ty, size, &words)?;
        self.store_typed(b, typed, value, memory);
        Ok(b.u32(0))
    }
}
