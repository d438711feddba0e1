//! The state of one function while it is generated, and the choice of its statements.

use spirel_ir::spirv::{BuiltIn, Decoration, StorageClass};
use spirel_ir::{Attr, Builder, Global, Line, Location, Value, Variable};

use super::contract::Contract;
use super::flow::Exit;
use super::types::Ty;
use super::{Program, Uses};

pub(super) struct Body<'a, 'cx> {
    pub(super) b: Builder<'a>,
    pub(super) program: &'a mut Program<'cx>,
    /// How many calls lie between an entry point and this function.
    pub(super) depth: u32,
    pub(super) scope: Scope,
}

/// What dominates the builder's position.
#[derive(Clone, Default)]
pub(super) struct Scope {
    /// Unsigned 32-bit integers that no pass can know.
    pub(super) numbers: Vec<Value>,
    /// Pointers that are not null.
    pub(super) pointers: Vec<Pointer>,
    pub(super) composites: Vec<Typed>,
    /// The objects made in the innermost scope, which are read at its end.
    pub(super) objects: Vec<Pointer>,
    pub(super) exits: Vec<Exit>,
    /// Whether invocations may have parted ways, so that there can be no barrier.
    pub(super) diverges: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Typed {
    pub(super) value: Value,
    pub(super) ty: Ty,
}

#[derive(Clone, Debug)]
pub(super) struct Pointer {
    pub(super) value: Value,
    pub(super) to: Contract,
}

type Statement<'a, 'cx> = fn(&mut Body<'a, 'cx>) -> Option<()>;

impl<'a, 'cx> Body<'a, 'cx> {
    pub(super) fn new(b: Builder<'a>, program: &'a mut Program<'cx>, depth: u32) -> Self {
        Self { b, program, depth, scope: Scope { diverges: depth > 0, ..Scope::default() } }
    }

    pub(super) fn whole_entry_point(&mut self) {
        self.observe(self.b.u32(1));
        if self.program.has(Uses::SPECIALIZATION) {
            let (default, chosen) = (self.program.rng.u32(..), self.program.rng.u32(..));
            self.scope.numbers.push(self.program.specialized(default, chosen).into());
        }
        while self.program.fuel > 0 {
            self.statement();
        }
        self.read_objects();
    }

    /// Generates a few statements.
    pub(super) fn statements(&mut self) {
        for _ in 0..self.program.rng.u32(..=3) {
            if self.program.fuel > 0 {
                self.statement();
            }
        }
    }

    fn statement(&mut self) {
        let always = Uses::empty();
        let choices: [(Uses, Statement<'a, 'cx>); _] = [
            (always, Self::any_access),
            (always, Self::any_access),
            (always, Self::any_access),
            (Uses::STORED_POINTERS, Self::declare_holder),
            (Uses::STORED_POINTERS, Self::declare_holder),
            (Uses::STORED_POINTERS | Uses::CASTS, Self::tagged_union),
            (Uses::CHOICES, Self::select),
            (Uses::CHOICES, Self::select),
            (Uses::CHOICES, Self::compare),
            (Uses::CHOICES | Uses::GENERIC | Uses::READ_ONLY, Self::guarded_store),
            (Uses::STEPS, Self::measure),
            (Uses::STEPS, Self::iterate),
            (Uses::STEPS | Uses::CASTS, Self::container_of),
            (Uses::COPIES, Self::copy),
            (Uses::COPIES, Self::copy_bytes),
            (Uses::ATOMICS, Self::atomic),
            (Uses::ATOMICS, Self::count_together),
            (Uses::WORKGROUP, Self::exchange),
            (Uses::FLOATS, Self::laid_out_matrix),
            (Uses::FLOATS, Self::whole_part),
            (Uses::CHOICES | Uses::DESCRIPTOR_ARRAYS, Self::length_of_either),
            (Uses::CALLS, Self::call),
            (Uses::CALLS, Self::call),
            (Uses::FLOW, Self::if_else),
            (Uses::FLOW, Self::switch),
            (Uses::FLOW, Self::counted_loop),
            (Uses::FLOW, Self::exit),
            (Uses::FLOW | Uses::GOTO, Self::exit),
            (Uses::FLOW | Uses::GOTO, Self::irreducible_loop),
        ];
        if self.program.has(Uses::LINES) {
            let line = Line { file: self.b.cx.str("random"), line: self.program.fuel, column: 0 };
            self.b.loc = self.b.cx.loc(Location { line: Some(line), ..Location::default() });
        }
        self.program.fuel -= 1;
        self.program.pick_used(&choices)(self);
    }

    /// Runs `inner` where not all invocations go, and forgets the values that it makes.
    pub(super) fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        self.scope.objects.clear();
        self.scope.diverges = true;
        let result = inner(self);
        self.read_objects();
        self.scope = outer;
        result
    }

    /// Makes the stores of this scope matter.
    fn read_objects(&mut self) {
        for object in std::mem::take(&mut self.scope.objects) {
            self.read_some(&object);
        }
    }

    pub(super) fn built_in_variable(&mut self, built_in: BuiltIn) -> Global {
        if let Some(&(_, global)) = self.program.built_ins.iter().find(|(known, _)| *known == built_in) {
            return global;
        }
        let cx = self.b.cx;
        let variable = Variable::new(cx, StorageClass::Input, cx.vector(cx.u32_type(), 3));
        let attrs = cx.attrs([Attr::number(Decoration::BuiltIn, built_in as u32)]);
        let global = self.b.module.add_global(variable.typed(attrs));
        self.program.built_ins.push((built_in, global));
        global
    }

    /// The first lane of a built-in input.
    pub(super) fn built_in(&mut self, built_in: BuiltIn) -> Value {
        let variable = self.built_in_variable(built_in).into();
        let lanes = self.b.load(self.b.cx.vector(self.b.cx.u32_type(), 3), variable, &[]);
        self.b.extract(lanes, 0)
    }
}
