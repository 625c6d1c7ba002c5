//! What of the provider's text may be shown and logged.

const LONGEST_QUOTE: usize = 400;
/// An unbroken word of this length with a digit in it may be a token.
const SHORTEST_TOKEN: usize = 24;
const HIDDEN: &str = "[hidden]";

/// The provider's prose as one short line, without these secrets or anything like a token.
pub fn quote(text: &str, secrets: &[&str]) -> String {
    let mut text = text.to_owned();
    for secret in secrets.iter().filter(|secret| !secret.is_empty()) {
        text = text.replace(secret, HIDDEN);
    }
    let ends_a_word = |c: char| !c.is_ascii_alphanumeric() && !"-_.~+".contains(c);
    let mut quoted = String::new();
    for piece in text.split_inclusive(ends_a_word) {
        let word = piece.trim_end_matches(ends_a_word);
        let is_long = word.len() >= SHORTEST_TOKEN && word.contains(|c: char| c.is_ascii_digit());
        quoted += if is_long || word.starts_with("eyJ") { HIDDEN } else { word };
        quoted += &piece[word.len()..];
    }
    one_line(&quoted)
}

/// So that no text of the provider's can forge a line of the log, or fill a page.
pub fn one_line(text: &str) -> String {
    let words = text.split(char::is_control).filter(|part| !part.is_empty());
    let line = words.collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}
