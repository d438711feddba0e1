//! Which objects each pointer may point into, and at which offsets.
//!
//! The analysis is by inclusion, with a cap on each pointer's set. Objects that overflow a cap, or
//! whose addresses become integers, form the one *wide set*, which is summarized as if it were an
//! object. So the work is near-linear however pointers are mixed.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirel_ir::{Context, Diagnostics, Func, Handle, Inst, Module, SideTable};
use spirel_layout::Layouts;

use super::congruence::{Congruence, Span};
use super::constraints::{Base, Constraint, Constraints, Node, Source};
use super::memory::Contents;
use super::origin::Origin;
use crate::object::Object;
use crate::place::Place;
use crate::survey::Survey;

pub(super) struct Provenance {
    nodes: FxHashMap<(Func, Option<Inst>), Node>,
    origins: SideTable<Node, Origin>,
    memories: Vec<Memory>,
    /// The loads that may find a number where they read a pointer.
    raw_loads: FxHashSet<Node>,
    /// The wide set, in the order that objects joined it.
    pub(super) wide: Vec<Object>,
    /// Whether the number of any address can be seen.
    pub(super) has_exposure: bool,
    pub(super) has_narrow_integers: bool,
    /// The loads of pointers.
    pub(super) loads: Vec<Node>,
}

#[derive(Clone, Default)]
struct Memory {
    contents: Contents,
    readers: Vec<usize>,
    is_wide: bool,
    /// Whether its bytes can also be reached otherwise: by the host, a stage or another variable.
    is_external: bool,
}

/// What stores through wide pointers may have put in any object of the wide set.
const WIDE_STORES: usize = 0;
/// What loads through wide pointers may find: that, and the contents of all those objects.
const WIDE_LOADS: usize = 1;

fn memory_of(object: Object) -> usize {
    object.index() + 2
}

impl Provenance {
    pub(super) fn of(
        cx: &Context,
        module: &Module,
        layouts: &mut Layouts<'_>,
        survey: &Survey,
    ) -> Result<Self, Diagnostics> {
        let Constraints { nodes, list, has_narrow_integers } = Constraints::of(cx, module, layouts, survey)?;
        let mut memories = vec![Memory::default(); survey.objects.len() + 2];
        for (object, data) in survey.objects.iter() {
            let memory = &mut memories[memory_of(object)];
            memory.is_external = !data.is_internal() || data.is_workgroup_block(cx, module);
            if memory.is_external || data.variable.initializer.is_some() {
                memory.contents.add_number(Span::EVERYTHING);
            }
        }
        let origins = SideTable::filled(nodes.len(), Origin::default());
        let loads = list
            .iter()
            .filter_map(|it| if let Constraint::Read { to, .. } = it { *to } else { None })
            .collect();
        let (raw_loads, wide) = Default::default();
        let known = Self {
            nodes,
            origins,
            memories,
            raw_loads,
            wide,
            has_exposure: false,
            has_narrow_integers,
            loads,
        };
        Ok(Solver::new(known, &list).run(&list))
    }

    pub(super) fn node(&self, func: Func, inst: Option<Inst>) -> Option<Node> {
        self.nodes.get(&(func, inst)).copied()
    }

    pub(super) fn of_node(&self, node: Option<Node>) -> Origin {
        node.map(|node| self.origins[node].clone()).unwrap_or_default()
    }

    pub(super) fn of_place(&self, cx: &Context, func: Func, place: &Place) -> Origin {
        self.of_source(&Source::from_place(cx, place, |anchor| self.node(func, Some(anchor))))
    }

    /// Whether a load may find an integer that stands for a pointer.
    pub(super) fn is_raw(&self, load: Option<Node>) -> bool {
        load.is_some_and(|load| self.raw_loads.contains(&load))
    }

    pub(super) fn is_wide(&self, object: Object) -> bool {
        self.memories[memory_of(object)].is_wide
    }

    /// Whether pointers, as opposed to their addresses, may be stored in an object.
    pub(super) fn holds_pointers(&self, object: Object) -> bool {
        let memory = &self.memories[memory_of(object)];
        let through_wide = memory.is_wide && !self.memories[WIDE_STORES].contents.pointers.is_empty();
        !memory.is_external && (through_wide || !memory.contents.pointers.is_empty())
    }

    fn of_base(&self, base: Base) -> Origin {
        match base {
            Base::Object(object) => Origin::single(Some(object), Congruence::ZERO),
            Base::Node(node) => self.origins[node].clone(),
            Base::Null => Origin::single(None, Congruence::ZERO),
            Base::Undefined => Origin::default(),
            Base::Integer => Origin::anywhere(),
        }
    }

    fn of_source(&self, source: &Source) -> Origin {
        let origin = self.of_base(source.base).moved_by(source.span.starts);
        Origin { is_non_uniform: origin.is_non_uniform || source.is_non_uniform, ..origin }
    }

    /// Each memory that an access may touch, and where in it. `wide` stands for the wide set.
    fn touched(&self, at: &Source, wide: usize) -> SmallVec<[(usize, Span); 4]> {
        let origin = self.of_base(at.base);
        let targets =
            origin.targets.iter().filter_map(|&(object, offsets)| Some((memory_of(object?), offsets)));
        let all = targets.chain(origin.wide.map(|offsets| (wide, offsets))).filter(|_| at.span.size != 0);
        all.map(|(memory, offsets)| (memory, at.span.moved_by(offsets))).collect()
    }
}

struct Solver {
    known: Provenance,
    users: SideTable<Node, SmallVec<[usize; 2]>>,
    reading: FxHashSet<(usize, usize)>,
    queue: VecDeque<usize>,
    is_queued: Vec<bool>,
    /// Objects on their way into the wide set.
    widened: Vec<Object>,
}

impl Solver {
    fn new(known: Provenance, constraints: &[Constraint]) -> Self {
        let mut users = SideTable::filled(known.origins.len(), SmallVec::new());
        for (position, constraint) in constraints.iter().enumerate() {
            let sources = match *constraint {
                Constraint::Flow { from: only, .. }
                | Constraint::Read { at: only, .. }
                | Constraint::Expose(only) => [Some(only), None],
                Constraint::Write { value, at } => [value, Some(at)],
                Constraint::Copy { to, from } => [Some(to), Some(from)],
            };
            for source in sources.into_iter().flatten() {
                if let Base::Node(node) = source.base {
                    users[node].push(position);
                }
            }
        }
        let (queue, is_queued) = ((0..constraints.len()).collect(), vec![true; constraints.len()]);
        Self { known, users, reading: FxHashSet::default(), queue, is_queued, widened: Vec::new() }
    }

    fn run(mut self, constraints: &[Constraint]) -> Provenance {
        while let Some(position) = self.queue.pop_front() {
            self.is_queued[position] = false;
            match constraints[position] {
                Constraint::Flow { to, from, is_choice } => {
                    self.flow(to, self.known.of_source(&from), is_choice)
                }
                Constraint::Read { to, at } => self.load(position, to, &at),
                Constraint::Write { value, at } => self.store(value.map(|it| self.known.of_source(&it)), &at),
                Constraint::Copy { to, from } => self.copy(position, &to, &from),
                Constraint::Expose(source) => self.expose(&self.known.of_source(&source)),
            }
            while let Some(object) = self.widened.pop() {
                self.widen(object);
            }
        }
        self.known
    }

    fn wake(queue: &mut VecDeque<usize>, is_queued: &mut [bool], constraints: &[usize]) {
        queue.extend(
            constraints.iter().filter(|&&position| !std::mem::replace(&mut is_queued[position], true)),
        );
    }

    fn wake_readers(&mut self, memory: usize) {
        Self::wake(&mut self.queue, &mut self.is_queued, &self.known.memories[memory].readers);
    }

    fn flow(&mut self, to: Node, mut origin: Origin, is_choice: bool) {
        origin.is_chosen |= is_choice;
        if self.known.origins[to].join(&origin, &mut self.widened) {
            Self::wake(&mut self.queue, &mut self.is_queued, &self.users[to]);
        }
    }

    fn expose(&mut self, origin: &Origin) {
        self.known.has_exposure = true;
        self.widened.extend(origin.objects());
    }

    fn widen(&mut self, object: Object) {
        let memory = &mut self.known.memories[memory_of(object)];
        if std::mem::replace(&mut memory.is_wide, true) {
            return;
        }
        self.known.wide.push(object);
        let Contents { pointers, numbers, .. } = memory.contents.clone();
        pointers.iter().for_each(|(span, origin)| self.write(WIDE_LOADS, *span, Some(origin)));
        numbers.into_iter().for_each(|span| self.write(WIDE_LOADS, span, None));
        self.wake_readers(memory_of(object));
    }

    /// What an access may find, with the span that it has in each memory.
    fn read(&mut self, reader: usize, at: &Source) -> Vec<(Span, Contents)> {
        let mut found = Vec::new();
        for (memory, span) in self.known.touched(at, WIDE_LOADS) {
            for memory in
                [memory].into_iter().chain(self.known.memories[memory].is_wide.then_some(WIDE_STORES))
            {
                if self.reading.insert((memory, reader)) {
                    self.known.memories[memory].readers.push(reader);
                }
                found.push((span, self.known.memories[memory].contents.within(span)));
            }
        }
        found
    }

    fn load(&mut self, reader: usize, to: Option<Node>, at: &Source) {
        for (_, found) in self.read(reader, at) {
            let Some(to) = to else {
                found.pointers.iter().for_each(|(_, origin)| self.expose(origin));
                continue;
            };
            if !found.numbers.is_empty() {
                self.known.raw_loads.insert(to);
                self.known.has_exposure = true;
                self.flow(to, Origin::anywhere(), true);
            }
            found.pointers.into_iter().for_each(|(_, origin)| self.flow(to, origin, true));
        }
    }

    fn store(&mut self, pointer: Option<Origin>, at: &Source) {
        for (memory, span) in self.known.touched(at, WIDE_STORES) {
            self.write(memory, span, pointer.as_ref());
        }
    }

    fn copy(&mut self, reader: usize, to: &Source, from: &Source) {
        let targets = self.known.touched(to, WIDE_STORES);
        for (source, found) in self.read(reader, from) {
            let pointers = found.pointers.iter().map(|(span, origin)| (*span, Some(origin)));
            for (span, pointer) in pointers.chain(found.numbers.iter().map(|&span| (span, None))) {
                targets
                    .iter()
                    .for_each(|&(memory, target)| self.write(memory, span.copied(source, target), pointer));
            }
        }
    }

    fn write(&mut self, memory: usize, span: Span, pointer: Option<&Origin>) {
        let Memory { is_external, is_wide, .. } = self.known.memories[memory];
        // External memory has no room for tags, so only addresses survive there.
        if let Some(origin) = pointer.filter(|_| is_external || memory == WIDE_STORES) {
            self.expose(origin);
        }
        let contents = &mut self.known.memories[memory].contents;
        let is_news = match pointer {
            _ if is_external => false,
            Some(origin) => contents.add_pointer(span, origin, &mut self.widened),
            None => contents.add_number(span),
        };
        if is_news {
            self.wake_readers(memory);
            if is_wide || memory == WIDE_STORES {
                self.write(WIDE_LOADS, span, pointer);
            }
        }
    }
}
