//! The framing of a word stream.

/// The words before the first instruction.
pub const HEADER_WORDS: usize = 5;

/// One instruction of a word stream, not yet understood.
#[derive(Clone, Copy, Debug)]
pub struct RawInst<'a> {
    /// Its opcode.
    pub opcode: u16,
    /// The words after the first.
    pub words: &'a [u32],
}

impl<'a> RawInst<'a> {
    /// The instruction at the start of `stream`, unless its length is zero or runs past the end.
    #[inline]
    pub fn first(stream: &'a [u32]) -> Option<Self> {
        let head = *stream.first()?;
        Some(Self { opcode: head as u16, words: stream.get(1..(head >> 16) as usize)? })
    }

    /// How many words it takes.
    #[inline]
    pub fn word_count(self) -> usize {
        1 + self.words.len()
    }
}

/// Splits off the string at the start of some words, its terminating zero included.
#[inline]
pub fn split_string(words: &[u32]) -> Option<(&[u32], &[u32])> {
    let has_zero_byte = |word: &u32| word.wrapping_sub(0x0101_0101) & !word & 0x8080_8080 != 0;
    Some(words.split_at(words.iter().position(has_zero_byte)? + 1))
}
