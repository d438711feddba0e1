//! Rewrites that leave every cycle a natural loop with one back edge, at a bearable depth.
//!
//! Each sends some edges through a new block, a hub, that passes control on to their targets.
//! Each tells whether it changed the function, after which the graph is out of date.

use std::collections::BTreeMap;

use spirel_grammar::MAX_CASES;
use spirel_ir::{Block, Function, SideTable};

use super::graph::Graph;
use super::hints::Hints;
use super::loops::Loops;
use super::route::{Label, Port, Router, jump, new_block};

/// Loops may nest 64 deep, or 512 if they are annotated, before those further in are collapsed.
const LOOP_ALLOWANCE: u32 = 512;
const UNANNOTATED_LOOP_COST: u32 = 8;

/// Puts a new entry block in front of one that is branched to or heads a loop.
pub(super) fn free_entry(function: &mut Function) {
    let entry = function.entry().expect("a function with a body");
    let is_target = function.blocks().any(|block| function[block].successors().any(|target| target == entry));
    if is_target || function[entry].loop_merge.is_some() {
        let first = function.add_block(None);
        jump(function, first, entry.into());
    }
}

/// Gives each cycle with several entries a hub as its header. Copying blocks instead can take
/// exponential space, and would part the invocations at a barrier.
pub(super) fn join_entries(
    function: &mut Function,
    graph: &Graph,
    hints: &mut Hints,
    router: &mut Router,
) -> bool {
    let is_irreducible = |block| graph.entries(block).any(|source| graph.retreats(source, block));
    if !graph.blocks().any(is_irreducible) {
        return false;
    }
    let tangles = tangles(graph);
    for block in graph.blocks() {
        if hints.of(block).targets().any(|target| tangles[target].is_some()) {
            hints.forget(block);
        }
    }
    // An edge that runs forward within the tangle can stay as it is.
    add_hubs(function, graph, router, |source, target| {
        let tangle = tangles[target]?;
        let sibling = graph.sibling_above(source, target);
        let is_inside = sibling.is_some_and(|sibling| tangles[sibling] == Some(tangle));
        (!is_inside || (sibling != Some(target) && graph.retreats(source, target))).then_some(tangle)
    })
}

/// A cycle has several entries exactly if it runs through siblings in the dominator tree.
/// This finds the strongly connected sets of siblings, by Kosaraju's method, and names each by its first block.
fn tangles(graph: &Graph) -> SideTable<Block, Option<Block>> {
    let mut tangles = SideTable::filled(graph.cfg.block_count(), None);
    let mut is_seen = SideTable::filled(graph.cfg.block_count(), false);
    let mut stack = Vec::new();
    for first in graph.blocks() {
        if !std::mem::replace(&mut is_seen[first], true) {
            stack.push(first);
        }
        while let Some(block) = stack.pop() {
            for sibling in graph.entries(block).filter_map(|source| graph.sibling_above(source, block)) {
                if !std::mem::replace(&mut is_seen[sibling], true) {
                    (tangles[first], tangles[sibling]) = (Some(first), Some(first));
                    stack.push(sibling);
                }
            }
        }
    }
    tangles
}

/// Joins the back edges of each unannotated loop. The hub becomes a merge block, which, unlike a
/// continue target, is sure to bring the invocations together for the next iteration.
pub(super) fn join_back_edges(
    function: &mut Function,
    graph: &Graph,
    hints: &Hints,
    router: &mut Router,
) -> bool {
    let mut has_several = SideTable::filled(graph.cfg.block_count(), false);
    for block in graph.blocks() {
        has_several[block] = !hints.of(block).is_loop && graph.latches(block).nth(1).is_some();
    }
    add_hubs(function, graph, router, |source, target| {
        (has_several[target] && graph.dominators.dominates(target, source)).then_some(target)
    })
}

/// Turns each nest of loops that lies too deep into one loop, whose header picks the place to resume.
pub(super) fn collapse_deep_nests(
    function: &mut Function,
    graph: &Graph,
    loops: &Loops,
    hints: &mut Hints,
    router: &mut Router,
) -> bool {
    let mut costs = SideTable::filled(graph.cfg.block_count(), 0);
    let mut nests: SideTable<Block, Option<Block>> = SideTable::filled(graph.cfg.block_count(), None);
    for header in graph.blocks().filter(|&block| loops.is_header(block)) {
        let outer = loops.around(header);
        let own = if hints.of(header).is_loop { 1 } else { UNANNOTATED_LOOP_COST };
        costs[header] = own + outer.map_or(0, |outer| costs[outer]);
        if let Some(outer) = outer.filter(|&outer| costs[outer] >= LOOP_ALLOWANCE) {
            nests[header] = Some(*nests[outer].get_or_insert(outer));
            hints.forget(outer);
            hints.forget(header);
        }
    }
    add_hubs(function, graph, router, |source, target| {
        nests[target].filter(|&outermost| outermost == target || graph.dominators.dominates(target, source))
    })
}

/// Sends the edges for which `hub_of` gives the same name through one hub.
fn add_hubs(
    function: &mut Function,
    graph: &Graph,
    router: &mut Router,
    hub_of: impl Fn(Block, Block) -> Option<Block>,
) -> bool {
    let label = |block| graph.cfg.position(block).expect("a reachable block") as Label;
    let mut hubs: BTreeMap<Label, Port> = BTreeMap::new();
    for source in graph.blocks() {
        for position in 0..function[source].edges.len() {
            let target = function[source].edges[position].target;
            let Some(name) = hub_of(source, target) else { continue };
            let port = hubs.entry(label(name)).or_default();
            let bundle = router.pick_up(function, (source, position), label(target));
            let mut exit = (source, position);
            if port.has_edge_from(source) {
                exit = (new_block(function), 0);
                function[source].edges[position] = exit.0.into();
                jump(function, exit.0, exit.0.into());
            }
            port.receive(exit, bundle);
        }
    }
    let has_changed = !hubs.is_empty();
    for port in hubs.into_values() {
        add_hub(function, port, router, |label| graph.cfg.reverse_postorder()[label as usize]);
    }
    has_changed
}

fn add_hub(function: &mut Function, port: Port, router: &mut Router, block_of: impl Fn(Label) -> Block) {
    let (mut hub, mut bundle) = router.gather(function, port, true);
    while bundle.len() > 2 {
        let limit = bundle.labels().nth(MAX_CASES).unwrap_or(Label::MAX);
        let Some(default) = router.switch(function, hub, &mut bundle, limit, &block_of) else { return };
        let next = new_block(function);
        function[hub].edges[default] = next.into();
        hub = next;
    }
    let first = bundle.nearest();
    let edge = router.deliver(function, &bundle, block_of(first));
    if bundle.len() == 1 {
        return jump(function, hub, edge);
    }
    router.fork(function, hub, &mut bundle, first, edge);
    function[hub].edges[1] = router.deliver(function, &bundle, block_of(bundle.nearest()));
}
