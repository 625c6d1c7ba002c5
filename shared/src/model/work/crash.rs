//! Why a Pod's containers stopped, as far as its status says.

use crate::{text::printable, time::Seconds};

/// The latest failure of a container that does the Pod's work.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Crash {
    /// By its Node's clock.
    pub at: Option<Seconds>,
    /// `None` where the kubelet refused to start the Pod.
    pub code: Option<i64>,
    pub reason: String,
    /// The user's own text.
    pub message: String,
    /// How many there have been in this Pod. It only grows.
    pub count: i64,
    /// The container has not been started again.
    pub is_down: bool,
}

impl Crash {
    const LONGEST_TEXT: usize = 200;

    /// A program's last words say the most, so a long text loses its start. A log's colour codes
    /// go, and so do the marks that reverse the text after them.
    pub fn shortened(text: &str) -> String {
        let mut parts = text.split("\u{1b}[");
        let after_code = |part: &'_ str| {
            part.split_once(|each: char| each.is_ascii_alphabetic())
                .unwrap_or_default()
                .1
                .to_owned()
        };
        let plain =
            parts.next().unwrap_or_default().to_owned() + &String::from_iter(parts.map(after_code));
        let plain = plain
            .replace(|each| matches!(each, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'), "");
        let text = printable(plain.trim());
        match text.chars().count().checked_sub(Self::LONGEST_TEXT + 1) {
            None => text,
            Some(over) => format!("…{}", String::from_iter(text.chars().skip(over + 2))),
        }
    }

    pub fn is_out_of_memory(&self) -> bool {
        self.reason == "OOMKilled"
    }
}

/// Kubernetes itself has ended the Pod.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Disruption {
    Preempted,
    Evicted,
    /// Its `activeDeadlineSeconds` were over.
    Deadline,
}

impl Disruption {
    /// `condition` is the reason of a true `DisruptionTarget`, and `status` is `status.reason`.
    pub fn of(condition: Option<&str>, status: &str) -> Option<Self> {
        match (condition, status) {
            (Some("PreemptionByScheduler"), _) | (_, "Preempting") => Some(Self::Preempted),
            (_, "DeadlineExceeded") => Some(Self::Deadline),
            (Some(_), _) | (_, "Evicted" | "Terminated" | "NodeShutdown" | "NodeAffinity") => {
                Some(Self::Evicted)
            }
            // The kubelet had less room than the scheduler believed.
            _ => status.starts_with("OutOf").then_some(Self::Evicted),
        }
    }
}
