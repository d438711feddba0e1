//! Seeded random types, in a form that can be spelled in any language.

use fastrand::Rng;
use spirel::Context;
use spirel::front::{Member, Program};
use spirel::ir::spirv::StorageClass;
use spirel::ir::{Attrs, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scalar {
    Bool,
    Int { width: u32, signed: bool },
    Float { width: u32 },
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Scalar(Scalar),
    /// A physical pointer.
    Pointer,
    Vector(Scalar, u32),
    Matrix {
        width: u32,
        columns: u32,
        rows: u32,
    },
    /// An array, whose length may be left open at the end of the outermost struct.
    Array(Box<Shape>, Option<u32>),
    Struct(Record),
}

#[derive(Clone, Debug)]
pub(super) struct Record {
    pub(super) name: String,
    /// Each member, and whether its matrices are row-major.
    pub(super) members: Vec<(Shape, bool)>,
}

/// What a consumer of the types can take.
#[derive(Clone, Copy)]
pub(super) struct Allowed {
    pub(super) bytes: bool,
    pub(super) pointers: bool,
    pub(super) unsized_tail: bool,
}

impl Allowed {
    pub(super) const SIZED: Self = Self { bytes: true, pointers: true, unsized_tail: false };
}

struct Generator {
    rng: Rng,
    allowed: Allowed,
    seed: u64,
    records: u32,
}

impl Record {
    /// A struct of up to six members, nested up to three deep. No two seeds share a name.
    pub(super) fn random(seed: u64, allowed: Allowed) -> Self {
        let mut generator = Generator { rng: Rng::with_seed(seed), allowed, seed, records: 0 };
        // GLSL gives one matrix order to all that a block's member holds.
        let member = |generator: &mut Generator| {
            let row_major = generator.rng.bool();
            (generator.shape(3, row_major), row_major)
        };
        let mut members: Vec<_> = (0..generator.rng.u32(1..=6)).map(|_| member(&mut generator)).collect();
        if allowed.unsized_tail && generator.rng.u32(..4) == 0 {
            let (element, row_major) = member(&mut generator);
            members.push((Shape::Array(element.into(), None), row_major));
        }
        Self { name: format!("T{seed}"), members }
    }

    /// Every struct in this one, inner ones first and itself last.
    pub(super) fn nested(&self) -> Vec<&Self> {
        let inner = self.members.iter().flat_map(|(shape, _)| match shape.innermost().0 {
            Shape::Struct(record) => record.nested(),
            _ => Vec::new(),
        });
        inner.chain([self]).collect()
    }

    pub(super) fn describe(&self, cx: &Context, program: &mut Program<'_>) -> Type {
        let names: Vec<String> = (0..self.members.len()).map(|member| format!("m{member}")).collect();
        let mut members = Vec::new();
        for (name, (shape, row_major)) in names.iter().zip(&self.members) {
            let row_major = *row_major && matches!(shape.innermost().0, Shape::Matrix { .. });
            members.push(Member { name, ty: shape.describe(cx, program), row_major });
        }
        program.record(&self.name, &members)
    }
}

impl Shape {
    /// The shape under all arrays, and their lengths from the outermost in.
    pub(super) fn innermost(&self) -> (&Self, Vec<Option<u32>>) {
        let (mut shape, mut lengths) = (self, Vec::new());
        while let Self::Array(element, length) = shape {
            lengths.push(*length);
            shape = element;
        }
        (shape, lengths)
    }

    fn describe(&self, cx: &Context, program: &mut Program<'_>) -> Type {
        let scalar = |scalar| match scalar {
            Scalar::Bool => cx.bool_type(),
            Scalar::Int { width, signed } => cx.int_type(width, signed),
            Scalar::Float { width } => cx.float_type(width),
        };
        match *self {
            Self::Scalar(it) => scalar(it),
            Self::Pointer => program.pointer(StorageClass::PhysicalStorageBuffer, cx.u32_type()),
            Self::Vector(lane, lanes) => cx.vector(scalar(lane), lanes),
            Self::Matrix { width, columns, rows } => {
                cx.matrix(cx.vector(cx.float_type(width), rows), columns)
            }
            Self::Array(ref element, length) => {
                cx.array(element.describe(cx, program), length.map(|it| cx.u32(it)), Attrs::NONE)
            }
            Self::Struct(ref record) => record.describe(cx, program),
        }
    }
}

impl Generator {
    fn shape(&mut self, depth: u32, row_major: bool) -> Shape {
        match self.rng.u32(..if depth == 0 { 11 } else { 17 }) {
            0 if self.allowed.pointers => Shape::Pointer,
            0..=4 => Shape::Scalar(self.scalar()),
            5..=8 => Shape::Vector(self.scalar(), self.rng.u32(2..=4)),
            9..=10 => Shape::Matrix {
                width: self.width(16),
                columns: self.rng.u32(2..=4),
                rows: self.rng.u32(2..=4),
            },
            11..=13 => Shape::Array(self.shape(depth - 1, row_major).into(), Some(self.rng.u32(1..=4))),
            _ => {
                let members =
                    (0..self.rng.u32(1..=4)).map(|_| (self.shape(depth - 1, row_major), row_major)).collect();
                self.records += 1;
                Shape::Struct(Record { name: format!("T{}_{}", self.seed, self.records), members })
            }
        }
    }

    fn scalar(&mut self) -> Scalar {
        match self.rng.u32(..9) {
            0 => Scalar::Bool,
            1..=4 => Scalar::Int {
                width: self.width(if self.allowed.bytes { 8 } else { 16 }),
                signed: self.rng.bool(),
            },
            _ => Scalar::Float { width: self.width(16) },
        }
    }

    fn width(&mut self, least: u32) -> u32 {
        [8, 16, 32, 32, 32, 64][self.rng.usize(usize::from(least > 8)..6)]
    }
}
