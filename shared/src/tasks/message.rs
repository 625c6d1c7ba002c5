//! What a task says of itself.

/// Sentences about a task.
#[apply(wire!)]
#[derive(Default)]
pub struct Message {
    /// It names no Pod, run or donor, so whoever sees the task may read it.
    pub text: String,
    /// It may name those, or quote the cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl Message {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), detail: None }
    }

    pub fn with(self, detail: impl Into<String>) -> Self {
        const LONGEST: usize = 1000;
        let detail: String = detail.into().chars().take(LONGEST).collect();
        Self { detail: Some(detail).filter(|detail| !detail.is_empty()), ..self }
    }
}
