//! Replacing each indirect pointer of a function with its integers.

use num_integer::gcd;
use smallvec::SmallVec;
use spirel_ir::{
    Builder, Context, Func, Handle, Inst, Module, Op, Operand, Operands, Site, Substitute, Substitution,
    Traits, Type, Value, View,
};

use super::congruence::Congruence;
use super::form::{Flat, Form};
use super::origin::Origin;
use super::{Flattening, Outcome};
use crate::index::Scope;
use crate::object::nominal_offsets;
use crate::place::Place;

impl Flattening<'_, '_> {
    pub(super) fn function(&mut self, module: &mut Module, func: Func, root: Func) {
        let cx = self.cx;
        self.root = Some(root);
        self.flats.refill(module[func].inst_count(), None);
        self.add_parameters(&mut Builder::new(cx, module, func));
        Builder::rewrite_function(cx, module, func, |b, inst| {
            self.instruction(b, inst)
                .unwrap_or_else(|fault| self.faults.report(Site::Inst(func, inst), fault));
            if b.function()[b.block()].terminator == Some(inst) {
                self.pass_arguments(b);
            }
        });
        if self.faults.is_empty() {
            self.drop_pointers(module, func);
        }
    }

    /// Gives each parameter that is a pointer its integers.
    fn add_parameters(&mut self, b: &mut Builder<'_>) {
        let (func, word) = (b.func(), self.cx.u32_type());
        for param in std::mem::take(&mut b.function_mut().params) {
            if self.survey.is_anchor(func, param) {
                self.flats[param] = Some(
                    self.form_of(func, Some(param)).assemble(b, |b| b.function_mut().add_param(word).into()),
                );
            } else {
                b.function_mut().params.push(param);
            }
        }
        for block in b.function().blocks().collect::<Vec<_>>() {
            for param in
                b.function()[block].params.clone().into_iter().filter(|&it| self.survey.is_anchor(func, it))
            {
                let add = |b: &mut Builder<'_>| b.function_mut().add_block_param(block, word).into();
                self.flats[param] = Some(self.form_of(func, Some(param)).assemble(b, add));
            }
        }
    }

    fn pass_arguments(&mut self, b: &mut Builder<'_>) {
        let block = b.block();
        for position in 0..b.function()[block].edges.len() {
            let edge = b.function()[block].edges[position].clone();
            for (index, &arg) in edge.args.iter().enumerate() {
                if let Some(flat) = self.flats.get(b.function()[edge.target].params[index]).copied().flatten()
                {
                    let parts = self.convert(b, &self.place(b, arg), flat.form).parts();
                    b.function_mut()[block].edges[position].args.extend(parts);
                }
            }
        }
    }

    /// Removes the anchors with all that was computed from them, and retypes composites.
    fn drop_pointers(&mut self, module: &mut Module, func: Func) {
        let (cx, function) = (self.cx, &mut module[func]);
        for inst in (0..function.inst_count()).map(Inst::new) {
            let source =
                if let View::Typed { ptr } = function.view(inst) { ptr.inst().unwrap_or(inst) } else { inst };
            if self.survey.is_derived_from_anchor(func, source) || self.survey.is_anchor(func, source) {
                function.remove(inst);
            } else if let Some(ty) =
                function[inst].ty.filter(|&ty| ty != Type::QPTR && cx[ty].holds(Traits::QPTR))
            {
                function[inst].ty = Some(self.map_type(ty));
            }
        }
        let is_composite = |value: Value| {
            value.constant().is_some_and(|it| cx[it].holds(Traits::QPTR) && cx[it].ty != Some(Type::QPTR))
        };
        function.map_uses(|value| if is_composite(value) { self.map_value(value) } else { value });
        let result = match function.result_type(cx) {
            Type::QPTR => self.form_of(func, None).result_type(cx),
            other => self.map_type(other),
        };
        function.update_type(cx, result);
        function.drop_dangling_debug_info();
        function.sweep();
    }

    pub(super) fn place(&self, b: &Builder<'_>, ptr: Value) -> Place {
        self.survey.place(self.cx, b.func(), ptr)
    }

    fn instruction(&mut self, b: &mut Builder<'_>, inst: Inst) -> Outcome {
        let is_pointer = |value| b.type_of(value) == Type::QPTR;
        let form = self.survey.is_anchor(b.func(), inst).then(|| self.form_of(b.func(), Some(inst)));
        let flat = match (b.function().view(inst), form) {
            (View::Call { callee, .. }, _) => self.call(b, inst, callee, form),
            (View::Load { ptr, .. }, Some(form)) => Some(self.load_pointer(b, inst, ptr, form)?),
            (View::Store { ptr, value, .. }, _) if is_pointer(value) => {
                return self.store_pointer(b, inst, ptr, value);
            }
            (View::Select { condition, if_true, if_false }, Some(form)) => {
                Some(self.select(b, condition, [if_true, if_false], form))
            }
            (View::Unary { op: Op::ConvertUToPtr, value }, Some(form)) => {
                Some(self.pointer_from_integer(b, value, form)?)
            }
            (View::Unary { op: Op::CopyObject, value }, Some(form)) => {
                Some(self.convert(b, &self.place(b, value), form))
            }
            (View::Extract { .. }, Some(form)) => Some(self.extract(b, inst, form)),
            (View::Index { .. }, Some(form)) => {
                let scope = Scope { cx: self.cx, module: b.module, function: b.function() };
                Some(self.convert(b, &self.survey.extended_place(scope, b.func(), inst), form))
            }
            (_, Some(_)) if b.function()[inst].op == Op::Undef => None,
            (_, Some(_)) => return Err("the instruction cannot give a logical pointer".into()),
            (_, None) => return self.use_pointers(b, inst),
        };
        self.flats[inst] = flat;
        Ok(())
    }

    fn use_pointers(&mut self, b: &mut Builder<'_>, inst: Inst) -> Outcome {
        let is_pointer = |value| b.type_of(value) == Type::QPTR;
        let value = match b.function().view(inst) {
            View::Binary { op: op @ (Op::PtrEqual | Op::PtrNotEqual), left, right } if is_pointer(left) => {
                self.compare(b, op, [left, right])?
            }
            View::Diff { left, right, stride } => self.difference(b, inst, [left, right], stride)?,
            View::Unary { op: Op::ConvertPtrToU, value } if is_pointer(value) => {
                self.pointer_to_integer(b, b.type_of(inst.into()), value)?
            }
            View::Return { value: Some(value) } if is_pointer(value) => {
                self.ret(b, value);
                return Ok(());
            }
            View::Construct { .. } | View::Insert { .. } => {
                self.pack_operands(b, inst);
                return Ok(());
            }
            _ => return self.redirect(b, inst),
        };
        b.replace(inst, value);
        Ok(())
    }

    fn select(&self, b: &mut Builder<'_>, condition: Value, choices: [Value; 2], form: Form) -> Flat {
        let [if_true, if_false] = choices.map(|choice| self.convert(b, &self.place(b, choice), form));
        Flat {
            form,
            tag: b.select(condition, if_true.tag, if_false.tag),
            steps: b.select(condition, if_true.steps, if_false.steps),
        }
    }

    fn call(&self, b: &mut Builder<'_>, inst: Inst, callee: Func, result: Option<Form>) -> Option<Flat> {
        let mut operands = Operands::from_slice(&[callee.into()]);
        let args: SmallVec<[Value; 8]> = b.function().args(inst).skip(1).collect();
        for (arg, param) in args.into_iter().zip(b.module[callee].params.clone()) {
            if self.survey.is_anchor(callee, param) {
                let flat = self.convert(b, &self.place(b, arg), self.form_of(callee, Some(param)));
                operands.extend(flat.parts().into_iter().map(Operand::from));
            } else {
                operands.push(arg.into());
            }
        }
        let Some(form) = result else {
            b.function_mut().rewrite(inst, Op::FunctionCall, &operands);
            return None;
        };
        let returned = b.emit(Op::FunctionCall, Some(form.result_type(self.cx)), &operands).into();
        let mut lanes = 0..;
        Some(form.assemble(b, |b| match form.part_count() {
            1 => returned,
            _ => b.extract(returned, lanes.next().unwrap_or_default()),
        }))
    }

    fn ret(&self, b: &mut Builder<'_>, ptr: Value) {
        let form = self.form_of(b.func(), None);
        let parts = self.convert(b, &self.place(b, ptr), form).parts();
        let value = if parts.len() == 2 {
            Some(b.construct(form.result_type(self.cx), &parts))
        } else {
            parts.first().copied()
        };
        b.ret(value);
    }

    /// In a composite a pointer is a vector of its tag and its offset in bytes.
    fn pack_operands(&mut self, b: &mut Builder<'_>, inst: Inst) {
        for (position, operand) in b.operands(inst).into_iter().enumerate() {
            if let Some(ptr) = operand.value().filter(|&value| b.type_of(value) == Type::QPTR) {
                let place = self.place(b, ptr);
                let parts = [self.tag(b, &place), self.bytes(b, &place)];
                let packed = b.construct(self.map_type(Type::QPTR), &parts);
                b.function_mut().operands_mut(inst)[position] = packed.into();
            }
        }
    }

    fn extract(&mut self, b: &mut Builder<'_>, inst: Inst, form: Form) -> Flat {
        let packed = b.emit(Op::CompositeExtract, Some(self.map_type(Type::QPTR)), &b.operands(inst)).into();
        let [tag, bytes] = [0, 1].map(|lane| b.extract(packed, lane));
        form.at_bytes(b, tag, bytes)
    }

    /// Two pointers, and the progression that holds the offsets of both.
    fn pair(&self, b: &Builder<'_>, pointers: [Value; 2]) -> ([Place; 2], Congruence) {
        let places = pointers.map(|ptr| self.place(b, ptr));
        let [left, right] =
            places.each_ref().map(|place| self.provenance.of_place(self.cx, b.func(), place).offsets());
        (places, left.join(right))
    }

    fn compare(&mut self, b: &mut Builder<'_>, op: Op, pointers: [Value; 2]) -> Outcome<Value> {
        let (each, combine) =
            if op == Op::PtrEqual { (Op::IEqual, Op::LogicalAnd) } else { (Op::INotEqual, Op::LogicalOr) };
        let (places, offsets) = self.pair(b, pointers);
        let tags = places.each_ref().map(|place| self.tag(b, place));
        let by_tag = b.compare(each, tags[0], tags[1]);
        // Null has one offset unless it has been stepped, so then its tag says all.
        let [left, right] = places.each_ref().map(|place| self.provenance.of_place(self.cx, b.func(), place));
        let is_null = |own: &Origin, other: &Origin| match own.targets[..] {
            [null @ (None, Congruence { modulus: 0, .. })] => other.targets.contains(&null),
            _ => false,
        };
        if is_null(&left, &right)
            || is_null(&right, &left)
            || self.cx.as_bool(by_tag) == Some(op != Op::PtrEqual)
        {
            return Ok(by_tag);
        }
        self.require_real_offsets(&left)?;
        let steps = places.each_ref().map(|place| self.steps(b, place, offsets));
        let by_offset = b.compare(each, steps[0], steps[1]);
        let is_same_object = by_tag.constant().is_some();
        Ok(if is_same_object { by_offset } else { b.op(combine, self.cx.bool_type(), &[by_tag, by_offset]) })
    }

    fn difference(
        &mut self,
        b: &mut Builder<'_>,
        inst: Inst,
        pointers: [Value; 2],
        stride: u32,
    ) -> Outcome<Value> {
        let (places, offsets) = self.pair(b, pointers);
        self.require_real_offsets(&self.provenance.of_place(self.cx, b.func(), &places[0]))?;
        let (ty, unit) = (b.type_of(inst.into()), gcd(offsets.modulus, stride).max(1));
        let mut steps =
            places.each_ref().map(|place| self.steps(b, place, Congruence::new(offsets.residue, unit)));
        // A distance in bytes can need 33 bits.
        if unit == 1 && self.cx.int_width(ty) == Some(64) {
            steps = steps.map(|steps| b.zero_extend(ty, steps));
        }
        let distance = b.binary(Op::ISub, steps[0], steps[1]);
        let strides = b.binary_by(Op::SDiv, distance, (stride / unit).max(1).into());
        Ok(b.sign_extend(ty, strides))
    }

    /// Refuses to let the program see offsets that stand on a made-up length.
    pub(super) fn require_real_offsets(&mut self, origin: &Origin) -> Outcome {
        for object in origin.objects() {
            let contents = self.survey.objects[object].contents(self.cx);
            if !self.cx[contents].holds(Traits::SPECIALIZED) || self.cx[contents].holds(Traits::OPAQUE) {
                continue;
            }
            let layout = self.layouts.of(contents, None)?;
            if self.layouts[layout].nominal {
                return Err(nominal_offsets("pointers into a variable are compared or converted"));
            }
        }
        Ok(())
    }
}

/// Maps the types of composites that hold pointers.
impl<'cx> Substitute<'cx> for Flattening<'_, 'cx> {
    fn cx(&self) -> &'cx Context {
        self.cx
    }

    fn memory(&mut self) -> &mut Substitution {
        &mut self.substitution
    }

    fn replace_type(&mut self, ty: Type) -> Option<Type> {
        let cx = self.cx;
        if ty == Type::QPTR {
            Some(cx.vector(cx.u32_type(), 2))
        } else {
            (!cx[ty].holds(Traits::QPTR)).then_some(ty)
        }
    }
}
