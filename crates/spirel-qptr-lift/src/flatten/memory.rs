//! What may have been stored where in one object, regardless of when.

use super::congruence::Span;
use super::origin::Origin;
use crate::object::Object;

/// Past this many spans of one kind, they are joined into one.
const MAX_SPANS: usize = 32;

#[derive(Clone, Default)]
pub(super) struct Contents {
    pub(super) pointers: Vec<(Span, Origin)>,
    /// Where anything but a pointer was stored. A pointer read from there is made from an integer.
    pub(super) numbers: Vec<Span>,
    /// Whether each kind has been joined, after which it stays one span.
    joined: [bool; 2],
}

impl Contents {
    /// Notes a store of a pointer, and returns whether that is news.
    pub(super) fn add_pointer(&mut self, span: Span, origin: &Origin, widened: &mut Vec<Object>) -> bool {
        if let Some((_, known)) = self
            .pointers
            .iter_mut()
            .find(|(known, _)| *known == span || (self.joined[0] && known.contains(span)))
        {
            return known.join(origin, widened);
        }
        self.pointers.push((span, origin.clone()));
        self.joined[0] |= self.pointers.len() > MAX_SPANS;
        if self.joined[0] {
            let all = self.pointers.drain(..).reduce(|(all, mut joined), (span, origin)| {
                joined.join(&origin, widened);
                (all.join(span), joined)
            });
            self.pointers.extend(all);
        }
        true
    }

    /// Notes a store of anything else, and returns whether that is news.
    pub(super) fn add_number(&mut self, span: Span) -> bool {
        if self.numbers.iter().any(|known| known.contains(span)) {
            return false;
        }
        self.numbers.push(span);
        self.joined[1] |= self.numbers.len() > MAX_SPANS;
        if self.joined[1] {
            let all = self.numbers.drain(..).reduce(Span::join);
            self.numbers.extend(all);
        }
        true
    }

    /// What an access may find.
    pub(super) fn within(&self, span: Span) -> Self {
        Self {
            pointers: self.pointers.iter().filter(|(known, _)| known.overlaps(span)).cloned().collect(),
            numbers: self.numbers.iter().copied().filter(|known| known.overlaps(span)).collect(),
            joined: self.joined,
        }
    }
}
