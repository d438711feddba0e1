//! Runs a check over many items in parallel, and reports the failures by cause.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

use anyhow::{Result, anyhow, ensure};
use indicatif::ParallelProgressIterator;
use rayon::prelude::*;

const SHOWN_PER_CAUSE: usize = 10;

/// Checks every item behind a progress bar, and fails if any does. An error's outermost context is its cause.
pub(crate) fn check_all<T: Sync, N: Display>(
    items: &[T],
    name: impl Fn(&T) -> N,
    check: impl Fn(&T) -> Result<()> + Sync,
) -> Result<()> {
    let caught =
        |item| panic::catch_unwind(AssertUnwindSafe(|| check(item))).unwrap_or(Err(anyhow!("panic")));
    let verdicts: Vec<_> = items.par_iter().progress().map(caught).collect();

    let mut causes = BTreeMap::<_, Vec<_>>::new();
    for (item, error) in
        items.iter().zip(&verdicts).filter_map(|(item, verdict)| Some((item, verdict.as_ref().err()?)))
    {
        let detail = error.root_cause().to_string();
        let line = format!("{}: {:.200}", name(item), detail.lines().next().unwrap_or_default());
        causes.entry(error.to_string()).or_default().push(line);
    }
    for (cause, failures) in &causes {
        println!("{cause} ({})", failures.len());
        failures.iter().take(SHOWN_PER_CAUSE).for_each(|failure| println!("    {failure}"));
    }
    let passed = verdicts.iter().filter(|verdict| verdict.is_ok()).count();
    println!("{passed} of {} passed", items.len());
    ensure!(causes.is_empty(), "{} failed", items.len() - passed);
    Ok(())
}
