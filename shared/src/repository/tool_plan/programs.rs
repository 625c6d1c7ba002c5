//! Whether a folder has pools that only Terraform or Pulumi can work out.

use super::Tool;
use crate::{cks, repository::SourceFile};

/// One of these marks a Pulumi project's folder.
pub const PULUMI_PROJECTS: [&str; 2] = ["Pulumi.yaml", "Pulumi.yml"];

/// A file that one of the tools reads.
pub struct Program {
    pub tool: Tool,
    pub path: String,
    pub text: String,
    /// It was not asked for, and lies in a folder above what was.
    pub is_above: bool,
}

impl Tool {
    /// The tool that reads a file of this name. `is_in_pulumi` is asked only if that matters.
    pub fn of_file(name: &str, is_in_pulumi: impl FnOnce() -> bool) -> Option<Self> {
        let ends = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        if ends(&[".tf", ".tf.json", ".tofu", ".tofu.json", ".tftpl"]) {
            return Some(Self::Terraform);
        }
        let is_source = || ends(&[".ts", ".js", ".mjs", ".py", ".go", ".cs", ".fs", ".java"]);
        (PULUMI_PROJECTS.contains(&name) || (is_source() && is_in_pulumi())).then_some(Self::Pulumi)
    }
}

/// The way out, if a program has a pool or reads a file with one, and no plan of its tool is given.
pub fn unplanned_program(
    programs: &[Program],
    files: &[SourceFile],
    planned: &[Tool],
) -> Option<String> {
    let with_pools = Vec::from_iter(files.iter().filter(|file| file.looks_like_a_pool()));
    let has_pools = |program: &&Program| {
        let lines = program.text.lines().map(str::trim_start);
        let code = String::from_iter(
            lines.filter(|line| !line.starts_with('#') && !line.starts_with("//")),
        );
        let has = |word: &str| code.contains(word);
        let folder = program.path.rsplit_once(['/', '\\']).map_or("", |(folder, _)| folder);
        // A module's code is often elsewhere, so it may read any file that it is given the folder of.
        let may_read_any =
            ["fileset(", "module \"", "_documents\"", "ConfigGroup", "kustomize.Directory"]
                .into_iter()
                .any(has);
        let reads = |file: &&SourceFile| {
            let is_in_reach = match file.folder().last() {
                Some(own) if program.is_above => {
                    has(&format!("{own}/")) || has(&format!("/{own}\""))
                }
                _ => file.path.starts_with(folder),
            };
            file.path != program.path && (has(file.name()) || (may_read_any && is_in_reach))
        };
        let has_own = has(cks::KIND) && code.to_lowercase().contains("coreweave");
        (has_own && !program.is_above) || with_pools.iter().any(reads)
    };
    let mut unplanned = programs.iter().filter(|program| !planned.contains(&program.tool));
    let Program { tool, path, .. } = unplanned.find(has_pools)?;
    Some(format!(
        "{path} has pools, or may read their files, and only its own tool knows what becomes of \
         them. Run: {}",
        tool.planning()
    ))
}
