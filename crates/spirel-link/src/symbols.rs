//! Resolving symbols, and joining the variables through which the inputs see the same thing.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};
use spirel_ir::spirv::{Capability, Decoration, LinkageType, StorageClass};
use spirel_ir::{
    Attrs, Context, Diagnostic, Faults, Module, Site, Str, Substitute, Substitution, Type, Value, ValueKind,
};

use crate::join::Origins;
use crate::{Options, casts};

/// One import or export.
#[derive(Clone, Copy)]
struct Symbol {
    item: Value,
    linkage: LinkageType,
}

pub(crate) fn resolve(
    cx: &Context,
    module: &mut Module,
    origins: &Origins,
    options: Options,
    faults: &mut Faults,
) {
    let (targets, bridged) = Default::default();
    let mut resolver = Resolver { cx, module, origins, faults, targets, bridged };
    for (name, symbols) in resolver.symbols() {
        resolver.symbol(name, &symbols, options);
    }
    resolver.shared_variables();
    let Resolver { targets, bridged, .. } = resolver;

    // What describes a duplicate goes with it; only what uses it is redirected.
    module.names.retain(|name| name.target.value().is_none_or(|item| !targets.contains_key(&item)));
    module.func_order.retain(|&func| !targets.contains_key(&func.into()));
    module.decls.retain(|decl| decl.item.value().is_none_or(|item| !targets.contains_key(&item)));
    let mut redirection = Redirection { cx, targets, memory: Substitution::default() };
    redirection.map_module(module);
    module.map_listed_items(|item| redirection.replace_item(item));
    if !bridged.is_empty() {
        casts::bridge_calls(cx, module, &bridged);
    }
    if !options.library {
        drop_linkage(cx, module);
    }
}

struct Resolver<'a> {
    cx: &'a Context,
    module: &'a Module,
    origins: &'a Origins,
    faults: &'a mut Faults,
    /// The items that go, each with the one that takes its place.
    targets: FxHashMap<Value, Value>,
    /// The functions that take the place of one with other pointees.
    bridged: FxHashSet<Value>,
}

impl Resolver<'_> {
    fn symbols(&self) -> IndexMap<Str, Vec<Symbol>> {
        let mut symbols: IndexMap<Str, Vec<Symbol>> = IndexMap::new();
        let globals = self.module.live_globals().map(Value::from);
        for item in globals.chain(self.module.func_order.iter().map(|&func| func.into())) {
            if let Some((name, linkage)) = self.cx.linkage(self.describe(item).1) {
                symbols.entry(name).or_default().push(Symbol { item, linkage });
            }
        }
        symbols
    }

    /// The type, the decorations and the site of a function or a global.
    fn describe(&self, item: Value) -> (Option<Type>, Attrs, Site) {
        match item.kind() {
            ValueKind::Func(func) => (Some(self.module[func].ty), self.module[func].attrs, Site::Func(func)),
            ValueKind::Global(global) => {
                let data = &self.module[global];
                (
                    data.variable(self.cx).map(|it| it.pointer_type).or(data.ty),
                    data.attrs,
                    Site::Global(global),
                )
            }
            _ => unreachable!("only globals and functions are symbols"),
        }
    }

    fn symbol(&mut self, name: Str, symbols: &[Symbol], options: Options) {
        let (cx, name) = (self.cx, self.cx.text(name));
        let rank = |symbol: &&Symbol| match symbol.linkage {
            LinkageType::Export => 0,
            LinkageType::Import => 2,
            _ => 1,
        };
        let chosen = *symbols.iter().min_by_key(rank).expect("a name has a symbol");
        let (ty, attrs, site) = self.describe(chosen.item);
        let first = self.origins.name(chosen.item);
        let is_kernel = self.module.has_capability(Capability::Kernel);
        // Kernels import their built-in variables, and a few functions, from the environment.
        let is_built_in = cx.has_attr(attrs, Decoration::BuiltIn)
            || is_kernel && chosen.item.func().is_some() && spirel_kernel::is_built_in_function(&name);
        if chosen.linkage == LinkageType::Import && !options.library && !is_built_in {
            self.faults.report(site, format!("`{name}` is imported by {first}, but nothing exports it"));
        }
        for other in symbols.iter().filter(|other| other.item != chosen.item) {
            let (second, (other_type, _, site)) = (self.origins.name(other.item), self.describe(other.item));
            if other.linkage == LinkageType::Export {
                self.faults.report(site, format!("`{name}` is exported by both {first} and {second}"));
            } else if other_type == ty && other.item.func().is_some() == chosen.item.func().is_some() {
                self.targets.insert(other.item, chosen.item);
            } else if is_kernel && ty.zip(other_type).is_some_and(|(a, b)| casts::can_bridge(cx, a, b)) {
                self.targets.insert(other.item, chosen.item);
                self.bridged.insert(chosen.item);
            } else {
                let fault = Diagnostic::new(format!("`{name}` has different types in {first} and {second}"));
                self.faults.report(site, fault.with_note(difference(cx, ty, other_type)));
            }
        }
    }

    /// An entry point may list a built-in, a location or the push constants only once.
    fn shared_variables(&mut self) {
        use StorageClass::{Input, Output, PushConstant, StorageBuffer, Uniform, UniformConstant};
        let mut firsts = FxHashMap::default();
        for global in self.module.live_globals() {
            let attrs = self.module[global].attrs;
            let Some(variable) = self.module[global].variable(self.cx) else { continue };
            let is_external = match variable.class {
                PushConstant => true,
                Input | Output => {
                    attrs != Attrs::NONE
                        || self.cx.has_attr(self.cx[variable.pointee].attrs, Decoration::Block)
                }
                Uniform | UniformConstant | StorageBuffer => self.cx.has_attr(attrs, Decoration::Binding),
                _ => false,
            };
            if is_external && variable.initializer.is_none() && self.cx.linkage(attrs).is_none() {
                let first: Value = *firsts.entry((variable.pointer_type, attrs)).or_insert(global.into());
                if self.origins.position(first) != self.origins.position(global.into()) {
                    self.targets.insert(global.into(), first);
                }
            }
        }
    }
}

/// Says where two types first differ.
fn difference(cx: &Context, left: Option<Type>, right: Option<Type>) -> String {
    let (Some(mut left), Some(mut right)) = (left, right) else { return "one has no type".into() };
    while cx[left].op == cx[right].op && cx[left].operands.len() == cx[right].operands.len() {
        let parts = cx[left].operands.iter().zip(&cx[right].operands).filter_map(|(a, b)| a.ty().zip(b.ty()));
        let Some(different) = parts.into_iter().find(|(a, b)| a != b) else { break };
        (left, right) = different;
    }
    let [left, right] = [left, right].map(|ty| spirel_layout::describe(cx, ty));
    if left == right {
        format!("they differ in the details of `{left}`")
    } else {
        format!("one has `{left}` where the other has `{right}`")
    }
}

/// A finished program keeps only the imports of built-ins.
fn drop_linkage(cx: &Context, module: &mut Module) {
    let mut imports_built_ins = false;
    let mut unlink = |attrs: &mut Attrs, is_built_in: bool| {
        if is_built_in {
            imports_built_ins |= cx.linkage(*attrs).is_some();
        } else {
            *attrs = cx.filter_attrs(*attrs, |attr| attr.decoration != Decoration::LinkageAttributes);
        }
    };
    for data in module.globals.values_mut() {
        let is_built_in = cx.has_attr(data.attrs, Decoration::BuiltIn);
        unlink(&mut data.attrs, is_built_in);
    }
    for &func in &module.func_order {
        let function = &mut module.funcs[func];
        let is_built_in = function.entry().is_none();
        unlink(&mut function.attrs, is_built_in);
    }
    module.capabilities.retain(|capability| *capability != Capability::Linkage || imports_built_ins);
    module.extensions.retain(|name| &cx[*name] != b"SPV_KHR_linkonce_odr");
}

struct Redirection<'cx> {
    cx: &'cx Context,
    targets: FxHashMap<Value, Value>,
    memory: Substitution,
}

impl<'cx> Substitute<'cx> for Redirection<'cx> {
    fn cx(&self) -> &'cx Context {
        self.cx
    }

    fn memory(&mut self) -> &mut Substitution {
        &mut self.memory
    }

    fn replace_item(&mut self, value: Value) -> Value {
        self.targets.get(&value).copied().unwrap_or(value)
    }
}
