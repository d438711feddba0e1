//! Seeded damage to modules, to show that bad input gets an error and never a crash.

use std::ops::Range;

use fastrand::Rng;

const HEADER: usize = 5;
const EXTREMES: [u32; 8] = [0, 1, 2, 0xffff, 0x4000_0000, 0x7fff_ffff, 0x8000_0000, u32::MAX];

/// A copy of a module with one to three faults.
///
/// Most faults keep the word counts intact, so that they get past the reader and reach the passes.
pub fn damage(words: &[u32], seed: u64) -> Vec<u32> {
    let (mut words, mut rng) = (words.to_vec(), Rng::with_seed(seed));
    for _ in 0..[1, 1, 2, 3][rng.usize(..4)] {
        add_fault(&mut words, &mut rng);
    }
    words
}

fn add_fault(words: &mut Vec<u32>, rng: &mut Rng) {
    let instructions = instructions(words);
    let (Some(this), Some(other)) = (rng.choice(&instructions).cloned(), rng.choice(&instructions).cloned())
    else {
        return;
    };
    let operand = rng.choice(this.start + 1..this.end).unwrap_or(this.start);
    let anywhere = rng.usize(..words.len());
    match rng.u32(..16) {
        0..3 => words[operand] = rng.u32(..words[3].max(1)),
        3..5 => words[operand] = words[operand].wrapping_add_signed(rng.i32(-2..=2)),
        5..7 => words[operand] = EXTREMES[rng.usize(..EXTREMES.len())],
        7..9 => {
            // The same operand of a like instruction is often of the right kind, and only subtly wrong.
            let alike = instructions.iter().filter(|it| words[it.start] == words[this.start]);
            let twin = rng.choice(alike.collect::<Vec<_>>()).unwrap_or(&this);
            words[operand] = words[twin.start + operand - this.start];
        }
        9 => words[this.start] = words[this.start] & !0xffff | words[other.start] & 0xffff,
        10 => drop(words.drain(this)),
        11 => drop(words.splice(other.start..other.start, words[this].to_vec())),
        12 if this.start < other.start => words[this.start..other.end].rotate_left(this.len()),
        13 if this.len() > 1 => {
            words.remove(operand);
            words[this.start] -= 1 << 16;
        }
        14 if rng.bool() => words.truncate(anywhere),
        14 => {
            words.insert(this.end, words[operand]);
            words[this.start] = words[this.start].wrapping_add(1 << 16);
        }
        _ => words[anywhere] ^= 1 << rng.u32(..32),
    }
}

/// The words of each instruction, as far as the counts make sense.
fn instructions(words: &[u32]) -> Vec<Range<usize>> {
    let at = |start: usize| {
        Some(start..start + (words.get(start)? >> 16) as usize)
            .filter(|it| !it.is_empty() && it.end <= words.len())
    };
    std::iter::successors(at(HEADER), |last| at(last.end)).collect()
}
