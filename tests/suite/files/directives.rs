//! The `//!` lines of a file test. `tests/files/README.md` lists them.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use spirel::ir::{LayoutRules, Version};
use spirel::{Features, Stage, Target, Vulkan};
use spirel_testkit::{Buffer, BufferKind, Job};

pub(super) struct Directives {
    pub(super) stages: Vec<Stage>,
    pub(super) target: Target,
    pub(super) job: Option<Job>,
    pub(super) is_refused: bool,
    pub(super) has_snapshot: bool,
}

impl Directives {
    pub(super) fn of(path: &Path, text: &str) -> Result<Self> {
        let json = path.with_extension("json");
        let job = json.exists().then(|| Job::load(json)).transpose()?;
        let mut directives = Self {
            stages: Stage::ALL.into(),
            target: Target::default(),
            job,
            is_refused: false,
            has_snapshot: true,
        };
        for line in text.lines().filter_map(|line| line.strip_prefix("//!")) {
            directives.apply(line).with_context(|| format!("in `//!{line}`"))?;
        }
        let compares =
            directives.job.as_ref().map(|job| job.buffers.iter().any(|buffer| buffer.expect.is_some()));
        ensure!(compares != Some(false), "no buffer says with `=>` what it should hold");
        ensure!(
            directives.has_snapshot || compares.is_some(),
            "with neither a snapshot nor buffers it checks nothing"
        );
        Ok(directives)
    }

    fn apply(&mut self, line: &str) -> Result<()> {
        let (key, value) = line.split_once(':').unwrap_or((line, ""));
        let list = || value.split(',').map(str::trim).filter(|item| !item.is_empty());
        match key.split_whitespace().collect::<Vec<_>>()[..] {
            ["through"] => {
                let last = stage(value.trim())?;
                self.stages.retain(|&stage| stage <= last);
            }
            ["only"] => self.stages = list().map(stage).collect::<Result<_>>()?,
            ["target"] => list().try_for_each(|option| self.target_option(option))?,
            ["refused"] => self.is_refused = true,
            ["no", "snapshot"] => self.has_snapshot = false,
            ["buffer", binding] => self.bind(BufferKind::Storage, binding, value)?,
            ["uniform", binding] => self.bind(BufferKind::Uniform, binding, value)?,
            ["push"] => self.job.get_or_insert_default().push = words(value)?,
            ["spec", id] => {
                _ = self.job.get_or_insert_default().spec.insert(id.parse()?, word(value.trim())?)
            }
            ["groups"] => self.job.get_or_insert_default().groups = words(value)?[..].try_into()?,
            _ => bail!("there is no such directive"),
        }
        Ok(())
    }

    fn target_option(&mut self, option: &str) -> Result<()> {
        let target = &mut self.target;
        match option.split_once(' ').unwrap_or((option, "")) {
            ("single-view", "") => target.single_view = true,
            ("pointer-size", bytes) => target.layout.pointer_size = bytes.parse()?,
            ("bool-size", bytes) => target.layout.bool_size = bytes.parse()?,
            ("layout-rules", name) => target.layout.rules = named(&LayoutRules::NAMES, name)?,
            _ if option.starts_with("vulkan") => target.vulkan = Some(named(&Vulkan::NAMES, option)?),
            _ => target.features |= named(Features::NAMES, option)?,
        }
        Ok(())
    }

    fn bind(&mut self, kind: BufferKind, binding: &str, contents: &str) -> Result<()> {
        let (data, expect) =
            contents.split_once("=>").map_or((contents, None), |(data, expect)| (data, Some(expect)));
        let (data, expect) = (words(data)?, expect.map(words).transpose()?);
        let buffer = Buffer { binding: binding.parse()?, kind, data, expect, ..Buffer::default() };
        self.job.get_or_insert_default().buffers.push(buffer);
        Ok(())
    }

    /// What `spirv-val` must be told to judge output of this SPIR-V version as the target would.
    pub(super) fn validator_flags(&self, version: Version) -> String {
        let takes = |&&(vulkan, _): &&(Vulkan, &str)| match self.target.vulkan {
            Some(wanted) => vulkan == wanted,
            None => vulkan.newest_spirv() >= version,
        };
        let (_, environment) = Vulkan::NAMES.iter().find(takes).expect("some Vulkan takes every SPIR-V");
        let layout =
            self.target.features.contains(Features::SCALAR_BLOCK_LAYOUT).then_some(" --scalar-block-layout");
        format!("--target-env {environment}{}", layout.unwrap_or_default())
    }
}

fn stage(name: &str) -> Result<Stage> {
    named(&Stage::ALL.iter().map(|&stage| (stage, stage.name())).collect::<Vec<_>>(), name)
}

fn named<T: Copy>(choices: &[(T, &str)], name: &str) -> Result<T> {
    let names = || choices.iter().map(|&(_, name)| name).collect::<Vec<_>>().join(", ");
    let found = choices.iter().find(|(_, known)| *known == name);
    found.map(|&(value, _)| value).with_context(|| format!("`{name}` is none of {}", names()))
}

fn words(text: &str) -> Result<Vec<u32>> {
    text.split_whitespace().map(word).collect()
}

fn word(text: &str) -> Result<u32> {
    Ok(match text.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16)?,
        None if text.contains('.') => text.parse::<f32>()?.to_bits(),
        None if text.starts_with('-') => text.parse::<i32>()?.cast_unsigned(),
        None => text.parse()?,
    })
}
