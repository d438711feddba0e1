//! Making equal types one, recursive types included.
//!
//! Interning already joins equal types, but for two things: ordinals, which keep equal declarations
//! apart, and forward-declared pointers, which are nominal. Ordinals are dropped. Pointers are
//! compared as the infinite trees that they unfold to, by refining a partition until it is stable.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;
use spirel_ir::{Context, Op, Operand, Operands, Substitute, Substitution, Type};

pub(crate) struct Unifier<'cx> {
    cx: &'cx Context,
    /// The pointers that are replaced whole, with what replaces them.
    replacements: FxHashMap<Type, Type>,
    /// Pointers met that have no replacement. While refining, their pointees are not entered.
    strangers: Option<Vec<Type>>,
    memory: Substitution,
}

impl<'cx> Unifier<'cx> {
    /// The substitution for a module that uses these pointer types.
    pub(crate) fn of(cx: &'cx Context, pointers: Vec<Type>) -> Self {
        let is_forward = |ty: Type| cx[ty].operands.len() == 1;
        if !pointers.iter().copied().any(is_forward) {
            return Self::new(cx, FxHashMap::default(), None);
        }
        let classes = equal_pointers(cx, &closure(cx, pointers));
        let mut replacements = FxHashMap::default();
        let mut fresh = Vec::new();
        for class in classes.iter().filter(|class| class.iter().copied().any(is_forward)) {
            let (storage, pointee) = parts(cx, class[0]);
            let pointer = cx.forward_pointer(storage, cx[class[0]].attrs);
            replacements.extend(class.iter().map(|&member| (member, pointer)));
            fresh.push((pointer, pointee));
        }
        let mut unifier = Self::new(cx, replacements, None);
        for (pointer, pointee) in fresh {
            cx.set_pointee(pointer, unifier.map_type(pointee));
        }
        unifier
    }

    fn new(cx: &'cx Context, replacements: FxHashMap<Type, Type>, strangers: Option<Vec<Type>>) -> Self {
        Self { cx, replacements, strangers, memory: Substitution::default() }
    }
}

fn parts(cx: &Context, pointer: Type) -> (spirel_ir::spirv::StorageClass, Type) {
    cx.pointer_parts(pointer).expect("only complete pointers are collected")
}

/// The pointers, and all that their pointees hold.
fn closure(cx: &Context, pointers: Vec<Type>) -> IndexSet<Type> {
    let mut all = IndexSet::new();
    let mut search = Unifier::new(cx, FxHashMap::default(), Some(pointers));
    while let Some(pointer) = search.strangers.as_mut().and_then(Vec::pop) {
        if all.insert(pointer) {
            search.map_type(parts(cx, pointer).1);
        }
    }
    all
}

/// Starts with all pointers equal, and parts those that differ when each pointer in their pointees
/// stands for its class.
fn equal_pointers(cx: &Context, pointers: &IndexSet<Type>) -> Vec<Vec<Type>> {
    let mut classes = vec![Vec::from_iter(pointers.iter().copied())];
    loop {
        let leaders = classes.iter().flat_map(|class| class.iter().map(|&member| (member, class[0])));
        let mut unifier = Unifier::new(cx, leaders.collect(), Some(Vec::new()));
        let mut refined: IndexMap<_, Vec<Type>> = IndexMap::new();
        for &pointer in pointers {
            let (storage, pointee) = parts(cx, pointer);
            let key = (unifier.map_type(pointer), storage, cx[pointer].attrs, unifier.map_type(pointee));
            refined.entry(key).or_default().push(pointer);
        }
        if refined.len() == classes.len() {
            return classes;
        }
        classes = refined.into_values().collect();
    }
}

impl<'cx> Substitute<'cx> for Unifier<'cx> {
    fn cx(&self) -> &'cx Context {
        self.cx
    }

    fn memory(&mut self) -> &mut Substitution {
        &mut self.memory
    }

    fn replace_type(&mut self, ty: Type) -> Option<Type> {
        let (cx, def) = (self.cx, &self.cx[ty]);
        if let Some(&replacement) = self.replacements.get(&ty) {
            return Some(replacement);
        }
        if let Some(strangers) = self.strangers.as_mut().filter(|_| cx.pointer_parts(ty).is_some()) {
            strangers.push(ty);
            return Some(ty);
        }
        let is_nominal = def.op == Op::TypePointer && def.operands.len() == 1;
        (def.ordinal != 0 && !is_nominal).then(|| {
            let operands: Operands = def.operands.iter().map(|&it: &Operand| self.map_operand(it)).collect();
            cx.intern_type(def.op, &operands, self.map_attrs(def.attrs), 0)
        })
    }
}
