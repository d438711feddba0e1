//! The bounds of an integer at one place in a function, from what is known of it anywhere and from
//! the branches that lead there.

use spirel_ir::{Block, Context, Function, Incoming, Inst, Module, Op, SideTable, Value, View};

use super::guards::{Guards, Place, Relation};
use crate::known::Known;

/// How many definitions a lower bound is followed through.
const MAX_DEPTH: u32 = 3;

pub(super) struct Bounds<'a> {
    pub(super) cx: &'a Context,
    pub(super) module: &'a Module,
    pub(super) function: &'a Function,
    pub(super) guards: Guards,
    pub(super) incoming: Incoming,
    pub(super) known: SideTable<Inst, Option<Known>>,
    /// The least that each block parameter can be.
    pub(super) floors: SideTable<Inst, Option<u64>>,
    /// The block of each instruction visited so far.
    pub(super) homes: SideTable<Inst, Option<Block>>,
}

impl Bounds<'_> {
    /// What is known of an integer at a place.
    pub(super) fn at(&self, value: Value, place: Place) -> Option<Known> {
        let known = self.anywhere(value)?;
        let bounds = self.guards.at(value, place).filter_map(|(relation, other)| match relation {
            Relation::Below => Some(self.anywhere(other)?.max.saturating_sub(1)),
            Relation::AtMost => Some(self.anywhere(other)?.max),
            _ => None,
        });
        Some(Known::new(known.ones, bounds.fold(known.max, u64::min)))
    }

    fn anywhere(&self, value: Value) -> Option<Known> {
        let any = Known::any(self.width(value)?);
        let known = value
            .inst()
            .and_then(|inst| self.known[inst])
            .or_else(|| self.cx.as_uint(value).map(Known::exactly));
        Some(known.map_or(any, |known| Known::new(known.ones & any.ones, known.max)))
    }

    /// The least that an integer can be at a place.
    pub(super) fn min(&self, value: Value, place: Place) -> u64 {
        self.min_within(value, place, MAX_DEPTH)
    }

    fn min_within(&self, value: Value, place: Place, depth: u32) -> u64 {
        let guarded =
            self.guards.at(value, place).map(|(relation, other)| match (relation, self.cx.as_uint(other)) {
                (Relation::Above, constant) => constant.unwrap_or(0).saturating_add(1),
                (Relation::AtLeast, Some(constant)) => constant,
                (Relation::Unequal, Some(0)) => 1,
                _ => 0,
            });
        let own = self.cx.as_uint(value).or_else(|| self.floors[value.inst()?]);
        let derived = depth.checked_sub(1).and_then(|depth| self.min_of_result(value, place, depth));
        let min = guarded.chain(own).chain(derived).max().unwrap_or(0);
        let unit = self.anywhere(value).and_then(|known| 1_u64.checked_shl(known.ones.trailing_zeros()));
        unit.and_then(|unit| min.checked_next_multiple_of(unit)).unwrap_or(min)
    }

    fn min_of_result(&self, value: Value, place: Place, depth: u32) -> Option<u64> {
        let (source, apply): (_, &dyn Fn(u64) -> Option<u64>) = match self.function.definition(value) {
            View::Unary { op: Op::UConvert, value } => (value, &Some),
            View::Binary { op, left, right } => (left, &move |number| {
                let constant = self.cx.as_uint(right)?;
                match op {
                    Op::IAdd => number.checked_add(constant),
                    Op::IMul => number.checked_mul(constant),
                    Op::ShiftLeftLogical => number.checked_mul(1_u64.checked_shl(constant.try_into().ok()?)?),
                    Op::ShiftRightLogical => number.checked_shr(constant.try_into().ok()?),
                    _ => None,
                }
            }),
            _ => return None,
        };
        // These keep order as long as they do not wrap.
        apply(self.at(source, place)?.max)
            .filter(|&max| Some(max) <= self.width(value).map(|it| Known::any(it).max))?;
        apply(self.min_within(source, place, depth))
    }

    /// How far `high` is at least above `low`, if it is sure not to be below.
    pub(super) fn gap(&self, low: Value, high: Value, place: Place) -> Option<u64> {
        let guarded = self.guards.at(low, place).filter_map(|guard| match guard {
            (Relation::Below, other) if other == high => Some(1),
            (Relation::AtMost, other) if other == high => Some(0),
            _ => None,
        });
        let is_part = matches!(
            self.function.definition(low),
            View::Binary { op: Op::ShiftRightLogical | Op::BitwiseAnd | Op::UDiv | Op::UMod, left, .. } if left == high
        );
        let by_bounds = self.at(low, place).and_then(|low| self.min(high, place).checked_sub(low.max));
        guarded.chain(by_bounds).chain(is_part.then_some(0)).max()
    }

    /// The bound of a parameter that counts up until it equals a limit which it cannot step over.
    pub(super) fn counter_limit(&self, header: Block, position: usize) -> Option<u64> {
        let function = self.function;
        let counter = Value::from(function[header].params[position]);
        let &[first, second] = &self.incoming[header] else { return None };
        let edges = if self.guards.dominators.dominates(header, first.from) {
            [second, first]
        } else {
            [first, second]
        };
        let [start, next] = edges.map(|edge| edge.arg(function, position));
        let [entering, repeating] = edges.map(|edge| Place { block: edge.from, leaving_for: Some(header) });
        let View::Binary { op: Op::IAdd, left, right } = function.definition(next) else { return None };
        let step = self
            .cx
            .as_uint(right)
            .filter(|&step| left == counter && step != 0 && self.is_multiple(start, step))?;

        // A test of the next value stops one step sooner, and so needs the start to be below the limit.
        let limits = [(counter, 0), (next, 1)].into_iter().flat_map(|(tested, margin)| {
            let unequal =
                self.guards.at(tested, repeating).filter(|&(relation, _)| relation == Relation::Unequal);
            let limits = unequal.filter_map(|(_, limit)| self.as_invariant(limit, header));
            let met = limits.filter(move |&it| {
                self.is_multiple(it, step) && self.gap(start, it, entering) >= Some(margin)
            });
            met.filter_map(move |limit| Some(self.at(limit, entering)?.max.saturating_sub(margin * step)))
        });
        limits.min()
    }

    /// A value from before a loop that is the same number as `value`.
    fn as_invariant(&self, value: Value, header: Block) -> Option<Value> {
        let is_invariant =
            |value: &Value| match value.inst().map(|inst| (self.function[inst].op, self.homes[inst])) {
                Some((_, Some(home))) => home != header && self.guards.dominators.dominates(home, header),
                Some((op, None)) => op == Op::FunctionParameter,
                None => true,
            };
        let extended = match self.function.definition(value) {
            View::Unary { op: Op::UConvert, value: source } if self.width(source) < self.width(value) => {
                Some(source)
            }
            _ => None,
        };
        [value].into_iter().chain(extended).find(is_invariant)
    }

    fn is_multiple(&self, value: Value, step: u64) -> bool {
        match self.cx.as_uint(value) {
            Some(number) => number.is_multiple_of(step),
            None => {
                step.is_power_of_two()
                    && self.anywhere(value).is_some_and(|known| known.ones & (step - 1) == 0)
            }
        }
    }

    pub(super) fn width(&self, value: Value) -> Option<u32> {
        self.cx.int_width(self.module.try_type_of(self.cx, self.function, value)?)
    }
}
