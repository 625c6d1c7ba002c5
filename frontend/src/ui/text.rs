//! Headings, times, and text to read or copy.

use super::{icon, icons};
use crate::{clock::Clock, glue};
use leptos::{prelude::*, task::spawn_local};
use pooldeck_shared::time::{Seconds, timestamp};
use std::time::Duration;

#[component]
pub fn PageTitle(
    #[prop(into)] title: String,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    document().set_title(&format!("{title} · Pooldeck"));
    view! {
        <div class="page-title">
            <h1>{title}</h1>
            {children.map(|children| children())}
        </div>
    }
}

#[component]
pub fn Section(#[prop(into)] title: String, children: Children) -> impl IntoView {
    view! {
        <section class="section" aria-label=title.clone()>
            <h2>{title.clone()}</h2>
            {children()}
        </section>
    }
}

#[component]
pub fn Ago(at: Option<Seconds>, #[prop(default = " ago")] suffix: &'static str) -> impl IntoView {
    let clock = Clock::get();
    at.map(|at| {
        view! {
            <time datetime=timestamp(at) title=timestamp(at)>
                {move || clock.since(at) + suffix}
            </time>
        }
    })
}

pub fn link(class: &'static str, href: String, text: &str) -> AnyView {
    view! {
        <a class=class href=href>
            {text.to_owned()}
        </a>
    }
    .into_any()
}

/// Unknown is not zero.
pub fn or_unknown(value: Option<impl ToString>) -> String {
    value.map_or("unknown".into(), |value| value.to_string())
}

pub fn facts(pairs: Vec<(&'static str, String)>) -> AnyView {
    definitions("facts", pairs)
}

pub fn definitions(class: &'static str, pairs: Vec<(&'static str, String)>) -> AnyView {
    let pair = |(name, value)| {
        view! {
            <div>
                <dt>{name}</dt>
                <dd>{value}</dd>
            </div>
        }
    };
    view! { <dl class=class>{pairs.into_iter().map(pair).collect_view()}</dl> }.into_any()
}

pub fn evidence(lines: Vec<String>) -> AnyView {
    if lines.is_empty() {
        return ().into_any();
    }
    let items = lines.into_iter().map(|line| view! { <li>{line}</li> }).collect_view();
    view! { <ul class="evidence">{items}</ul> }.into_any()
}

/// With `file`, it can be downloaded too.
#[component]
pub fn CodeBlock(
    #[prop(into)] label: String,
    #[prop(into)] text: String,
    #[prop(optional, into)] file: Option<String>,
) -> impl IntoView {
    let word = RwSignal::new("Copy");
    let kept = StoredValue::new(text.clone());
    let copy = move |_| {
        let text = kept.get_value();
        spawn_local(async move {
            let copied = glue::copy(&text).await.is_ok();
            word.set(if copied { "Copied" } else { "Select and copy by hand" });
            set_timeout(move || word.set("Copy"), Duration::from_secs(2));
        });
    };
    let download = |file: String| {
        let save = move |_| glue::download(&file, &kept.get_value());
        view! { <button on:click=save>{icon(icons::LuDownload)} "Download"</button> }
    };
    view! {
        <div class="code" role="group" aria-label=label.clone()>
            <div>
                <span>{label.clone()}</span>
                <button on:click=copy>{icon(icons::LuCopy)} {word}</button>
                {file.map(download)}
            </div>
            <pre tabindex="0">{text}</pre>
        </div>
    }
}

#[component]
pub fn Command(#[prop(into)] text: Signal<String>) -> impl IntoView {
    view! {
        <details>
            <summary>"Show the command"</summary>
            {move || view! { <CodeBlock label="Command" text=text.get() /> }}
        </details>
    }
}

#[component]
pub fn Diff(text: String) -> impl IntoView {
    let line = |line: &str| match line.chars().next() {
        Some('+') => view! { <ins>{line.to_owned()}</ins> }.into_any(),
        Some('-') => view! { <del>{line.to_owned()}</del> }.into_any(),
        Some('@') => view! { <hr /> }.into_any(),
        _ => view! { <span>{line.to_owned()}</span> }.into_any(),
    };
    view! {
        <pre class="diff" tabindex="0" role="group" aria-label="Difference">
            {text.lines().skip(3).map(line).collect_view()}
        </pre>
    }
}

/// For a `dl` of the class `tiles`.
pub fn tile(name: impl IntoView + 'static, figure: String, unit: &str, note: String) -> AnyView {
    let unit = if figure == "1" { unit.trim_end_matches('s') } else { unit };
    view! {
        <div>
            <dt>{name}</dt>
            <dd>
                <strong>{figure}</strong>
                " "
                <span>{unit.to_owned()}</span>
                <small>{note}</small>
            </dd>
        </div>
    }
    .into_any()
}

/// A count, with commas between its thousands.
pub fn number(value: i64) -> String {
    pooldeck_shared::text::thousands(value as u64)
}
