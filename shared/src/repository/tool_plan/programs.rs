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
        let has = |word: &str| program.text.contains(word);
        // As `fileset(path.module, "pools/*.yaml")` does, for files below it.
        let folder = program.path.rsplit_once(['/', '\\']).map_or("", |(folder, _)| folder);
        let takes_many = has("*.y") && (has("_manifest") || has("ConfigGroup"));
        let reads = |file: &&SourceFile| {
            file.path != program.path
                && (has(file.name()) || (takes_many && file.path.starts_with(folder)))
        };
        (has(cks::KIND) && program.text.to_lowercase().contains("coreweave"))
            || with_pools.iter().any(reads)
    };
    let mut unplanned = programs.iter().filter(|program| !planned.contains(&program.tool));
    let Program { tool, path, .. } = unplanned.find(has_pools)?;
    Some(format!(
        "{path} defines pools, and only its own tool knows what becomes of them. Run: {}",
        tool.planning()
    ))
}
