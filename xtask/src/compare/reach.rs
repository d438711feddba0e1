//! A looser comparison for modules whose functions legalization may rewrite: both must read and write the same
//! members of the same resources, whichever instructions do it.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Result, anyhow};
use rspirv::spirv::{Capability, Op, StorageClass};

use super::decode::{Inst, Operand};

/// Whether the module chooses between pointers or hands a callee anything but a whole variable of data.
pub(super) fn may_be_rewritten(insts: &[Inst]) -> bool {
    let chooses = [Capability::VariablePointers, Capability::VariablePointersStorageBuffer];
    let (mut class_of_type, mut awkward) = (HashMap::new(), HashSet::new());
    insts.iter().any(|inst| {
        let first = inst.operands.first().map(|operand| operand.word());
        let class = class_of_type.get(&inst.ty).copied().flatten().and_then(StorageClass::from_u32);
        let is_whole = matches!(inst.op, Op::Variable | Op::FunctionParameter);
        match (inst.op, class) {
            (Op::Capability, _) => return chooses.iter().any(|&capability| first == Some(capability as u32)),
            (Op::FunctionCall, _) => return inst.ids().any(|id| awkward.contains(&id)),
            (Op::TypePointer, _) => _ = class_of_type.insert(inst.result, first),
            (_, None | Some(StorageClass::PhysicalStorageBuffer)) => {}
            (_, Some(class)) if !is_whole || class == StorageClass::UniformConstant => {
                awkward.extend(inst.result)
            }
            _ => {}
        }
        false
    })
}

/// Whether merges were added. spirv-val accepts some forks without one that the specification forbids.
pub(super) fn was_structurized(before: &[Inst], after: &[Inst]) -> bool {
    let merges = |insts: &[Inst]| insts.iter().filter(|inst| inst.op == Op::SelectionMerge).count();
    merges(after) > merges(before)
}

/// Every write must survive, and no access may be new. A read whose value is unused may go.
pub(super) fn compare(before: &[Inst], after: &[Inst]) -> Result<()> {
    let (before, after) = (accesses(before), accesses(after));
    let missing = |access: &&Access, others: &[Access]| !others.iter().any(|other| access.overlaps(other));
    let lost = before.iter().filter(|access| access.writes).find(|access| missing(access, &after));
    match lost.or_else(|| after.iter().find(|access| missing(access, &before))) {
        Some(access) => Err(anyhow!("{access:?}").context("only one module makes an access")),
        None => Ok(()),
    }
}

#[derive(Debug)]
struct Access {
    writes: bool,
    /// The variable's storage class and decorations.
    resource: Vec<Vec<Operand>>,
    path: Path,
}

/// Indices, of which those known only at run time are `None`.
type Path = Vec<Option<u32>>;

impl Access {
    fn overlaps(&self, other: &Self) -> bool {
        let agree = |(a, b): (&Option<u32>, &Option<u32>)| a.zip(*b).is_none_or(|(a, b)| a == b);
        (self.writes, &self.resource) == (other.writes, &other.resource)
            && self.path.iter().zip(&other.path).all(agree)
    }
}

fn accesses(insts: &[Inst]) -> Vec<Access> {
    let (places, resources) = (Places::of(insts), resources(insts));
    let mut accesses = Vec::new();
    for inst in insts {
        let writes = match inst.op {
            Op::Load | Op::AtomicLoad | Op::ArrayLength | Op::ImageTexelPointer => false,
            op if op == Op::Store || format!("{op:?}").starts_with("Atomic") => true,
            _ => continue,
        };
        for (variable, path) in places.get(inst.operands[0].word()) {
            accesses.extend(resources.get(&variable).cloned().map(|resource| Access {
                writes,
                resource,
                path,
            }));
        }
    }
    accesses
}

/// The variables that the host sees, which are known in both modules by their decorations.
fn resources(insts: &[Inst]) -> HashMap<u32, Vec<Vec<Operand>>> {
    let internal =
        [StorageClass::Function, StorageClass::Private, StorageClass::Workgroup].map(|class| class as u32);
    let variables =
        insts.iter().filter(|it| it.op == Op::Variable && !internal.contains(&it.operands[0].word()));
    let describe = |variable: &Inst| {
        let id = variable.result?;
        let decorations = insts.iter().filter(|it| it.op == Op::Decorate && it.operands[0].word() == id);
        let sorted: BTreeSet<_> = decorations.map(|it| it.operands[1..].to_vec()).collect();
        Some((id, [vec![variable.operands[0]]].into_iter().chain(sorted).collect()))
    };
    variables.filter_map(describe).collect()
}

/// Where each pointer may point. A function's id stands for its results, and a variable's complement for its contents.
#[derive(Default)]
struct Places(HashMap<u32, BTreeSet<(u32, Path)>>);

impl Places {
    fn of(insts: &[Inst]) -> Self {
        let number = |inst: &Inst| Some((inst.result?, inst.operands.first()?.word()));
        let numbers: HashMap<_, _> =
            insts.iter().filter(|it| it.op == Op::Constant).filter_map(number).collect();
        let (mut places, mut known) = (Self::default(), None);
        let mut parameters = HashMap::<u32, Vec<u32>>::new();
        for body in insts.chunk_by(|_, next| next.op == Op::FunctionParameter) {
            parameters
                .extend(body[0].result.map(|id| (id, body[1..].iter().filter_map(|it| it.result).collect())));
        }
        while known.replace(places.count()) != Some(places.count()) {
            let mut function = 0;
            for inst in insts {
                function = inst.result.filter(|_| inst.op == Op::Function).unwrap_or(function);
                places.step(inst, function, &numbers, &parameters);
            }
        }
        places
    }

    fn step(
        &mut self,
        inst: &Inst,
        function: u32,
        numbers: &HashMap<u32, u32>,
        parameters: &HashMap<u32, Vec<u32>>,
    ) {
        let (result, ids): (_, Vec<_>) = (inst.result.unwrap_or_default(), inst.ids().collect());
        match inst.op {
            Op::Variable => self.add(result, [(result, Vec::new())]),
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain => {
                let steps = usize::from(inst.op == Op::PtrAccessChain);
                let descend = |(variable, mut path): (u32, Path)| {
                    path.iter_mut().rev().take(steps).for_each(|last| *last = None);
                    path.extend(ids[1 + steps..].iter().map(|index| numbers.get(index).copied()));
                    (variable, path)
                };
                self.add(result, self.get(ids[0]).into_iter().map(descend));
            }
            Op::Phi | Op::Select | Op::CopyObject => ids.iter().for_each(|&id| self.flow(id, result)),
            Op::Store => self.get(ids[0]).iter().for_each(|(variable, _)| self.flow(ids[1], !variable)),
            Op::Load => self.get(ids[0]).iter().for_each(|(variable, _)| self.flow(!variable, result)),
            Op::ReturnValue => self.flow(ids[0], function),
            Op::FunctionCall => {
                self.flow(ids[0], result);
                ids[1..]
                    .iter()
                    .zip(&parameters[&ids[0]])
                    .for_each(|(&argument, &to)| self.flow(argument, to));
            }
            _ => {}
        }
    }

    fn get(&self, id: u32) -> BTreeSet<(u32, Path)> {
        self.0.get(&id).cloned().unwrap_or_default()
    }

    fn add(&mut self, id: u32, places: impl IntoIterator<Item = (u32, Path)>) {
        self.0.entry(id).or_default().extend(places);
    }

    fn flow(&mut self, from: u32, to: u32) {
        self.add(to, self.get(from));
    }

    fn count(&self) -> usize {
        self.0.values().map(BTreeSet::len).sum()
    }
}
