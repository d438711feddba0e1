//! Random programs that are defined by construction.
//!
//! Every pointer has a [`Contract`](contract::Contract) that says what may be done through it, and
//! so has every place that a pointer can flow to: a phi, a parameter, a member of a struct. A
//! statement asks for pointers that meet its needs and gets old ones, ones derived from old ones,
//! or fresh objects. A request can fail, and then the statement is left unfinished, which is harmless.
//!
//! Each invocation writes only its own share of memory, and mixes what it reads into a checksum.

mod accesses;
mod body;
mod buffers;
mod calls;
mod contract;
mod disguises;
mod flow;
mod idioms;
mod objects;
mod pointers;
mod types;
mod values;

use fastrand::Rng;
use spirel_ir::spirv::{self, Capability, ExecutionModel, MemoryModel};
use spirel_ir::{
    Builder, Context, EntryPoint, ExecutionMode, Features, Func, Function, Global, LayoutSettings, Module,
    Operand, Target, Version, Vulkan,
};
use spirel_testkit::Job;

use crate::Case;
use body::Body;

/// The program that a seed stands for, with its inputs and its target.
pub fn generate(cx: &Context, seed: u64) -> Case {
    let mut rng = Rng::with_seed(seed);
    let uses = Uses::random(&mut rng);
    let mut module = header(cx, &mut rng, uses);
    let target = target(&mut rng, &module);
    let mut program = Program {
        cx,
        uses,
        layout: target.layout,
        job: Job { about: format!("Seed {seed}."), groups: [rng.u32(1..=2), 1, 1], ..Job::default() },
        local_size: rng.u32(1..=4),
        fuel: 0,
        roots: Vec::new(),
        helpers: Vec::new(),
        built_ins: Vec::new(),
        checksum: None,
        rng,
    };
    let names = program.pick(&[
        &["main"][..],
        &["main"],
        &["main"],
        &["main"],
        &["main", "other"],
        &["other", "main"],
    ]);
    names.iter().for_each(|name| program.entry_point(&mut module, name));
    module.update_interfaces(cx);
    Case { module, job: program.job, target, stages: spirel::Stage::ALL.into() }
}

bitflags::bitflags! {
    /// What one program may use. Leaving much out of each finds faults that the rest would mask.
    #[derive(Clone, Copy, Debug)]
    struct Uses: u32 {
        const CASTS = 1 << 0;
        const STEPS = 1 << 1;
        const GENERIC = 1 << 2;
        const STORED_POINTERS = 1 << 3;
        const ADDRESSES = 1 << 4;
        const CHOICES = 1 << 5;
        const CALLS = 1 << 6;
        const FLOW = 1 << 7;
        const ATOMICS = 1 << 8;
        const COPIES = 1 << 9;
        const FLOATS = 1 << 10;
        const INT8 = 1 << 11;
        const INT16 = 1 << 12;
        const INT64 = 1 << 13;
        const NULL = 1 << 14;
        const WORKGROUP = 1 << 15;
        const READ_ONLY = 1 << 16;
        const DESCRIPTOR_ARRAYS = 1 << 17;
        const SPECIALIZATION = 1 << 18;
        const UNTYPED = 1 << 19;
        /// Buffers whose declared types have 8- and 16-bit members.
        const NARROW_BUFFERS = 1 << 20;
        /// No merge annotations, and control flow that could have none.
        const GOTO = 1 << 21;
        /// Merge annotations on only some constructs.
        const FEW_MERGES = 1 << 22;
        const VULKAN_MEMORY = 1 << 23;
        const LINES = 1 << 24;

        const RARE = Self::UNTYPED.bits() | Self::NARROW_BUFFERS.bits() | Self::GOTO.bits()
            | Self::FEW_MERGES.bits() | Self::VULKAN_MEMORY.bits();
    }
}

impl Uses {
    fn random(rng: &mut Rng) -> Self {
        let density = rng.u32(2..=9);
        let chance = |flag| if Self::RARE.contains(flag) { density / 3 + 1 } else { density };
        Self::all().iter().filter(|&flag| rng.u32(..10) < chance(flag)).collect()
    }
}

/// What the functions of one program have in common.
struct Program<'a> {
    cx: &'a Context,
    rng: Rng,
    uses: Uses,
    layout: LayoutSettings,
    job: Job,
    local_size: u32,
    /// How many more statements may be started.
    fuel: u32,
    roots: Vec<objects::Root>,
    helpers: Vec<calls::Helper>,
    built_ins: Vec<(spirv::BuiltIn, Global)>,
    /// The function that mixes a number into the invocation's checksum and returns the result.
    checksum: Option<Func>,
}

impl Program<'_> {
    fn entry_point(&mut self, module: &mut Module, name: &str) {
        let cx = self.cx;
        let func = module.add_func(Function::define(cx, cx.void_type(), &[]));
        self.fuel = if self.one_in(40) { 64 } else { self.pick(&[1, 2, 4, 8, 12, 24]) };
        let mut body = Body::new(Builder::new(cx, module, func), self, 0);
        body.whole_entry_point();
        body.b.ret(None);
        let (model, name) = (ExecutionModel::GLCompute, cx.str(name));
        module.entry_points.push(EntryPoint { model, func, name, interface: Default::default() });
        let args = [self.local_size, 1, 1].map(Operand::Literal).into();
        module.execution_modes.push(ExecutionMode { func, mode: spirv::ExecutionMode::LocalSize, args });
    }

    fn has(&self, uses: Uses) -> bool {
        self.uses.contains(uses)
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    /// Whether to use something now, if this program uses it at all.
    fn sometimes(&mut self, uses: Uses, one_in: u32) -> bool {
        self.has(uses) && self.one_in(one_in)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// One of the choices that this program may use.
    fn pick_used<T: Clone>(&mut self, choices: &[(Uses, T)]) -> T {
        let allowed: Vec<_> = choices.iter().filter(|(needs, _)| self.has(*needs)).collect();
        self.pick(&allowed).1.clone()
    }

    /// One of `choices`, more likely a late one.
    fn pick_recent<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        let last = choices.len().checked_sub(1)?;
        Some(choices[self.rng.usize(..=last).max(self.rng.usize(..=last))].clone())
    }
}

fn header(cx: &Context, rng: &mut Rng, uses: Uses) -> Module {
    let oldest = if uses.contains(Uses::VULKAN_MEMORY) { 5 } else { 3 };
    let mut module = Module::new(Version(1, rng.u8(oldest..=6)));
    let needs = [
        (Uses::empty(), Capability::Shader, None),
        (Uses::INT8, Capability::Int8, None),
        (Uses::INT16, Capability::Int16, None),
        (Uses::INT64, Capability::Int64, None),
        (Uses::INT64 | Uses::FLOATS, Capability::Float64, None),
        (
            Uses::NARROW_BUFFERS | Uses::INT8,
            Capability::StorageBuffer8BitAccess,
            Some("SPV_KHR_8bit_storage"),
        ),
        (Uses::NARROW_BUFFERS | Uses::INT16, Capability::StorageBuffer16BitAccess, None),
        (Uses::UNTYPED, Capability::UntypedPointersKHR, Some("SPV_KHR_untyped_pointers")),
        (Uses::VULKAN_MEMORY, Capability::VulkanMemoryModel, None),
    ];
    for (_, capability, extension) in needs.into_iter().filter(|need| uses.contains(need.0)) {
        module.require_capability(capability);
        extension.into_iter().for_each(|name| module.require_extension(cx, name));
    }
    if uses.contains(Uses::VULKAN_MEMORY) {
        module.memory_model = MemoryModel::Vulkan;
    }
    module
}

fn target(rng: &mut Rng, module: &Module) -> Target {
    let oldest = if module.memory_model == MemoryModel::Vulkan { Vulkan::V1_2 } else { Vulkan::V1_0 };
    let vulkan = rng.choice(Vulkan::NAMES).map(|(version, _)| version.max(oldest)).filter(|_| rng.bool());
    let offered = [
        Features::STORAGE_BUFFER_8BIT,
        Features::STORAGE_BUFFER_16BIT,
        Features::STORAGE_BUFFER_8BIT | Features::UNIFORM_BUFFER_8BIT | Features::PUSH_CONSTANT_8BIT,
        Features::STORAGE_BUFFER_16BIT | Features::UNIFORM_BUFFER_16BIT | Features::PUSH_CONSTANT_16BIT,
        Features::SHADER_INT8 | Features::SHADER_INT16,
        Features::SHADER_INT64,
    ];
    let features = offered.into_iter().filter(|_| rng.u32(..5) == 0).collect();
    let (pointer_size, bool_size) = (if rng.bool() { 4 } else { 8 }, if rng.u32(..8) == 0 { 4 } else { 1 });
    let layout = LayoutSettings { pointer_size, bool_size, ..LayoutSettings::default() };
    Target { vulkan, features, single_view: rng.u32(..4) == 0, layout, ..Target::default() }
}
