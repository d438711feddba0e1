//! Judging a run of seeds at once.

use std::collections::BTreeMap;
use std::fmt;
use std::iter::Sum;
use std::ops::Range;

use spirel::qptr::Rung;
use spirel_ir::Context;
use spirel_testkit::validate_all;

use crate::check::Legalized;
use crate::{Case, Failure, Judges};

/// What became of the programs of some seeds.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// How many passed.
    pub passed: u64,
    /// How many of those ran on a device too.
    pub on_device: u64,
    /// How many variables of those took each storage rung.
    pub rungs: BTreeMap<Rung, u64>,
    /// The others, by seed.
    pub failures: Vec<(u64, Failure)>,
}

impl Summary {
    /// Judges the program of each seed as [`Case::judge`] does, but with one
    /// `spirv-val` process for each environment. This fails only if that cannot be started.
    pub fn of<'a>(
        seeds: Range<u64>,
        generate: impl Fn(&Context, u64) -> Case,
        judges: impl Fn(u64) -> Judges<'a>,
    ) -> anyhow::Result<Self> {
        let (mut summary, mut unvalidated) = (Self::default(), BTreeMap::<_, Vec<_>>::new());
        for seed in seeds {
            let cx = Context::new();
            match generate(&cx, seed).check(&cx) {
                Ok(output) if judges(seed).validator => {
                    unvalidated.entry(output.validator_flags.clone()).or_default().push((seed, output));
                }
                verdict => summary.record(seed, verdict),
            }
        }
        for (flags, outputs) in unvalidated {
            let modules: Vec<_> = outputs.iter().map(|(_, output)| output.words.clone()).collect();
            for ((seed, output), validity) in outputs.into_iter().zip(validate_all(&modules, &flags)?) {
                let verdict = output.finish(validity, judges(seed).device);
                summary.on_device += u64::from(verdict.is_ok() && judges(seed).device.is_some());
                summary.record(seed, verdict.map(|()| output));
            }
        }
        summary.failures.sort_by_key(|&(seed, _)| seed);
        Ok(summary)
    }

    fn record(&mut self, seed: u64, verdict: Result<Legalized, Failure>) {
        match verdict {
            Ok(output) => {
                self.passed += 1;
                output.report.storage.iter().for_each(|it| *self.rungs.entry(it.rung).or_default() += 1);
            }
            Err(failure) => self.failures.push((seed, failure)),
        }
    }
}

impl Sum for Summary {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut total = Self::default();
        for part in parts {
            total.passed += part.passed;
            total.on_device += part.on_device;
            part.rungs.into_iter().for_each(|(rung, count)| *total.rungs.entry(rung).or_default() += count);
            total.failures.extend(part.failures);
        }
        total
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut causes = BTreeMap::<_, Vec<_>>::new();
        self.failures.iter().for_each(|(seed, failure)| causes.entry(&failure.cause).or_default().push(seed));
        for (cause, seeds) in causes {
            writeln!(f, "{:7} {cause} {:?}", seeds.len(), &seeds[..seeds.len().min(4)])?;
        }
        for (rung, count) in &self.rungs {
            writeln!(f, "{count:7} variables: {rung}")?;
        }
        let total = self.passed + self.failures.len() as u64;
        writeln!(
            f,
            "{} of {total} programs passed, {} of them on the device too",
            self.passed, self.on_device
        )
    }
}
