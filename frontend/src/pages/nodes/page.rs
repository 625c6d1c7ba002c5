//! The page of one Node.

use super::{action_buttons, held, reputation::reputation, take_out_button, tone};
use crate::{
    calendar,
    components::{
        Feed, conditions, events_table, links, past::recorded_events, source_notice,
        tasks::task_notices, when_known,
    },
    state::{Cluster, Live, Modal, PoolId},
    ui::{
        Action, Badge, CodeBlock, Empty, Menu, Notice, PageTitle, Section, Tone, empty_state,
        evidence, facts, icon, icons, table,
    },
    url::with_query,
};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{COLUMNS, NodeDetail, PodRow, Sources},
    findings::{CordonStory, Level, Owner},
    model::{Blocking, Condition, command},
    review::maintenance::NodeAction,
};

#[component]
pub fn NodePage(name: String) -> impl IntoView {
    let cluster = Cluster::get();
    let path = with_query(cluster.api("/stream"), &[("topic", "node"), ("node", &name)]);
    let live = Live::<NodeDetail>::open(move || path.clone());
    let detail = live.only();
    let own = Signal::stored(vec![name.clone()]);
    let label = format!("Actions for {name}");
    let node = StoredValue::new(name.clone());
    let ticket = move |()| cluster.show(Modal::NodeTicket(node.get_value()));
    let refusal = Callback::new(move |action: NodeAction| action.refusal(&detail.get()?.node));
    let content = move || match detail.get() {
        Some(detail) => body(cluster, &detail, &live.sources.read()),
        None => empty_state(
            "This Node is not in the cluster",
            "A replacement has a new name. What Pooldeck recorded of this one is below.",
        ),
    };
    let may_list = Memo::new(move |_| live.sources.read().nodes.has_data());
    let events = StoredValue::new(with_query(cluster.api("/events"), &[("node", &name)]));
    let standing = Memo::new(move |_| detail.read().as_ref().map(|detail| detail.row.status));
    let past = move || {
        let path = move || standing.with(|_| events.get_value());
        view! { <Section title="What happened to it">{recorded_events(path)}</Section> }
    };
    let badge = move || {
        let row = &detail.get()?.row;
        Some(view! { <Badge tone=tone(row.status) text=row.status_word() /> })
    };
    let (is_accused, [notices, attempts]) =
        reputation(&name, move || Some(detail.read().as_ref()?.row.clone()));
    view! {
        <PageTitle title=name>
            {badge} <div class="buttons" hidden=move || detail.read().is_none()>
                {move || take_out_button(own, if is_accused.get() { "" } else { "primary" })}
                <Menu label face=icon(icons::LuEllipsisVertical)>
                    {action_buttons(own, Some("menuitem"), refusal)}
                    <Action role="menuitem" label="Prepare a ticket" run=ticket />
                </Menu>
            </div>
        </PageTitle>
        {notices}
        {task_notices(move |task| task.nodes.contains(&node.read_value()))}
        {attempts}
        {when_known(live, Feed::Nodes, move || content)}
        {move || may_list.get().then(|| untrack(past))}
    }
}

fn body(cluster: Cluster, detail: &NodeDetail, sources: &Sources) -> AnyView {
    let NodeDetail { row, node, cordon, pods, events, .. } = detail;
    let cordon = cordon.clone().map(|CordonStory { reason, owner, next }| {
        // Whether its work needs saving is for the pool's finding to say.
        let has_work = row.workloads.as_ref().is_none_or(|runs| !runs.is_empty());
        let tag = (owner != Owner::Nobody || !has_work)
            .then(|| view! { <span class="tag">{owner.word_at(Level::Info)}</span> });
        view! {
            <Notice tone=Tone::Warning title="This Node is cordoned">
                {tag}
                <p>{next} " " <small>{reason}</small></p>
            </Notice>
        }
    });
    let hold = node.hold.as_deref().map(|hold| {
        let until = hold.until.map(|end| format!(" until {}", calendar::date_and_time(end)));
        let (story, release) = (held::story(hold), held::release_button(cluster, &node.name));
        view! {
            <Notice
                tone=Tone::Warning
                title=format!("This Node is held{}", until.unwrap_or_default())
            >
                <p>{story}</p>
                {release}
            </Notice>
        }
    });
    let pool = (!row.pool.is_empty()).then(|| {
        let href = cluster.pool_link(&PoolId::new(&row.pool, &row.namespace), "");
        view! { <p>"In the pool " <a href=href>{row.pool.clone()}</a></p> }
    });
    // The name, the status and the pool are shown apart.
    let columns =
        COLUMNS[3..].iter().map(|column| (column.heading(), column.words(row).into_owned()));
    let figures = facts(columns.filter(|(_, text)| !text.is_empty()).collect());
    let pods = view! {
        {source_notice(Feed::Pods, sources)}
        {sources.pods.has_data().then(|| pods_table(pods))}
    };
    let conditions = conditions(&node.conditions, Condition::is_fine_for_node);
    let events = events_table(events, sources);
    let labels =
        evidence(node.labels.iter().map(|(key, value)| format!("{key}={value}")).collect());
    let taints = evidence(if node.taints.is_empty() {
        vec!["none".into()]
    } else {
        node.taints.iter().map(ToString::to_string).collect()
    });
    let elsewhere = links(detail.links.clone());
    let shell = command::shell(["cwic", "node", "shell", &node.name]);
    view! {
        {cordon}
        {hold}
        <div class="columns">
            <div class="stack">
                <Section title="Pods">{pods}</Section>
                <Section title="Conditions">{conditions}</Section>
                <Section title="Events">{events}</Section>
            </div>
            <div class="stack">
                <Section title="Node">
                    <div class="card stack">{pool} {figures}</div>
                    <CodeBlock label="Open a shell on it" text=shell />
                </Section>
                {elsewhere}
                <Section title="Taints">{taints}</Section>
                <details>
                    <summary>"Show its labels"</summary>
                    {labels}
                </details>
            </div>
        </div>
    }
    .into_any()
}

fn pods_table(pods: &[PodRow]) -> AnyView {
    let row = |pod: &PodRow| {
        let blocks = match pod.blocks_reboot {
            Blocking::Yes => "Yes",
            Blocking::GracePeriod => "For its grace period",
            Blocking::No => "No",
        };
        let name = view! {
            <code>{format!("{}/{}", pod.namespace, pod.name)}</code>
            <small>{pod.owner.clone()}</small>
        };
        vec![
            name.into_any(),
            pod.phase.clone().into_any(),
            if pod.keeps_active { "Yes" } else { "No" }.into_any(),
            blocks.into_any(),
            pod.gpus.into_any(),
        ]
    };
    match pods {
        [] => view! { <Empty title="No Pods run here" /> }.into_any(),
        _ => table(
            "Pods on this Node",
            &["Pod", "Phase", ":Keeps it active", ":Blocks a reboot", "#GPUs"],
            pods.iter().map(row),
        ),
    }
}
