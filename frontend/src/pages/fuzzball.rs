//! Fuzzball on static pools: its DaemonSets live, and its two files to generate, edit and check.

use crate::{
    api::{self, Answer},
    components::{Feed, when_known},
    glue,
    state::{Cluster, Live, session},
    ui::{
        Action, Badge, Check, ChosenFile, CodeBlock, CodeEditor, Notice, OpenFile, PageTitle,
        Section, Select, Tone, options, or_unknown, problem_notice, table,
    },
};
use leptos::prelude::*;
use pooldeck_shared::{
    manifest::{Remark, read_one},
    workloads::fuzzball::{self, Choice, FileKind, Target},
};
use serde_json::Value;
use std::collections::BTreeSet;

/// A text that the browser keeps for this user and cluster.
fn kept_text(cluster: Cluster, file: &str) -> RwSignal<String> {
    let key =
        format!("pooldeck:fuzzball:1:{}", api::json(&[&session().user, &cluster.name(), file]));
    let text = RwSignal::new(glue::stored(&key).unwrap_or_default());
    Effect::new(move || {
        _ = glue::store(&key, Some(text.read().as_str()).filter(|text| !text.is_empty()))
    });
    text
}

#[component]
pub fn Fuzzball() -> impl IntoView {
    let cluster = Cluster::get();
    let targets = Live::<Target>::open(move || cluster.api("/stream?topic=fuzzball"));
    let definitions = kept_text(cluster, "definitions");
    let values = kept_text(cluster, "values");
    let parsed = |text: RwSignal<String>| {
        Memo::new(move |_| read_one(&text.read()).map(|tree| tree.value()).unwrap_or_default())
    };
    let parsed_definitions = parsed(definitions);
    let parsed_values = parsed(values);
    let remarks = move |kind, text: RwSignal<String>| {
        Memo::new(move |_| check(cluster, kind, &text.read(), &parsed_definitions.read()))
    };
    let version_change = move || {
        let rows = targets.rows.read();
        let running: Vec<Target> = rows.values().map(|target| (**target).clone()).collect();
        let title = fuzzball::version_change(&parsed_values.read(), &running)?;
        Some(view! { <Notice tone=Tone::Danger title /> })
    };
    let commands = move || {
        let values = parsed_values.read();
        let commands = values.is_object().then(|| fuzzball::commands(&values))?;
        Some(view! { <CodeBlock label="Commands" text=commands /> })
    };
    view! {
        <PageTitle title="Fuzzball" />
        <p class="note">
            "Fuzzball's CoreWeave support is in preview, and needs its operator, \
             orchestrator and storage deployed first. Pooldeck writes the files; you run the \
             commands."
        </p>
        <Section title="Substrate">
            {when_known(targets, Feed::DaemonSets, move || move || targets_table(targets))}
        </Section>
        <Chooser definitions values />
        <div class="workbench even">
            <File
                title="Provisioner definitions"
                name="definitions.yaml"
                text=definitions
                remarks=remarks(FileKind::Definitions, definitions)
            />
            <File
                title="Helm values"
                name="values.yaml"
                text=values
                remarks=remarks(FileKind::Values, values)
            />
        </div>
        {version_change}
        {commands}
    }
}

fn check(cluster: Cluster, kind: FileKind, text: &str, definitions: &Value) -> Vec<Remark> {
    if text.trim().is_empty() {
        return Vec::new();
    }
    let tree = match read_one(text) {
        Ok(tree) => tree,
        Err(remark) => return vec![*remark],
    };
    let pools: Vec<_> = cluster.pools.rows.read().values().map(|row| row.pool.clone()).collect();
    let known_pools = cluster.pools.sources.read().pools.has_data().then_some(&pools[..]);
    let definitions = definitions["definitions"].as_array().map(Vec::as_slice);
    fuzzball::check(kind, text, &tree, definitions, known_pools)
}

fn targets_table(targets: Live<Target>) -> AnyView {
    let row = |target: &Target| {
        let (tone, text) = match target.nodes.map(|nodes| nodes as i64) {
            Some(0) => (Tone::Warning, "Matches no Node"),
            _ if target.up_to_date < target.desired => (Tone::Busy, "Rolling"),
            Some(nodes) if target.ready >= nodes => (Tone::Good, "On every Node"),
            Some(_) => (Tone::Warning, "Not on every Node"),
            None => (Tone::Unknown, "Nodes unknown"),
        };
        let texts = [target.pools.join(", "), target.version.clone(), or_unknown(target.nodes)];
        let numbers =
            [target.desired, target.ready, target.up_to_date].map(|number| number.to_string());
        [target.name.clone().into_any(), view! { <Badge tone text /> }.into_any()]
            .into_iter()
            .chain(texts.into_iter().chain(numbers).map(IntoAny::into_any))
            .collect()
    };
    let rows = targets.rows.read();
    match rows.is_empty() {
        true => {
            view! { <Notice tone=Tone::Info title="Substrate is not installed in this cluster" /> }
                .into_any()
        }
        false => table(
            "Targets",
            &["Target", "State", "Pools", "Version", "#Nodes", "#Desired", "#Ready", "#Up to date"],
            rows.values().map(|target| row(target)),
        ),
    }
}

#[component]
fn Chooser(definitions: RwSignal<String>, values: RwSignal<String>) -> impl IntoView {
    let pools = Cluster::get().pools;
    let session = session();
    let chosen = RwSignal::new(BTreeSet::<String>::new());
    let selector = RwSignal::new(String::new());
    let dynamic = RwSignal::new(false);
    let keys = move || {
        pools
            .rows
            .read()
            .iter()
            .filter(|(_, row)| !row.pool.is_control_plane())
            .map(|(key, _)| key.clone())
            .collect::<Vec<_>>()
    };
    let choice = move |key: String| {
        let label = key.clone();
        let own = key.clone();
        let set = move |on| {
            chosen.update(|all| _ = if on { all.insert(key.clone()) } else { all.remove(&key) })
        };
        view! { <Check label value=Signal::derive(move || chosen.read().contains(&own)) set /> }
    };
    let add = move |()| {
        let rows = pools.rows.get();
        let choice = |key| {
            Some(Choice {
                pool: &rows.get(&key)?.pool,
                by_type: selector.get() == "type",
                dynamic: dynamic.get(),
            })
        };
        let choices: Vec<_> = chosen.get().into_iter().filter_map(choice).collect();
        let (new_definitions, new_values) =
            fuzzball::generate_at(&definitions.get(), &values.get(), &choices, &session.prices);
        definitions.set(new_definitions);
        values.set(new_values);
    };
    let obstacle = Signal::derive(move || {
        let nothing_chosen = || chosen.read().is_empty().then(|| "Choose a pool first.".into());
        fuzzball::obstacle(&definitions.read(), &values.read()).or_else(nothing_chosen)
    });
    view! {
        <Section title="Add pools">
            <div class="card stack">
                <div class="checks">
                    <For each=keys key=String::clone children=choice />
                </div>
                <div class="row">
                    <Select
                        label="Select Nodes by"
                        options=options(&[("", "Pool name"), ("type", "Instance type")])
                        value=selector
                        set=move |value| selector.set(value)
                    />
                    <Check
                        label="Add dynamic definitions too"
                        value=dynamic
                        set=move |on| dynamic.set(on)
                    />
                    <Action label="Add to the files" class="primary" run=add denial=obstacle />
                </div>
            </div>
        </Section>
    }
}

#[component]
fn File(
    title: &'static str,
    name: &'static str,
    text: RwSignal<String>,
    remarks: Memo<Vec<Remark>>,
) -> impl IntoView {
    let problem = RwSignal::new(None);
    let opened = move |file: Answer<ChosenFile>| {
        problem.set(file.and_then(ChosenFile::text).map(|file| text.set(file)).err())
    };
    let download = move |()| glue::download(name, &text.read());
    view! {
        <Section title>
            <div class="row">
                <OpenFile label="Open a file" opened />
                <Action label=format!("Download {name}") run=download />
            </div>
            {move || problem.get().map(|problem| problem_notice(&problem))}
            <CodeEditor label=title text remarks />
        </Section>
    }
}
