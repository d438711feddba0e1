//! The atomics and fences of OpenCL C that LLVM leaves as imports.

use spirel_ir::spirv::Scope;
use spirel_ir::{Builder, Diagnostic, Func, Inst, Op, Value};

use super::synchronization::{ALL_MEMORY, emit_atomic, emit_barrier};
use crate::lanes::Lanes;
use crate::library::Expansion;
use crate::prune::CASTS;

const FENCES: [&str; 3] = ["_Z9mem_fencej", "_Z14read_mem_fencej", "_Z15write_mem_fencej"];
const SUBGROUP_BARRIER: &str = "_Z17sub_group_barrierj";

/// Whether a kernel may import a function without anything exporting it, since lowering defines it.
pub fn is_built_in_function(symbol: &str) -> bool {
    Atomic::named(symbol).is_some()
        || FENCES.contains(&symbol)
        || symbol == SUBGROUP_BARRIER
        || CASTS.contains(&symbol)
}

/// Emits what a call to an imported function does.
pub(super) fn call(b: &mut Builder<'_>, inst: Inst, callee: Func) -> Expansion {
    let symbol =
        b.cx.linkage(b.module[callee].attrs).map(|(symbol, _)| b.cx.text(symbol)).unwrap_or_default();
    let (args, ty): (Lanes, _) = (b.function().args(inst).skip(1).collect(), b.type_of(inst.into()));
    let execution = (symbol == SUBGROUP_BARRIER).then_some(Scope::Subgroup);
    if execution.is_some() || FENCES.contains(&&*symbol) {
        emit_barrier(b, execution, Scope::Device, ALL_MEMORY);
        return Ok(None);
    }
    let is_integer = b.cx.int_width(ty).is_some();
    let atomic = Atomic::named(&symbol).filter(|atomic| is_integer || atomic.op == Op::AtomicExchange);
    let atomic = atomic.ok_or_else(|| {
        Diagnostic::new(format!("the function `{symbol}` is imported, and nothing defines it"))
            .with_note("link the module that exports it first")
    })?;
    let values: &[Value] = match (atomic.op, &args[..]) {
        (Op::AtomicIIncrement | Op::AtomicIDecrement, [_]) => &[],
        (Op::AtomicCompareExchange, &[_, expected, new]) => &[new, expected],
        (_, [_, value, ..]) => &[*value],
        _ => return Err(format!("`{symbol}` is called with too few arguments").into()),
    };
    Ok(emit_atomic(b, atomic.op, Some(ty), args[0], atomic.is_ordered, values))
}

#[derive(Debug, PartialEq, Eq)]
struct Atomic {
    op: Op,
    is_ordered: bool,
}

impl Atomic {
    /// Reads an Itanium symbol: `_Z`, the length of the name, the name, then the parameters.
    fn named(symbol: &str) -> Option<Self> {
        let (length, rest) = split_number(symbol.strip_prefix("_Z")?)?;
        let (name, params) = rest.split_at_checked(length)?;
        let name = name.strip_prefix("atomic_").or_else(|| name.strip_prefix("atom_"))?;
        let fetch = name.strip_prefix("fetch_").map(|name| name.trim_end_matches("_explicit"));
        let is_signed = matches!(pointee(params)?, 'i' | 'l');
        let op = match fetch.unwrap_or(name) {
            "add" => Op::AtomicIAdd,
            "sub" => Op::AtomicISub,
            "inc" => Op::AtomicIIncrement,
            "dec" => Op::AtomicIDecrement,
            "and" => Op::AtomicAnd,
            "or" => Op::AtomicOr,
            "xor" => Op::AtomicXor,
            "xchg" => Op::AtomicExchange,
            "cmpxchg" => Op::AtomicCompareExchange,
            "min" if is_signed => Op::AtomicSMin,
            "max" if is_signed => Op::AtomicSMax,
            "min" => Op::AtomicUMin,
            "max" => Op::AtomicUMax,
            _ => return None,
        };
        Some(Self { op, is_ordered: fetch.is_some() })
    }
}

fn split_number(text: &str) -> Option<(usize, &str)> {
    let rest = text.trim_start_matches(|letter: char| letter.is_ascii_digit());
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}

/// The letter of the type that the first parameter points to, past its qualifiers.
fn pointee(params: &str) -> Option<char> {
    let mut rest = params.strip_prefix('P')?;
    while let Some(qualifier) = rest.trim_start_matches(['V', 'K', 'r']).strip_prefix('U') {
        let (length, named) = split_number(qualifier)?;
        rest = named.get(length..)?;
    }
    rest.trim_start_matches(['V', 'K', 'r']).chars().next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pointee_decides_between_signed_and_unsigned() {
        let op = |symbol| Atomic::named(symbol).map(|atomic| atomic.op);
        assert_eq!(op("_Z10atomic_minPU3AS1Vii"), Some(Op::AtomicSMin));
        assert_eq!(op("_Z10atomic_minPU3AS3Vjj"), Some(Op::AtomicUMin));
        assert_eq!(op("_Z8atom_maxPU3AS1Vll"), Some(Op::AtomicSMax));
        assert_eq!(op("_Z25atomic_fetch_max_explicitPU3AS4VU7_Atomicii12memory_order"), Some(Op::AtomicSMax));
        assert_eq!(op("_Z10atomic_mid"), None);
        assert_eq!(op("_Z99atomic_minPii"), None);
    }
}
