//! SSA construction for slots.
//!
//! Each slot's joins are its iterated dominance frontier, but one gets a parameter only when a read
//! asks for it, and reads find their definition by binary search. A slot therefore costs what its
//! own accesses and joins do, however many blocks lie between them.

use std::collections::VecDeque;
use std::ops::Range;

use smallvec::SmallVec;
use spirel_ir::{
    Block, Builder, Cfg, Const, Context, Dominators, Edges, Function, Incoming, Inst, Op, SideTable, Str,
    Table, Value, handle,
};

handle! {
    /// One variable to be put in SSA form.
    pub(super) struct Slot;
}

/// Takes the reads and writes of one block after another, then connects them.
#[derive(Default)]
pub(super) struct Ssa(Table<Slot, SlotData>);

struct SlotData {
    initial: Const,
    name: Option<Str>,
    /// The last value that each block gives it.
    writes: Vec<(Block, Value)>,
    /// A stand-in for its value at the start of each block that reads that.
    reads: Vec<(Block, Inst)>,
}

impl Ssa {
    pub(super) fn add_slot(&mut self, initial: Const, name: Option<Str>) -> Slot {
        self.0.push(SlotData { initial, name, writes: Vec::new(), reads: Vec::new() })
    }

    pub(super) fn set(&mut self, b: &Builder<'_>, slot: Slot, value: Value) {
        let writes = &mut self.0[slot].writes;
        writes.pop_if(|(block, _)| *block == b.block());
        writes.push((b.block(), value));
    }

    pub(super) fn get(&mut self, b: &mut Builder<'_>, slot: Slot) -> Value {
        let (data, block, cx) = (&mut self.0[slot], b.block(), b.cx);
        match (data.writes.last(), data.reads.last()) {
            (Some(&(writer, value)), _) if writer == block => value,
            (_, Some(&(reader, stand_in))) if reader == block => stand_in.into(),
            _ => {
                let stand_in = b.function_mut().create(Op::Undef, Some(cx.const_type(data.initial)), &[]);
                data.reads.push((block, stand_in));
                stand_in.into()
            }
        }
    }

    /// Adds the block parameters that the reads need, and replaces the stand-ins.
    pub(super) fn finish(self, cx: &Context, function: &mut Function) {
        let graph = &Graph::of(function);
        let points = &mut Points::new(function.block_count());
        for slot in self.0.values().iter().filter(|slot| !slot.reads.is_empty()) {
            points.place(graph, slot);
            let mut connector = Connector { cx, function, graph, slot, points, open: VecDeque::new() };
            for &(block, stand_in) in &slot.reads {
                let value = connector.value_at_start(block);
                connector.function.forward(stand_in, value);
            }
            connector.pass_arguments();
        }
        function.sweep();
    }
}

struct Graph {
    dominators: Dominators,
    frontiers: SideTable<Block, SmallVec<[Block; 2]>>,
    incoming: Incoming,
}

impl Graph {
    fn of(function: &Function) -> Self {
        let cfg = Cfg::of(function, Edges::Executable);
        let dominators = Dominators::of(&cfg);
        let mut frontiers = SideTable::filled(function.block_count(), SmallVec::<[Block; 2]>::new());
        for &join in cfg.reverse_postorder() {
            for &predecessor in cfg.predecessors(join) {
                let above = std::iter::successors(Some(predecessor), |&block| dominators.parent(block));
                for block in above.take_while(|&block| Some(block) != dominators.parent(join)) {
                    if frontiers[block].last() == Some(&join) {
                        break;
                    }
                    frontiers[block].push(join);
                }
            }
        }
        Self { dominators, frontiers, incoming: Incoming::of(function) }
    }
}

/// The blocks at which one slot's value changes.
struct Points {
    blocks: Vec<Block>,
    states: SideTable<Block, Point>,
    /// From each position in dominator preorder on, the nearest of them that dominates.
    nearest: Vec<(usize, Option<Block>)>,
}

#[derive(Clone, Copy, Default)]
struct Point {
    written: Option<Value>,
    joins: bool,
    param: Option<Inst>,
}

impl Points {
    fn new(block_count: usize) -> Self {
        Self {
            blocks: Vec::new(),
            states: SideTable::filled(block_count, Point::default()),
            nearest: Vec::new(),
        }
    }

    fn place(&mut self, graph: &Graph, slot: &SlotData) {
        self.blocks.drain(..).for_each(|block| self.states[block] = Point::default());
        for &(block, value) in &slot.writes {
            self.states[block].written = Some(value);
            self.blocks.push(block);
        }
        self.add_joins(graph, region_of_reads(&graph.dominators, slot));
        self.index(&graph.dominators);
    }

    fn add_joins(&mut self, graph: &Graph, region: Range<usize>) {
        let mut next = 0;
        while let Some(&block) = self.blocks.get(next) {
            let frontier = graph.frontiers[block].iter();
            for &join in frontier.filter(|&&join| region.contains(&graph.dominators.subtree(join).start)) {
                let state = &mut self.states[join];
                if !std::mem::replace(&mut state.joins, true) && state.written.is_none() {
                    self.blocks.push(join);
                }
            }
            next += 1;
        }
    }

    fn index(&mut self, dominators: &Dominators) {
        self.blocks.sort_unstable_by_key(|&block| dominators.subtree(block).start);
        self.nearest.clear();
        let mut open: Vec<Block> = Vec::new();
        for block in self.blocks.iter().copied().map(Some).chain([None]) {
            let start = block.map_or(usize::MAX, |block| dominators.subtree(block).start);
            while let Some(closed) = open.pop_if(|it| dominators.subtree(*it).end <= start) {
                self.nearest.push((dominators.subtree(closed).end, open.last().copied()));
            }
            self.nearest.push((start, block));
            open.extend(block);
        }
    }

    fn nearest_to(&self, dominators: &Dominators, block: Block) -> Option<Block> {
        let position = dominators.subtree(block).next()?;
        self.nearest[..self.nearest.partition_point(|&(start, _)| start <= position)].last()?.1
    }
}

/// The positions in preorder below the lowest write that dominates all reads. A join anywhere else
/// reaches them only through that write.
fn region_of_reads(dominators: &Dominators, slot: &SlotData) -> Range<usize> {
    let reads = || slot.reads.iter().map(|&(block, _)| dominators.subtree(block).start);
    let ends = [reads().min(), reads().max()];
    let subtrees = slot.writes.iter().map(|&(block, _)| dominators.subtree(block));
    let below = subtrees.map(|subtree| subtree.start + 1..subtree.end);
    let regions = below.filter(|region| ends.iter().flatten().all(|end| region.contains(end)));
    regions.max_by_key(|region| region.start).unwrap_or(0..usize::MAX)
}

struct Connector<'a> {
    cx: &'a Context,
    function: &'a mut Function,
    graph: &'a Graph,
    slot: &'a SlotData,
    points: &'a mut Points,
    /// The blocks whose new parameter has no arguments yet.
    open: VecDeque<Block>,
}

impl Connector<'_> {
    fn value_at_start(&mut self, block: Block) -> Value {
        match self.graph.dominators.parent(block) {
            _ if self.points.states[block].joins => self.param_of(block),
            Some(parent) => self.value_at_end(parent),
            None => self.slot.initial.into(),
        }
    }

    fn value_at_end(&mut self, block: Block) -> Value {
        match self.points.nearest_to(&self.graph.dominators, block) {
            Some(point) => self.points.states[point].written.unwrap_or_else(|| self.param_of(point)),
            None => self.slot.initial.into(),
        }
    }

    fn param_of(&mut self, block: Block) -> Value {
        let param = self.points.states[block].param.get_or_insert_with(|| {
            let param = self.function.add_block_param(block, self.cx.const_type(self.slot.initial));
            self.function.names.extend(self.slot.name.map(|name| (param, name)));
            self.open.push_back(block);
            param
        });
        (*param).into()
    }

    fn pass_arguments(&mut self) {
        while let Some(block) = self.open.pop_front() {
            for arrival in &self.graph.incoming[block] {
                let value = self.value_at_end(arrival.from);
                self.function[arrival.from].edges[arrival.edge].args.push(value);
            }
        }
    }
}
