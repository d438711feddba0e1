//! Stepping one invocation: branches, calls and barriers.

use spirel_ir::spirv::Scope;
use spirel_ir::{Block, Func, Inst, Op, Opcode, SideTable, Site, Value, View};

use crate::machine::{Machine, State};
use crate::memory::Access;
use crate::scalar::Data;
use crate::{Fault, Run, unsupported};

/// One active call.
#[derive(Debug)]
pub(crate) struct Frame {
    pub(crate) func: Func,
    pub(crate) values: SideTable<Inst, Data>,
    block: Block,
    /// The last instruction of the block that was started.
    after: Option<Inst>,
}

impl Machine<'_> {
    pub(crate) fn step(&mut self) -> Run<()> {
        let module = self.module;
        let frame = self.frame();
        let function = &module[frame.func];
        let next = function.next_inst(frame.block, frame.after).or(function[frame.block].terminator);
        let Some(inst) = next else { return unsupported("a block without a terminator") };
        frame.after = Some(inst);
        self.site = Site::Inst(frame.func, inst);
        match (function.view(inst), function[inst].op) {
            (View::Jump, _) => self.follow(0),
            (View::Branch { condition, if_true, if_false }, _) => {
                let truth = self.scalar(condition)?.deciding("a branch")?;
                self.follow(if truth != 0 { if_true } else { if_false })
            }
            (View::Switch { selector, default, cases }, _) => {
                let selector = self.scalar(selector)?;
                let bits = selector.deciding("a switch")?;
                let taken =
                    cases.iter().find(|&(case, _)| case & crate::scalar::ones(selector.width) == bits);
                self.follow(taken.map_or(default, |(_, edge)| edge))
            }
            (View::Call { callee, args }, _) => {
                let args = self.values(args.iter())?;
                self.enter(callee, args)
            }
            (View::Return { value }, _) => self.leave(value),
            (_, Opcode::Spv(Op::ControlBarrier)) => self.barrier(function.args(inst).next()),
            (_, Opcode::Spv(Op::Kill | Op::TerminateInvocation)) => {
                self.current.state = State::Finished;
                Ok(())
            }
            (_, Opcode::Spv(Op::Unreachable)) => Err(Fault::Undefined("an `OpUnreachable` is reached")),
            (_, op) => {
                self.frame().values[inst] = self.evaluate(op, function[inst].ty, function.operands(inst))?;
                Ok(())
            }
        }
    }

    pub(crate) fn enter(&mut self, func: Func, args: Vec<Data>) -> Run<()> {
        let function = &self.module[func];
        let Some(block) = function.entry() else { return unsupported("a call to a declaration") };
        if args.len() != function.params.len() {
            return unsupported("a call with the wrong number of arguments");
        }
        if self.current.frames.iter().any(|frame| frame.func == func) {
            return Err(Fault::Undefined("recursion"));
        }
        let values = SideTable::filled(function.inst_count(), Data::new());
        self.current.frames.push(Frame { func, values, block, after: None });
        self.assign(&function.params, args);
        for &variable in &function.variables {
            let object = self.local(func, variable)?;
            self.frame().values[variable] = [self.start_of(object)].into();
        }
        Ok(())
    }

    fn leave(&mut self, value: Option<Value>) -> Run<()> {
        let result = value.map(|value| self.value(value)).transpose()?;
        let func = self.frame().func;
        for &variable in &self.module[func].variables {
            self.memory.objects[self.current.locals[&(func, variable)]].access = Access::Dead;
        }
        self.current.frames.pop();
        match self.current.frames.last_mut() {
            Some(caller) => {
                caller.values[caller.after.expect("a call is running")] = result.unwrap_or_default()
            }
            None => self.current.state = State::Finished,
        }
        Ok(())
    }

    fn follow(&mut self, edge: usize) -> Run<()> {
        let module = self.module;
        let function = &module[self.frame().func];
        let edge = &function[self.frame().block].edges[edge];
        let args = self.values(edge.args.iter().copied())?;
        self.assign(&function[edge.target].params, args);
        (self.frame().block, self.frame().after) = (edge.target, None);
        Ok(())
    }

    fn barrier(&mut self, scope: Option<Value>) -> Run<()> {
        match scope.and_then(|scope| Scope::from_u32(self.cx.as_uint(scope)? as u32)) {
            Some(Scope::Workgroup) => self.current.state = State::AtBarrier(self.site),
            other => return unsupported(format_args!("a barrier of scope {other:?}")),
        }
        Ok(())
    }

    fn assign(&mut self, params: &[Inst], args: Vec<Data>) {
        for (&param, arg) in params.iter().zip(args) {
            self.frame().values[param] = arg;
        }
    }

    pub(crate) fn frame(&mut self) -> &mut Frame {
        self.current.frames.last_mut().expect("a running invocation is in a function")
    }
}
