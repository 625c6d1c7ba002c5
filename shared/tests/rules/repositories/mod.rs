//! Files as people keep them in Git.

mod checking;
mod drifting;
mod editing;
mod removing;
mod syncing;
mod tool_plans;

use pooldeck_shared::repository::{Origin, SourceFile};

const HEAD: &str = "apiVersion: compute.coreweave.com/v1alpha1\nkind: NodePool\n";

fn pool(name: &str, nodes: i64) -> String {
    format!(
        "{HEAD}metadata:\n  name: {name}\nspec:\n  instanceType: b200-8x\n  targetNodes: {nodes}\n"
    )
}

fn patch(name: &str, spec: &str) -> String {
    format!("{HEAD}metadata: {{name: {name}}}\nspec: {spec}\n")
}

fn found(files: &[(&str, &str)]) -> Vec<SourceFile> {
    files
        .iter()
        .map(|(path, text)| SourceFile::new(*path, text.as_bytes(), Origin::Found))
        .collect()
}
