//! The names of scalar types and the spelling of their numbers.

use std::fmt::{self, Write};

use half::f16;
use spirel_ir::{Context, Op, Operand, Type, fold};

/// An integer or IEEE floating-point type of at most 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    Unsigned(u32),
    Signed(u32),
    Float(u32),
}

impl Scalar {
    pub(crate) const U32: Self = Self::Unsigned(32);

    /// What a type is, leaving aside its decorations.
    pub(crate) fn of(cx: &Context, ty: Type) -> Option<Self> {
        use Operand::Literal;
        match (cx[ty].op.spv()?, &cx[ty].operands[..]) {
            (Op::TypeInt, &[Literal(width @ 1..=64), Literal(0)]) => Some(Self::Unsigned(width)),
            (Op::TypeInt, &[Literal(width @ 1..=64), Literal(1)]) => Some(Self::Signed(width)),
            (Op::TypeFloat, &[Literal(width @ (16 | 32 | 64))]) => Some(Self::Float(width)),
            _ => None,
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        let (letter, width) = name.split_at_checked(1)?;
        match (letter, width.parse().ok()?) {
            ("u", width @ 1..=64) => Some(Self::Unsigned(width)),
            ("i", width @ 1..=64) => Some(Self::Signed(width)),
            ("f", width @ (16 | 32 | 64)) => Some(Self::Float(width)),
            _ => None,
        }
    }

    pub(crate) fn ty(self, cx: &Context) -> Type {
        match self {
            Self::Unsigned(width) => cx.int_type(width, false),
            Self::Signed(width) => cx.int_type(width, true),
            Self::Float(width) => cx.float_type(width),
        }
    }

    pub(crate) fn width(self) -> u32 {
        let (Self::Unsigned(width) | Self::Signed(width) | Self::Float(width)) = self;
        width
    }

    /// The words of a literal, extended as SPIR-V requires.
    pub(crate) fn words(self, bits: u64) -> impl Iterator<Item = u32> {
        let bits = if let Self::Signed(width) = self { fold::sign_extend(bits, width) as u64 } else { bits };
        [bits as u32, (bits >> 32) as u32].into_iter().take(self.width().div_ceil(32) as usize)
    }

    /// Appends a number, and then its type if `suffixed`. An infinity or a NaN is written as its bits.
    pub(crate) fn write(self, out: &mut String, bits: u64, suffixed: bool) {
        let bits = fold::truncate(bits, self.width());
        let (half, single, double) =
            (f16::from_bits(bits as u16), f32::from_bits(bits as u32), f64::from_bits(bits));
        match self {
            Self::Signed(width) => put!(out, "{}", fold::sign_extend(bits, width)),
            Self::Unsigned(_) if bits < 1 << 20 => put!(out, "{bits}"),
            Self::Float(16) if half.is_finite() => put!(out, "{:?}", half.to_f32()),
            Self::Float(32) if single.is_finite() => put!(out, "{single:?}"),
            Self::Float(64) if double.is_finite() => put!(out, "{double:?}"),
            _ => put!(out, "{bits:#x}{}", if suffixed { "_" } else { "" }),
        }
        if suffixed {
            put!(out, "{self}");
        }
    }

    /// Parts a number from the type that ends it.
    pub(crate) fn split_suffix(number: &str) -> (&str, Option<Self>) {
        // In hexadecimal an `f` is a digit, unless an underscore sets it apart.
        let is_suffix = |&at: &usize| {
            !number.contains("0x") || !number[at..].starts_with('f') || number[..at].ends_with('_')
        };
        let suffix = number.rfind(['u', 'i', 'f']).filter(is_suffix);
        match suffix.and_then(|at| Some((at, Self::named(&number[at..])?))) {
            Some((at, scalar)) => (number[..at].trim_end_matches('_'), Some(scalar)),
            None => (number, None),
        }
    }

    /// The bits of a number without a suffix, if this type can hold it. Hexadecimal gives the bits.
    pub(crate) fn read(self, digits: &str) -> Option<u64> {
        let fits = |&bits: &u64| fold::truncate(bits, self.width()) == bits;
        if let Some(hex) = digits.strip_prefix("0x") {
            return u64::from_str_radix(hex, 16).ok().filter(fits);
        }
        match self {
            Self::Float(16) => {
                let half = f16::from_f64(digits.parse().ok()?);
                half.is_finite().then(|| half.to_bits().into())
            }
            Self::Float(32) => {
                digits.parse::<f32>().ok().filter(|it| it.is_finite()).map(|it| it.to_bits().into())
            }
            Self::Float(_) => digits.parse::<f64>().ok().filter(|it| it.is_finite()).map(f64::to_bits),
            Self::Unsigned(_) if !digits.starts_with('-') => digits.parse().ok().filter(fits),
            // Pointer steps are signed whatever their type, so `-1u32` is worth allowing.
            Self::Unsigned(width) | Self::Signed(width) => {
                let number: i64 = digits.parse().ok()?;
                (fold::sign_extend(number as u64, width) == number)
                    .then(|| fold::truncate(number as u64, width))
            }
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsigned(width) => write!(f, "u{width}"),
            Self::Signed(width) => write!(f, "i{width}"),
            Self::Float(width) => write!(f, "f{width}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_keeps_its_bits() {
        let mut rng = fastrand::Rng::with_seed(1);
        for name in ["u1", "u8", "i8", "i16", "u32", "i32", "u64", "i64", "f16", "f32", "f64"] {
            let scalar = Scalar::named(name).unwrap();
            let corners = [0, 0x8000, 0x7c00, 0x7f80_0001, 0x8000_0000, 0xffc0_0f32, 1 << 63, u64::MAX];
            for bits in corners.into_iter().chain((0..3_000).map(|_| rng.u64(..) >> rng.u32(..64))) {
                for suffixed in [false, true] {
                    let mut text = String::new();
                    scalar.write(&mut text, bits, suffixed);
                    assert_eq!(crate::tokens(&text).count(), 1, "{text}");
                    let (digits, suffix) = Scalar::split_suffix(&text);
                    assert_eq!(suffix, suffixed.then_some(scalar), "{text}");
                    assert_eq!(scalar.read(digits), Some(fold::truncate(bits, scalar.width())), "{text}");
                }
            }
        }
    }

    #[test]
    fn a_number_must_fit() {
        for text in ["256u8", "128i8", "-129i8", "0x100_u8", "1.5u32", "1e40f32", "70000f16"] {
            let (digits, suffix) = Scalar::split_suffix(text);
            assert_eq!(suffix.unwrap().read(digits), None, "{text}");
        }
    }
}
