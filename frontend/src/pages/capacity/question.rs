//! "Would 48 Nodes in slices of 16 fit?", or the same of a pasted Job or JobSet.

use crate::{
    api,
    components::{blockers, past::node_link},
    state::Cluster,
    ui::{
        Action, CodeEditor, Notice, QuerySelect, Select, TextField, Tone, legend, options,
        problem_notice,
    },
    url::Query,
};
use gloo_net::http::Method;
use leptos::prelude::*;
use pooldeck_shared::{
    fit::{Reason, Verdict},
    model::Tier,
    workloads::capacity::{FitAnswer, FitRequest},
};
use std::collections::BTreeSet;

const NODES_SHOWN: usize = 100;
const SHAPES: [(&str, &str, Option<Tier>); 4] = [
    ("", "Anywhere", None),
    ("fabric", "In one fabric", Some(Tier::Fabric)),
    ("leaf", "In one leaf group", Some(Tier::LeafGroup)),
    ("rack", "In one rack", Some(Tier::Rack)),
];

/// `None` if nothing is typed.
fn whole_number(query: Query, what: &str) -> api::Answer<Option<i64>> {
    let typed = query.given().map(|typed| typed.trim().parse()).transpose();
    typed.map_err(|_| {
        api::problem(&format!("{what} cannot be {}", query.get()), "Enter a whole number.")
    })
}

/// `types` are instance types with their captions.
#[component]
pub fn Question(types: Memo<Vec<(String, String)>>) -> impl IntoView {
    let cluster = Cluster::get();
    let [about, instance_type, nodes, within, slices] =
        ["about", "type", "nodes", "within", "slices"].map(Query::new);
    let chosen =
        Memo::new(move |_| instance_type.given().or_else(|| Some(types.read().first()?.0.clone())));
    let is_pasted = Memo::new(move |_| about.get() == "yaml");
    let yaml = RwSignal::new(String::new());
    let request = move || -> api::Answer<Option<FitRequest>> {
        if is_pasted.get() {
            let yaml = Some(yaml.get()).filter(|yaml| !yaml.trim().is_empty());
            return Ok(yaml.map(|yaml| FitRequest { yaml: Some(yaml), ..FitRequest::default() }));
        }
        let request = FitRequest {
            yaml: None,
            instance_type: chosen.get(),
            nodes: whole_number(nodes, "The number of Nodes")?,
            within: SHAPES.iter().find(|(name, ..)| *name == within.get()).and_then(|it| it.2),
            slice_size: whole_number(slices, "The size of a slice")?,
        };
        Ok((request.instance_type.is_some() && request.nodes.is_some()).then_some(request))
    };
    let again = Trigger::new();
    let answer = api::fetched(move || {
        again.track();
        let request = request();
        async move {
            let Some(request) = request? else { return Ok(None) };
            api::send::<FitAnswer>(Method::POST, &cluster.api("/fit"), &request).await.map(Some)
        }
    });
    let result = move || match answer.get() {
        None | Some(Ok(None)) => {
            let hint = if is_pasted.get() {
                "Paste a Job or a JobSet."
            } else {
                "Enter a number of Nodes."
            };
            view! { <p class="note">{hint} " Nothing is created."</p> }.into_any()
        }
        Some(Err(problem)) => problem_notice(&problem),
        Some(Ok(Some(answer))) => verdict(cluster, answer, again),
    };
    let fields = move || match is_pasted.get() {
        true => view! {
            <div class="wide">
                <CodeEditor label="Job or JobSet" text=yaml remarks=Vec::new() />
            </div>
        }
        .into_any(),
        false => view! {
            <Select
                label="Model"
                options=types
                value=Signal::derive(move || chosen.get().unwrap_or_default())
                set=move |value| instance_type.set(value)
            />
            <TextField label="Nodes" number=true value=nodes />
            <QuerySelect
                label="Where"
                options=options(&SHAPES.map(|(name, caption, _)| (name, caption)))
                query=within
            />
            <TextField
                label="In slices of so many to a rack"
                number=true
                placeholder="No slices"
                value=slices
            />
        }
        .into_any(),
    };
    let subjects = options(&[("", "A number of Nodes"), ("yaml", "A Job or JobSet")]);
    view! {
        <div class="workbench">
            <div class="form">
                <fieldset>
                    {legend("The run")} <div class="wide">
                        <QuerySelect label="Ask about" options=subjects query=about />
                    </div> {fields}
                </fieldset>
            </div>
            <div class="stack" role="status">
                {result}
            </div>
        </div>
    }
}

fn verdict(cluster: Cluster, FitAnswer { fit, groups }: FitAnswer, again: Trigger) -> AnyView {
    let (tone, title) = match (fit.verdict, fit.reason) {
        (Verdict::Yes, _) => (Tone::Good, "It fits now"),
        (Verdict::No, Some(Reason::Preemption)) => {
            (Tone::Warning, "It fits only by preempting others")
        }
        (Verdict::No, Some(Reason::Starting)) => (Tone::Waiting, "It does not fit yet"),
        (Verdict::No, _) => (Tone::Warning, "It does not fit now"),
        (Verdict::Unknown, _) => (Tone::Unknown, "Pooldeck cannot tell"),
    };
    let nodes = BTreeSet::from_iter(fit.placement.iter().map(|placed| &placed.node));
    let links = nodes.iter().take(NODES_SHOWN).map(|node| node_link(cluster, node)).collect_view();
    let rest =
        (nodes.len() > NODES_SHOWN).then(|| format!("and {} more", nodes.len() - NODES_SHOWN));
    let placement = (!nodes.is_empty()).then(|| {
        view! {
            <details>
                <summary>"Show one placement"</summary>
                <div class="row">{links} {rest}</div>
            </details>
        }
    });
    let blockers = blockers(cluster, &fit.blockers);
    view! {
        <Notice tone title>
            <p>{fit.why}</p>
            {blockers}
            <p class="note">{format!("Tried with {}.", groups.join("; "))}</p>
            {placement}
            <Action label="Ask again" run=move |()| again.notify() />
        </Notice>
    }
    .into_any()
}
