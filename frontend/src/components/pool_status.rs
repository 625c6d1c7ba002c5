//! A pool's status and marks.

use super::level_tone;
use crate::{
    state::Cluster,
    ui::{Ago, Badge, Hint, Tone},
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{Health, PoolRow},
    model::{Condition, GpuUse, Reporting},
    text::thousands,
};
use std::sync::Arc;

fn tone(health: Health) -> Tone {
    match health {
        Health::Failing => Tone::Danger,
        Health::Attention => Tone::Warning,
        Health::Unknown => Tone::Unknown,
        Health::Deleting | Health::Scaling => Tone::Busy,
        Health::Waiting | Health::Pending => Tone::Waiting,
        Health::Healthy => Tone::Good,
    }
}

#[component]
pub fn StatusCard(row: Memo<Arc<PoolRow>>) -> impl IntoView {
    let health = Memo::new(move |_| row.read().health);
    let card = move || {
        let row = row.read();
        let status = &row.pool.status;
        let findings = row.findings.iter().cloned().map(|finding| {
            let tone = level_tone(finding.level);
            let class = tone.class();
            let owner = view! { <small>{finding.owner.word_at(finding.level)}</small> };
            view! { <p class=class>{tone.icon()} " " {finding.title} {owner}</p> }
        });
        let counts = (status.reporting == Reporting::Reported).then(|| {
            format!(
                "Target {} · queued {} · in progress {} · current {} · prefill {}",
                row.pool.spec.target(),
                status.queued,
                status.booting,
                status.current,
                status.prefill
            )
        });
        let condition = |condition: &Condition| {
            let Condition { kind, reason, message, since, .. } = condition.clone();
            view! {
                <div>
                    <dt>{kind.to_string()}</dt>
                    <dd>
                        {reason.to_string()} <small>
                            <Ago at=since />
                        </small> <p>{message.to_string()}</p>
                    </dd>
                </div>
            }
        };
        view! {
            {findings.collect_view()}
            <dl>{status.conditions.iter().map(condition).collect_view()}</dl>
            <p class="note">
                {counts.unwrap_or("CKS has not reported a status that can be read.".into())}
            </p>
        }
    };
    let badge = move || view! { <Badge tone=tone(health.get()) text=health.get().word() /> };
    view! { <Hint face=badge.into_any()>{card}</Hint> }
}

/// Says whether it binds kubectl too.
fn protection(cluster: Cluster, pool: &str) -> String {
    match cluster.info.read().guard.as_ref().map_or(Some(false), |guard| guard.binds(pool)) {
        Some(true) => "Protected, also from kubectl",
        Some(false) => "Protected in Pooldeck only",
        None => "Protected, perhaps not from kubectl",
    }
    .into()
}

pub fn marks(cluster: Cluster, row: &PoolRow) -> AnyView {
    let pool = &row.pool;
    let status = &pool.status;
    let outdated = row.usage.outdated_nodes.filter(|nodes| *nodes > 0);
    let all = [
        pool.namespace.clone(),
        pool.is_control_plane().then(|| "CoreWeave's control plane".into()),
        pool.spec.spot.then(|| "Spot".into()),
        row.usage
            .cordoned_nodes
            .filter(|nodes| *nodes > 0)
            .map(|nodes| format!("{nodes} cordoned")),
        (row.lost_nodes > 0).then(|| format!("{} lost", row.lost_nodes)),
        (status.prefill > 0).then(|| format!("Prefilling {}", status.prefill)),
        status.pending.is_some().then(|| "Update pending".into()),
        outdated.map(|nodes| format!("{nodes} to reconfigure")),
        pool.manager.clone(),
        row.substrate.then(|| "Fuzzball".into()),
        row.protected.then(|| protection(cluster, &pool.name)),
    ];
    all.into_iter()
        .flatten()
        .map(|mark| view! { <span class="tag">{mark}</span> })
        .collect_view()
        .into_any()
}

/// "12 stranded", "80 idle" and so on, for each kind that there is.
pub fn unallocated_gpus(gpus: GpuUse) -> Vec<String> {
    let kinds = [
        (gpus.stranded, "stranded"),
        (gpus.idle, "idle"),
        (gpus.unavailable, "unavailable"),
        (gpus.unknown, "unknown"),
    ];
    let in_words = |(gpus, kind): (i64, &str)| format!("{}\u{a0}{kind}", thousands(gpus as u64));
    kinds.into_iter().filter(|(gpus, _)| *gpus > 0).map(in_words).collect()
}
