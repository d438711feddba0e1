//! Declaring module-scope memory and specialization constants.

use spirel_ir::spirv::{BuiltIn, Decoration, StorageClass};
use spirel_ir::{
    Attr, Const, ConstKind, Context, Decl, Global, LayoutRules, Op, Traits, Type, TypeKind, Variable,
};

use crate::{Place, Program};

/// Where a buffer comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields are the descriptor's set and binding")]
pub enum Buffer {
    /// A storage buffer.
    Storage { set: u32, binding: u32 },
    /// A uniform buffer.
    Uniform { set: u32, binding: u32 },
    /// The push constants.
    PushConstant,
    /// The shader record of a ray-tracing stage.
    ShaderRecord,
}

/// Something that only one declaration may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Slot {
    Binding(u32, u32),
    SpecId(u32),
    BuiltIn(StorageClass, BuiltIn),
}

impl Program<'_> {
    /// A buffer that holds a plain type, which may end in a runtime array, laid out by some rules.
    pub fn buffer(&mut self, name: &str, buffer: Buffer, ty: Type, rules: LayoutRules) -> Place {
        let (class, attrs) = match buffer {
            Buffer::Storage { set, binding } => (StorageClass::StorageBuffer, self.bind(set, binding)),
            Buffer::Uniform { set, binding } => (StorageClass::Uniform, self.bind(set, binding)),
            Buffer::PushConstant => (StorageClass::PushConstant, Vec::new()),
            Buffer::ShaderRecord => (StorageClass::ShaderRecordBufferKHR, Vec::new()),
        };
        if !matches!(buffer, Buffer::Storage { .. } | Buffer::ShaderRecord) {
            self.require_sized(name, ty);
        }
        let block = self.block(ty, rules);
        let place = self.global(name, ty, Variable::new(self.cx, class, block), attrs);
        if self.cx[ty].op == Op::TypeStruct {
            return place;
        }
        Place { member: Some(0), stored: self.cx.part(block, 0).unwrap_or(block), ..place }
    }

    /// An image, a sampler or an acceleration structure, or an array of them.
    pub fn handle(&mut self, name: &str, set: u32, binding: u32, ty: Type) -> Place {
        if self.cx.kind(self.cx.innermost(ty)) != TypeKind::Opaque {
            self.fault(format!("`{name}` is a {}, which needs a buffer", self.spell(ty)));
        }
        let attrs = self.bind(set, binding);
        self.global(name, ty, Variable::new(self.cx, StorageClass::UniformConstant, ty), attrs)
    }

    /// A variable that the host does not see: `Private`, `Workgroup`, or the payload of a ray or a task.
    pub fn variable(
        &mut self,
        name: &str,
        class: StorageClass,
        ty: Type,
        initializer: Option<Const>,
    ) -> Place {
        use StorageClass as Class;
        let is_ray_class =
            (Class::CallableDataKHR as u32..=Class::IncomingRayPayloadKHR as u32).contains(&(class as u32));
        if !is_ray_class
            && !matches!(class, Class::Private | Class::Workgroup | Class::TaskPayloadWorkgroupEXT)
        {
            self.fault(format!("`{name}` cannot be a plain variable in {class:?} memory"));
        }
        match initializer.map(|constant| self.cx.const_type(constant)) {
            Some(found) if found != ty => {
                self.fault(format!("`{name}` cannot start as a {}", self.spell(found)))
            }
            Some(_) if class != Class::Private => {
                self.fault(format!("`{name}` is not Private, so it has no initializer"))
            }
            _ => self.require_sized(name, ty),
        }
        let variable =
            Variable { initializer: initializer.map(Into::into), ..Variable::new(self.cx, class, ty) };
        self.global(name, ty, variable, Vec::new())
    }

    /// An input of a stage. In a fragment shader, one that cannot be interpolated becomes `Flat`.
    pub fn input(&mut self, name: &str, location: u32, ty: Type) -> Place {
        self.varying(name, StorageClass::Input, location, ty)
    }

    /// An output of a stage.
    pub fn output(&mut self, name: &str, location: u32, ty: Type) -> Place {
        self.varying(name, StorageClass::Output, location, ty)
    }

    /// A built-in `Input` or `Output`. Asking again gives the same one.
    pub fn built_in(&mut self, class: StorageClass, built_in: BuiltIn, ty: Type) -> Place {
        if !matches!(class, StorageClass::Input | StorageClass::Output) {
            self.fault(format!("{built_in:?} cannot be in {class:?} memory"));
        }
        if let Some(wanted) = type_of_built_in(built_in).filter(|wanted| !is_like(self.cx, ty, wanted)) {
            self.fault(format!("{built_in:?} is a `{wanted}`, not a {}", self.spell(ty)));
        }
        let slot = Slot::BuiltIn(class, built_in);
        if let Some(&Some(known)) = self.slots.get(&slot) {
            if known.ty != ty {
                self.fault(format!(
                    "{built_in:?} is both a {} and a {}",
                    self.spell(known.ty),
                    self.spell(ty)
                ));
            }
            return known;
        }
        let attrs = vec![Attr::number(Decoration::BuiltIn, built_in as u32)];
        let place = self.global(&format!("{built_in:?}"), ty, Variable::new(self.cx, class, ty), attrs);
        self.slots.insert(slot, Some(place));
        place
    }

    /// Adds a decoration, such as `NonWritable`, to the variable of a place that the program declared.
    pub fn decorate(&mut self, place: Place, attr: Attr) {
        let cx = self.cx;
        // A buffer that holds no struct is the only member of its block.
        let is_whole = |&global: &Global| {
            let members = self.module[global].variable(cx).and_then(|it| cx.part_count(it.pointee));
            place.member.is_none() || members == Some(1)
        };
        let Some(global) = place.base.global().filter(is_whole) else {
            return self.fault("only a whole module-scope variable can be decorated");
        };
        let attrs = self.module[global].attrs;
        if cx.attr_number(attrs, attr.decoration).is_some_and(|known| Some(known) != attr.literal()) {
            return self.fault(format!("the variable already has another {:?}", attr.decoration));
        }
        self.module[global].attrs = cx.with_attr(attrs, attr);
    }

    /// A specialization constant with a scalar or boolean default.
    pub fn spec_constant(&mut self, name: &str, id: u32, default: Const) -> Const {
        let cx = self.cx;
        let op = match cx.const_kind(default) {
            ConstKind::Bool(true) => Op::SpecConstantTrue,
            ConstKind::Bool(false) => Op::SpecConstantFalse,
            ConstKind::Scalar(_) => Op::SpecConstant,
            _ => {
                self.fault(format!("the default of `{name}` must be a number or a boolean"));
                return default;
            }
        };
        if self.slots.insert(Slot::SpecId(id), None).is_some() {
            self.fault(format!("specialization id {id} is declared twice"));
        }
        let attrs = cx.attrs([Attr::number(Decoration::SpecId, id)]);
        let constant = cx.intern_const(op, cx.const_type(default), &cx[default].operands, attrs, 0);
        self.module.decls.push(Decl { item: constant.into(), loc: None });
        self.name(constant, name);
        constant
    }

    fn varying(&mut self, name: &str, class: StorageClass, location: u32, ty: Type) -> Place {
        if self.cx[ty].holds(Traits::OPAQUE | Traits::LOGICAL_POINTER | Traits::QPTR | Traits::UNSIZED) {
            self.fault(format!("`{name}` is a {}, which cannot pass between stages", self.spell(ty)));
        }
        let variable = Variable::new(self.cx, class, self.form_in(class, ty));
        self.global(name, ty, variable, vec![Attr::number(Decoration::Location, location)])
    }

    fn global(&mut self, name: &str, ty: Type, variable: Variable, attrs: Vec<Attr>) -> Place {
        let global = self.module.add_global(variable.typed(self.cx.attrs(attrs)));
        self.name(global, name);
        Place { base: global.into(), member: None, class: variable.class, ty, stored: variable.pointee }
    }

    fn bind(&mut self, set: u32, binding: u32) -> Vec<Attr> {
        if self.slots.insert(Slot::Binding(set, binding), None).is_some() {
            self.fault(format!("set {set}, binding {binding} is declared twice"));
        }
        vec![Attr::number(Decoration::DescriptorSet, set), Attr::number(Decoration::Binding, binding)]
    }

    pub(crate) fn require_sized(&mut self, name: &str, ty: Type) {
        if self.cx[ty].holds(Traits::UNSIZED) {
            self.fault(format!("`{name}` holds a runtime array, which needs a storage buffer"));
        }
    }
}

/// The type of a built-in of Vulkan's compute, vertex and fragment stages, as messages spell it.
fn type_of_built_in(built_in: BuiltIn) -> Option<&'static str> {
    use BuiltIn::*;
    Some(match built_in {
        GlobalInvocationId | LocalInvocationId | WorkgroupId | NumWorkgroups => "u32x3",
        LocalInvocationIndex | SubgroupSize | SubgroupId | NumSubgroups | SubgroupLocalInvocationId => "u32",
        VertexIndex | InstanceIndex | BaseVertex | BaseInstance | DrawIndex | ViewIndex => "u32",
        PrimitiveId | Layer | ViewportIndex | SampleId | SampleMask => "u32",
        PointSize | ClipDistance | CullDistance | FragDepth => "f32",
        PointCoord | SamplePosition => "f32x2",
        Position | FragCoord => "f32x4",
        FrontFacing | HelperInvocation => "bool",
        _ => return None,
    })
}

/// Whether a type is the one spelled, or an array of it, with either signedness.
fn is_like(cx: &Context, ty: Type, spelling: &str) -> bool {
    let ty = cx.innermost(ty);
    let width = cx.int_width(cx.lane_type(ty));
    let unsigned = width.map_or(ty, |width| cx.with_lanes_of(ty, cx.int_type(width, false)));
    spirel_layout::describe(cx, unsigned) == spelling
}
