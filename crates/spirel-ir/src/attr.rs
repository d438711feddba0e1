//! Decorations, interned as sorted sets.

use std::ops::Index;

use smallvec::SmallVec;
use spirv::Decoration;

use crate::{Context, Operand};

/// An interned set of decorations. `cx[attrs]` lists them: the target's own, then each member's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attrs(u32);

/// One decoration.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Attr {
    /// The struct member that it applies to, or none for the target itself.
    pub member: Option<u16>,
    /// Which decoration it is.
    pub decoration: Decoration,
    /// The family of instruction that spells it.
    pub form: AttrForm,
    /// Its parameters.
    pub args: SmallVec<[Operand; 2]>,
}

/// The family of instruction that spells a decoration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AttrForm {
    /// `OpDecorate` and `OpMemberDecorate`.
    Plain,
    /// `OpDecorateId` and `OpMemberDecorateIdEXT`.
    Id,
    /// `OpDecorateString` and `OpMemberDecorateString`.
    String,
}

impl Attrs {
    /// The empty set.
    pub const NONE: Self = Self(0);
}

impl Attr {
    /// A decoration without parameters.
    pub fn flag(decoration: Decoration) -> Self {
        Self { member: None, decoration, form: AttrForm::Plain, args: SmallVec::new() }
    }

    /// A decoration with one literal parameter.
    pub fn number(decoration: Decoration, number: u32) -> Self {
        Self { args: SmallVec::from_slice(&[Operand::Literal(number)]), ..Self::flag(decoration) }
    }

    /// The same decoration on a member.
    pub fn on_member(self, member: usize) -> Self {
        Self { member: Some(u16::try_from(member).expect("an instruction has under 65,536 words")), ..self }
    }

    /// The first parameter, if it is a literal.
    #[inline]
    pub fn literal(&self) -> Option<u32> {
        self.args.first()?.literal()
    }

    #[inline]
    fn sort_key(&self) -> (Option<u16>, u32) {
        (self.member, self.decoration as u32)
    }
}

impl Context {
    /// Interns a set of decorations.
    pub fn attrs(&self, attrs: impl IntoIterator<Item = Attr>) -> Attrs {
        self.drain_attrs(&mut attrs.into_iter().collect())
    }

    /// Interns a set of decorations and empties their vector, so that it can be used again.
    pub fn drain_attrs(&self, attrs: &mut Vec<Attr>) -> Attrs {
        if attrs.is_empty() {
            return Attrs::NONE;
        }
        attrs.sort_by_key(Attr::sort_key);
        attrs.dedup();
        let set = &attrs[..];
        let position = self.attrs.intern(set, |known| **known == *set, || set.iter().cloned().collect());
        attrs.clear();
        Attrs(position as u32 + 1)
    }

    /// The set with `attr` added.
    pub fn with_attr(&self, attrs: Attrs, attr: Attr) -> Attrs {
        self.attrs(self[attrs].iter().cloned().chain([attr]))
    }

    /// The decorations of the set that `keep` accepts.
    pub fn filter_attrs(&self, attrs: Attrs, keep: impl Fn(&Attr) -> bool) -> Attrs {
        if self[attrs].iter().all(&keep) {
            return attrs;
        }
        self.attrs(self[attrs].iter().filter(|attr| keep(attr)).cloned())
    }

    /// Finds a decoration of the target itself.
    #[inline]
    pub fn attr(&self, attrs: Attrs, decoration: Decoration) -> Option<&Attr> {
        self[attrs].iter().take_while(|attr| attr.member.is_none()).find(|attr| attr.decoration == decoration)
    }

    /// Whether the target itself has a decoration.
    #[inline]
    pub fn has_attr(&self, attrs: Attrs, decoration: Decoration) -> bool {
        self.attr(attrs, decoration).is_some()
    }

    /// The literal parameter of a decoration of the target itself.
    #[inline]
    pub fn attr_number(&self, attrs: Attrs, decoration: Decoration) -> Option<u32> {
        self.attr(attrs, decoration)?.literal()
    }

    /// The decorations of one member.
    pub fn member_attrs(&self, attrs: Attrs, member: usize) -> &[Attr] {
        let position = |attr: &Attr| attr.member.map(usize::from);
        let rest = &self[attrs][self[attrs].partition_point(|attr| position(attr) < Some(member))..];
        &rest[..rest.iter().take_while(|attr| position(attr) == Some(member)).count()]
    }
}

impl Index<Attrs> for Context {
    type Output = [Attr];

    #[inline]
    fn index(&self, attrs: Attrs) -> &[Attr] {
        attrs.0.checked_sub(1).map_or(&[], |position| self.attrs.get(position as usize))
    }
}
