//! The walk over one block under one standard.
//!
//! Only a vector's place in its 16-byte line depends on what encloses it, so each layout is visited
//! at most once for each offset modulo 16, however often it occurs.

use rustc_hash::FxHashSet;
use spirel_ir::spirv::{Decoration, StorageClass};
use spirel_ir::{Context, LayoutSettings, Op, Operand, SparseTable, Traits, Type, TypeKind};

use super::{Finding, Rule, Standard};
use crate::compute::{MemberLayout, holds_blocks, matrix_within};
use crate::memory::Names;
use crate::rules::{LINE, round_up};
use crate::{Count, Field, Layout, Layouts, Shape};

/// What a finding is about: the innermost member, and which of its numbers or decorations.
pub(super) type Subject = (Option<(Type, u32)>, Aspect);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Aspect {
    Offset,
    Stride(Type),
    Other(std::mem::Discriminant<Rule>),
}

#[derive(Clone, Copy)]
enum Step {
    Member(Type, u32),
    Element(u32),
}

/// What a member must be aligned to, and the bytes from its start that no other may take.
#[derive(Clone, Copy)]
struct Footprint {
    align: u32,
    span: u64,
}

/// Where the members so far end, without and with the padding that they own.
#[derive(Clone, Copy, Default)]
struct Taken {
    end: u64,
    padded_end: u64,
}

pub(super) struct Walk<'a> {
    pub(super) standard: Standard,
    cx: &'a Context,
    names: &'a Names<'a>,
    layouts: Layouts<'a>,
    footprints: SparseTable<Layout, Footprint>,
    /// For each layout, a bit for each offset in a line.
    visited: SparseTable<Layout, u16>,
    reported: FxHashSet<Subject>,
    path: Vec<Step>,
    faults: Vec<(Subject, String, Rule, Option<u32>)>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(cx: &'a Context, standard: Standard, names: &'a Names<'a>) -> Self {
        let layouts = Layouts::new(cx, LayoutSettings { rules: standard.rules, ..LayoutSettings::default() });
        let (footprints, visited, reported, path, faults) = Default::default();
        Self { standard, cx, names, layouts, footprints, visited, reported, path, faults }
    }

    /// The faults of a type that no earlier run has met, with paths that start inside it.
    pub(super) fn run(&mut self, class: StorageClass, ty: Type) -> Vec<(Subject, Finding)> {
        match self.layouts.of(ty, None) {
            Ok(layout) => self.visit(layout, 0),
            Err(error) => self.report_other(Rule::NoLayout(error)),
        }
        let finding = |(subject, path, rule, nearest)| {
            (subject, Finding { nearest, ..Finding::new(class, path, rule) })
        };
        self.faults.drain(..).map(finding).collect()
    }

    fn visit(&mut self, layout: Layout, in_block: u64) {
        const UNSTORABLE: Traits =
            Traits::BOOL.union(Traits::LOGICAL_POINTER).union(Traits::QPTR).union(Traits::OPAQUE);
        let data = self.layouts[layout];
        match (self.cx.kind(data.ty), data.shape) {
            (TypeKind::Struct { .. } | TypeKind::Array { .. } | TypeKind::RuntimeArray { .. }, _)
                if !self.is_first_visit(layout, in_block) => {}
            (TypeKind::Struct { .. }, _) => self.members(layout, in_block),
            (
                TypeKind::Array { .. } | TypeKind::RuntimeArray { .. },
                Shape::Sequence { element, stride, count },
            ) => {
                self.array_stride(layout, element, stride);
                for index in 0..count.fixed().unwrap_or(LINE).min(LINE) {
                    let start = in_block + u64::from(index) * u64::from(stride);
                    self.within(Step::Element(index), |walk| walk.visit(element, start));
                }
            }
            _ if self.cx[data.ty].op == Op::TypeVectorIdEXT => {}
            _ if self.cx[data.ty].holds(UNSTORABLE) => self.report_other(Rule::NotStorable),
            _ => {}
        }
    }

    fn is_first_visit(&mut self, layout: Layout, in_block: u64) -> bool {
        let (known, bit) = (self.visited.get(layout).unwrap_or(0), 1 << (in_block % u64::from(LINE)));
        self.visited.insert(layout, known | bit);
        known & bit == 0
    }

    fn members(&mut self, layout: Layout, in_block: u64) {
        let (cx, ty, is_root) = (self.cx, self.layouts[layout].ty, self.path.is_empty());
        let (count, mut taken) = (self.layouts.fields(layout).len(), Taken::default());
        for position in 0..count {
            let field = self.layouts.fields_by_offset(layout)[position];
            let declared = MemberLayout::of(cx.member_attrs(cx[ty].attrs, field.member as usize));
            let part = self.layouts[field.layout].ty;
            let is_last = position + 1 == count && field.member as usize == position;
            self.within(Step::Member(ty, field.member), |walk| {
                match declared.offset {
                    Some(_) => walk.offset(field, in_block, &mut taken),
                    None => walk.report_other(Rule::Missing(Decoration::Offset)),
                }
                if cx[part].op == Op::TypeRuntimeArray && !(is_root && is_last) {
                    walk.report_other(Rule::RuntimeArrayNotLast);
                }
                if holds_blocks(cx, part) {
                    walk.report_other(Rule::NestedBlock);
                }
                walk.matrix(field.layout, declared);
                walk.visit(field.layout, in_block + u64::from(field.offset));
            });
        }
    }

    fn offset(&mut self, Field { offset, layout, .. }: Field, in_block: u64, taken: &mut Taken) {
        let (data, Footprint { mut align, span }) = (self.layouts[layout], self.footprint(layout));
        let is_vector = self.cx[data.ty].op == Op::TypeVector;
        let relaxed = is_vector && self.standard.relaxed;
        if relaxed && let Shape::Sequence { element, .. } = data.shape {
            align = self.layouts[element].align;
        }
        let (start, line) = (u64::from(offset), u64::from(LINE));
        let straddles = |start: u64| relaxed && (in_block + start) % line + span.min(line) > line;
        let rule = if !offset.is_multiple_of(align) {
            Some(Rule::Alignment { offset, align })
        } else if start < taken.end {
            Some(Rule::Overlap { offset, end: taken.end })
        } else if start < taken.padded_end {
            Some(Rule::Padding { offset, end: taken.padded_end })
        } else {
            straddles(start).then_some(Rule::Straddle { offset, in_block: in_block + start })
        };
        if let Some(rule) = rule {
            self.report(
                Aspect::Offset,
                rule,
                nearest(start, taken.padded_end, align, |start| !straddles(start)),
            );
        }
        let owns_padding = !self.standard.is_scalar() && !is_vector;
        taken.end = taken.end.max(start + span);
        taken.padded_end =
            taken.padded_end.max(if owns_padding { round_up(start + span, align) } else { start + span });
    }

    fn matrix(&mut self, layout: Layout, declared: MemberLayout) {
        let Some(matrix) = matrix_within(self.cx, self.layouts[layout].ty) else { return };
        if declared.row_major.is_none() {
            self.report_other(Rule::MissingMatrixOrder);
        }
        match (declared.matrix_stride, self.layouts.matrix_vector(matrix, declared.row_major == Some(true))) {
            (Some(stride), Ok((size, align))) => {
                self.stride(matrix, Decoration::MatrixStride, stride, align, size.into())
            }
            _ => self.report_other(Rule::Missing(Decoration::MatrixStride)),
        }
    }

    fn array_stride(&mut self, array: Layout, element: Layout, stride: u32) {
        let ty = self.layouts[array].ty;
        if self.cx[self.layouts[element].ty].op == Op::TypeRuntimeArray {
            self.report_other(Rule::RuntimeArrayNotLast);
        }
        if self.cx.has_attr(self.cx[ty].attrs, Decoration::ArrayStride) {
            let (align, size) = (self.footprint(array).align, self.footprint(element).span);
            self.stride(ty, Decoration::ArrayStride, stride, align, size.max(1));
        } else if !self.cx.has_attr(self.cx[ty].attrs, Decoration::ArrayStrideIdEXT) {
            self.report_other(Rule::Missing(Decoration::ArrayStride));
        }
    }

    fn stride(&mut self, ty: Type, decoration: Decoration, stride: u32, align: u32, size: u64) {
        let rule = if !stride.is_multiple_of(align) {
            Rule::StrideAlignment { decoration, stride, align }
        } else if u64::from(stride) < size {
            Rule::StrideSize { decoration, stride, size }
        } else {
            return;
        };
        self.report(Aspect::Stride(ty), rule, nearest(stride.into(), size, align, |_| true));
    }

    fn footprint(&mut self, layout: Layout) -> Footprint {
        if let Some(known) = self.footprints.get(layout) {
            return known;
        }
        let data = self.layouts[layout];
        let mut own = Footprint { align: data.align, span: data.extent.into() };
        match (self.cx.kind(data.ty), data.shape) {
            // Its size is not known, so nothing is held against it.
            (TypeKind::Opaque, _) => own = Footprint { align: 1, span: 0 },
            (TypeKind::Struct { members: [] }, _) => own.align = own.align.max(self.standard.empty_align),
            (TypeKind::Struct { members }, _) => {
                for member in 0..members.len() {
                    let field = self.layouts.fields(layout)[member];
                    let part = self.footprint(field.layout);
                    own.align = own.align.max(part.align);
                    own.span = own.span.max(part.span.saturating_add(field.offset.into()));
                }
            }
            // `spirv-val` gives the last column a whole stride, even under the scalar layout.
            (TypeKind::Matrix { count, .. }, Shape::Sequence { stride, .. }) => {
                own.span = own.span.max(u64::from(count) * u64::from(stride));
            }
            (
                TypeKind::Array { .. } | TypeKind::RuntimeArray { .. },
                Shape::Sequence { element, stride, count },
            ) => {
                let part = self.footprint(element);
                let before_last = self.default_length(count).checked_sub(1);
                own.align = own.align.max(part.align);
                own.span = before_last.map_or(0, |before| u64::from(before) * u64::from(stride) + part.span);
            }
            _ => {}
        }
        own.span = own.span.min(u32::MAX.into());
        self.footprints.insert(layout, own);
        own
    }

    /// The length that an array has if the host specializes nothing, or else the least it can have.
    fn default_length(&self, count: Count) -> u32 {
        match count {
            Count::Fixed(count) => count,
            Count::Specialized(length) if self.cx[length].op == Op::SpecConstant => {
                Operand::number(&self.cx[length].operands).and_then(|it| it.try_into().ok()).unwrap_or(1)
            }
            Count::Specialized(_) => 1,
            Count::Runtime => 0,
        }
    }

    fn within(&mut self, step: Step, check: impl FnOnce(&mut Self)) {
        self.path.push(step);
        check(self);
        self.path.pop();
    }

    fn report_other(&mut self, rule: Rule) {
        self.report(Aspect::Other(std::mem::discriminant(&rule)), rule, None);
    }

    fn report(&mut self, aspect: Aspect, rule: Rule, nearest: Option<u32>) {
        let member = self.path.iter().rev().find_map(|step| match *step {
            Step::Member(ty, member) => Some((ty, member)),
            Step::Element(_) => None,
        });
        if self.reported.insert((member, aspect)) || self.path.is_empty() {
            let spell = |step: &Step| match *step {
                Step::Member(ty, member) => format!(".{}", self.names.member(self.cx, ty, member)),
                Step::Element(index) => format!("[{index}]"),
            };
            self.faults.push(((member, aspect), self.path.iter().map(spell).collect(), rule, nearest));
        }
    }
}

/// The allowed multiple of `align`, from `least` on, that is nearest to `number`; the higher of two.
fn nearest(number: u64, least: u64, align: u32, allowed: impl Fn(u64) -> bool) -> Option<u32> {
    // Whatever `allowed` says repeats every line.
    let (reach, step) = (u64::from(align.max(LINE)), align as usize);
    let first = round_up(number.saturating_sub(reach).max(least), align);
    let candidates = (first..=first + 2 * reach).step_by(step).filter(|&candidate| allowed(candidate));
    candidates.min_by_key(|&candidate| (candidate.abs_diff(number), candidate < number))?.try_into().ok()
}
