//! Instants and durations, both in whole seconds.

/// Seconds since the Unix epoch, or a length of time.
pub type Seconds = i64;

pub const MINUTE: Seconds = 60;
pub const HOUR: Seconds = 60 * MINUTE;
pub const DAY: Seconds = 24 * HOUR;

pub fn parse_timestamp(text: &str) -> Option<Seconds> {
    text.parse::<jiff::Timestamp>().ok().map(|time| time.as_second())
}

pub fn timestamp(time: Seconds) -> String {
    jiff::Timestamp::from_second(time).map(|time| time.to_string()).unwrap_or_default()
}

/// "Mon 1 Mar 2027, 22:00 UTC".
pub fn in_words(time: Seconds) -> String {
    let words = |time: jiff::Timestamp| time.strftime("%a %-d %b %Y, %H:%M UTC").to_string();
    jiff::Timestamp::from_second(time).map(words).unwrap_or_default()
}

/// A length of time in at most two units: "45s", "3h 20m", "12d".
pub fn span(seconds: Seconds) -> String {
    match seconds.max(0) {
        s if s < MINUTE => format!("{s}s"),
        s if s < HOUR => format!("{}m", s / MINUTE),
        s if s < 2 * DAY && s % HOUR < MINUTE => format!("{}h", s / HOUR),
        s if s < 2 * DAY => format!("{}h {}m", s / HOUR, s % HOUR / MINUTE),
        s => format!("{}d", s / DAY),
    }
}

/// Reads Go's `time.ParseDuration` syntax, such as `1h30m`. It has no unit for days.
pub fn parse_go_duration(text: &str) -> Option<Seconds> {
    let (sign, mut rest) = match text.strip_prefix('-') {
        Some(rest) => (-1.0, rest),
        None => (1.0, text.strip_prefix('+').unwrap_or(text)),
    };
    if rest == "0" {
        return Some(0);
    }
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0.0;
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !numeric(c))?);
        let (unit, tail) = tail.split_at(tail.find(numeric).unwrap_or(tail.len()));
        let scale = match unit {
            "h" => 3600.0,
            "m" => 60.0,
            "s" => 1.0,
            "ms" => 1e-3,
            "us" | "µs" | "μs" => 1e-6,
            "ns" => 1e-9,
            _ => return None,
        };
        total += number.parse::<f64>().ok()? * scale;
        if tail.is_empty() {
            return Some((sign * total) as Seconds);
        }
        rest = tail;
    }
}
