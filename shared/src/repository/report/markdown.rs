//! The plan as a pull request's comment. Whatever comes from a cluster or a file stays text: it
//! makes no link, mention, image, HTML or quick action.

use super::{Entry, Report};
use crate::{
    manifest::withheld::WITHHELD,
    model::{HIDDEN_POD, HIDDEN_WORKLOAD, Level},
    review::AtStake,
    text::{at_most, count},
};

/// GitHub takes 65,536 characters, and the others more. The rest is for what a job adds.
const MOST_BYTES: usize = 56_000;
const LONGEST_TEXT: usize = 600;
const MOST_ROWS: usize = 50;
const MOST_ERRORS: usize = 20;

impl Report {
    pub fn markdown(&self) -> String {
        let entries = self.noteworthy();
        let head = self.head(&entries);
        let foot = format!("<sub>{}</sub>\n", self.footnotes(code).join(" "));
        let mut room = MOST_BYTES.saturating_sub(head.len() + foot.len());
        let mut if_it_fits = |part: String| {
            room = room.checked_sub(part.len())?;
            Some(part)
        };
        // What a change does matters more than its diff, so all of that gets room first.
        let sections: Vec<_> = entries.iter().map(|each| if_it_fits(self.section(each))).collect();
        let mut body = String::new();
        let mut left_out = 0;
        for (entry, section) in entries.iter().zip(sections) {
            let diff = section.as_ref().and_then(|_| if_it_fits(folded_diff(entry)));
            left_out += usize::from(diff.is_none());
            body.extend(section.into_iter().chain(diff));
        }
        if left_out > 0 {
            let pools = count(left_out, "pool");
            body +=
                &format!("Details of {pools} did not fit here. `pooldeck plan` prints them.\n\n");
        }
        for_any_reader(&(head + &body + &foot))
    }

    fn head(&self, entries: &[&Entry]) -> String {
        let tripped = self.tripped_limits();
        let is_safe = self.unchecked.is_empty()
            && !self.changes().any(|entry| entry.replaces)
            && AtStake::of(self.impacts()).is_harmless()
            && !self.pools.iter().any(Entry::is_kept);
        let sign = match (tripped.is_empty() && self.errors.is_empty(), is_safe) {
            (false, _) => "⛔",
            (true, false) => "⚠️",
            (true, true) => "✅",
        };
        let mut text = format!("### {sign} {}\n\n", self.verdict(code));
        for limit in at_most(MOST_ERRORS, tripped) {
            text += &format!("**Stopped:** {}\n\n", prose(&limit));
        }
        for what in at_most(MOST_ERRORS, self.unchecked.iter().cloned()) {
            text += &format!("**Unchecked:** {}\n\n", prose(&what));
        }
        for error in self.errors.iter().take(MOST_ERRORS) {
            text += &format!("- {}\n", code(error));
        }
        if entries.is_empty() {
            return text + "\n";
        }
        text += "\n| Pool | Change | Nodes | GPUs | A month | Work |\n|---|---|--:|--:|--:|---|\n";
        for entry in entries.iter().take(MOST_ROWS) {
            let name = code(&entry.title()).replace('|', "\\|");
            let [nodes, gpus, cost] = entry.figures();
            let work =
                if entry.plan.impact.spares_all_work() { "none ends" } else { "**can end**" };
            text +=
                &format!("| {name} | {} | {nodes} | {gpus} | {cost} | {work} |\n", entry.verb());
        }
        if entries.len() > MOST_ROWS {
            text += &format!("| and {} more | | | | | |\n", entries.len() - MOST_ROWS);
        }
        text + "\n"
    }

    fn section(&self, entry: &Entry) -> String {
        let mut text = format!("#### {} in {}\n\n", code(&entry.title()), code(&entry.file));
        for effect in self.effects_of(entry) {
            let sign = if effect.level == Level::Critical { "⚠️ " } else { "" };
            text += &format!("- {sign}**{}.** {}\n", prose(&effect.title), prose(&effect.detail));
            text.extend(effect.evidence.iter().map(|line| format!("  - {}\n", code(line))));
        }
        text.extend(entry.warnings.iter().map(|warning| format!("- {}\n", code(&warning.line()))));
        text.extend(entry.plan.impact.refusal.iter().map(|why| format!("- {}\n", prose(why))));
        text + "\n"
    }
}

/// Whoever merges is not the one from whom the names were hidden.
fn for_any_reader(text: &str) -> String {
    text.replace(WITHHELD, "(hidden)")
        .replace(HIDDEN_WORKLOAD, "Pods not named here")
        .replace(HIDDEN_POD, "A Pod not named here")
}

fn folded_diff(entry: &Entry) -> String {
    if entry.plan.diff.is_empty() {
        return String::new();
    }
    let diff = fenced("diff", &entry.plan.diff);
    format!("<details><summary>Difference from the cluster</summary>\n\n{diff}\n</details>\n\n")
}

/// Text of several lines, as it is.
pub fn quoted(text: &str) -> String {
    fenced("text", &text[..text.floor_char_boundary(2 * LONGEST_TEXT)])
}

fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(longest_backticks(text).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

/// One line, in which nothing is markup.
pub fn code(text: &str) -> String {
    let text = one_line(text);
    let fence = "`".repeat(longest_backticks(&text) + 1);
    let padding = if text.contains('`') || text.is_empty() { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// For a sentence of ours that may quote a key or a name.
fn prose(text: &str) -> String {
    // Forges find mentions, references and addresses after they have read the escapes.
    const WORD_JOINER: char = '\u{2060}';
    let mut escaped = String::new();
    for each in one_line(text).chars() {
        if "\\`*_[]<>|~&".contains(each) {
            escaped.push('\\');
        }
        escaped.push(each);
        if "@#!".contains(each) {
            escaped.push(WORD_JOINER);
        }
    }
    escaped.replace("://", ":\u{2060}//").replace("www.", "www\u{2060}.")
}

fn one_line(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(LONGEST_TEXT)];
    let ending = if shown.len() < text.len() { "…" } else { "" };
    crate::text::printable(shown) + ending
}

fn longest_backticks(text: &str) -> usize {
    text.split(|each| each != '`').map(str::len).max().unwrap_or(0)
}
