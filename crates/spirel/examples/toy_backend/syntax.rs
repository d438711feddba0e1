//! The toy language's syntax: nested lists of words.

use anyhow::{Context, Result, bail, ensure};

#[derive(Debug)]
pub(crate) enum Tree<'s> {
    Word(&'s str),
    List(Vec<Tree<'s>>),
}

/// Reads every tree of a source. A comment runs from `;` to the end of its line.
pub(crate) fn parse(source: &str) -> Result<Vec<Tree<'_>>> {
    let (mut outer, mut list) = (Vec::new(), Vec::new());
    let code = source.lines().filter_map(|line| line.split(';').next());
    for piece in code.flat_map(|line| line.split_inclusive(['(', ')'])) {
        list.extend(piece.trim_end_matches(['(', ')']).split_whitespace().map(Tree::Word));
        if piece.ends_with('(') {
            outer.push(std::mem::take(&mut list));
        } else if piece.ends_with(')') {
            let closed = std::mem::replace(&mut list, outer.pop().context("a `)` closes nothing")?);
            list.push(Tree::List(closed));
        }
    }
    ensure!(outer.is_empty(), "a `(` is never closed");
    Ok(list)
}

impl<'s> Tree<'s> {
    /// The word that a list starts with, and the rest of it.
    pub(crate) fn form(&self) -> Result<(&'s str, &[Self])> {
        match self {
            Self::List(list) if let [Self::Word(head), rest @ ..] = &list[..] => Ok((head, rest)),
            _ => bail!("expected a list that starts with a word, found {self:?}"),
        }
    }
}
