//! Finds the outside tools, and installs the pinned ones when they are missing.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, ensure};

/// Older validators miss illegal pointer uses and forbidden layout decorations.
const OLDEST_SPIRV_TOOLS: (u32, u32) = (2026, 2);
/// The tests use recent GLSL extensions and debug info.
const OLDEST_GLSLANG: (u32, u32) = (16, 0);
const PINNED: [&str; 4] =
    ["spirv-tools=2026.2", "glslang=16.6", "mesa-lavapipe=26.2", "libvulkan-loader=1.4"];

/// Where SPIRV-Tools, glslang and lavapipe are on this machine.
#[derive(Debug)]
pub struct Tools {
    spirv_tools: PathBuf,
    glslang: PathBuf,
    lavapipe: PathBuf,
}

impl Tools {
    /// Looks on `PATH`, then in `$XDG_CACHE_HOME/spirel/tools`, then installs there with micromamba.
    pub fn get() -> Result<&'static Self> {
        static TOOLS: LazyLock<Result<Tools>> = LazyLock::new(Tools::find_or_install);
        TOOLS.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    /// A command for `glslang`, or for one of SPIRV-Tools such as `spirv-opt`.
    pub fn command(&self, name: &str) -> Command {
        Command::new(if name == "glslang" { &self.glslang } else { &self.spirv_tools }.join(name))
    }

    /// The variables under which another process finds the same tools and driver.
    pub fn environment(&self) -> Result<Vec<(&'static str, std::ffi::OsString)>> {
        let prepend = |variable, first: &[&Path]| {
            let old = env::var_os(variable);
            let paths =
                first.iter().map(|&path| path.to_owned()).chain(old.iter().flat_map(env::split_paths));
            env::join_paths(paths).map(|joined| (variable, joined))
        };
        let driver = env::var_os("VK_DRIVER_FILES").unwrap_or_else(|| self.lavapipe.clone().into());
        let mut variables =
            vec![prepend("PATH", &[&self.spirv_tools, &self.glslang])?, ("VK_DRIVER_FILES", driver)];
        if let Some(libraries) = self.loader().parent().filter(|folder| folder.is_dir()) {
            variables.push(prepend("LD_LIBRARY_PATH", &[libraries])?);
        }
        Ok(variables)
    }

    /// The Vulkan loader installed beside lavapipe, or else the name of the system's.
    pub(crate) fn loader(&self) -> PathBuf {
        let name = Path::new("libvulkan.so.1");
        let beside = self.lavapipe.ancestors().nth(4).map(|prefix| prefix.join("lib").join(name));
        beside.filter(|path| path.exists()).unwrap_or_else(|| name.to_owned())
    }

    /// The shared library that lavapipe's manifest names.
    pub(crate) fn lavapipe_library(&self) -> Result<PathBuf> {
        let manifest: serde_json::Value = serde_json::from_slice(&fs::read(&self.lavapipe)?)?;
        let library =
            manifest["ICD"]["library_path"].as_str().context("the driver manifest names no library")?;
        Ok(if library.contains('/') {
            self.lavapipe.with_file_name("").join(library)
        } else {
            library.into()
        })
    }

    fn find_or_install() -> Result<Self> {
        let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache"))).context("no home folder")?;
        let prefix = cache.join("spirel/tools");
        let path = env::var_os("PATH").unwrap_or_default();
        let folders: Vec<_> = env::split_paths(&path).chain([prefix.join("bin")]).collect();
        if let Some(tools) = Self::find(&folders) {
            return Ok(tools);
        }
        // Test processes start together; one installs while the others wait.
        fs::create_dir_all(cache.join("spirel"))?;
        let lock = File::create(prefix.with_extension("lock"))?;
        lock.lock()?;
        if Self::find(&folders).is_none() {
            install(&prefix).with_context(advice)?;
        }
        Self::find(&folders).with_context(advice)
    }

    fn find(folders: &[PathBuf]) -> Option<Self> {
        let holding =
            |name, oldest| folders.iter().find(|folder| version(&folder.join(name)) >= Some(oldest)).cloned();
        let manifest = format!("../share/vulkan/icd.d/lvp_icd.{}.json", env::consts::ARCH);
        Some(Self {
            spirv_tools: holding("spirv-val", OLDEST_SPIRV_TOOLS)?,
            glslang: holding("glslang", OLDEST_GLSLANG)?,
            lavapipe: folders.iter().find_map(|folder| {
                let manifest = folder.join(&manifest).canonicalize().ok()?;
                (driver_api_version(&manifest)? >= (1, 4)).then_some(manifest)
            })?,
        })
    }
}

fn install(prefix: &Path) -> Result<()> {
    eprintln!("installing {} in {}", PINNED.join(", "), prefix.display());
    let status = Command::new("micromamba")
        .args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"])
        .arg(prefix)
        .args(PINNED)
        .status()
        .context("cannot run micromamba")?;
    ensure!(status.success(), "micromamba failed ({status})");
    Ok(())
}

fn advice() -> String {
    let ((year, release), (glslang, _)) = (OLDEST_SPIRV_TOOLS, OLDEST_GLSLANG);
    format!(
        "these tests need SPIRV-Tools {year}.{release}, glslang {glslang} and lavapipe for Vulkan 1.4, or newer: \
         put them on PATH, or install micromamba and they will be fetched"
    )
}

fn version(program: &Path) -> Option<(u32, u32)> {
    let output = Command::new(program).arg("--version").output().ok()?;
    first_version_in(&String::from_utf8_lossy(&output.stdout))
}

fn driver_api_version(manifest: &Path) -> Option<(u32, u32)> {
    let manifest: serde_json::Value = serde_json::from_slice(&fs::read(manifest).ok()?).ok()?;
    first_version_in(manifest["ICD"]["api_version"].as_str()?)
}

fn first_version_in(text: &str) -> Option<(u32, u32)> {
    text.split(|c: char| c != '.' && !c.is_ascii_digit()).find_map(|word| {
        let mut numbers = word.split('.').map(|number| number.parse().ok());
        Some((numbers.next()??, numbers.next()??))
    })
}

#[cfg(test)]
mod tests {
    use super::first_version_in;

    #[test]
    fn versions_are_read_from_banners() {
        assert_eq!(first_version_in("SPIRV-Tools v2023.1 unknown hash"), Some((2023, 1)));
        assert_eq!(first_version_in("Glslang Version: 11:16.6.0"), Some((16, 6)));
        assert_eq!(first_version_in("no such option"), None);
    }
}
