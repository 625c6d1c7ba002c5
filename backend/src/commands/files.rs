//! Reads the files and folders that a command was given.

use anyhow::{Context, Result, anyhow};
use pooldeck_shared::repository::{
    MOST_BYTES_TO_SIFT, Origin, PULUMI_PROJECTS, Program, SourceFile, Tool, ToolPlan,
    has_manifest_name,
};
use std::{
    collections::HashSet,
    fs::File,
    io::{ErrorKind, Read},
    path::{Path, PathBuf},
};
use walkdir::{DirEntry, WalkDir};

/// What tells whether a file beside or below it is a patch or a template.
const TELLING_FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Chart.yaml"];
const FOLDERS_ABOVE: usize = 3;
/// A Pulumi project keeps its libraries in these.
const LIBRARIES: [&str; 3] = ["node_modules", "site-packages", "vendor"];

#[derive(Default)]
pub struct Gathered {
    pub files: Vec<SourceFile>,
    /// Only those that were named or piped. One that lies in a folder may be old.
    pub plans: Vec<ToolPlan>,
    pub programs: Vec<Program>,
    /// Links can lead to one file twice.
    real_paths: HashSet<PathBuf>,
}

/// Whether it stands for standard input.
pub fn is_piped(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn gather(paths: &[PathBuf]) -> Result<Gathered> {
    let mut gathered = Gathered::default();
    for path in paths {
        if is_piped(path) {
            gathered.read("<stdin>", std::io::stdin(), Origin::Piped)?;
        } else {
            gathered.walk(path)?;
        }
    }
    for path in paths.iter().filter(|path| !is_piped(path)) {
        for folder in path.ancestors().skip(1).take(FOLDERS_ABOVE) {
            for telling in TELLING_FILES.map(|name| folder.join(name)) {
                // Nobody asked for these, so one that cannot be read is no error.
                let _ = gathered.add(&telling, Origin::Context);
            }
            for entry in
                std::fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten()
            {
                if let Some(tool) = Tool::of_file(&entry.file_name().to_string_lossy(), || false) {
                    let _ = gathered.add_program(tool, &folder.join(entry.file_name()), true);
                }
            }
        }
    }
    Ok(gathered)
}

impl Gathered {
    fn walk(&mut self, path: &Path) -> Result<()> {
        let is_visible = |entry: &DirEntry| {
            entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
        };
        let walk = WalkDir::new(path).follow_links(true).sort_by_file_name();
        for entry in walk.into_iter().filter_entry(is_visible) {
            let entry = match entry {
                Err(error) if leads_nowhere(&error) => continue,
                Err(error) => {
                    let place = error.path().unwrap_or(path).display().to_string();
                    return Err(anyhow!(
                        "cannot read {place}: {}",
                        std::io::Error::from(error).kind()
                    ));
                }
                Ok(entry) => entry,
            };
            let name = entry.file_name().to_string_lossy();
            let is_manifest = has_manifest_name(&name);
            let tool = Tool::of_file(&name, || is_in_pulumi(&entry));
            if let Some(tool) = tool.filter(|_| entry.file_type().is_file()) {
                self.add_program(tool, entry.path(), false)?;
            }
            if entry.depth() == 0 && !entry.file_type().is_dir() {
                self.add(entry.path(), Origin::Named)?;
            } else if is_manifest && entry.file_type().is_file() {
                self.add(entry.path(), Origin::Found)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, path: &Path, origin: Origin) -> Result<()> {
        let name = path.display().to_string();
        let file = open(path)?;
        // A pipe has no real path.
        if path.canonicalize().map_or(true, |real| self.real_paths.insert(real)) {
            self.read(&name, file, origin)?;
        }
        Ok(())
    }

    fn add_program(&mut self, tool: Tool, file: &Path, is_above: bool) -> Result<()> {
        let path = file.display().to_string();
        let text = String::from_utf8_lossy(&bytes_of(&path, open(file)?)?).into();
        self.programs.push(Program { tool, path, text, is_above });
        Ok(())
    }

    fn read(&mut self, name: &str, source: impl Read, origin: Origin) -> Result<()> {
        let bytes = bytes_of(name, source)?;
        let was_asked_for = matches!(origin, Origin::Named | Origin::Piped);
        match was_asked_for.then(|| ToolPlan::read(&bytes)).flatten() {
            Some(plan) => self.plans.push(plan.map_err(|why| anyhow!("cannot use {name}: {why}"))?),
            None => self.files.push(SourceFile::new(name, &bytes, origin)),
        }
        Ok(())
    }
}

fn is_in_pulumi(entry: &DirEntry) -> bool {
    let mut folders = entry.path().ancestors().skip(1);
    let is_library = |folder: &Path| LIBRARIES.iter().any(|name| folder.ends_with(name));
    !folders.clone().take(entry.depth()).any(is_library)
        && folders.any(|folder| PULUMI_PROJECTS.iter().any(|name| folder.join(name).exists()))
}

/// A dead link, or one that goes round in a circle, inside a folder.
fn leads_nowhere(error: &walkdir::Error) -> bool {
    let is_dead = error.io_error().is_some_and(|cause| cause.kind() == ErrorKind::NotFound);
    let is_link = error.path().is_some_and(Path::is_symlink);
    let is_denied =
        error.io_error().is_some_and(|cause| cause.kind() == ErrorKind::PermissionDenied);
    error.depth() > 0 && (is_dead || error.loop_ancestor().is_some() || (is_link && !is_denied))
}

fn open(path: &Path) -> Result<File> {
    File::open(path).with_context(|| format!("cannot read {}", path.display()))
}

/// One byte past the limit shows that there is more.
fn bytes_of(name: &str, source: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = source.take(MOST_BYTES_TO_SIFT as u64 + 1).read_to_end(&mut bytes);
    read.with_context(|| format!("cannot read {name}"))?;
    Ok(bytes)
}
