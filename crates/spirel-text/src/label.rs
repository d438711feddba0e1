//! How labels carry debug names: `%7` has none, and both `%sum` and `%sum.2` are named `sum`.

use rustc_hash::FxHashMap;

use crate::lex::is_word_byte;

/// A label is repeated at each use, so a longer name is cut and given in full once.
const MAX_STEM: usize = 40;

/// The debug name that a label, without its sigil, stands for.
pub(crate) fn implied_name(label: &str) -> Option<&str> {
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    match label.rsplit_once('.') {
        Some((stem, count)) if is_number(count) => Some(stem),
        _ => (!is_number(label)).then_some(label),
    }
}

/// Hands out distinct labels.
#[derive(Default)]
pub(crate) struct Labels {
    unnamed: u32,
    stems: FxHashMap<String, u32>,
}

impl Labels {
    /// A new label that is as close to `name` as a label can be.
    pub(crate) fn fresh(&mut self, sigil: char, name: Option<&[u8]>) -> String {
        let Some(stem) = name.and_then(stem) else {
            self.unnamed += 1;
            return format!("{sigil}{}", self.unnamed - 1);
        };
        let label = format!("{sigil}{stem}");
        match self.stems.entry(stem).and_modify(|count| *count += 1).or_insert(0) {
            0 => label,
            count => format!("{label}.{count}"),
        }
    }
}

/// A spelling that implies itself. It leaves out the signature in a name such as `shade(vf3;f1;`.
fn stem(name: &[u8]) -> Option<String> {
    let name = name.split(|&byte| byte == b'(').next()?;
    let name = &name[..name.len().min(MAX_STEM)];
    let words = name.split(|&byte| !is_word_byte(byte)).filter(|word| !word.is_empty());
    let stem = String::from_utf8(words.collect::<Vec<_>>().join(&b'_')).ok()?;
    let stem = if implied_name(&stem) == Some(&stem) { stem } else { stem.replace('.', "_") };
    implied_name(&stem).is_some().then_some(stem)
}
