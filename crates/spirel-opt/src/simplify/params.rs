//! Block parameters that always take the same value.

use spirel_ir::spirv::Decoration;
use spirel_ir::{Arrival, Block, Context, Function, Incoming, Inst, Op, Value};

/// Chains of parameters resolve in one pass along the blocks, and nests of loops in one pass back.
const MAX_PASSES: usize = 8;

/// Forwards each such parameter to its value, and returns whether there was any.
pub(super) fn forward_trivial(cx: &Context, function: &mut Function) -> bool {
    let mut blocks: Vec<Block> =
        function.blocks().filter(|&block| !function[block].params.is_empty()).collect();
    if blocks.is_empty() {
        return false;
    }
    let incoming = Incoming::of(function);
    let mut changed = false;
    for _ in 0..MAX_PASSES {
        let mut found = false;
        for &block in &blocks {
            for position in 0..function[block].params.len() {
                let param = function[block].params[position];
                if let Some(value) = only_input(cx, function, param, &incoming[block], position) {
                    function.forward(param, value);
                    found = true;
                }
            }
        }
        if !found {
            break;
        }
        changed = true;
        blocks.reverse();
    }
    function.sweep();
    changed
}

fn only_input(
    cx: &Context,
    function: &Function,
    param: Inst,
    edges: &[Arrival],
    position: usize,
) -> Option<Value> {
    if !function[param].op.is_live() || cx.has_attr(function[param].attrs, Decoration::NonUniform) {
        return None;
    }
    let (mut only, mut undefined) = (None, None);
    for edge in edges {
        let value = function.resolve(edge.arg(function, position));
        if value.constant().is_some_and(|constant| cx[constant].op == Op::Undef) {
            undefined = Some(value);
        } else if value != param.into() && only.replace(value).is_some_and(|other| other != value) {
            return None;
        }
    }
    // In place of an undefined value any other will do, if it is there on every path.
    let is_everywhere = |value: &Value| {
        value
            .inst()
            .is_none_or(|it| function[it].op == Op::FunctionParameter || function.variable(cx, it).is_some())
    };
    match (only, undefined) {
        (Some(_), Some(_)) => only.filter(is_everywhere),
        _ => only.or(undefined),
    }
}
