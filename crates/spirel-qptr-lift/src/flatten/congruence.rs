//! Sets of offsets: arithmetic progressions, and the bytes that accesses along one touch.

use num_integer::gcd;

/// The offsets `residue + n * modulus`. With a modulus of 0 that is one offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Congruence {
    pub(super) residue: i64,
    pub(super) modulus: u32,
}

impl Congruence {
    pub(super) const ZERO: Self = Self { residue: 0, modulus: 0 };
    pub(super) const ANY: Self = Self { residue: 0, modulus: 1 };

    pub(super) fn new(residue: i64, modulus: u32) -> Self {
        // Offsets have 32 bits, so one that has drifted far beyond is known only by its low ones.
        let modulus = if modulus == 0 && residue.unsigned_abs() >= 1 << 40 { 1 << 31 } else { modulus };
        Self { residue: residue.checked_rem_euclid(modulus.into()).unwrap_or(residue), modulus }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self::new(self.residue + other.residue, gcd(self.modulus, other.modulus))
    }

    pub(super) fn negated(self) -> Self {
        Self::new(-self.residue, self.modulus)
    }

    /// The smallest progression that holds both.
    pub(super) fn join(self, other: Self) -> Self {
        let modulus = gcd(u64::from(gcd(self.modulus, other.modulus)), self.residue.abs_diff(other.residue));
        Self::new(self.residue, modulus.try_into().unwrap_or_else(|_| 1 << modulus.trailing_zeros().min(31)))
    }
}

/// The bytes of accesses of `size` that start at offsets of a progression from `first` to `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub(super) starts: Congruence,
    pub(super) first: i64,
    pub(super) last: i64,
    pub(super) size: i64,
}

/// Past the end of any object, and far from overflow.
pub(super) const FAR: i64 = 1 << 42;

impl Span {
    pub(super) const EVERYTHING: Self = Self { starts: Congruence::ANY, first: -FAR, last: FAR, size: 1 };

    /// The span of a pointer's accesses, given where the pointer can be.
    pub(super) fn moved_by(self, offsets: Congruence) -> Self {
        let (first, last) =
            if offsets.modulus == 0 { (offsets.residue, offsets.residue) } else { (-FAR, FAR) };
        self.moved_within(offsets, first, last)
    }

    fn moved_within(self, offsets: Congruence, first: i64, last: i64) -> Self {
        let [first, last] = [self.first + first, self.last + last].map(|end| end.clamp(-FAR, FAR));
        Self { starts: self.starts.plus(offsets), first, last, size: self.size }
    }

    /// Where a copy from `from` to `to` can put the accesses of this span that it touches.
    pub(super) fn copied(self, from: Self, to: Self) -> Self {
        let moved = self.moved_within(
            to.starts.plus(from.starts.negated()),
            to.first - from.last,
            to.last - from.first,
        );
        Self {
            first: moved.first.max(to.first - self.size + 1),
            last: moved.last.min(to.last + to.size - 1),
            ..moved
        }
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        let meet = self.first < other.last + other.size && other.first < self.last + self.size;
        let modulus = i64::from(gcd(self.starts.modulus, other.starts.modulus));
        let gap = (other.starts.residue - self.starts.residue).checked_rem_euclid(modulus);
        meet && gap.is_none_or(|gap| gap < self.size || modulus - gap < other.size)
    }

    pub(super) fn contains(self, other: Self) -> bool {
        self.starts.join(other.starts) == self.starts
            && self.first <= other.first
            && other.last <= self.last
            && other.size <= self.size
    }

    /// A span that holds both. It has no ends, so that repeated joins soon stop growing.
    pub(super) fn join(self, other: Self) -> Self {
        Self {
            starts: self.starts.join(other.starts),
            first: -FAR,
            last: FAR,
            size: self.size.max(other.size),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn random_span(rng: &mut fastrand::Rng) -> Span {
        let (first, step) = (rng.i64(0..24), rng.u32(0..13));
        Span {
            starts: Congruence::new(first, step),
            first,
            last: first + i64::from(step) * rng.i64(0..4),
            size: rng.i64(1..9),
        }
    }

    fn starts(span: Span) -> impl Iterator<Item = i64> {
        (span.first..=span.last)
            .filter(move |&start| span.starts.join(Congruence::new(start, 0)) == span.starts)
    }

    fn bytes(span: Span) -> BTreeSet<i64> {
        starts(span).flat_map(|start| start..start + span.size).collect()
    }

    #[test]
    fn spans_that_share_a_byte_overlap() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let mut told_apart = 0;
        for _ in 0..5_000 {
            let (a, b) = (random_span(rng), random_span(rng));
            assert!(a.overlaps(b) || bytes(a).is_disjoint(&bytes(b)), "{a:?} {b:?}");
            told_apart += usize::from(!a.overlaps(b));
        }
        assert!(told_apart > 1_000);
    }

    #[test]
    fn a_copy_puts_bytes_only_where_its_span_says() {
        let rng = &mut fastrand::Rng::with_seed(2);
        for _ in 0..2_000 {
            let (cell, from) = (random_span(rng), random_span(rng));
            let to = Span { size: from.size, ..random_span(rng) };
            let landed = bytes(cell.copied(from, to));
            for (source, target) in
                starts(from).flat_map(|source| starts(to).map(move |target| (source, target)))
            {
                let mut moved =
                    bytes(cell).into_iter().filter(|byte| (source..source + from.size).contains(byte));
                assert!(
                    moved.all(|byte| landed.contains(&(byte - source + target))),
                    "{cell:?} {from:?} {to:?}"
                );
            }
        }
    }
}
