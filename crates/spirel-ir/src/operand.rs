//! Values and operands.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::num::NonZeroU32;

use smallvec::SmallVec;

use crate::{Const, Context, Func, Global, Handle, Inst, Str, Type};

/// Anything that an instruction can compute with, packed into four bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(NonZeroU32);

/// A [`Value`], unpacked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// An instruction, parameter or variable of the current function.
    Inst(Inst),
    /// A constant.
    Const(Const),
    /// A variable or other instruction at module scope.
    Global(Global),
    /// A function.
    Func(Func),
}

impl Value {
    #[inline]
    fn pack(index: usize, tag: u32) -> Self {
        Self(NonZeroU32::MIN.saturating_add((index as u32) << 2 | tag))
    }

    /// Unpacks the value.
    #[inline]
    pub fn kind(self) -> ValueKind {
        let bits = self.0.get() - 1;
        let index = (bits >> 2) as usize;
        match bits & 3 {
            0 => ValueKind::Inst(Inst::new(index)),
            1 => ValueKind::Const(Const::new(index)),
            2 => ValueKind::Global(Global::new(index)),
            _ => ValueKind::Func(Func::new(index)),
        }
    }
}

macro_rules! value_kinds {
    ($($kind:ident $method:ident $tag:literal;)*) => {$(
        impl Value {
            #[doc = concat!("The [`", stringify!($kind), "`], if the value is one.")]
            #[inline]
            pub fn $method(self) -> Option<$kind> {
                let bits = self.0.get() - 1;
                (bits & 3 == $tag).then(|| $kind::new((bits >> 2) as usize))
            }
        }

        impl From<$kind> for Value {
            #[inline]
            fn from(handle: $kind) -> Self {
                Self::pack(handle.index(), $tag)
            }
        }

        impl From<$kind> for Operand {
            #[inline]
            fn from(handle: $kind) -> Self {
                Self::Value(handle.into())
            }
        }
    )*};
}

value_kinds! { Inst inst 0; Const constant 1; Global global 2; Func func 3; }

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind().fmt(f)
    }
}

/// One operand of an instruction, declaration or decoration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// The id of a value.
    Value(Value),
    /// The id of a type.
    Type(Type),
    /// One word of a number, an enumerant or a mask. Wider numbers take several, low word first.
    Literal(u32),
    /// A string written in place.
    Text(Str),
    /// The id of an `OpString`.
    String(Str),
    /// The id of an extended instruction set.
    ExtSet(ExtSet),
    /// In a terminator, a branch target: a position in its block's edges.
    Edge(u32),
}

const _: () = assert!(size_of::<Option<Value>>() == 4 && size_of::<Option<Operand>>() == 8);

/// A short list of operands on the stack.
pub type Operands = SmallVec<[Operand; 8]>;

impl Operand {
    /// The value, if the operand is one.
    #[inline]
    pub fn value(self) -> Option<Value> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }

    /// The type, if the operand is one.
    #[inline]
    pub fn ty(self) -> Option<Type> {
        if let Self::Type(ty) = self { Some(ty) } else { None }
    }

    /// The literal word, if the operand is one.
    #[inline]
    pub fn literal(self) -> Option<u32> {
        if let Self::Literal(word) = self { Some(word) } else { None }
    }

    /// The number that one or two literal words make up.
    #[inline]
    pub fn number(words: &[Self]) -> Option<u64> {
        match *words {
            [Self::Literal(low)] => Some(low.into()),
            [Self::Literal(low), Self::Literal(high)] => Some(u64::from(high) << 32 | u64::from(low)),
            _ => None,
        }
    }
}

impl Hash for Operand {
    /// Hashes one word: operands in the same position rarely differ in kind alone.
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Value(value) => value.hash(state),
            Self::Type(ty) => ty.hash(state),
            Self::Literal(word) | Self::Edge(word) | Self::ExtSet(ExtSet(word)) => word.hash(state),
            Self::Text(string) | Self::String(string) => string.hash(state),
        }
    }
}

impl From<Value> for Operand {
    #[inline]
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl From<Type> for Operand {
    #[inline]
    fn from(ty: Type) -> Self {
        Self::Type(ty)
    }
}

/// A run of operands that are all values.
#[derive(Clone, Copy, Debug)]
pub struct Values<'a>(&'a [Operand]);

impl<'a> Values<'a> {
    /// Wraps the operands, if all are values.
    #[inline]
    pub fn new(operands: &'a [Operand]) -> Option<Self> {
        operands.iter().all(|operand| matches!(operand, Operand::Value(_))).then_some(Self(operands))
    }

    /// The values in order.
    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Value> + Clone + use<'a> {
        self.0.iter().filter_map(|operand| operand.value())
    }

    /// The value at `position`.
    pub fn get(self, position: usize) -> Option<Value> {
        self.0.get(position)?.value()
    }

    /// The number of values.
    pub fn len(self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// A copy that does not borrow the function.
    #[inline]
    pub fn to_vec(self) -> SmallVec<[Value; 8]> {
        self.iter().collect()
    }
}

/// An extended instruction set. Those that passes know are constants that can be matched on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ExtSet(u32);

impl ExtSet {
    /// `GLSL.std.450`.
    pub const GLSL: Self = Self(0);
    /// `OpenCL.std`.
    pub const OPENCL: Self = Self(1);
    /// `OpenCL.DebugInfo.100`.
    pub const OPENCL_DEBUG: Self = Self(2);
    /// `DebugInfo`.
    pub const DEBUG: Self = Self(3);
    /// `NonSemantic.Shader.DebugInfo.100`, or the later version that the module gives.
    pub const SHADER_DEBUG: Self = Self(4);

    const NAMES: [&str; 5] = [
        "GLSL.std.450",
        "OpenCL.std",
        "OpenCL.DebugInfo.100",
        "DebugInfo",
        "NonSemantic.Shader.DebugInfo.100",
    ];

    /// The set imported under `name`.
    pub fn named(cx: &Context, name: Str) -> Self {
        let known = Self::NAMES.iter().position(|known| known.as_bytes() == &cx[name]);
        Self(known.unwrap_or(Self::NAMES.len() + name.index()) as u32)
    }

    /// The name that imports the set.
    pub fn name(self, cx: &Context) -> Cow<'_, str> {
        match (self.0 as usize).checked_sub(Self::NAMES.len()) {
            Some(index) => cx.text(Str::new(index)),
            None => Self::NAMES[self.0 as usize].into(),
        }
    }

    /// Whether this is a set of debug information, whose references to values are weak.
    #[inline]
    pub fn is_debug_info(self) -> bool {
        matches!(self, Self::OPENCL_DEBUG | Self::DEBUG | Self::SHADER_DEBUG)
    }
}
