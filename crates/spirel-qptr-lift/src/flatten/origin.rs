//! What is known about where one pointer points.

use smallvec::{SmallVec, smallvec};

use super::congruence::Congruence;
use crate::object::Object;

/// Past this many objects a pointer is *wide*. The cap keeps the analysis linear.
pub(super) const MAX_TARGETS: usize = 8;

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Origin {
    /// Each object, or null, with the offsets into it. An undefined pointer has none.
    pub(super) targets: SmallVec<[(Option<Object>, Congruence); 2]>,
    /// Set, in place of targets, if it may be null or point into any object of the wide set.
    pub(super) wide: Option<Congruence>,
    /// Whether it went through a phi, a select or memory, so that invocations may differ in it.
    pub(super) is_chosen: bool,
    /// Whether it was marked `NonUniform`.
    pub(super) is_non_uniform: bool,
}

impl Origin {
    pub(super) fn single(object: Option<Object>, offsets: Congruence) -> Self {
        Self { targets: smallvec![(object, offsets)], ..Self::default() }
    }

    /// A pointer made from an integer.
    pub(super) fn anywhere() -> Self {
        Self { wide: Some(Congruence::ANY), is_chosen: true, ..Self::default() }
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = Object> {
        self.targets.iter().filter_map(|&(object, _)| object)
    }

    /// Its offsets, whatever the object.
    pub(super) fn offsets(&self) -> Congruence {
        self.targets
            .iter()
            .map(|&(_, offsets)| offsets)
            .chain(self.wide)
            .reduce(Congruence::join)
            .unwrap_or(Congruence::ZERO)
    }

    pub(super) fn moved_by(mut self, step: Congruence) -> Self {
        self.targets
            .iter_mut()
            .map(|(_, offsets)| offsets)
            .chain(&mut self.wide)
            .for_each(|offsets| *offsets = offsets.plus(step));
        self
    }

    /// Takes in another origin, and returns whether that changed it. The objects that it stops
    /// listing go to `widened`.
    pub(super) fn join(&mut self, other: &Self, widened: &mut Vec<Object>) -> bool {
        let before = self.clone();
        self.is_chosen |= other.is_chosen;
        self.is_non_uniform |= other.is_non_uniform;
        for &(object, offsets) in &other.targets {
            match self.targets.binary_search_by_key(&object, |&(known, _)| known) {
                Ok(position) => self.targets[position].1 = self.targets[position].1.join(offsets),
                Err(position) => self.targets.insert(position, (object, offsets)),
            }
        }
        self.wide = self.wide.into_iter().chain(other.wide).reduce(Congruence::join);
        if self.wide.is_some() || self.targets.len() > MAX_TARGETS {
            self.wide = Some(self.offsets());
            widened.extend(self.targets.drain(..).filter_map(|(object, _)| object));
        }
        *self != before
    }
}
