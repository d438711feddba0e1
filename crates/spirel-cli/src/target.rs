//! The options that describe a target.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use spirel::ir::{ArgumentPlacement, KernelSettings, LayoutRules, LayoutSettings};
use spirel::{Features, Target, Vulkan};

#[derive(clap::Args)]
#[command(next_help_heading = "Target")]
pub(crate) struct DeviceOptions {
    /// The Vulkan version to run on [default: keep the input's SPIR-V version]
    #[arg(long, value_name = "VERSION", value_parser = one_of(Vulkan::NAMES))]
    target: Option<Vulkan>,
    /// A device feature that may be used, by Vulkan's name for it; repeat, or separate with commas
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = one_of(Features::NAMES.iter().copied()))]
    feature: Vec<Features>,
}

impl DeviceOptions {
    pub(crate) fn target(&self) -> Target {
        Target { vulkan: self.target, features: self.feature.iter().copied().collect(), ..Target::default() }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Target")]
pub(crate) struct TargetOptions {
    #[command(flatten)]
    device: DeviceOptions,
    /// Keep one variable for each binding, for consumers such as naga
    #[arg(long)]
    single_view: bool,
    /// How types without layout decorations are laid out [default: c]
    #[arg(long, value_name = "RULES", value_parser = one_of(LayoutRules::NAMES))]
    layout_rules: Option<LayoutRules>,
    /// The bytes of a stored pointer [default: 4]
    #[arg(long, value_name = "BYTES", value_parser = one_of([(4u32, "4"), (8, "8")]))]
    pointer_size: Option<u32>,
    /// The bytes of a stored boolean [default: 1]
    #[arg(long, value_name = "BYTES", value_parser = one_of([(1u32, "1"), (2, "2"), (4, "4")]))]
    bool_size: Option<u32>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Kernels")]
pub(crate) struct KernelOptions {
    /// Where the by-value arguments of every kernel go [default: the first of these that holds them]
    #[arg(long, value_name = "PLACE", value_parser = one_of(ArgumentPlacement::NAMES))]
    placement: Option<ArgumentPlacement>,
    /// The bytes of push constants that the device has
    #[arg(long, value_name = "BYTES", default_value_t = KernelSettings::default().max_push_constants)]
    max_push_constants: u32,
    /// The bytes of the device's largest uniform buffer
    #[arg(long, value_name = "BYTES", default_value_t = KernelSettings::default().max_uniform_buffer)]
    max_uniform_buffer: u32,
    /// Use the device's own fma, sin, exp and the like: faster, and less accurate than OpenCL requires
    #[arg(long)]
    native_math: bool,
}

impl KernelOptions {
    pub(crate) fn settings(&self) -> KernelSettings {
        let &Self { placement, max_push_constants, max_uniform_buffer, native_math } = self;
        KernelSettings { max_push_constants, max_uniform_buffer, placement, native_math }
    }
}

impl TargetOptions {
    pub(crate) fn target(&self) -> Target {
        let usual = LayoutSettings::default();
        let layout = LayoutSettings {
            rules: self.layout_rules.unwrap_or(usual.rules),
            bool_size: self.bool_size.unwrap_or(usual.bool_size),
            pointer_size: self.pointer_size.unwrap_or(usual.pointer_size),
        };
        Target { single_view: self.single_view, layout, ..self.device.target() }
    }
}

/// A parser of named values, which lists the names in help and in errors.
pub(crate) fn one_of<T: Copy + Send + Sync + 'static>(
    choices: impl IntoIterator<Item = (T, &'static str)>,
) -> impl TypedValueParser<Value = T> {
    let choices: Vec<_> = choices.into_iter().collect();
    PossibleValuesParser::new(choices.iter().map(|&(_, name)| name))
        .map(move |given| choices.iter().find(|(_, name)| *name == given).expect("clap checked the name").0)
}
