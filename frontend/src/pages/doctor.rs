//! What `pooldeck doctor` prints: each assumption about CKS, held against this cluster.

use crate::{
    api,
    state::Cluster,
    ui::{Action, Badge, CodeBlock, Notice, PageTitle, Section, Tone, evidence, loaded, table},
};
use leptos::prelude::*;
use pooldeck_shared::findings::doctor::{Check, Report, Verdict};

#[component]
pub fn Doctor() -> impl IntoView {
    let cluster = Cluster::get();
    let again = Trigger::new();
    let report = api::fetched_from::<Report>(move || {
        again.track();
        cluster.api("/doctor")
    });
    let check_again = move |()| {
        report.set(None);
        again.notify();
    };
    view! {
        <PageTitle title="Doctor">
            <div class="buttons">
                <Action label="Check again" run=check_again />
            </div>
        </PageTitle>
        <p class="note">
            "Pooldeck follows CoreWeave's public documents. This page checks each of its \
             assumptions against your cluster, and changes nothing."
        </p>
        {loaded(report, body)}
    }
}

fn body(report: Report) -> AnyView {
    let contradicted = report.count(Verdict::Contradicted) > 0;
    let tone = if contradicted { Tone::Warning } else { Tone::Good };
    let title = report.summary();
    let scope = report.scope();
    let text = report.text();
    let role = |label: &'static str, role: Option<String>| {
        role.map(|text| view! { <CodeBlock label text file="role.yaml" /> })
    };
    let writers = Some(report.writers).filter(|writers| !writers.is_empty()).map(|writers| {
        view! {
            <Section title="Writers that the guard has seen">
                <p class="note">
                    "If one of CoreWeave's controllers is not exempt, add it to guard.exempt. These \
                     names are not in the report below."
                </p>
                {evidence(writers)}
            </Section>
        }
    });
    view! {
        <div class="stack">
            <Notice tone title>
                <p>{scope}</p>
            </Notice>
            {checks_table(report.checks)}
            {writers}
            {role("Pooldeck's credentials lack this role", report.missing_role)}
            <Section title="Share it">
                <p class="note">
                    "The report has counts and CoreWeave's own names, and nothing of yours."
                </p>
                <details>
                    <summary>"Show the report as text"</summary>
                    <CodeBlock label="Report" text file="pooldeck-doctor.txt" />
                </details>
            </Section>
        </div>
    }
    .into_any()
}

pub(super) fn checks_table(mut checks: Vec<Check>) -> AnyView {
    checks.sort_by_key(|check| check.verdict);
    table("Assumptions", &["Result", "Assumption", "Seen"], checks.into_iter().map(row))
}

fn row(check: Check) -> Vec<AnyView> {
    let (tone, text) = match check.verdict {
        Verdict::Confirmed => (Tone::Good, "Confirmed"),
        Verdict::Contradicted => (Tone::Warning, "Contradicted"),
        Verdict::NotSeen => (Tone::Unknown, "Not seen"),
    };
    let seen = view! {
        {check.detail}
        <small>{check.consequence}</small>
    };
    vec![view! { <Badge tone text /> }.into_any(), check.assumption.into_any(), seen.into_any()]
}
