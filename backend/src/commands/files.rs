//! Reads the files and folders that a command was given.

use anyhow::{Context, Result, anyhow};
use pooldeck_shared::{
    manifest::MAX_BYTES,
    repository::{MOST_BYTES_TO_SIFT, Origin, SourceFile, has_manifest_name},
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

#[derive(Default)]
struct Gathered {
    files: Vec<SourceFile>,
    /// Links can lead to one file twice.
    real_paths: HashSet<PathBuf>,
}

/// Whether it stands for standard input.
pub fn is_piped(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn gather(paths: &[PathBuf]) -> Result<Vec<SourceFile>> {
    let mut gathered = Gathered::default();
    for path in paths {
        if is_piped(path) {
            gathered.files.push(read("<stdin>", std::io::stdin(), Origin::Piped)?);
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
        }
    }
    Ok(gathered.files)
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
            let is_manifest = has_manifest_name(&entry.file_name().to_string_lossy());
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
        let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
        // A pipe has no real path.
        if path.canonicalize().map_or(true, |real| self.real_paths.insert(real)) {
            self.files.push(read(&name, file, origin)?);
        }
        Ok(())
    }
}

/// A dead link, or one that goes round in a circle, inside a folder.
fn leads_nowhere(error: &walkdir::Error) -> bool {
    let is_dead = error.io_error().is_some_and(|cause| cause.kind() == ErrorKind::NotFound);
    let is_link = error.path().is_some_and(Path::is_symlink);
    let is_denied =
        error.io_error().is_some_and(|cause| cause.kind() == ErrorKind::PermissionDenied);
    error.depth() > 0 && (is_dead || error.loop_ancestor().is_some() || (is_link && !is_denied))
}

fn read(name: &str, source: impl Read, origin: Origin) -> Result<SourceFile> {
    let most = if origin == Origin::Named { MAX_BYTES } else { MOST_BYTES_TO_SIFT };
    let mut bytes = Vec::new();
    let read = source.take(most as u64 + 1).read_to_end(&mut bytes);
    read.with_context(|| format!("cannot read {name}"))?;
    Ok(SourceFile::new(name, &bytes, origin))
}
