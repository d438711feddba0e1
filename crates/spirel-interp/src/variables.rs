//! Giving variables their objects, each when it is first needed.

use spirel_ir::spirv::{BuiltIn, Decoration, StorageClass};
use spirel_ir::{Attrs, Func, Global, Inst, TypeKind, Variable};

use crate::machine::Machine;
use crate::memory::{Access, Byte, ObjectId};
use crate::scalar::Scalar;
use crate::{Fault, Run, unsupported};

impl Machine<'_> {
    /// The pointer to the start of an object.
    pub(crate) fn start_of(&self, object: ObjectId) -> Scalar {
        Scalar {
            provenance: Some(object),
            ..Scalar::new(self.pointer_width(), self.memory.objects[object].address)
        }
    }

    /// The running invocation's instance of a global variable.
    pub(crate) fn global(&mut self, global: Global) -> Run<ObjectId> {
        if let Some(&object) = self.group.globals.get(&global).or_else(|| self.current.globals.get(&global)) {
            return Ok(object);
        }
        let (variable, attrs) = (self.module[global].variable(self.cx), self.module[global].attrs);
        let object = match variable.map(|it| (it.class, it)) {
            None | Some((StorageClass::StorageBuffer | StorageClass::Uniform, _)) => {
                self.binding(variable, attrs)?
            }
            Some((StorageClass::PushConstant, _)) => self.memory.upload(&self.job.push, Access::ReadOnly),
            Some((StorageClass::Workgroup, variable)) => self.workgroup_variable(variable)?,
            Some((_, variable)) => return self.own_variable(global, variable),
        };
        self.group.globals.insert(global, object);
        Ok(object)
    }

    /// A fresh instance of a local variable.
    pub(crate) fn local(&mut self, func: Func, inst: Inst) -> Run<ObjectId> {
        let Some(variable) = self.module[func].variable(self.cx, inst) else {
            return unsupported("a local variable without a type");
        };
        let object = match self.current.locals.get(&(func, inst)) {
            Some(&object) => object,
            None => self.allocate(variable, Access::Private)?,
        };
        self.current.locals.insert((func, inst), object);
        self.memory.objects[object].access = Access::Private;
        self.memory.objects[object].bytes.fill(Byte::UNDEFINED);
        self.initialize(object, variable)?;
        Ok(object)
    }

    fn allocate(&mut self, variable: Variable, access: Access) -> Run<ObjectId> {
        let size = self.layout((variable.pointee, None))?.size;
        Ok(self.memory.allocate(size, access))
    }

    fn initialize(&mut self, object: ObjectId, variable: Variable) -> Run<()> {
        let Some(initializer) = variable.initializer else { return Ok(()) };
        let data = self.value(initializer)?;
        self.store(self.start_of(object), variable.pointee, &data)
    }

    fn binding(&mut self, variable: Option<Variable>, attrs: Attrs) -> Run<ObjectId> {
        let [Some(set), Some(binding)] =
            [Decoration::DescriptorSet, Decoration::Binding].map(|it| self.cx.attr_number(attrs, it))
        else {
            return unsupported("a global that is neither a typed variable nor a bound buffer");
        };
        let bound = self.job.buffers.iter().zip(&self.buffers);
        let elements: Vec<_> = bound
            .filter(|(it, _)| (it.set, it.binding) == (set, binding))
            .map(|(_, &object)| object)
            .collect();
        let is_array = variable.map_or(elements.len() > 1, |it| {
            matches!(self.cx.kind(it.pointee), TypeKind::Array { .. } | TypeKind::RuntimeArray { .. })
        });
        match elements.first() {
            None => Err(Fault::Missing(format!("buffer at set {set}, binding {binding}"))),
            Some(&only) if !is_array => Ok(only),
            Some(_) => {
                let array = self.memory.allocate(0, Access::ReadOnly);
                self.memory.objects[array].elements = elements;
                Ok(array)
            }
        }
    }

    fn workgroup_variable(&mut self, variable: Variable) -> Run<ObjectId> {
        let (cx, module) = (self.cx, self.module);
        let is_block = |it: &Variable| {
            it.class == StorageClass::Workgroup && cx.has_attr(cx[it.pointee].attrs, Decoration::Block)
        };
        let object = match (is_block(&variable), self.group.blocks) {
            (false, _) => self.allocate(variable, Access::Shared)?,
            (true, Some(blocks)) => blocks,
            (true, None) => {
                let mut size = 0;
                for block in module.live_globals().filter_map(|it| module[it].variable(cx)).filter(is_block) {
                    size = size.max(self.layout((block.pointee, None))?.size);
                }
                *self.group.blocks.insert(self.memory.allocate(size, Access::Shared))
            }
        };
        self.initialize(object, variable)?;
        Ok(object)
    }

    fn own_variable(&mut self, global: Global, variable: Variable) -> Run<ObjectId> {
        let object = self.allocate(variable, Access::Private)?;
        // An initializer may hold the variable's own address.
        self.current.globals.insert(global, object);
        self.initialize(object, variable)?;
        if variable.class == StorageClass::Input {
            let numbers = self.built_in(self.module[global].attrs)?;
            let data = numbers.map(|number| Scalar::new(32, number.into()));
            self.store(self.start_of(object), variable.pointee, &data)?;
        }
        if matches!(variable.class, StorageClass::Input | StorageClass::UniformConstant) {
            self.memory.objects[object].access = Access::ReadOnly;
        }
        Ok(object)
    }

    fn built_in(&self, attrs: Attrs) -> Run<[u32; 3]> {
        let (local, group, size) = (self.current.id, self.group.id, self.group.size);
        Ok(match self.cx.attr_number(attrs, Decoration::BuiltIn).and_then(BuiltIn::from_u32) {
            Some(BuiltIn::LocalInvocationId) => local,
            Some(BuiltIn::LocalInvocationIndex) => [(local[2] * size[1] + local[1]) * size[0] + local[0]; 3],
            Some(BuiltIn::GlobalInvocationId) => [0, 1, 2].map(|axis| group[axis] * size[axis] + local[axis]),
            Some(BuiltIn::WorkgroupId) => group,
            Some(BuiltIn::WorkgroupSize) => size,
            Some(BuiltIn::NumWorkgroups) => self.job.groups,
            other => return unsupported(format_args!("the input {other:?}")),
        })
    }
}
