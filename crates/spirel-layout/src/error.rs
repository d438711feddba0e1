//! Why a type has no layout, and how messages spell a type.

use spirel_ir::{Context, Diagnostic, Diagnostics, Type, TypeKind};

/// A type that has no layout.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{description}` has no layout: {reason}")]
pub struct LayoutError {
    /// The innermost type at fault.
    pub ty: Type,
    /// What is wrong with it.
    pub reason: Reason,
    description: Box<str>,
}

/// Why a type has no layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Reason {
    /// A size, offset or stride does not fit in 32 bits.
    #[error("it takes 4 GiB or more")]
    Overflow,
    /// It is void or a function type.
    #[error("no value of it can be in memory")]
    NotData,
    /// A member without an explicit offset follows a runtime array.
    #[error("a member follows a runtime array")]
    UnsizedMember,
    /// Decorations were asked for, but an offset or stride is not a number until specialization.
    #[error("an offset or stride in it depends on a specialization constant")]
    SpecializedLength,
}

impl LayoutError {
    #[cold]
    pub(crate) fn new(cx: &Context, ty: Type, reason: Reason) -> Self {
        Self { ty, reason, description: describe(cx, ty).into() }
    }
}

impl From<LayoutError> for Diagnostic {
    fn from(error: LayoutError) -> Self {
        Self::new(error.to_string())
    }
}

impl From<LayoutError> for Diagnostics {
    fn from(error: LayoutError) -> Self {
        Diagnostic::from(error).into()
    }
}

/// A short spelling of a type for messages, such as `struct { f32x3, u32[4] }`.
pub fn describe(cx: &Context, ty: Type) -> String {
    describe_within(cx, ty, 2)
}

/// Spells the members of `depth` levels of structs.
fn describe_within(cx: &Context, ty: Type, depth: u32) -> String {
    const LISTED_MEMBERS: usize = 6;
    let inner = |part| describe_within(cx, part, depth);
    match cx.kind(ty) {
        TypeKind::Void => "void".into(),
        TypeKind::Bool => "bool".into(),
        TypeKind::Int { width, signed } => format!("{}{width}", if signed { 'i' } else { 'u' }),
        TypeKind::Float { width } => format!("f{width}"),
        TypeKind::Vector { element, count } | TypeKind::Matrix { column: element, count } => {
            format!("{}x{count}", inner(element))
        }
        TypeKind::Array { element, length } => match cx.as_uint(length) {
            Some(length) => format!("{}[{length}]", inner(element)),
            None => format!("{}[specialized]", inner(element)),
        },
        TypeKind::RuntimeArray { element } => format!("{}[]", inner(element)),
        TypeKind::Struct { .. } if depth == 0 => "struct".into(),
        TypeKind::Struct { members } => {
            let listed = cx.parts(ty).take(LISTED_MEMBERS).map(|part| describe_within(cx, part, depth - 1));
            let rest = (members.len() > LISTED_MEMBERS).then(|| "..".into());
            format!("struct {{ {} }}", listed.chain(rest).collect::<Vec<_>>().join(", "))
        }
        TypeKind::Pointer { class, .. } | TypeKind::UntypedPointer { class } => format!("{class:?} pointer"),
        TypeKind::QPtr => "qptr".into(),
        TypeKind::Function { .. } => "function".into(),
        TypeKind::Opaque => cx[ty].op.to_string(),
    }
}
