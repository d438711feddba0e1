//! A case as files: its module in the text form, under a comment with the options of
//! `spirel legalize` that give its target, and beside that its job as JSON.

use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result, bail};
use spirel_ir::{Context, Features, Target, Vulkan};
use spirel_testkit::Job;

use crate::Case;

const HEADING: &str = "// legalize";

impl Case {
    /// Writes the module to `path`, and the job with the buffers that it should leave beside it.
    pub fn save(&self, cx: &Context, path: &Path) -> Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        fs::write(
            path,
            format!("{HEADING}{}\n{}", options(&self.target), spirel::text::print(cx, &self.module)),
        )?;
        let job = self.expecting_job(cx).unwrap_or_else(|_| self.job.clone());
        Ok(fs::write(path.with_extension("json"), serde_json::to_string(&job)? + "\n")?)
    }

    /// Reads what [`Self::save`] wrote.
    pub fn load(cx: &Context, path: &Path) -> Result<Self> {
        let text = fs::read_to_string(path)?;
        let options =
            text.lines().find_map(|line| line.strip_prefix(HEADING)).context("it names no target")?;
        let module = spirel::text::parse(cx, &path.to_string_lossy(), &text)?;
        Ok(Self { module, job: Job::load(path.with_extension("json"))?, target: target(options)? })
    }
}

fn options(target: &Target) -> String {
    let (layout, usual) = (target.layout, Target::default().layout);
    let vulkan = Vulkan::NAMES.iter().find(|(vulkan, _)| Some(*vulkan) == target.vulkan);
    let settings = [
        vulkan.map(|(_, name)| format!(" --target={name}")),
        target.single_view.then(|| " --single-view".to_owned()),
        (layout.pointer_size != usual.pointer_size)
            .then(|| format!(" --pointer-size={}", layout.pointer_size)),
        (layout.bool_size != usual.bool_size).then(|| format!(" --bool-size={}", layout.bool_size)),
    ];
    settings
        .into_iter()
        .flatten()
        .chain(target.features.names().map(|name| format!(" --feature={name}")))
        .collect()
}

fn target(options: &str) -> Result<Target> {
    let mut target = Target::default();
    for option in options.split_whitespace() {
        match option.split_once('=').unwrap_or((option, "")) {
            ("--target", name) if let Some(&(vulkan, _)) = Vulkan::NAMES.iter().find(|it| it.1 == name) => {
                target.vulkan = Some(vulkan);
            }
            ("--feature", name) if let Some(feature) = Features::named(name) => target.features |= feature,
            ("--single-view", "") => target.single_view = true,
            ("--pointer-size", bytes) => target.layout.pointer_size = bytes.parse()?,
            ("--bool-size", bytes) => target.layout.bool_size = bytes.parse()?,
            _ => bail!("`{option}` is no option of a target"),
        }
    }
    Ok(target)
}
