//! `cargo xtask layouts`: the layout engine, the validator and the builder on seeded random types.

mod emission;
mod leaves;
mod random;
mod rules;
mod scaling;
mod validation;

use std::path::PathBuf;

use anyhow::Result;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    check: Check,
}

#[derive(clap::Subcommand)]
enum Check {
    /// Compare each set of rules with glslang, the C compiler and slangc.
    Rules {
        /// The types for each set of rules.
        #[arg(long, default_value_t = 1000)]
        count: u64,
        /// Slang's compiler, which is in its PyPI package `slangtorch`.
        #[arg(long, default_value = "slangc")]
        slangc: PathBuf,
    },
    /// Compare `check-layout` with spirv-val on blocks with changed offsets and strides.
    Validation {
        /// The number of blocks.
        #[arg(long, default_value_t = 5000)]
        count: u64,
    },
    /// Build modules that keep a type in every storage class, then validate and run them.
    Emission {
        /// The types for each version of SPIR-V.
        #[arg(long, default_value_t = 300)]
        count: u64,
    },
    /// Time emitting 10,000 and 100,000 distinct types. Build with `--release`.
    Scaling,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    match &args.check {
        Check::Rules { count, slangc } => rules::compare(*count, Some(slangc)),
        Check::Validation { count } => validation::compare(*count),
        Check::Emission { count } => emission::check(*count),
        Check::Scaling => scaling::measure(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs glslang and a C compiler"]
    fn the_rules_place_members_as_their_compilers_do() -> Result<()> {
        rules::compare(100, None)
    }

    #[test]
    #[ignore = "needs spirv-val"]
    fn the_validator_is_at_least_as_strict_as_spirv_val() -> Result<()> {
        validation::compare(300)
    }

    #[test]
    #[ignore = "needs spirv-val and lavapipe"]
    fn types_pass_through_every_storage_class() -> Result<()> {
        emission::check(10)
    }
}
