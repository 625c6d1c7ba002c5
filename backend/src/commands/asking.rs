//! `pooldeck get` and `pooldeck why`.

use super::{
    answers::{Asker, Filter, Reply},
    cli::{Get, Target, Why},
    desk::{Desk, Purpose},
};
use crate::settings::Format;
use anyhow::{Result, ensure};
use pooldeck_shared::text::printable;
use std::{
    io::{ErrorKind, Write},
    process::ExitCode,
};

pub fn get(flags: &Get) -> Result<ExitCode> {
    let words = flags.words.join(" ");
    ensure!(
        words.is_empty() || flags.format == Format::Text,
        "words filter only the table. Filter the JSON with jq"
    );
    let filter = Filter {
        pool: flags.pool.as_deref(),
        namespace: flags.namespace.as_deref(),
        words: &words,
    };
    ask(&flags.target, flags.format, async |asker| asker.list(flags.kind, &filter).await)
}

pub fn why(flags: &Why) -> Result<ExitCode> {
    // A run's name has spaces, and need not be quoted.
    let name = flags.name.join(" ");
    ask(&flags.target, flags.format, async |asker| {
        asker.why(&name, flags.namespace.as_deref(), flags.ticket).await
    })
}

fn ask(
    target: &Target,
    format: Format,
    question: impl AsyncFnOnce(&Asker) -> Result<Reply>,
) -> Result<ExitCode> {
    let Reply { lines, json, caveats, .. } = super::block_on(async {
        question(&Asker::new(Desk::open(target, Purpose::Reading).await?, target)).await
    })?;
    let text = match format {
        Format::Json => format!("{json:#}\n"),
        Format::Text => String::from_iter(lines.iter().map(|line| format!("{line}\n"))),
    };
    if text.is_empty() {
        eprintln!("None found.");
    }
    let mut columns = tabwriter::TabWriter::new(std::io::stdout()).padding(3);
    let printed = columns.write_all(text.as_bytes()).and_then(|()| columns.flush());
    caveats.iter().for_each(|caveat| eprintln!("Warning: {}", printable(caveat)));
    match printed {
        // As after `| head`.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}
