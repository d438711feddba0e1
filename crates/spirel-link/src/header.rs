//! What holds of a module as a whole: its version, models, capabilities and workgroup size.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use spirel_ir::spirv::{self, AddressingModel, Decoration, ExecutionModel};
use spirel_ir::{
    Const, Context, Diagnostic, ExecutionMode, Faults, Module, Operand, Site, Substitute, Substitution,
    Value, Version,
};

use crate::Input;

/// An empty module whose header serves all the inputs.
pub(crate) fn merge(cx: &Context, inputs: &mut [Input], faults: &mut Faults) -> Result<Module, Diagnostic> {
    let version = inputs.iter().map(|input| input.module.version).max().ok_or("there is nothing to link")?;
    let mut module = Module::new(version);
    module.generator = inputs[0].module.generator;
    module.debug_info_version = inputs.iter().map(|it| it.module.debug_info_version).fold(0, u32::max);
    module.capabilities = union(inputs, |module| &module.capabilities);
    module.extensions = union(inputs, |module| &module.extensions);
    module.imports = union(inputs, |module| &module.imports);
    module.strings = union(inputs, |module| &module.strings);
    module.source_extensions = union(inputs, |module| &module.source_extensions);
    module.processes = union(inputs, |module| &module.processes);
    for &source in inputs.iter().flat_map(|input| &input.module.sources) {
        if !module.sources.contains(&source) {
            module.sources.push(source);
        }
    }
    models(&mut module, inputs, faults);
    entry_points(cx, inputs, faults);
    for input in inputs.iter().filter(|_| version >= Version(1, 4)) {
        check_upgrade(cx, input, faults);
    }
    workgroup_sizes(cx, inputs, faults);
    Ok(module)
}

fn union<T: Copy + Eq + std::hash::Hash, List: FromIterator<T>>(
    inputs: &[Input],
    list: fn(&Module) -> &[T],
) -> List {
    let all = inputs.iter().flat_map(|input| list(&input.module)).copied();
    all.collect::<IndexSet<T>>().into_iter().collect()
}

fn models(module: &mut Module, inputs: &[Input], faults: &mut Faults) {
    const PHYSICAL: AddressingModel = AddressingModel::PhysicalStorageBuffer64;
    // Buffer addresses only add to logical addressing.
    let has_addresses = inputs.iter().any(|input| input.module.addressing == PHYSICAL);
    let models = |Input { module, .. }: &Input| match module.addressing {
        AddressingModel::Logical if has_addresses => (PHYSICAL, module.memory_model),
        own => (own, module.memory_model),
    };
    (module.addressing, module.memory_model) = models(&inputs[0]);
    let describe = |Input { name, module }: &Input| {
        format!("{name} has {:?} {:?}", module.addressing, module.memory_model)
    };
    for input in inputs.iter().filter(|input| models(input) != models(&inputs[0])) {
        let message = format!("the memory models differ: {}, and {}", describe(&inputs[0]), describe(input));
        faults.report(Site::Module, message);
    }
}

fn entry_points(cx: &Context, inputs: &[Input], faults: &mut Faults) {
    let mut owners = FxHashMap::default();
    for Input { name: second, module } in inputs {
        for entry in &module.entry_points {
            if let Some(first) = owners.insert((entry.model, entry.name), second) {
                let (model, name) = (entry.model, cx.text(entry.name));
                faults.report(
                    Site::Module,
                    format!("the {model:?} entry point `{name}` is in both {first} and {second}"),
                );
            }
        }
    }
}

fn check_upgrade(cx: &Context, Input { name, module }: &Input, faults: &mut Faults) {
    let mut types = module.decls.iter().filter_map(|decl| decl.item.ty());
    if types.any(|ty| cx.has_attr(cx[ty].attrs, Decoration::BufferBlock)) {
        let fault = Diagnostic::new(format!(
            "{name} uses BufferBlock, which the SPIR-V version of another input lacks"
        ));
        faults.report(Site::Module, fault.with_note("compile both for the same version"));
    }
}

/// A `WorkgroupSize` constant overrides the size of every entry point in its module. Where the inputs
/// disagree, each one's constant becomes an execution mode of its own entry points.
fn workgroup_sizes(cx: &Context, inputs: &mut [Input], faults: &mut Faults) {
    let sizes = inputs.iter().map(|input| (input.module.workgroup_size(cx), &input.module));
    let relevant = sizes.filter(|(size, module)| {
        size.is_some() || module.entry_points.iter().any(|it| has_workgroups(it.model))
    });
    if relevant.map(|(size, _)| size).collect::<IndexSet<_>>().len() < 2 {
        return;
    }
    for Input { name, module } in inputs {
        let Some(size) = module.workgroup_size(cx) else { continue };
        let lane = |index| Some(Operand::Literal(cx.as_uint(cx.const_part(size, index)?)? as u32));
        let Some(args) = (0..3).map(lane).collect::<Option<Vec<_>>>() else {
            let message =
                format!("the specialized workgroup size of {name} would apply to the other inputs too");
            faults.report(Site::Module, Diagnostic::new(message).with_note("use LocalSizeId instead"));
            continue;
        };
        let sizes = [spirv::ExecutionMode::LocalSize, spirv::ExecutionMode::LocalSizeId];
        module.execution_modes.retain(|mode| !sizes.contains(&mode.mode));
        let funcs: IndexSet<_> =
            module.entry_points.iter().filter(|it| has_workgroups(it.model)).map(|it| it.func).collect();
        let modes =
            funcs.into_iter().map(|func| ExecutionMode { func, mode: sizes[0], args: args[..].into() });
        module.execution_modes.extend(modes);
        Undecorate { cx, size, memory: Substitution::default() }.map_module(module);
    }
}

fn has_workgroups(model: ExecutionModel) -> bool {
    use ExecutionModel::{GLCompute, MeshEXT, MeshNV, TaskEXT, TaskNV};
    matches!(model, GLCompute | MeshEXT | MeshNV | TaskEXT | TaskNV)
}

struct Undecorate<'cx> {
    cx: &'cx Context,
    size: Const,
    memory: Substitution,
}

impl<'cx> Substitute<'cx> for Undecorate<'cx> {
    fn cx(&self) -> &'cx Context {
        self.cx
    }

    fn memory(&mut self) -> &mut Substitution {
        &mut self.memory
    }

    fn replace_const(&mut self, constant: Const) -> Option<Value> {
        let (cx, def) = (self.cx, &self.cx[constant]);
        let plain =
            || cx.intern_const(def.op, cx.const_type(constant), &def.operands, spirel_ir::Attrs::NONE, 0);
        (constant == self.size).then(|| plain().into())
    }
}
