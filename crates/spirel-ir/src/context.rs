//! The interning context, and the one shape that types and constants share.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::fmt;
use std::num::NonZeroU32;
use std::ops::Index;

use smallvec::SmallVec;
use spirv::{Decoration, Op, StorageClass};

use crate::intern::Interner;
use crate::{Attr, Attrs, Handle, Location, Opcode, Operand, ValueKind, handle};

/// How deeply the types and constants of a module may nest.
pub const MAX_DEPTH: u16 = 512;

handle! {
    /// An interned type. `cx[ty]` is its [`Def`], and [`Context::kind`] its readable form.
    pub struct Type;
}

handle! {
    /// An interned constant, specialization constant or undefined value. `cx[c]` is its [`Def`].
    pub struct Const;
}

handle! {
    /// An interned string. It keeps its bytes even where they are not UTF-8.
    pub struct Str;
}

impl Type {
    /// The untyped pointer that stands for every logical pointer between `qptr` lower and lift.
    pub const QPTR: Self = Self(NonZeroU32::MIN);
}

/// Owns everything that is interned. It is `Send` but not `Sync`: give each thread its own.
pub struct Context {
    defs: Interner<Def>,
    strings: Interner<SmallVec<[u32; 6]>>,
    pub(crate) attrs: Interner<SmallVec<[Attr; 2]>>,
    pub(crate) locations: Interner<Location>,
    has_wrapped_pointers: Cell<bool>,
    has_member_matrices: Cell<bool>,
}

/// The declaration of a type or a constant. Two are the same if all their public fields are.
#[derive(Debug)]
pub struct Def {
    /// The declaring instruction.
    pub op: Opcode,
    /// The type of a constant.
    pub ty: Option<Type>,
    /// Decorations, those of members included.
    pub attrs: Attrs,
    /// Tells apart declarations that are otherwise equal, which SPIR-V treats as distinct.
    pub ordinal: u32,
    /// The operands after the result. A forward-declared pointer has only its storage class.
    pub operands: SmallVec<[Operand; 3]>,
    pub(crate) forward_pointee: OnceCell<Type>,
    traits: Traits,
    depth: u16,
}

bitflags::bitflags! {
    /// What a type or constant is or holds at any depth, short of following a pointer.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u16 {
        /// A SPIR-V pointer outside the `PhysicalStorageBuffer` and `Image` classes.
        const LOGICAL_POINTER = 1 << 0;
        /// [`Type::QPTR`].
        const QPTR = 1 << 1;
        /// An image, sampler or other value whose bytes cannot be seen.
        const OPAQUE = 1 << 2;
        /// An `Offset`, `ArrayStride`, `MatrixStride`, `RowMajor`, `ColMajor` or block decoration.
        const LAID_OUT = 1 << 3;
        /// A runtime array.
        const UNSIZED = 1 << 4;
        /// A specialization constant, as a value or as the length of an array.
        const SPECIALIZED = 1 << 5;
        /// A boolean.
        const BOOL = 1 << 6;
        /// A matrix.
        const MATRIX = 1 << 7;
        /// A reference to a global or a function, which ties it to one module.
        const MODULE_ITEM = 1 << 8;
        /// A float.
        const FLOAT = 1 << 9;
        /// An 8-bit integer.
        const INT8 = 1 << 10;
        /// A 16-bit integer.
        const INT16 = 1 << 11;
        /// A 16-bit IEEE float.
        const FLOAT16 = 1 << 12;
    }
}

impl Def {
    /// What this is or holds.
    #[inline]
    pub fn traits(&self) -> Traits {
        self.traits
    }

    /// Whether this is or holds any of `traits`.
    #[inline]
    pub fn holds(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    /// The length of the longest chain of declarations that this one stands on.
    pub fn depth(&self) -> u16 {
        self.depth
    }
}

impl Context {
    /// An empty context.
    pub fn new() -> Self {
        let cx = Self {
            defs: Interner::default(),
            strings: Interner::default(),
            attrs: Interner::default(),
            locations: Interner::default(),
            has_wrapped_pointers: Cell::new(false),
            has_member_matrices: Cell::new(false),
        };
        cx.intern_type(Opcode::TypeQPtr, &[], Attrs::NONE, 0);
        cx
    }

    /// Interns any type. The named constructors, such as [`Self::vector`], cover the usual ones.
    #[inline]
    pub fn intern_type(
        &self,
        op: impl Into<Opcode>,
        operands: &[Operand],
        attrs: Attrs,
        ordinal: u32,
    ) -> Type {
        Type::new(self.intern_def(op.into(), None, operands, attrs, ordinal))
    }

    /// Interns any constant. The named constructors, such as [`Self::u32`], cover the usual ones.
    #[inline]
    pub fn intern_const(
        &self,
        op: impl Into<Opcode>,
        ty: Type,
        operands: &[Operand],
        attrs: Attrs,
        ordinal: u32,
    ) -> Const {
        Const::new(self.intern_def(op.into(), Some(ty), operands, attrs, ordinal))
    }

    /// Whether any composite type or any constant so far holds a logical pointer or an address. If
    /// none does, a scan for pointers can pass over what [only computes](Opcode::only_computes).
    #[inline]
    pub fn has_wrapped_pointers(&self) -> bool {
        self.has_wrapped_pointers.get()
    }

    /// Whether any type so far holds both a matrix and a layout decoration.
    #[inline]
    pub fn has_member_matrices(&self) -> bool {
        self.has_member_matrices.get()
    }

    /// A fresh pointer type that can be used before [`Self::set_pointee`] completes it.
    pub fn forward_pointer(&self, class: StorageClass, attrs: Attrs) -> Type {
        self.intern_type(Op::TypePointer, &[Operand::Literal(class as u32)], attrs, self.defs.len() as u32)
    }

    /// Completes a [`Self::forward_pointer`]. Returns false if it already had a pointee.
    pub fn set_pointee(&self, pointer: Type, pointee: Type) -> bool {
        self[pointer].forward_pointee.set(pointee).is_ok()
    }

    fn intern_def(
        &self,
        op: Opcode,
        ty: Option<Type>,
        operands: &[Operand],
        attrs: Attrs,
        ordinal: u32,
    ) -> usize {
        let head = (op, ty, attrs, ordinal);
        let matches =
            |def: &Def| (def.op, def.ty, def.attrs, def.ordinal) == head && *def.operands == *operands;
        let key =
            (u64::from(op.code()) << 32 | u64::from(ordinal), ty.map_or(0, Type::index), attrs, operands);
        self.defs.intern(key, matches, || {
            let (traits, depth) = self.summarize(op, ty, operands, attrs);
            self.note(op, ty, traits);
            let operands = SmallVec::from_slice(operands);
            Def { op, ty, attrs, ordinal, operands, forward_pointee: OnceCell::new(), traits, depth }
        })
    }

    /// Remembers the rare kinds of declaration, whose absence spares passes a scan.
    #[inline]
    fn note(&self, op: Opcode, ty: Option<Type>, traits: Traits) {
        if traits.intersects(Traits::LOGICAL_POINTER | Traits::QPTR | Traits::MODULE_ITEM) {
            let is_composite = matches!(
                op,
                Opcode::Spv(Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray | Op::TypeVector)
            );
            // A debug marker is a constant only so that it can be interned.
            let is_constant = ty.is_some() && op != Op::ExtInst;
            self.has_wrapped_pointers.update(|known| known || is_composite || is_constant);
        }
        self.has_member_matrices.update(|known| known | traits.contains(Traits::MATRIX | Traits::LAID_OUT));
    }

    /// Computed once for each declaration, so that asking never walks a type.
    #[inline]
    fn summarize(&self, op: Opcode, ty: Option<Type>, operands: &[Operand], attrs: Attrs) -> (Traits, u16) {
        let (mut held, mut depth) = ty.map_or((Traits::empty(), 0), |ty| (self[ty].traits, self[ty].depth));
        let mut include = |operand: &Operand| {
            let part = match (*operand, operand.value().map(|value| value.kind())) {
                (Operand::Type(ty), _) => &self[ty],
                (_, Some(ValueKind::Const(constant))) => &self[constant],
                (_, Some(_)) => return held |= Traits::MODULE_ITEM,
                (_, None) => return,
            };
            held |= part.traits;
            depth = depth.max(part.depth);
        };
        operands.iter().for_each(&mut include);
        let mut own = Traits::empty();
        for attr in &self[attrs] {
            attr.args.iter().for_each(&mut include);
            own.set(Traits::LAID_OUT, !own.is_empty() || is_layout(attr.decoration));
        }
        (traits_of(op, operands, held | own), depth.saturating_add(1))
    }

    /// Interns a string. It ends at its first zero byte, if it has one.
    pub fn str(&self, text: impl AsRef<[u8]>) -> Str {
        let bytes = text.as_ref().split(|&byte| byte == 0).next().unwrap_or_default();
        let mut words = SmallVec::<[u32; 16]>::from_elem(0, bytes.len() / 4 + 1);
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        self.intern_packed(&words)
    }

    /// Interns a string given as SPIR-V words, the terminating zero included.
    #[inline]
    pub fn str_from_words(&self, words: &[u32]) -> Str {
        if cfg!(target_endian = "little") {
            return self.intern_packed(words);
        }
        self.intern_packed(&words.iter().map(|word| word.to_le()).collect::<Vec<_>>())
    }

    fn intern_packed(&self, words: &[u32]) -> Str {
        Str::new(self.strings.intern(words, |known| **known == *words, || SmallVec::from_slice(words)))
    }

    /// The string as SPIR-V words, the terminating zero included.
    #[inline]
    pub fn str_words(&self, string: Str) -> impl ExactSizeIterator<Item = u32> {
        self.strings.get(string.index()).iter().map(|&word| u32::from_le(word))
    }

    /// The string as text, with a replacement character for bytes that are not UTF-8.
    pub fn text(&self, string: Str) -> Cow<'_, str> {
        String::from_utf8_lossy(&self[string])
    }
}

fn is_layout(decoration: Decoration) -> bool {
    use Decoration::{ArrayStride, Block, BufferBlock, ColMajor, MatrixStride, Offset, RowMajor};
    matches!(decoration, Offset | ArrayStride | MatrixStride | RowMajor | ColMajor | Block | BufferBlock)
}

fn traits_of(op: Opcode, operands: &[Operand], held: Traits) -> Traits {
    const PHYSICAL: u32 = StorageClass::PhysicalStorageBuffer as u32;
    const IMAGE: u32 = StorageClass::Image as u32;
    let Opcode::Spv(op) = op else { return held | Traits::QPTR };
    match op {
        Op::TypePointer | Op::TypeUntypedPointerKHR => match operands.first() {
            Some(Operand::Literal(PHYSICAL | IMAGE)) => held & Traits::MODULE_ITEM,
            _ => held & Traits::MODULE_ITEM | Traits::LOGICAL_POINTER,
        },
        Op::TypeBool => Traits::BOOL,
        Op::TypeInt if matches!(operands, [Operand::Literal(8), ..]) => Traits::INT8,
        Op::TypeInt if matches!(operands, [Operand::Literal(16), ..]) => Traits::INT16,
        Op::TypeFloat if matches!(operands, [Operand::Literal(16)]) => Traits::FLOAT | Traits::FLOAT16,
        Op::TypeFloat => Traits::FLOAT,
        Op::TypeMatrix => held | Traits::MATRIX,
        Op::TypeRuntimeArray => held | Traits::UNSIZED,
        Op::TypeVoid | Op::TypeInt | Op::TypeVector => held,
        Op::TypeArray | Op::TypeStruct | Op::TypeFunction => held,
        Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse | Op::SpecConstantOp => {
            held | Traits::SPECIALIZED
        }
        Op::SpecConstantComposite | Op::SpecConstantCompositeReplicateEXT => held | Traits::SPECIALIZED,
        _ if op.is_type() => held | Traits::OPAQUE,
        _ => held,
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("declarations", &self.defs.len()).finish_non_exhaustive()
    }
}

impl Index<Type> for Context {
    type Output = Def;

    #[inline]
    fn index(&self, ty: Type) -> &Def {
        self.defs.get(ty.index())
    }
}

impl Index<Const> for Context {
    type Output = Def;

    #[inline]
    fn index(&self, constant: Const) -> &Def {
        self.defs.get(constant.index())
    }
}

impl Index<Str> for Context {
    type Output = [u8];

    fn index(&self, string: Str) -> &[u8] {
        let bytes: &[u8] = bytemuck::cast_slice(self.strings.get(string.index()));
        let last_word = bytes.len() - 4;
        &bytes[..last_word + bytes[last_word..].iter().take_while(|&&byte| byte != 0).count()]
    }
}
