//! Functions with pointer parameters and results, and the function that keeps the checksum.

use spirel_ir::spirv::{BuiltIn, StorageClass};
use spirel_ir::{Builder, Func, Function, Op, Type, Value, Variable};

use super::body::{Body, Typed};
use super::flow::Exit;
use super::types::Ty;

const DEEPEST_CALL: u32 = 3;

/// A function that any function one level above it may call.
#[derive(Clone, Debug)]
pub(super) struct Helper {
    func: Func,
    depth: u32,
    params: Vec<Ty>,
    result: Option<Ty>,
}

impl<'cx> Body<'_, 'cx> {
    pub(super) fn call(&mut self) -> Option<()> {
        let callable: Vec<_> =
            self.program.helpers.iter().filter(|it| it.depth == self.depth + 1).cloned().collect();
        if let Some(helper) = self.program.pick_recent(&callable).filter(|_| self.program.one_in(2)) {
            return self.call_again(&helper);
        }
        if self.depth == DEEPEST_CALL {
            return None;
        }
        let args: Vec<_> = (0..self.program.rng.u32(1..=3)).map(|_| self.passenger()).collect();
        let helper = self.define_helper(args.iter().map(|arg| arg.ty.clone()).collect());
        self.finish_call(&helper, &args.iter().map(|arg| arg.value).collect::<Vec<_>>());
        (0..self.program.rng.u32(..=2)).try_for_each(|_| self.call_again(&helper))
    }

    fn call_again(&mut self, helper: &Helper) -> Option<()> {
        let args = helper.params.iter().map(|ty| self.value(ty, false)).collect::<Option<Vec<_>>>()?;
        self.finish_call(helper, &args);
        Some(())
    }

    fn finish_call(&mut self, helper: &Helper, args: &[Value]) {
        let value = self.b.call(helper.func, args);
        if let Some(ty) = helper.result.clone() {
            self.consume(Typed { value, ty });
        }
    }

    /// Starts a function that this one may call, and returns its parameters too.
    fn callee(&mut self, result: Type, params: &[Type]) -> (Body<'_, 'cx>, Vec<Value>) {
        let function = Function::define(self.b.cx, result, params);
        let params = function.params.iter().map(|&param| param.into()).collect();
        let func = self.b.module.add_func(function);
        (Body::new(Builder::new(self.b.cx, self.b.module, func), self.program, self.depth + 1), params)
    }

    fn define_helper(&mut self, params: Vec<Ty>) -> Helper {
        // The result has the type of a parameter, so there is always something to return.
        let returned = self.program.rng.usize(..=params.len());
        let result = params.get(returned).cloned();
        let result_type = result.as_ref().map_or(self.b.cx.void_type(), |ty| ty.ir);
        let (mut body, values) = self.callee(result_type, &params.iter().map(|ty| ty.ir).collect::<Vec<_>>());
        let received: Vec<_> =
            values.into_iter().zip(params.clone()).map(|(value, ty)| Typed { value, ty }).collect();
        let fallback = received.get(returned).cloned();
        body.scope.exits.push(Exit {
            target: None,
            counter: None,
            passengers: fallback.clone().into_iter().collect(),
        });
        let value = body.nested(|body| {
            body.observe(body.b.u32(2));
            received.into_iter().for_each(|param| body.consume(param));
            body.statements();
            fallback.map(|it| body.value_like(&it))
        });
        body.b.ret(value);
        let helper = Helper { func: body.b.func(), depth: body.depth, params, result };
        self.program.helpers.push(helper.clone());
        helper
    }

    /// Mixes a number into the checksum, which is then a number to compute with.
    pub(super) fn observe(&mut self, number: Value) {
        let checksum = self.program.checksum.unwrap_or_else(|| self.define_checksum());
        let mixed = self.b.call(checksum, &[number]);
        self.scope.numbers.push(mixed);
    }

    /// Its buffer is used legally and by nothing else, so no fault elsewhere can hide in it.
    fn define_checksum(&mut self) -> Func {
        let (cx, class, word) = (self.b.cx, StorageClass::StorageBuffer, self.b.cx.u32_type());
        let block = self.program.block(&[(0, self.program.runtime_array(word, 4))]);
        let attrs = self.program.bind(class, 1, 4 * self.program.invocations(), false);
        let sums = self.b.module.add_global(Variable::new(cx, class, block).typed(attrs));
        let (mut body, params) = self.callee(word, &[word]);
        let own = body.built_in(BuiltIn::GlobalInvocationId);
        let b = &mut body.b;
        let sum = b.op(Op::AccessChain, cx.pointer(class, word), &[sums.into(), b.u32(0), own]);
        let old = b.load(word, sum, &[]);
        let added = b.add(old, params[0]);
        let spread = b.binary_by(Op::IMul, added, 0x9e37_79b1);
        let high = b.binary_by(Op::ShiftRightLogical, spread, 15);
        let new = b.binary(Op::BitwiseXor, spread, high);
        b.store(sum, new, &[]);
        b.ret(Some(new));
        let func = b.func();
        b.module.add_name(func, cx.str("observe"));
        b.module.add_name(sums, cx.str("checksums"));
        *self.program.checksum.insert(func)
    }
}
