//! The state of a run, and the scheduling of its workgroups and invocations.

use std::mem::swap;

use rustc_hash::FxHashMap;
use spirel_ir::spirv::ExecutionMode;
use spirel_ir::{Const, Context, Func, Global, Inst, Module, Operand, Site};
use spirel_testkit::{BufferKind, Job, Outcome};

use crate::control::Frame;
use crate::layout::LayoutCache;
use crate::memory::{Access, Memory, ObjectId};
use crate::scalar::Data;
use crate::{Fault, Options, Run, unsupported};

pub(crate) struct Machine<'a> {
    pub(crate) cx: &'a Context,
    pub(crate) module: &'a Module,
    pub(crate) job: &'a Job,
    pub(crate) options: Options,
    pub(crate) cache: LayoutCache,
    pub(crate) constants: FxHashMap<Const, Data>,
    pub(crate) memory: Memory,
    /// The object of each of the job's buffers.
    pub(crate) buffers: Vec<ObjectId>,
    pub(crate) group: Workgroup,
    /// The invocation that is running.
    pub(crate) current: Invocation,
    /// The instruction that is running.
    pub(crate) site: Site,
    pub(crate) steps: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Workgroup {
    pub(crate) id: [u32; 3],
    pub(crate) size: [u32; 3],
    /// The variables that its invocations have in common.
    pub(crate) globals: FxHashMap<Global, ObjectId>,
    /// The memory that all explicitly laid-out workgroup variables alias.
    pub(crate) blocks: Option<ObjectId>,
}

#[derive(Debug, Default)]
pub(crate) struct Invocation {
    pub(crate) id: [u32; 3],
    pub(crate) frames: Vec<Frame>,
    pub(crate) globals: FxHashMap<Global, ObjectId>,
    /// Without recursion a local has one instance at a time, so each call reuses its object.
    pub(crate) locals: FxHashMap<(Func, Inst), ObjectId>,
    pub(crate) state: State,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum State {
    #[default]
    Running,
    /// Lets the other invocations have a turn.
    Yielded,
    AtBarrier(Site),
    Finished,
}

impl<'a> Machine<'a> {
    pub(crate) fn new(cx: &'a Context, module: &'a Module, job: &'a Job, options: &Options) -> Self {
        let mut memory = Memory {
            spacing: if options.adversarial { 0x1130 } else { 0x1000 },
            objects: Default::default(),
        };
        let access = |kind| if kind == BufferKind::Uniform { Access::ReadOnly } else { Access::Shared };
        let buffers = job.buffers.iter().map(|it| memory.upload(&it.data, access(it.kind))).collect();
        Self {
            cx,
            module,
            job,
            options: Options { layout: options.layout.for_module(module), ..*options },
            cache: LayoutCache::default(),
            constants: FxHashMap::default(),
            memory,
            buffers,
            group: Workgroup::default(),
            current: Invocation::default(),
            site: Site::Module,
            steps: 0,
        }
    }

    pub(crate) fn dispatch(&mut self) -> Run<Outcome> {
        let entry = self.module.entry_points.iter().find(|it| self.cx.text(it.name) == self.job.entry);
        let func = entry.ok_or_else(|| Fault::Missing(format!("entry point `{}`", self.job.entry)))?.func;
        let size = self.workgroup_size(func)?;
        for id in grid(self.job.groups) {
            self.group = Workgroup { id, size, ..Workgroup::default() };
            self.run_workgroup(func)?;
            self.memory.objects.truncate(self.buffers.len());
        }
        self.site = Site::Module;
        let buffers = self.buffers.iter().map(|&buffer| self.memory.download(buffer)).collect::<Run<_>>()?;
        Ok(Outcome { buffers, ..Outcome::default() })
    }

    fn workgroup_size(&mut self, func: Func) -> Run<[u32; 3]> {
        let (cx, module) = (self.cx, self.module);
        if let Some(size) = module.workgroup_size(cx) {
            let size = self.value(size.into())?;
            return Ok([0, 1, 2].map(|axis| size[axis].bits as u32));
        }
        let mut modes = module.execution_modes.iter().filter(|it| it.func == func);
        let mode = modes.find(|it| matches!(it.mode, ExecutionMode::LocalSize | ExecutionMode::LocalSizeId));
        let mut size = [1; 3];
        for (extent, &arg) in size.iter_mut().zip(mode.iter().flat_map(|mode| &mode.args)) {
            *extent = match arg {
                Operand::Literal(number) => number,
                Operand::Value(value) => self.scalar(value)?.bits as u32,
                other => return unsupported(other),
            };
        }
        Ok(size)
    }

    fn run_workgroup(&mut self, func: Func) -> Run<()> {
        let mut invocations = Vec::new();
        for id in grid(self.group.size) {
            self.current.id = id;
            self.enter(func, Vec::new())?;
            invocations.push(std::mem::take(&mut self.current));
        }
        loop {
            for invocation in invocations.iter_mut().filter(|it| it.state == State::Running) {
                swap(&mut self.current, invocation);
                self.take_turn()?;
                swap(&mut self.current, invocation);
            }
            if invocations.iter().any(|it| it.state == State::Running) {
                continue;
            }
            let common = invocations.first().map_or(State::Finished, |first| first.state);
            if invocations.iter().any(|it| it.state != common) {
                return Err(Fault::Undefined("a barrier that only some invocations reach"));
            }
            if common == State::Finished {
                return Ok(());
            }
            invocations.iter_mut().for_each(|it| it.state = State::Running);
        }
    }

    fn take_turn(&mut self) -> Run<()> {
        while self.current.state == State::Running {
            self.steps += 1;
            if self.steps > self.options.step_limit {
                return Err(Fault::StepLimit);
            }
            self.step()?;
        }
        if self.current.state == State::Yielded {
            self.current.state = State::Running;
        }
        Ok(())
    }
}

/// The points of a box, with the first axis varying fastest.
fn grid([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..width * height * depth)
        .map(move |index| [index % width, index / width % height, index / width / height])
}
