//! Parameters that stay pointers, and the groups that they form with their arguments.

use spirel_ir::spirv::StorageClass;
use spirel_ir::{Func, Inst, Type, Value, Values, Variable};

use super::{Slot, Survey};
use crate::index::Scope;
use crate::object::{Object, ObjectData, Owner};
use crate::place::Root;

impl Survey {
    pub(super) fn call(&mut self, scope: Scope<'_>, func: Func, inst: Inst, callee: Func, args: Values<'_>) {
        self.result(scope, func, inst);
        for (arg, &param) in args.iter().zip(&scope.module[callee].params) {
            if scope.module[callee][param].ty != Some(Type::QPTR)
                || !self.pass_whole(scope, func, arg, callee, param)
            {
                self.escape(scope, func, arg);
            }
        }
    }

    /// Tries to pass a pointer as Vulkan allows: a whole variable, of the one type that the parameter takes.
    fn pass_whole(&mut self, scope: Scope<'_>, func: Func, arg: Value, callee: Func, param: Inst) -> bool {
        let can_pass =
            |data: &ObjectData| data.is_internal() || data.class() == StorageClass::UniformConstant;
        let whole = self.object(func, arg).filter(|&object| can_pass(&self.objects[object]));
        let (slot, object) = match (self.slots(scope.module, callee)[param], whole) {
            (Slot::Other, Some(object)) => {
                let variable = Variable { initializer: None, ..self.objects[object].variable };
                let attrs = scope.module[callee][param].attrs;
                (self.add_object(scope.cx, Owner::Parameter(callee, param), variable, attrs), object)
            }
            (Slot::Object(known), Some(object)) if self.pointer_type(known) == self.pointer_type(object) => {
                (known, object)
            }
            (Slot::Object(known), _) => {
                self.objects[known].escapes = true;
                return false;
            }
            _ => {
                self.bodies[callee].slots[param] = Slot::Anchor;
                return false;
            }
        };
        self.bodies[callee].slots[param] = Slot::Object(slot);
        let (first, second) = (self.find_group(slot), self.find_group(object));
        self.objects[first.max(second)].group = first.min(second);
        true
    }

    fn pointer_type(&self, object: Object) -> Type {
        self.objects[object].variable.pointer_type
    }

    fn find_group(&mut self, mut object: Object) -> Object {
        while self.objects[object].group != object {
            self.objects[object].group = self.objects[self.objects[object].group].group;
            object = self.objects[object].group;
        }
        object
    }

    /// Spreads what is known over each group. The parameters of a group that escapes are anchors.
    pub(super) fn close_groups(&mut self) {
        for object in self.objects.keys() {
            let group = self.find_group(object);
            self.objects[object].group = group;
            self.objects[group].escapes |= self.objects[object].escapes;
            self.objects[group].is_written |= self.objects[object].is_written;
            self.is_direct &= !self.objects[object].escapes;
        }
        self.is_direct &= self.bodies.values().iter().all(|body| !body.is_indirect);
        if self.is_direct {
            return;
        }
        // What holds pointers must be told apart from the rest of its group, and a copy may move them.
        self.bodies.values_mut().iter_mut().for_each(|body| body.is_indirect |= body.has_copies);
        for object in self.objects.keys() {
            let ObjectData { group, may_hold_pointers, .. } = self.objects[object];
            self.objects[group].escapes |= may_hold_pointers;
        }
        for object in self.objects.keys() {
            self.objects[object].escapes = self.objects[self.objects[object].group].escapes;
            match self.objects[object] {
                ObjectData { escapes: true, owner: Owner::Parameter(func, param), .. } => {
                    self.bodies[func].slots[param] = Slot::Anchor;
                    self.bodies[func].is_indirect = true;
                }
                ObjectData { escapes: true, owner: Owner::Local(func, _), .. } => {
                    self.bodies[func].is_indirect = true
                }
                _ => {}
            }
        }
        for place in &mut self.places {
            if let Root::Object(object) = place.root
                && let ObjectData { escapes: true, owner: Owner::Parameter(_, param), .. } =
                    self.objects[object]
            {
                place.root = Root::Anchor(param);
            }
        }
    }
}
