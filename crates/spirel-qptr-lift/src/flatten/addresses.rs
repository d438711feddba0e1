//! Pointers as integers.
//!
//! A 64-bit address is the tag above the offset. A 32-bit one is the object's base plus the offset:
//! objects whose addresses can be seen are laid end to end, those of fixed size first and then the
//! buffers, by their sizes at run time. So together they may fill the whole 4 GiB.

use rustc_hash::FxHashMap;
use spirel_ir::{Builder, Diagnostic, Op, Opcode, Operand, Type, Value};
use spirel_layout::{Count, Shape};

use super::constraints::FIRST_ADDRESS;
use super::dispatch::emit_place;
use super::form::{Flat, Form};
use super::origin::{MAX_TARGETS, Origin};
use super::outline::Helper;
use super::{Flattening, Outcome};
use crate::object::{Object, cell_count};
use crate::place::{Place, Root};

/// Every base is a multiple of this, so the low bits of an address are those of its offset.
const BASE_ALIGNMENT: u32 = 256;

/// The most buffers of one array that can have addresses.
const MAX_ELEMENTS: u64 = 256;

#[derive(Default)]
pub(super) struct AddressSpace {
    /// The base for each tag of an object of fixed size.
    bases: FxHashMap<u32, u32>,
    /// How many tags have addresses.
    count: usize,
    /// Where the objects of fixed size end, once they are laid out.
    end: Option<u32>,
}

impl Flattening<'_, '_> {
    /// Whether objects have bases. Without them the low word of an address is just the offset.
    fn has_bases(&self) -> bool {
        self.provenance.has_exposure && (self.pointer_size() == 4 || self.provenance.has_narrow_integers)
    }

    pub(super) fn address_and_tag(&mut self, b: &mut Builder<'_>, ptr: Value) -> Outcome<[Value; 2]> {
        let place = self.place(b, ptr);
        let (tag, bytes) = (self.tag(b, &place), self.bytes(b, &place));
        let base = self.base_of_tag(b, tag, &self.provenance.of_place(self.cx, b.func(), &place))?;
        Ok([b.add(bytes, base), tag])
    }

    pub(super) fn pointer_to_integer(&mut self, b: &mut Builder<'_>, ty: Type, ptr: Value) -> Outcome<Value> {
        self.require_real_offsets(&self.provenance.of_place(self.cx, b.func(), &self.place(b, ptr)))?;
        let [address, tag] = self.address_and_tag(b, ptr)?;
        let high = if self.pointer_size() == 8 { tag } else { b.u32(0) };
        match self.cx.int_width(ty) {
            Some(64) => {
                let [low, high] = [address, high].map(|word| b.zero_extend(ty, word));
                let high = b.binary_by(Op::ShiftLeftLogical, high, 32);
                Ok(b.add(low, high))
            }
            Some(_) => Ok(b.zero_extend(ty, address)),
            None if ty == self.cx.vector(self.cx.u32_type(), 2) => Ok(b.construct(ty, &[address, high])),
            None => Err("a pointer is cast to a vector other than two unsigned words".into()),
        }
    }

    pub(super) fn pointer_from_integer(
        &mut self,
        b: &mut Builder<'_>,
        integer: Value,
        form: Form,
    ) -> Outcome<Flat> {
        let (word, ty) = (self.cx.u32_type(), b.type_of(integer));
        let (address, high) = match self.cx.int_width(ty) {
            Some(64) => {
                let high = b.binary_by(Op::ShiftRightLogical, integer, 32);
                (b.zero_extend(word, integer), Some(b.zero_extend(word, high)))
            }
            Some(_) => (b.zero_extend(word, integer), None),
            None if ty == self.cx.vector(word, 2) => (b.extract(integer, 0), Some(b.extract(integer, 1))),
            None => return Err("a pointer is cast from a vector other than two unsigned words".into()),
        };
        let tag = match (form.fixed_tag, high.filter(|_| self.pointer_size() == 8)) {
            (Some(tag), _) => b.u32(tag),
            (None, Some(high)) => high,
            (None, None) => self.tag_of_address(b, address)?,
        };
        let base = self.base_of_tag(b, tag, &Origin::anywhere())?;
        let bytes = b.binary(Op::ISub, address, base);
        Ok(form.at_bytes(b, tag, bytes))
    }

    pub(super) fn base_of_tag(&mut self, b: &mut Builder<'_>, tag: Value, origin: &Origin) -> Outcome<Value> {
        if !self.has_bases()
            || (origin.wide.is_none() && !origin.objects().any(|it| self.provenance.is_wide(it)))
        {
            return Ok(b.u32(0));
        }
        self.lay_out()?;
        match self.cx.as_uint(tag).map(|tag| (tag, self.address_space.bases.get(&(tag as u32)))) {
            Some((0, _)) => Ok(b.u32(0)),
            Some((_, Some(&base))) => Ok(b.u32(base)),
            _ => self.search(b, Helper::BaseOfTag(self.root), tag, |b, tag, (own, base)| {
                (b.compare(Op::IEqual, tag, b.u32(own)), base)
            }),
        }
    }

    pub(super) fn tag_of_address(&mut self, b: &mut Builder<'_>, address: Value) -> Outcome<Value> {
        self.lay_out()?;
        self.search(b, Helper::TagOfAddress(self.root), address, |b, address, (tag, base)| {
            (b.compare(Op::UGreaterThanEqual, address, base), b.u32(tag))
        })
    }

    /// The answer of the last object, by its tag and base, that `test` accepts; else 0.
    fn search(
        &mut self,
        b: &mut Builder<'_>,
        helper: Helper,
        key: Value,
        test: impl Fn(&mut Builder<'_>, Value, (u32, Value)) -> (Value, Value),
    ) -> Outcome<Value> {
        let body = |this: &mut Self, b: &mut Builder<'_>, params: &[Value]| {
            let mut found = b.u32(0);
            for object in this.bases(b)? {
                let (accepts, answer) = test(b, params[0], object);
                found = b.select(accepts, answer, found);
            }
            Ok(Some(found))
        };
        let found = match self.address_space.count {
            ..=MAX_TARGETS => body(self, b, &[key])?,
            _ => self.call_outlined(b, helper, Some(self.cx.u32_type()), &[key], body)?,
        };
        Ok(found.expect("the search gives a word"))
    }

    /// The tag and base of each object that the current entry point can reach, in order of base.
    fn bases(&mut self, b: &mut Builder<'_>) -> Outcome<Vec<(u32, Value)>> {
        let space = &self.address_space;
        let (mut bases, mut variable) = (Vec::new(), Vec::new());
        for &object in self.wide_objects() {
            for (tag, element) in self.tags(object)? {
                match space.bases.get(&tag) {
                    Some(&base) => bases.push((tag, b.u32(base))),
                    None => variable.push((tag, object, element)),
                }
            }
        }
        let mut base = b.u32(space.end.unwrap_or(FIRST_ADDRESS));
        for (position, &(tag, object, element)) in variable.iter().enumerate() {
            bases.push((tag, base));
            if position + 1 < variable.len() {
                let size = self.size_at_run_time(b, object, element)?;
                let end = b.add(base, size);
                let past = b.binary_by(Op::BitwiseOr, end, (BASE_ALIGNMENT - 1).into());
                base = b.binary_by(Op::IAdd, past, 1);
            }
        }
        Ok(bases)
    }

    /// At least the bytes of an object whose type does not fix them.
    fn size_at_run_time(
        &mut self,
        b: &mut Builder<'_>,
        object: Object,
        element: Option<u32>,
    ) -> Outcome<Value> {
        let (cx, data) = (self.cx, &self.survey.objects[object]);
        let layout = self.layouts.of(data.contents(cx), None)?;
        if let Some(words) = cell_count(self.layouts, layout, 0, 4)?.filter(|_| !data.is_open_ended(cx)) {
            return Ok(b.binary_by(Op::IMul, words.into(), 4));
        }
        let (offset, stride) = match self
            .layouts
            .fields(layout)
            .last()
            .map(|last| (last.offset, self.layouts[last.layout].shape))
        {
            Some((offset, Shape::Sequence { stride, count: Count::Runtime, .. })) => (offset, stride),
            _ => (0, 4),
        };
        let ptr = emit_place(
            b,
            data.owner.value(),
            &Place { element: element.map(|it| b.u32(it)), ..Place::at(Root::Object(object)) },
        );
        let length = b.emit(
            Opcode::QArrayLength,
            Some(cx.u32_type()),
            &[ptr.into(), Operand::Literal(offset), Operand::Literal(stride)],
        );
        let whole = b.binary_by(Op::IMul, length.into(), stride.into());
        Ok(b.binary_by(Op::IAdd, whole, u64::from(offset) + u64::from(stride)))
    }

    /// The tag of an object, or of each buffer of an array with its position there.
    fn tags(&self, object: Object) -> Outcome<Vec<(u32, Option<u32>)>> {
        let tag = Self::tag_of(Some(object));
        let Some((_, length)) = self.survey.objects[object].descriptors(self.cx) else {
            return Ok(vec![(tag, None)]);
        };
        let count = length.and_then(|length| self.cx.as_uint(length)).filter(|&count| count <= MAX_ELEMENTS);
        let elements = 0..count.ok_or_else(too_large)? as u32;
        Ok(elements.map(|element| (tag | element << self.tag_bits(), Some(element))).collect())
    }

    fn lay_out(&mut self) -> Outcome {
        if self.address_space.end.is_some() {
            return Ok(());
        }
        let (cx, mut space, mut end) = (self.cx, AddressSpace::default(), FIRST_ADDRESS);
        for &object in &self.provenance.wide {
            let data = &self.survey.objects[object];
            let layout = self.layouts.of(data.contents(cx), None)?;
            for (tag, _) in self.tags(object)? {
                space.count += 1;
                if data.is_open_ended(cx) || self.layouts[layout].is_unsized {
                    continue;
                }
                space.bases.insert(tag, end);
                // The gap keeps the address just past one object apart from the start of the next.
                end = (self.layouts[layout].size | (BASE_ALIGNMENT - 1))
                    .checked_add(1)
                    .and_then(|room| end.checked_add(room))
                    .ok_or_else(too_large)?;
            }
        }
        self.address_space = AddressSpace { end: Some(end), ..space };
        Ok(())
    }
}

fn too_large() -> Diagnostic {
    Diagnostic::new(
        "objects whose addresses are 32-bit integers do not fit in 4 GiB, or are a large or unsized array of buffers",
    )
    .with_note("use a pointer size of 8")
}
