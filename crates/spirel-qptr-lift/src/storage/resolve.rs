//! Finding the part of a type that lies at a symbolic offset.

use smallvec::SmallVec;
use spirel_ir::Bound;
use spirel_layout::{Count, Layout, LayoutData, Layouts, Shape};

use super::backing::Backing;
use crate::place::{Place, Term};

/// The indices from a whole to one of its parts.
pub(super) struct Path {
    pub(super) steps: SmallVec<[Step; 6]>,
    pub(super) part: Layout,
}

/// One index: a constant, plus some of the place's terms in units of `stride`.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) constant: i64,
    pub(super) stride: u32,
    terms: TermSet,
}

/// Positions in a place's terms.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct TermSet(u64);

/// Which ends of a part are ends of the whole object. No access goes past those.
#[derive(Clone, Copy)]
struct Ends {
    start: bool,
    end: bool,
}

/// The outermost part of a backing that is `wanted` and that the place is at for all its indices.
#[inline]
pub(super) fn resolve(
    layouts: &Layouts<'_>,
    backing: &Backing,
    place: &Place,
    wanted: &dyn Fn(&LayoutData) -> bool,
) -> Option<Path> {
    let all_terms = TermSet(1u64.checked_shl(place.terms.len() as u32)? - 1);
    let Backing { layout: whole, start, is_open_ended, .. } = *backing;
    let mut search = Search {
        layouts,
        start,
        terms: &place.terms,
        wanted,
        steps: SmallVec::new(),
        visits_left: MAX_VISITS,
    };
    let ends = Ends { start: true, end: !is_open_ended || layouts[whole].is_unsized };
    let part = search.descend(whole, place.offset, all_terms, ends)?;
    Some(Path { steps: search.steps, part })
}

impl Step {
    pub(super) fn terms(self, place: &Place) -> impl Iterator<Item = Term> + Clone {
        self.terms.of(&place.terms).map(|(_, term)| term)
    }
}

impl TermSet {
    #[inline]
    fn of(self, terms: &[Term]) -> impl Iterator<Item = (usize, Term)> + Clone {
        terms.iter().copied().enumerate().filter(move |&(position, _)| self.0 >> position & 1 == 1)
    }
}

struct Search<'a> {
    layouts: &'a Layouts<'a>,
    /// The offset of the object's first byte.
    start: u32,
    terms: &'a [Term],
    wanted: &'a dyn Fn(&LayoutData) -> bool,
    steps: SmallVec<[Step; 6]>,
    visits_left: u32,
}

/// Members that share an offset are tried in turn, and nesting them multiplies the tries.
const MAX_VISITS: u32 = 4096;

impl Search<'_> {
    fn descend(&mut self, layout: Layout, offset: i64, terms: TermSet, ends: Ends) -> Option<Layout> {
        let data = &self.layouts[layout];
        if offset == 0 && terms == TermSet(0) && (self.wanted)(data) {
            return Some(layout);
        }
        match data.shape {
            Shape::Struct { .. } => self.member(layout, offset, terms, ends),
            Shape::Sequence { element, stride, count } => {
                self.element(element, stride, count, offset, terms, ends)
            }
            Shape::Scalar | Shape::Opaque => None,
        }
    }

    fn member(&mut self, layout: Layout, offset: i64, terms: TermSet, ends: Ends) -> Option<Layout> {
        self.visits_left = self.visits_left.checked_sub(1)?;
        let fields = self.layouts.fields_by_offset(layout);
        let first = if self.steps.is_empty() { self.start } else { 0 };
        // A negative constant is made good by an index, which only the first member can take.
        let candidates =
            &fields[..fields.partition_point(|field| i64::from(field.offset) <= offset.max(first.into()))];
        let (start, depth) = (candidates.last()?.offset, self.steps.len());
        // Members of no size share their offset with the next one.
        candidates.iter().rev().take_while(|field| field.offset == start).find_map(|field| {
            let part = &self.layouts[field.layout];
            let is_last =
                field.offset.checked_add(part.size) == Some(self.layouts[layout].size) || part.is_unsized;
            let ends = Ends {
                start: ends.start && start == first,
                end: ends.end && is_last && start == fields[fields.len() - 1].offset,
            };
            self.steps.truncate(depth);
            self.steps.push(Step { constant: field.member.into(), stride: 0, terms: TermSet(0) });
            self.descend(field.layout, offset - i64::from(start), terms, ends)
        })
    }

    fn element(
        &mut self,
        element: Layout,
        stride: u32,
        count: Count,
        offset: i64,
        terms: TermSet,
        ends: Ends,
    ) -> Option<Layout> {
        let data = &self.layouts[element];
        let constant = match data.shape {
            // The columns of a row-major matrix interleave.
            Shape::Sequence { stride: row, .. } if data.matrix.is_some() && row > stride => {
                offset.rem_euclid(row.into())
            }
            _ => offset,
        }
        .checked_div_euclid(stride.into())?;
        let own = self.terms_at(stride, count, data.reserved.max(data.size), terms);
        if !self.stays_inside(constant, stride, count, own, ends) {
            return None;
        }
        self.steps.push(Step { constant, stride, terms: own });
        let is_whole = count == Count::Fixed(1) && stride == data.size && own == TermSet(0) && constant == 0;
        let ends = Ends { start: ends.start && is_whole, end: ends.end && is_whole };
        self.descend(element, offset - constant * i64::from(stride), TermSet(terms.0 & !own.0), ends)
    }

    /// The terms that step between elements, and not within one.
    fn terms_at(&self, stride: u32, count: Count, element_size: u32, terms: TermSet) -> TermSet {
        let (mut own, mut has_exact) = (TermSet(0), false);
        for (position, term) in terms.of(self.terms) {
            let is_exact = term.stride == stride && count.fixed().map(Bound::Below) == Some(term.bound);
            let fits_within = match term.bound {
                Bound::Below(1) => has_exact,
                Bound::Below(limit) => u64::from(limit - 1) * u64::from(term.stride) < element_size.into(),
                Bound::InArray | Bound::None => false,
            };
            if (is_exact && !has_exact) || (term.stride.is_multiple_of(stride) && !fits_within) {
                own.0 |= 1 << position;
                has_exact |= is_exact;
            }
        }
        own
    }

    /// Whether the index cannot leave the array without also leaving the object.
    fn stays_inside(&self, constant: i64, stride: u32, count: Count, own: TermSet, ends: Ends) -> bool {
        let (mut lowest, mut highest) = (Some(constant), Some(constant));
        for (_, term) in own.of(self.terms) {
            match term.bound {
                Bound::Below(limit) => {
                    highest = highest.and_then(|it| {
                        it.checked_add_unsigned(u64::from(limit - 1) * u64::from(term.stride / stride))
                    });
                }
                Bound::InArray => highest = None,
                Bound::None => (lowest, highest) = (None, None),
            }
        }
        let is_constant = own == TermSet(0);
        let is_own_index = constant == 0
            && own.0.is_power_of_two()
            && own.of(self.terms).all(|(_, it)| it.bound == Bound::InArray);
        let start_holds = lowest.is_some_and(|lowest| lowest >= 0) || (ends.start && !is_constant);
        let end_holds = match count {
            Count::Fixed(count) => highest.is_some_and(|it| it < count.into()) || (ends.end && !is_constant),
            Count::Specialized(_) => ends.end || is_own_index || highest == Some(0),
            Count::Runtime => true,
        };
        start_holds && end_holds
    }
}
