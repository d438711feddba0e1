//! `OpenCL.std`, and the formulas that stand in for it and for the arithmetic that Vulkan lacks.

pub(crate) mod convert;
mod exponential;
pub(crate) mod float;
mod fused;
mod geometry;
pub(crate) mod integer;
mod recipes;
mod trigonometry;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_ir::spirv::{GlslStd450Op as Glsl, OpenclStd100Op as Cl};
use spirel_ir::{Builder, Diagnostic, ExtSet, Func, Function, Op, Operand, Type, Value};

use crate::expr::{Expr, compute, compute_many, scalar_width};
use crate::lanes::{from_lanes, lanes_of, per_lane, pick_lane};
use crate::memory;

/// A function of one lane of each operand.
#[derive(Clone, Copy)]
pub(crate) enum Formula {
    Unary(for<'e> fn(Expr<'e>) -> Expr<'e>),
    Binary(for<'e> fn(Expr<'e>, Expr<'e>) -> Expr<'e>),
    Ternary(for<'e> fn(Expr<'e>, Expr<'e>, Expr<'e>) -> Expr<'e>),
}

/// How to compute something that has one result.
#[derive(Clone, Copy)]
pub(crate) enum Recipe {
    /// `GLSL.std.450` has the same function.
    Glsl(Glsl),
    /// A short formula, emitted in place. Halves are widened to singles for it.
    Inline(Formula),
    /// A long formula, emitted once as a function of this name. Halves are widened to singles for it.
    Outlined(&'static str, Formula),
    /// A formula that takes halves as they are.
    Exact(Formula),
    /// A function of all the lanes of all the operands, each in turn.
    Whole(for<'e> fn(&[Expr<'e>]) -> Vec<Expr<'e>>),
}

/// Expands instructions for one module, and remembers the functions that it has added to it.
#[derive(Default)]
pub(crate) struct Library {
    outlined: FxHashMap<(&'static str, Type), Func>,
}

/// What an instruction turns into: its value if it has one.
pub(crate) type Expansion = Result<Option<Value>, Diagnostic>;

impl Library {
    /// Emits an instruction of `OpenCL.std`. With `native`, the device's own accuracy will do.
    pub(crate) fn expand(
        &mut self,
        b: &mut Builder<'_>,
        op: Cl,
        ty: Type,
        operands: &[Operand],
        native: bool,
    ) -> Expansion {
        let args: SmallVec<[Value; 4]> = operands.iter().filter_map(|operand| operand.value()).collect();
        let width = scalar_width(b.cx, b.cx.lane_type(ty)).unwrap_or(32);
        if let Some(recipe) = recipes::of(op, width, native) {
            return self.apply(b, recipe, ty, &args).map(Some);
        }
        if let (Some((first, second)), [args @ .., pointer]) = (recipes::with_second_result(op), &args[..]) {
            let second_type = match op {
                Cl::frexp | Cl::remquo => b.cx.with_lanes_of(ty, b.cx.u32_type()),
                _ => ty,
            };
            let second = self.apply(b, second, second_type, args)?;
            b.store(*pointer, second, &[]);
            return self.apply(b, first, ty, args).map(Some);
        }
        let value = match (op, &args[..]) {
            (Cl::select, _) => self.apply(b, recipes::select(b.cx.lane_type(ty) != ty), ty, &args)?,
            (Cl::shuffle | Cl::shuffle2, [sources @ .., mask]) => shuffle(b, ty, sources, *mask),
            (Cl::prefetch, _) => return Ok(None),
            _ => return memory::vector_access(b, op, ty, operands),
        };
        Ok(Some(value))
    }

    /// Emits a recipe whose result is a `ty`.
    pub(crate) fn apply(
        &mut self,
        b: &mut Builder<'_>,
        recipe: Recipe,
        ty: Type,
        args: &[Value],
    ) -> Result<Value, Diagnostic> {
        let lane = b.cx.lane_type(ty);
        let is_number = |arg: &Value| scalar_width(b.cx, b.cx.lane_type(b.type_of(*arg))).is_some();
        if recipe.arity().is_some_and(|arity| arity != args.len())
            || args.is_empty()
            || !args.iter().all(is_number)
        {
            return Err("the operands of this instruction are not the numbers that it takes".into());
        }
        Ok(match recipe {
            Recipe::Glsl(op) if args.iter().all(|&arg| b.type_of(arg) == ty) => {
                b.ext(ExtSet::GLSL, op as u32, ty, args)
            }
            Recipe::Glsl(op) => per_lane(b, ty, args, |b, args| b.ext(ExtSet::GLSL, op as u32, lane, args)),
            Recipe::Exact(formula) => {
                per_lane(b, ty, args, |b, args| compute(b, args, |args| formula.of(args)))
            }
            Recipe::Inline(formula) => per_lane(b, ty, args, |b, args| formula.emit_widened(b, lane, args)),
            Recipe::Outlined(name, formula) => per_lane(b, ty, args, |b, args| {
                let callee = self.outline(b, name, formula, lane, args);
                b.call(callee, args)
            }),
            Recipe::Whole(formula) => {
                let lanes: Vec<Value> = args.iter().flat_map(|&arg| lanes_of(b, arg)).collect();
                let results = compute_many(b, &lanes, |lanes| {
                    formula(&widen(lanes)).into_iter().map(|result| narrow(result, lane)).collect()
                });
                from_lanes(b, ty, &results)
            }
        })
    }

    fn outline(
        &mut self,
        b: &mut Builder<'_>,
        name: &'static str,
        formula: Formula,
        result: Type,
        args: &[Value],
    ) -> Func {
        let types: SmallVec<[Type; 3]> = args.iter().map(|&arg| b.type_of(arg)).collect();
        let signature = b.cx.function_type(result, types.iter().copied());
        *self.outlined.entry((name, signature)).or_insert_with(|| {
            let func = b.module.add_func(Function::define(b.cx, result, &types));
            b.module.add_name(func, b.cx.str(name));
            let params: SmallVec<[Value; 3]> =
                b.module[func].params.iter().map(|&param| param.into()).collect();
            let mut body = Builder::new(b.cx, b.module, func);
            let value = formula.emit_widened(&mut body, result, &params);
            body.ret(Some(value));
            func
        })
    }
}

impl Recipe {
    fn arity(self) -> Option<usize> {
        match self {
            Self::Glsl(_) | Self::Whole(_) => None,
            Self::Inline(formula) | Self::Outlined(_, formula) | Self::Exact(formula) => {
                Some(match formula {
                    Formula::Unary(_) => 1,
                    Formula::Binary(_) => 2,
                    Formula::Ternary(_) => 3,
                })
            }
        }
    }
}

impl Formula {
    fn of<'e>(self, args: &[Expr<'e>]) -> Expr<'e> {
        match self {
            Self::Unary(formula) => formula(args[0]),
            Self::Binary(formula) => formula(args[0], args[1]),
            Self::Ternary(formula) => formula(args[0], args[1], args[2]),
        }
    }

    fn emit_widened(self, b: &mut Builder<'_>, result: Type, args: &[Value]) -> Value {
        compute(b, args, |args| narrow(self.of(&widen(args)), result))
    }
}

fn widen<'e>(args: &[Expr<'e>]) -> SmallVec<[Expr<'e>; 4]> {
    args.iter().map(|&arg| if arg.is_float() { arg.resize_float(arg.width().max(32)) } else { arg }).collect()
}

fn narrow(result: Expr<'_>, ty: Type) -> Expr<'_> {
    scalar_width(result.cx(), ty)
        .filter(|_| result.is_float())
        .map_or(result, |width| result.resize_float(width))
}

/// Only as many low bits of each index count as it takes to tell the lanes apart.
fn shuffle(b: &mut Builder<'_>, ty: Type, sources: &[Value], mask: Value) -> Value {
    let lanes: Vec<Value> = sources.iter().flat_map(|&source| lanes_of(b, source)).collect();
    per_lane(b, ty, &[mask], |b, index| {
        let index = b.binary_by(Op::BitwiseAnd, index[0], lanes.len().next_power_of_two() as u64 - 1);
        pick_lane(b, &lanes, index)
    })
}
