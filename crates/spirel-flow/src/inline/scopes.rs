//! Debug scopes in an inlined body, which each gain a `DebugInlinedAt` that names the call.

use rustc_hash::FxHashMap;
use spirel_ir::spirv::DebuginfoOp;
use spirel_ir::{Attrs, Builder, Const, ExtSet, GlobalData, Loc, Location, Op, Operand, Operands, View};

/// The positions of the optional `Inlined At` operand, counting the set and the opcode.
const IN_SCOPE: usize = 3;
const IN_INLINED_AT: usize = 4;
/// The position of the first line in a `DebugLine`.
const LINE_START: usize = 3;

/// The mapping of locations for one call.
pub(super) struct Scopes {
    call: Option<Loc>,
    /// For each `DebugInlinedAt` of the callee, and for none, the one that continues to the call.
    chains: FxHashMap<Option<Operand>, Operand>,
}

impl Scopes {
    pub(super) fn at(call: Option<Loc>) -> Self {
        Self { call, chains: FxHashMap::default() }
    }

    /// Where an instruction of the callee is once it is inlined. One with no location takes the call's.
    pub(super) fn map(&mut self, b: &mut Builder<'_>, loc: Option<Loc>) -> Option<Loc> {
        let cx = b.cx;
        let location = cx.location(loc);
        let (Some(scope), Some(call_scope)) = (location.debug_scope, cx.location(self.call).debug_scope)
        else {
            return loc.or(self.call);
        };
        let def = &cx[scope];
        let Some((head, chain)) = def.operands.split_at_checked(IN_SCOPE) else { return loc };
        let inlined_at = self.continue_chain(b, chain.first().copied(), call_scope);
        let operands: Operands = head.iter().copied().chain([inlined_at]).collect();
        let scope = cx.intern_const(def.op, cx.const_type(scope), &operands, def.attrs, def.ordinal);
        cx.loc(Location { debug_scope: Some(scope), ..location })
    }

    /// A copy of a chain of `DebugInlinedAt`s that ends at the call.
    fn continue_chain(&mut self, b: &mut Builder<'_>, first: Option<Operand>, call_scope: Const) -> Operand {
        if !self.chains.contains_key(&None) {
            self.chains.insert(None, self.declare_call(b, call_scope));
        }
        let mut links = Vec::new();
        let mut link = first;
        // The bound on its length ends a chain that is a cycle.
        while !self.chains.contains_key(&link) && links.len() < b.module.globals.len() {
            let node = link.and_then(|link| link.value()?.global());
            let node = node.filter(|&node| b.module[node].operands.len() >= IN_INLINED_AT);
            links.extend(node);
            link = node.and_then(|node| b.module[node].operands.get(IN_INLINED_AT).copied());
        }
        let mut rest = self.chains.get(&link).copied().unwrap_or(self.chains[&None]);
        for node in links.into_iter().rev() {
            let mut copy = b.module[node].clone();
            copy.operands.truncate(IN_INLINED_AT);
            copy.operands.push(rest);
            rest = b.module.add_global(copy).into();
            self.chains.insert(Some(node.into()), rest);
        }
        self.chains.get(&first).copied().unwrap_or(rest)
    }

    fn declare_call(&self, b: &mut Builder<'_>, call_scope: Const) -> Operand {
        let (cx, location) = (b.cx, b.cx.location(self.call));
        let def = &cx[call_scope];
        let View::Ext { set, args: scope, .. } = View::of(def.op, &def.operands) else {
            unreachable!("a scope is an extended instruction")
        };
        let debug_line =
            location.debug_line.and_then(|line| cx.as_uint(cx[line].operands.get(LINE_START)?.value()?));
        let line = debug_line.map(|line| line as u32).or(location.line.map(|it| it.line)).unwrap_or(0);
        let line = if set == ExtSet::SHADER_DEBUG { cx.u32(line).into() } else { Operand::Literal(line) };
        let head = [Operand::ExtSet(set), Operand::Literal(DebuginfoOp::DebugInlinedAt as u32), line];
        let operands = head.into_iter().chain(scope.iter().copied()).collect();
        b.module
            .add_global(GlobalData { op: Op::ExtInst.into(), ty: def.ty, attrs: Attrs::NONE, operands })
            .into()
    }
}
