//! The plan for a terminal. The verdict comes last, where the eye is when it has been printed.

use super::{Entry, Report};
use crate::model::Level;

const WIDTH: usize = 100;

impl Report {
    pub fn text(&self) -> String {
        let mut lines = Vec::from_iter(self.replaced(str::to_owned).map(|said| said + "."));
        lines.extend(lines.first().map(|_| String::new()));
        for entry in self.noteworthy().into_iter().rev() {
            lines.extend(self.section_for_terminal(entry));
            lines.push(String::new());
        }
        lines.extend(self.errors.iter().cloned());
        lines.extend(self.unchecked.iter().flat_map(|what| wrapped("Unchecked: ", what)));
        lines.extend(self.footnotes(str::to_owned).iter().flat_map(|note| wrapped("", note)));
        lines.push(String::new());
        lines.push(format!("{}.", self.verdict(str::to_owned)));
        for limit in self.tripped_limits() {
            lines.extend(wrapped("Stopped: ", &limit));
        }
        // A cluster's text must not reach the terminal as a control sequence.
        lines.iter().map(|line| crate::text::printable(line) + "\n").collect()
    }

    fn section_for_terminal(&self, entry: &Entry) -> Vec<String> {
        let mut lines = vec![format!("{}: {} ({})", entry.title(), entry.verb(), entry.file)];
        if entry.changes() {
            let [nodes, gpus, cost] = entry.figures();
            lines.push(format!("  Nodes: {nodes}   GPUs: {gpus}   A month: {cost}"));
            lines.push(String::new());
            // Past the two file names and the first hunk's numbers.
            let diff = entry.plan.diff.lines().skip(3);
            let diff = diff.map(|line| if line.starts_with("@@") { "  …" } else { line });
            lines.extend(diff.map(|line| format!("  {line}")));
            lines.push(String::new());
        }
        for effect in self.effects_of(entry) {
            let mark = match effect.level {
                Level::Critical => "  Danger:  ",
                Level::Warning => "  Warning: ",
                Level::Info => "  Note:    ",
            };
            let indent = " ".repeat(mark.len());
            lines.extend(wrapped(mark, &format!("{}. {}", effect.title, effect.detail)));
            lines.extend(effect.evidence.iter().map(|line| format!("{indent}* {line}")));
        }
        lines.extend(entry.warnings.iter().map(|warning| format!("  {}", warning.line())));
        lines.extend(entry.plan.impact.refusal.iter().flat_map(|why| wrapped("  Note:    ", why)));
        lines
    }
}

/// Later lines are indented as far as `start` is long.
fn wrapped(start: &str, text: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = start.to_owned();
    for word in text.split_whitespace() {
        if line.chars().count() + word.chars().count() > WIDTH && line.len() > start.len() {
            lines.push(line.trim_end().to_owned());
            line = " ".repeat(start.len());
        }
        line += word;
        line += " ";
    }
    lines.push(line.trim_end().to_owned());
    lines
}
