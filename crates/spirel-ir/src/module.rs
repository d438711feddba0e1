//! A module: its header, its ordered declarations and its functions.

use std::borrow::Cow;

use smallvec::SmallVec;
use spirv::{
    AddressingModel, Capability, Decoration, ExecutionModel, LinkageType, MemoryModel, Op, StorageClass,
};

use crate::{
    Attrs, Const, Context, ExtSet, Function, Loc, Opcode, Operand, Str, Table, Traits, Type, Value,
    ValueKind, handle,
};

handle! {
    /// A variable, debug node or other instruction at module scope that has an identity.
    pub struct Global;
}

handle! {
    /// A function of a module.
    pub struct Func;
}

const DEBUG_INFO_PREFIX: &str = "NonSemantic.Shader.DebugInfo.";

/// A SPIR-V version: major, then minor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u8, pub u8);

/// Everything that one SPIR-V binary says. It is meaningful only with its [`Context`].
#[derive(Clone, Debug)]
pub struct Module {
    /// The SPIR-V version.
    pub version: Version,
    /// The header's generator word.
    pub generator: u32,
    /// The declared capabilities.
    pub capabilities: SmallVec<[Capability; 4]>,
    /// The declared extensions.
    pub extensions: SmallVec<[Str; 4]>,
    /// The imported instruction sets. Lifting adds any other that is used.
    pub imports: SmallVec<[ExtSet; 4]>,
    /// The version of [`ExtSet::SHADER_DEBUG`] to import. Each holds all that the earlier ones do.
    pub debug_info_version: u32,
    /// The addressing model.
    pub addressing: AddressingModel,
    /// The memory model.
    pub memory_model: MemoryModel,
    /// The entry points.
    pub entry_points: Vec<EntryPoint>,
    /// The execution modes of all entry points.
    pub execution_modes: Vec<ExecutionMode>,
    /// The declared `OpString`s. Lifting adds any other that is used.
    pub strings: Vec<Str>,
    /// The `OpSource`s.
    pub sources: SmallVec<[Source; 1]>,
    /// The `OpSourceExtension`s.
    pub source_extensions: Vec<Str>,
    /// The `OpModuleProcessed`s.
    pub processes: Vec<Str>,
    /// The names of module-scope items. A name keeps nothing alive.
    pub names: Vec<Name>,
    /// Types, constants and globals in order. A global exists only while it is listed here or in
    /// [`Self::epilogue`]; lifting declares any other type or constant that is used.
    pub decls: Vec<Decl>,
    /// The globals that follow the functions.
    pub epilogue: Vec<Global>,
    /// The functions that exist, in order.
    pub func_order: Vec<Func>,
    /// Every global ever added.
    pub globals: Table<Global, GlobalData>,
    /// Every function ever added.
    pub funcs: Table<Func, Function>,
}

/// One entry of [`Module::decls`].
#[derive(Clone, Copy, Debug)]
pub struct Decl {
    /// A type, a constant or a global.
    pub item: Operand,
    /// Where it was declared.
    pub loc: Option<Loc>,
}

/// An instruction at module scope that is not interned.
#[derive(Clone, Debug)]
pub struct GlobalData {
    /// The opcode.
    pub op: Opcode,
    /// The result type.
    pub ty: Option<Type>,
    /// The decorations.
    pub attrs: Attrs,
    /// The operands after the result.
    pub operands: SmallVec<[Operand; 2]>,
}

/// A global or local variable, whichever instruction declares it.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    /// The storage class.
    pub class: StorageClass,
    /// The declared type of its contents.
    pub pointee: Type,
    /// The declared pointer type, which outlives `qptr` lowering.
    pub pointer_type: Type,
    /// A constant or a global.
    pub initializer: Option<Value>,
}

/// An `OpEntryPoint`.
#[derive(Clone, Debug)]
pub struct EntryPoint {
    /// The stage.
    pub model: ExecutionModel,
    /// The function.
    pub func: Func,
    /// The name that the host uses.
    pub name: Str,
    /// Inputs and outputs, and from SPIR-V 1.4 every global variable used.
    pub interface: SmallVec<[Global; 12]>,
}

/// An `OpExecutionMode`, or an `OpExecutionModeId` if any parameter is a value.
#[derive(Clone, Debug)]
pub struct ExecutionMode {
    /// The function of the entry points that it applies to.
    pub func: Func,
    /// The mode.
    pub mode: spirv::ExecutionMode,
    /// Its parameters.
    pub args: SmallVec<[Operand; 3]>,
}

/// An `OpSource` with its continuations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    /// A [`spirv::SourceLanguage`], as its number.
    pub language: u32,
    /// The version of the language.
    pub version: u32,
    /// The name of the file.
    pub file: Option<Str>,
    /// The text of the file, which needs a name.
    pub text: Option<Str>,
}

/// An `OpName` or `OpMemberName` of something at module scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name {
    /// What is named.
    pub target: Operand,
    /// The member, if the name is a member's.
    pub member: Option<u32>,
    /// The name.
    pub name: Str,
}

impl Variable {
    /// Reads an `OpVariable`, an `OpUntypedVariableKHR` with a data type, or a `qptr.variable`.
    #[inline]
    pub fn of(cx: &Context, op: Opcode, ty: Option<Type>, operands: &[Operand]) -> Option<Self> {
        let (pointer_type, rest) = match (op, operands) {
            (Opcode::Spv(Op::Variable), [_, rest @ ..]) => (ty?, rest),
            (Opcode::QVariable, [Operand::Type(declared), rest @ ..]) => (*declared, rest),
            (
                Opcode::Spv(Op::UntypedVariableKHR),
                [Operand::Literal(class), Operand::Type(data), rest @ ..],
            ) => (cx.pointer(StorageClass::from_u32(*class)?, *data), rest),
            _ => return None,
        };
        let (class, pointee) = cx.pointer_parts(pointer_type)?;
        Some(Self { class, pointee, pointer_type, initializer: rest.first().and_then(|first| first.value()) })
    }

    /// A variable without an initializer.
    pub fn new(cx: &Context, class: StorageClass, pointee: Type) -> Self {
        Self { class, pointee, pointer_type: cx.pointer(class, pointee), initializer: None }
    }

    /// Its declaration as an `OpVariable`.
    #[inline]
    pub fn typed(self, attrs: Attrs) -> GlobalData {
        self.declare(Op::Variable.into(), self.pointer_type, Operand::Literal(self.class as u32), attrs)
    }

    /// Its declaration as a `qptr.variable`.
    #[inline]
    pub fn untyped(self, attrs: Attrs) -> GlobalData {
        self.declare(Opcode::QVariable, Type::QPTR, self.pointer_type.into(), attrs)
    }

    #[inline]
    fn declare(self, op: Opcode, ty: Type, first: Operand, attrs: Attrs) -> GlobalData {
        let both = [first, self.initializer.map_or(first, Operand::Value)];
        let operands = SmallVec::from_buf_and_len(both, 1 + usize::from(self.initializer.is_some()));
        GlobalData { op, ty: Some(ty), attrs, operands }
    }
}

impl GlobalData {
    /// The variable that this declares.
    #[inline]
    pub fn variable(&self, cx: &Context) -> Option<Variable> {
        Variable::of(cx, self.op, self.ty, &self.operands)
    }
}

impl Module {
    /// An empty module with logical addressing and the GLSL450 memory model.
    pub fn new(version: Version) -> Self {
        Self {
            version,
            generator: 0,
            capabilities: SmallVec::new(),
            extensions: SmallVec::new(),
            imports: SmallVec::new(),
            debug_info_version: 100,
            addressing: AddressingModel::Logical,
            memory_model: MemoryModel::GLSL450,
            entry_points: Vec::new(),
            execution_modes: Vec::new(),
            strings: Vec::new(),
            sources: SmallVec::new(),
            source_extensions: Vec::new(),
            processes: Vec::new(),
            names: Vec::new(),
            decls: Vec::new(),
            epilogue: Vec::new(),
            func_order: Vec::new(),
            globals: Table::default(),
            funcs: Table::default(),
        }
    }

    /// Declares a global after all others.
    pub fn add_global(&mut self, data: GlobalData) -> Global {
        let global = self.globals.push(data);
        self.decls.push(Decl { item: global.into(), loc: None });
        global
    }

    /// Adds a function after all others.
    pub fn add_func(&mut self, function: Function) -> Func {
        let func = self.funcs.push(function);
        self.func_order.push(func);
        func
    }

    /// Adds a copy of a function under the same name. The copy is not exported, and does not claim
    /// to be the definition that debug information describes.
    pub fn copy_func(&mut self, cx: &Context, func: Func) -> Func {
        const DEFINITION: u32 = spirv::NonsemanticShaderDebuginfo100Op::DebugFunctionDefinition as u32;
        let mut copy = self[func].clone();
        copy.attrs = cx.filter_attrs(copy.attrs, |attr| attr.decoration != Decoration::LinkageAttributes);
        let is_definition = |&inst: &crate::Inst| {
            matches!(copy.view(inst), crate::View::Ext { set: ExtSet::SHADER_DEBUG, op: DEFINITION, .. })
        };
        if let Some(definition) = copy.entry().and_then(|entry| copy.insts(entry).find(is_definition)) {
            copy.remove(definition);
        }
        let copy = self.add_func(copy);
        self.names.extend(self.name_of(func).map(|name| Name { target: copy.into(), member: None, name }));
        copy
    }

    /// Replaces each function and global in the lists of functions, entry points and execution modes
    /// and in the epilogue. `map` must give one of the same kind.
    pub fn map_listed_items(&mut self, mut map: impl FnMut(Value) -> Value) {
        let modes = self.execution_modes.iter_mut().map(|mode| &mut mode.func);
        let entries = self.entry_points.iter_mut().map(|entry| &mut entry.func);
        for func in self.func_order.iter_mut().chain(modes).chain(entries) {
            *func = map((*func).into()).func().expect("a function for a function");
        }
        let interfaces = self.entry_points.iter_mut().flat_map(|entry| &mut entry.interface);
        for global in self.epilogue.iter_mut().chain(interfaces) {
            *global = map((*global).into()).global().expect("a global for a global");
        }
    }

    /// The `WorkgroupSize` constant, which overrides the execution modes of every entry point.
    pub fn workgroup_size(&self, cx: &Context) -> Option<Const> {
        let built_in = Some(spirv::BuiltIn::WorkgroupSize as u32);
        let mut constants = self.decls.iter().filter_map(|decl| decl.item.value()?.constant());
        constants.find(|&constant| cx.attr_number(cx[constant].attrs, Decoration::BuiltIn) == built_in)
    }

    /// The globals that exist, in order.
    pub fn live_globals(&self) -> impl Iterator<Item = Global> {
        self.decls.iter().filter_map(|decl| decl.item.value()?.global()).chain(self.epilogue.iter().copied())
    }

    /// The functions that exist, in order.
    pub fn functions(&self) -> impl Iterator<Item = (Func, &Function)> {
        self.func_order.iter().map(|&func| (func, &self.funcs[func]))
    }

    /// The type of a value that `function` uses, or none if it is not a value with a type.
    #[inline]
    pub fn try_type_of(&self, cx: &Context, function: &Function, value: Value) -> Option<Type> {
        match value.kind() {
            ValueKind::Inst(inst) => function[inst].ty,
            ValueKind::Const(constant) => cx[constant].ty,
            ValueKind::Global(global) => self.globals[global].ty,
            ValueKind::Func(func) => Some(self.funcs[func].ty),
        }
    }

    /// The type of a value that `function` uses. Void stands for none.
    #[inline]
    pub fn type_of(&self, cx: &Context, function: &Function, value: Value) -> Type {
        self.try_type_of(cx, function, value).unwrap_or_else(|| cx.void_type())
    }

    /// Whether the module itself declares a capability.
    #[inline]
    pub fn has_capability(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    /// Whether a type is or holds an 8- or 16-bit scalar that may only be loaded, stored and
    /// converted, because the module lacks the capability for its arithmetic.
    #[inline]
    pub fn is_storage_only(&self, cx: &Context, ty: Type) -> bool {
        const ARITHMETIC: [(Traits, Capability); 3] = [
            (Traits::INT8, Capability::Int8),
            (Traits::INT16, Capability::Int16),
            (Traits::FLOAT16, Capability::Float16),
        ];
        ARITHMETIC
            .iter()
            .any(|&(scalar, capability)| cx[ty].holds(scalar) && !self.has_capability(capability))
    }

    /// Declares a capability, unless it already is.
    pub fn require_capability(&mut self, capability: Capability) {
        if !self.has_capability(capability) {
            self.capabilities.push(capability);
        }
    }

    /// Declares an extension, unless it already is.
    pub fn require_extension(&mut self, cx: &Context, name: &str) {
        let name = cx.str(name);
        if !self.extensions.contains(&name) {
            self.extensions.push(name);
        }
    }

    /// The set that an import of `name` stands for, noting its version. This does not list it.
    pub fn import(&mut self, cx: &Context, name: Str) -> ExtSet {
        let version = || cx.text(name).strip_prefix(DEBUG_INFO_PREFIX)?.parse::<u32>().ok();
        let Some(version @ 100..) = version() else { return ExtSet::named(cx, name) };
        self.debug_info_version = self.debug_info_version.max(version);
        ExtSet::SHADER_DEBUG
    }

    /// The name under which this module imports a set.
    pub fn import_name<'cx>(&self, cx: &'cx Context, set: ExtSet) -> Cow<'cx, str> {
        match set {
            ExtSet::SHADER_DEBUG => format!("{DEBUG_INFO_PREFIX}{}", self.debug_info_version).into(),
            _ => set.name(cx),
        }
    }

    /// Names something at module scope.
    pub fn add_name(&mut self, target: impl Into<Operand>, name: Str) {
        self.names.push(Name { target: target.into(), member: None, name });
    }

    /// The name of something at module scope. This searches all names.
    pub fn name_of(&self, target: impl Into<Operand>) -> Option<Str> {
        let target = target.into();
        self.names.iter().find(|name| name.target == target && name.member.is_none()).map(|name| name.name)
    }
}

impl Context {
    /// The symbol and direction of a `LinkageAttributes` decoration.
    pub fn linkage(&self, attrs: Attrs) -> Option<(Str, LinkageType)> {
        match self.attr(attrs, Decoration::LinkageAttributes)?.args[..] {
            [Operand::Text(symbol), Operand::Literal(kind)] => Some((symbol, LinkageType::from_u32(kind)?)),
            _ => None,
        }
    }
}

crate::table::index_field!(Module, globals: Global => GlobalData);
crate::table::index_field!(Module, funcs: Func => Function);
