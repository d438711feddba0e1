//! Inferring capabilities and extensions from use.
//!
//! The grammar says what each opcode and enumerant needs. What depends on types is in [`typed`].

mod choice;
mod operands;
mod typed;

use spirel_grammar::{OperandKind, Signature};
use spirel_ir::spirv::{AddressingModel, Capability};
use spirel_ir::{
    Attrs, Const, Context, Diagnostics, Faults, Function, Module, Opcode, Operand, Site, SparseTable, Type,
};

use self::choice::Needs;
use self::operands::Reader;
use self::typed::Narrow;

/// Declares the capabilities and extensions that a shader module uses and has not declared.
///
/// It declares none of those that legalization makes needless, such as `VariablePointers`. It fails
/// if the operands of an instruction do not follow the grammar, or an array is empty.
pub fn declare_requirements(cx: &Context, module: &mut Module) -> Result<(), Diagnostics> {
    let (needs, seen_types, seen_constants, narrow, faults) = Default::default();
    let mut scan = Scan { cx, module, needs, seen_types, seen_constants, narrow, faults };
    scan.header();
    scan.declarations();
    for (func, function) in module.functions() {
        scan.operand(function.ty.into());
        scan.attrs(Site::Func(func), function.attrs);
        for (inst, data) in function.all_insts() {
            scan.instruction(Site::Inst(func, inst), data.op, data.ty, data.attrs, function.operands(inst));
            scan.typed_instruction(function, inst);
        }
        scan.edge_arguments(function);
    }
    let Scan { needs, mut faults, .. } = scan;
    faults.check(cx, module)?;
    needs.declare(cx, module);
    if module.has_capability(Capability::PhysicalStorageBufferAddresses) {
        module.addressing = AddressingModel::PhysicalStorageBuffer64;
    }
    Ok(())
}

struct Scan<'a> {
    cx: &'a Context,
    module: &'a Module,
    needs: Needs,
    seen_types: SparseTable<Type, ()>,
    seen_constants: SparseTable<Const, ()>,
    narrow: SparseTable<Type, Narrow>,
    faults: Faults,
}

impl Scan<'_> {
    fn header(&mut self) {
        let module = self.module;
        self.needs.capability(Capability::Shader);
        self.needs.enumerant(OperandKind::MemoryModel, module.memory_model as u32);
        if module.entry_points.is_empty() {
            self.needs.capability(Capability::Linkage);
        }
        for entry in &module.entry_points {
            self.needs.enumerant(OperandKind::ExecutionModel, entry.model as u32);
        }
        for mode in &module.execution_modes {
            self.parameterized(
                Site::Func(mode.func),
                OperandKind::ExecutionMode,
                mode.mode as u32,
                &mode.args,
            );
        }
    }

    fn declarations(&mut self) {
        let module = self.module;
        module.decls.iter().for_each(|decl| self.operand(decl.item));
        for global in module.live_globals() {
            let data = &module[global];
            self.instruction(Site::Global(global), data.op, data.ty, data.attrs, &data.operands);
            if let Some(variable) = data.variable(self.cx) {
                self.variable(variable);
            }
        }
    }

    fn edge_arguments(&mut self, function: &Function) {
        let edges = function.blocks().flat_map(|block| &function[block].edges);
        edges.flat_map(|edge| &edge.args).for_each(|&arg| self.operand(arg.into()));
    }

    fn instruction(&mut self, site: Site, op: Opcode, ty: Option<Type>, attrs: Attrs, operands: &[Operand]) {
        ty.map(Operand::Type).iter().chain(operands).for_each(|&operand| self.operand(operand));
        self.attrs(site, attrs);
        let Some(signature) = op.spv().map(Signature::of_op) else { return };
        self.needs.grammar(signature.grammar.capabilities, signature.grammar.extensions);
        let mut reader = Reader::new(self.cx, operands, &mut self.needs);
        let is_forward_pointer = op == spirel_ir::Op::TypePointer && operands.len() == 1;
        let follows_grammar = signature.walk(&mut reader).is_ok() && reader.is_done();
        if !(follows_grammar || is_forward_pointer) || signature.has_type != ty.is_some() {
            self.faults.report(site, format!("the operands of {op} are not those that it takes"));
        }
    }

    /// Scans a type or a constant the first time that it is met.
    fn operand(&mut self, operand: Operand) {
        let (def, seen) = match (operand, operand.value().and_then(|value| value.constant())) {
            (Operand::Type(ty), _) => (&self.cx[ty], self.seen_types.insert(ty, ())),
            (_, Some(constant)) => (&self.cx[constant], self.seen_constants.insert(constant, ())),
            _ => return,
        };
        if seen.is_none() {
            self.instruction(Site::Module, def.op, def.ty, def.attrs, &def.operands);
            operand.ty().into_iter().for_each(|ty| self.typed_declaration(ty));
        }
    }

    fn attrs(&mut self, site: Site, attrs: Attrs) {
        for attr in &self.cx[attrs] {
            self.parameterized(site, OperandKind::Decoration, attr.decoration as u32, &attr.args);
        }
    }

    /// Scans a decoration or an execution mode.
    fn parameterized(&mut self, site: Site, kind: OperandKind, number: u32, args: &[Operand]) {
        args.iter().for_each(|&arg| self.operand(arg));
        let operands: spirel_ir::Operands =
            [Operand::Literal(number)].into_iter().chain(args.iter().copied()).collect();
        let mut reader = Reader::new(self.cx, &operands, &mut self.needs);
        if spirel_grammar::walk_operand(kind, &mut reader).is_err() || !reader.is_done() {
            let name = spirel_grammar::enumerant_name(kind, number).unwrap_or_default();
            self.faults.report(site, format!("the parameters of {name} are not those that it takes"));
        }
    }
}
