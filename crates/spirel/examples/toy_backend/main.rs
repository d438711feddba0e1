//! A backend for a toy language with structs, references and slices.
//!
//! A reference is an address and a slice is an address with a length, whatever memory they point
//! into. They are returned, chosen between and stored, and `legalize` makes that valid for Vulkan.
//!
//! `cargo run --example toy_backend -- crates/spirel/examples/toy_backend/bank.toy bank.spv`

mod syntax;

use std::collections::HashMap;

use anyhow::{Context as _, Result, bail};
use spirel::front::{Body, Buffer, Member, Operator, Program};
use spirel::ir::{Attrs, Func, LayoutRules, Type, Value, Version};
use spirel::{Context, Target, spv};

use syntax::Tree::{self, List, Word};

fn main() -> Result<()> {
    let [_, input, output] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: toy_backend IN OUT")
    };
    let words = compile(&std::fs::read_to_string(input)?)?;
    Ok(std::fs::write(output, words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())?)
}

fn compile(source: &str) -> Result<Vec<u32>> {
    let (cx, target) = (&Context::new(), &Target::default());
    let mut program = Program::new(cx, Version(1, 3), target);
    let slice =
        program.record("slice", &[Member::new("start", Type::QPTR), Member::new("len", cx.u32_type())]);
    let mut compiler =
        Compiler { cx, slice, structs: HashMap::new(), funcs: HashMap::new(), scope: Vec::new() };
    for item in &syntax::parse(source)? {
        compiler.item(&mut program, item)?;
    }
    let mut module = program.finish()?;
    spirel::legalize(cx, &mut module, target)?;
    Ok(spv::lift(cx, &module)?)
}

#[derive(Clone, Debug)]
enum Ty<'s> {
    Unit,
    Int,
    Struct(&'s str),
    Ref(Box<Self>),
    Slice(Box<Self>),
}

type Typed<'s> = (Value, Ty<'s>);
type Bindings<'s> = Vec<(&'s str, Ty<'s>)>;

struct Compiler<'s, 'cx> {
    cx: &'cx Context,
    slice: Type,
    structs: HashMap<&'s str, (Type, Bindings<'s>)>,
    funcs: HashMap<&'s str, (Func, Ty<'s>)>,
    scope: Vec<(&'s str, Typed<'s>)>,
}

impl<'s> Compiler<'s, '_> {
    fn item(&mut self, program: &mut Program<'_>, item: &Tree<'s>) -> Result<()> {
        let mut outcome = Ok(());
        match item.form()? {
            ("struct", [Word(name), fields @ ..]) => {
                let fields = self.bindings(fields)?;
                let members: Vec<_> =
                    fields.iter().map(|(name, ty)| Member::new(name, self.lower(ty))).collect();
                self.structs.insert(name, (program.record(name, &members), fields));
            }
            ("fn", [Word(name), List(params), result, body @ ..]) => {
                let (params, result) = (self.bindings(params)?, self.ty(result)?);
                let types: Vec<Type> = params.iter().map(|(_, ty)| self.lower(ty)).collect();
                let func = program.function(name, self.lower(&result), &types, |f, args| {
                    self.scope =
                        params.into_iter().zip(args).map(|((name, ty), &arg)| (name, (arg, ty))).collect();
                    outcome = self
                        .block(f, body)
                        .map(|(value, _)| f.ret((!matches!(result, Ty::Unit)).then_some(value)));
                });
                self.funcs.insert(name, (func, result));
            }
            ("kernel", [List(params), body @ ..]) => {
                let main = program.function("main", self.cx.void_type(), &[], |f, _| {
                    outcome = self.kernel(f, params, body)
                });
                program.compute_entry("main", main, [1, 1, 1]);
            }
            (other, _) => bail!("a malformed `{other}` item"),
        }
        outcome
    }

    /// Each parameter is a slice over a storage buffer. C's rules make its bytes those of a local.
    fn kernel(&mut self, f: &mut Body<'_, '_>, params: &[Tree<'s>], body: &[Tree<'s>]) -> Result<()> {
        self.scope.clear();
        for (binding, (name, ty)) in (0..).zip(self.bindings(params)?) {
            let Ty::Slice(element) = &ty else { bail!("`{name}` must be a slice") };
            let items = self.cx.array(self.lower(element), None, Attrs::NONE);
            let buffer = f.program.buffer(name, Buffer::Storage { set: 0, binding }, items, LayoutRules::C);
            let parts = [f.address(buffer), f.length(buffer)];
            self.scope.push((name, (f.construct(self.slice, &parts), ty)));
        }
        self.block(f, body).map(drop)
    }

    fn block(&mut self, f: &mut Body<'_, '_>, trees: &[Tree<'s>]) -> Result<Typed<'s>> {
        let outer = self.scope.len();
        let last = trees.iter().try_fold(self.unit(), |_, tree| self.expression(f, tree));
        self.scope.truncate(outer);
        last
    }

    fn expression(&mut self, f: &mut Body<'_, '_>, tree: &Tree<'s>) -> Result<Typed<'s>> {
        if let Word(word) = tree {
            let known =
                self.scope.iter().rev().find(|(name, _)| name == word).map(|(_, value)| value.clone());
            let number = || Some((self.cx.u32(word.parse().ok()?).into(), Ty::Int));
            return known.or_else(number).with_context(|| format!("`{word}` is not defined"));
        }
        match tree.form()? {
            (kind @ ("let" | "var"), [Word(name), value]) => {
                let (mut value, mut ty) = self.expression(f, value)?;
                if kind == "var" {
                    let local = f.local(name, self.lower(&ty));
                    f.store(local, value);
                    (value, ty) = (f.address(local), Ty::Ref(ty.into()));
                }
                self.scope.push((name, (value, ty)));
                Ok(self.unit())
            }
            (".", [base, Word(field)]) => self.field(f, base, field),
            ("if", [condition, then, otherwise]) => self.choose(f, condition, [then, otherwise]),
            ("while", [condition, body @ ..]) => {
                let mut outcome = Ok(self.unit());
                f.repeat(|f| {
                    outcome = self.condition(f, condition).and_then(|goes_on| {
                        f.if_else(goes_on, |_| {}, Body::break_loop);
                        self.block(f, body)
                    });
                });
                outcome.map(|_| self.unit())
            }
            (name, args) => {
                let args = args.iter().map(|arg| self.expression(f, arg)).collect::<Result<Vec<_>>>()?;
                self.apply(f, name, &args)
            }
        }
    }

    fn apply(&self, f: &mut Body<'_, '_>, name: &'s str, args: &[Typed<'s>]) -> Result<Typed<'s>> {
        const OPERATORS: [(&str, Operator); 5] = [
            ("+", Operator::Add),
            ("-", Operator::Sub),
            ("*", Operator::Mul),
            ("<", Operator::Lt),
            ("=", Operator::Eq),
        ];
        let values: Vec<Value> = args.iter().map(|&(value, _)| value).collect();
        Ok(match (name, args) {
            ("get", [(address, Ty::Ref(ty))]) => (f.read(self.lower(ty), *address), (**ty).clone()),
            ("set", [(address, Ty::Ref(ty)), (value, _)]) => {
                let place = f.view(*address, self.lower(ty));
                f.store(place, *value);
                self.unit()
            }
            ("len", [(slice, Ty::Slice(_))]) => (f.extract(*slice, 1), Ty::Int),
            ("at" | "from", [(slice, Ty::Slice(element)), (index, Ty::Int)]) => {
                let layout = f.program.layouts().of(self.lower(element), None)?;
                let (start, stride) = (f.extract(*slice, 0), f.program.layouts().stride(layout));
                let address = f.index(start, *index, stride);
                if name == "at" {
                    return Ok((address, Ty::Ref(element.clone())));
                }
                let len = f.extract(*slice, 1);
                let rest = f.binary(Operator::Sub, len, *index);
                (f.construct(self.slice, &[address, rest]), Ty::Slice(element.clone()))
            }
            (_, [(left, Ty::Int), (right, Ty::Int)])
                if let Some(&(_, operator)) = OPERATORS.iter().find(|(it, _)| *it == name) =>
            {
                let result = f.binary(operator, *left, *right);
                (f.cast(result, self.cx.u32_type()), Ty::Int)
            }
            _ if let Some((ty, _)) = self.structs.get(name) => (f.construct(*ty, &values), Ty::Struct(name)),
            _ if let Some((func, result)) = self.funcs.get(name) => (f.call(*func, &values), result.clone()),
            _ => bail!("no `{name}` takes these arguments"),
        })
    }

    fn field(&mut self, f: &mut Body<'_, '_>, base: &Tree<'s>, field: &str) -> Result<Typed<'s>> {
        let (address, Ty::Ref(pointee)) = self.expression(f, base)? else { bail!("`.` needs a reference") };
        let Ty::Struct(name) = *pointee else { bail!("`.` needs a reference to a struct") };
        let (ty, fields) = &self.structs[name];
        let member = fields
            .iter()
            .position(|(it, _)| *it == field)
            .with_context(|| format!("`{name}` has no `{field}`"))?;
        let whole = f.view(address, *ty);
        let part = f.field(whole, member as u32);
        Ok((f.address(part), Ty::Ref(fields[member].1.clone().into())))
    }

    /// Free control flow: legalization finds the structure.
    fn choose(
        &mut self,
        f: &mut Body<'_, '_>,
        condition: &Tree<'s>,
        arms: [&Tree<'s>; 2],
    ) -> Result<Typed<'s>> {
        let (condition, blocks) = (self.condition(f, condition)?, arms.map(|_| f.block(&[]).0));
        f.branch(condition, (blocks[0], &[]), (blocks[1], &[]));
        let mut join = None;
        for (block, arm) in blocks.into_iter().zip(arms) {
            f.switch_to(block);
            let (value, ty) = self.block(f, std::slice::from_ref(arm))?;
            let types = if matches!(ty, Ty::Unit) { vec![] } else { vec![self.lower(&ty)] };
            let ((target, params), _) = join.get_or_insert_with(|| (f.block(&types), ty));
            f.jump(*target, &[value][..params.len()]);
        }
        let ((target, params), ty) = join.expect("there are two arms");
        f.switch_to(target);
        Ok(params.first().map_or(self.unit(), |&value| (value, ty)))
    }

    fn condition(&mut self, f: &mut Body<'_, '_>, tree: &Tree<'s>) -> Result<Value> {
        let (number, _) = self.expression(f, tree)?;
        Ok(f.cast(number, self.cx.bool_type()))
    }

    fn unit(&self) -> Typed<'s> {
        (self.cx.u32(0).into(), Ty::Unit)
    }

    fn bindings(&self, trees: &[Tree<'s>]) -> Result<Bindings<'s>> {
        let binding = |tree: &Tree<'s>| match tree.form()? {
            (name, [ty]) => Ok((name, self.ty(ty)?)),
            (name, _) => bail!("`{name}` needs one type"),
        };
        trees.iter().map(binding).collect()
    }

    fn ty(&self, tree: &Tree<'s>) -> Result<Ty<'s>> {
        Ok(match tree {
            Word("unit") => Ty::Unit,
            Word("int") => Ty::Int,
            Word(name) if self.structs.contains_key(name) => Ty::Struct(name),
            _ if let Ok(("ref", [pointee])) = tree.form() => Ty::Ref(self.ty(pointee)?.into()),
            _ if let Ok(("slice", [element])) = tree.form() => Ty::Slice(self.ty(element)?.into()),
            _ => bail!("{tree:?} is no type"),
        })
    }

    fn lower(&self, ty: &Ty<'s>) -> Type {
        match ty {
            Ty::Unit => self.cx.void_type(),
            Ty::Int => self.cx.u32_type(),
            Ty::Struct(name) => self.structs[name].0,
            Ty::Ref(_) => Type::QPTR,
            Ty::Slice(_) => self.slice,
        }
    }
}

#[cfg(test)]
mod tests;
