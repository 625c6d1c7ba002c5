//! "Run on this pool": a Pod or Job spec for chosen hardware.

use crate::{
    api,
    state::Cluster,
    ui::{
        CodeBlock, Empty, Notice, PageTitle, QuerySelect, Select, TextField, Tone, legend, loaded,
        options,
    },
    url::Query,
};
use gloo_net::http::Method;
use leptos::prelude::*;
use pooldeck_shared::{
    model::command,
    text::count_verb,
    workloads::pod_spec::{Choices, Pick, Placement, Wish},
};

#[component]
pub fn PodSpecPage() -> impl IntoView {
    let cluster = Cluster::get();
    let choices = api::fetched_from::<Choices>(move || cluster.api("/placement"));
    let content = |choices: Choices| match choices.pools.is_empty() {
        true => view! { <Empty title="There is no pool to run on yet" /> }.into_any(),
        false => view! { <Generator choices /> }.into_any(),
    };
    view! {
        <PageTitle title="Pod spec" />
        <p class="note">
            "A spec with the affinity, tolerations and requests that put it on this \
             hardware. Using Fuzzball? " <a href=cluster.link("/fuzzball")>"Set up its pools"</a>
            "."
        </p>
        {loaded(choices, content)}
    }
}

/// Empty means a whole Node's.
fn whole_gpus(typed: &str) -> api::Answer<Option<i64>> {
    let given = Some(typed.trim()).filter(|typed| !typed.is_empty());
    given.map(str::parse).transpose().map_err(|_| {
        let advice = "Enter a whole number, or leave it empty for a whole Node.";
        api::problem(&format!("A Pod cannot ask for {typed} GPUs"), advice)
    })
}

#[component]
fn Generator(choices: Choices) -> impl IntoView {
    let cluster = Cluster::get();
    let by = Query::new("by");
    let value = Query::new("value");
    let kind = Query::new("kind");
    let gpus = Query::new("gpus");
    let driver = Query::new("driver");
    let name = Query::new("name");
    let image = Query::new("image");
    let offered = Memo::new(move |_| match by.get().as_str() {
        "type" => (Pick::InstanceType, choices.instance_types.clone()),
        "gpu" => (Pick::GpuClass, choices.gpu_classes.clone()),
        "cpu" => (Pick::CpuType, choices.cpu_types.clone()),
        _ => (Pick::Pool, choices.pools.clone()),
    });
    let chosen = Memo::new(move |_| {
        let (_, all) = &*offered.read();
        // What a link names is never swapped for something else: the answer says that it is gone.
        value.given().or(all.first().cloned()).unwrap_or_default()
    });
    let placement = api::fetched(move || {
        let wish = Wish {
            by: offered.read().0,
            value: chosen.get(),
            job: kind.get() != "pod",
            name: name.given().unwrap_or("my-workload".into()),
            image: image.given().unwrap_or("ubuntu:24.04".into()),
            gpus: None,
            driver: Some(driver.get()),
        };
        let typed = gpus.get();
        async move {
            let wish = Wish { gpus: whole_gpus(&typed)?, ..wish };
            api::send::<Placement>(Method::POST, &cluster.api("/placement"), &wish).await
        }
    });
    let as_options = |values: Vec<String>| {
        values.into_iter().map(|value| (value.clone(), value)).collect::<Vec<_>>()
    };
    let drivers = Signal::derive(move || {
        let mut drivers = options(&[("", "Any")]);
        if let Some(Ok(placement)) = placement.get() {
            drivers.extend(as_options(placement.drivers));
        }
        drivers
    });
    let result = move |Placement { yaml, matching, with_room, notes, .. }| {
        let tone = if with_room > Some(0) { Tone::Good } else { Tone::Warning };
        let room = match with_room {
            Some(1) => "1 has room now".into(),
            Some(nodes) => format!("{nodes} have room now"),
            None => "their free room is unknown".into(),
        };
        let title = format!("{}, and {room}", count_verb(matching, "Node", "matches", "match"));
        let apply = command::shell([
            "kubectl",
            "--context",
            &cluster.name(),
            "apply",
            "-f",
            "workload.yaml",
        ]);
        view! {
            <Notice tone title>
                {notes.into_iter().map(|note| view! { <p>{note}</p> }).collect_view()}
            </Notice>
            <CodeBlock label="Spec" text=yaml file="workload.yaml" />
            <CodeBlock label="Then" text=apply />
        }
    };
    let choose_by = move |text| by.set_and_clear(text, value);
    let values = Signal::derive(move || as_options(offered.get().1));
    let ways = options(&[
        ("", "Pool"),
        ("type", "Instance type"),
        ("gpu", "GPU class"),
        ("cpu", "CPU type"),
    ]);
    view! {
        <div class="workbench">
            <div class="form">
                <fieldset>
                    {legend("Where and what")}
                    <Select label="Choose by" options=ways value=by.signal() set=choose_by />
                    <Select
                        label="Run on"
                        options=values
                        value=chosen
                        set=move |text| value.set(text)
                    /> <TextField label="GPUs" number=true placeholder="A whole Node" value=gpus />
                    <QuerySelect label="Driver" options=drivers query=driver />
                    <QuerySelect
                        label="Kind"
                        options=options(&[("", "Job"), ("pod", "Pod")])
                        query=kind
                    /> <TextField label="Name" placeholder="my-workload" value=name />
                    <div class="wide">
                        <TextField label="Image" placeholder="ubuntu:24.04" value=image />
                    </div>
                </fieldset>
            </div>
            <div class="stack">{loaded(placement, result)}</div>
        </div>
    }
}
