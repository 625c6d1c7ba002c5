//! The page of one task.

use super::grid::grid;
use crate::{
    calendar,
    components::{
        past::{local_time, pool_link},
        tasks::{Streamed, look, message, progress, state_badge, steer, streamed},
    },
    state::{Ask, Cluster, Modal, TaskAsk},
    ui::{
        Action, Loading, Notice, PageTitle, Section, Tone, evidence, facts, or_unknown,
        problem_notice, table,
    },
};
use leptos::prelude::*;
use pooldeck_shared::{
    model::Ability,
    tasks::{Goal, LogLine, Stage, TaskDetail, TaskPool, TaskRow, TaskState},
    time::{MINUTE, span},
};
use std::sync::Arc;

type Task = Memo<Arc<TaskDetail>>;

#[component]
pub fn TaskPage(id: String) -> impl IntoView {
    let Streamed { latest, problem } = streamed::<TaskDetail>(&[("topic", "task"), ("task", &id)]);
    let is_known = Memo::new(move |_| latest.read().is_some());
    let page = move || {
        let Some(first) = is_known.get().then(|| latest.get_untracked()).flatten() else {
            let loading = move || problem.read().is_none().then(Loading);
            return view! {
                <PageTitle title="Task" />
                {loading}
            }
            .into_any();
        };
        untrack(|| body(Memo::new(move |_| latest.get().unwrap_or(first.clone()))))
    };
    view! {
        {move || problem.get().map(|problem| problem_notice(&problem))}
        {page}
    }
}

fn body(task: Task) -> AnyView {
    let cluster = Cluster::get();
    let row = Memo::new(move |_| task.read().row.clone());
    let members = Memo::new(move |_| task.read().members.clone());
    let by_hold = task.read().goal.holds();
    let status = move || {
        let (said, bar) = (message(&row.read().status), progress(&row.read()));
        let (tone, title) = look(&row.read());
        let end = task.read().earliest_end.map(|at| {
            let text = format!(
                "It ends around {} if each Node is idle when its turn comes.",
                calendar::date_and_time(at)
            );
            view! { <p class="note">{text}</p> }
        });
        view! {
            <Notice tone title>
                <p>{said}</p>
                {bar}
                {end}
            </Notice>
        }
    };
    let two_drivers = move || {
        let runs = task.read().on_two_drivers.clone();
        (!runs.is_empty()).then(|| {
            view! {
                <Notice tone=Tone::Warning title="These runs have Nodes with two drivers">
                    {evidence(runs)}
                </Notice>
            }
        })
    };
    let nodes = move || {
        let grid = grid(cluster, members.get(), by_hold)?;
        Some(view! { <Section title="Nodes, by version and run">{grid}</Section> })
    };
    let targets = move || {
        let sides = task.read().sides.clone();
        let titles = ["Pool", "#Before", "#Target now", "#Goal", "#Present"];
        let rows = sides.iter().map(|side| side_cells(cluster, side));
        let list = (!sides.is_empty()).then(|| table("Targets", &titles, rows))?;
        Some(view! { <Section title="Targets">{list}</Section> })
    };
    let log = move || {
        let line = |line: &LogLine| vec![local_time(line.at), message(&line.said)];
        table(
            "What it did, newest first",
            &["When", "What"],
            task.read().log.iter().rev().map(line),
        )
    };
    view! {
        <PageTitle title=row
            .get()
            .title>
            {move || state_badge(&row.read())} <div class="buttons">{controls(row)}</div>
        </PageTitle>
        <div role="status">{status}</div>
        {two_drivers}
        <div class="columns">
            <div class="stack">
                {nodes} {targets} <Section title="What it did">
                    <div class="capped log">{log}</div>
                </Section>
            </div>
            <div class="stack">
                <Section title="Task">
                    <div class="card">{move || about(&task.read())}</div>
                </Section>
                {tickets(task)}
            </div>
        </div>
    }
    .into_any()
}

fn controls(row: Memo<TaskRow>) -> AnyView {
    let cluster = Cluster::get();
    let TaskRow { id, title, kind, .. } = row.get();
    let denial = cluster.denial(if kind == "move" { Ability::Edit } else { Ability::TendNodes });
    let (resume, cancel) =
        (TaskAsk::Resume(id.clone(), title.clone()), Modal::CancelTask(id.clone(), title));
    let pause = Callback::new(move |()| steer(cluster, &id, "/pause"));
    let resume = Callback::new(move |()| cluster.review(Ask::Task(resume.clone())));
    let cancel = Callback::new(move |()| cluster.show(cancel.clone()));
    view! {
        <Show when=move || row.read().state.is_going()>
            <Action label="Pause" run=pause denial />
        </Show>
        <Show when=move || row.read().state == TaskState::Paused>
            <Action label="Resume" class="primary" run=resume denial />
        </Show>
        <Show when=move || !row.read().state.has_ended()>
            <Action label="Cancel" run=cancel denial />
        </Show>
    }
    .into_any()
}

fn side_cells(cluster: Cluster, side: &TaskPool) -> Vec<AnyView> {
    let name = match &side.cluster {
        Some(other) => format!("{} in {other}", side.pool).into_any(),
        None => pool_link(cluster, &side.pool),
    };
    let targets = [side.start, side.target, side.goal].map(IntoAny::into_any);
    [name].into_iter().chain(targets).chain([or_unknown(side.present).into_any()]).collect()
}

fn about(task: &TaskDetail) -> AnyView {
    let row = &task.row;
    let mut all = vec![
        ("Id", row.id.clone()),
        ("Started", format!("{} by {}", calendar::date_and_time(row.started), row.started_by)),
        ("Acts as", row.actor.clone()),
    ];
    all.extend(row.ended.map(|at| ("Ended", calendar::date_and_time(at))));
    all.extend(task.reason.clone().map(|reason| ("Reason", reason)));
    all.extend(task.not_before.map(|at| ("Not before", calendar::date_and_time(at))));
    all.extend(task.window.clone().map(|window| ("Window", window)));
    let fate = |evict| if evict { "Are evicted" } else { "Are waited for" }.into();
    match &task.goal {
        Goal::Drain(goal) => {
            all.push(("Its Pods", fate(goal.evict)));
            all.extend(goal.end_of_hold().map(|at| ("Held until", calendar::date_and_time(at))));
        }
        Goal::MakeRoom(goal) => {
            all.extend([("For", goal.run.clone()), ("Pods in its way", fate(goal.evict))])
        }
        Goal::Rollout(goal) => all.extend([
            ("Canary watched for", span(i64::from(goal.soak_minutes) * MINUTE)),
            ("Out at once", format!("At most {}", goal.at_once)),
            ("Kept spare", goal.spares.to_string()),
        ]),
        Goal::Move(goal) => all.push(("Kept spare", format!("{} in each donor", goal.spares))),
    }
    facts(all)
}

/// For the Nodes of a drain, and those that failed in a rollout.
fn tickets(task: Task) -> AnyView {
    const MOST: usize = 5;
    let cluster = Cluster::get();
    let nodes = Memo::new(move |_| {
        let task = task.read();
        let is_drain = matches!(task.goal, Goal::Drain(_));
        let present = task.members.iter().filter(|node| node.stage != Stage::Gone);
        let wanted = present.filter(|node| is_drain || node.why.is_some());
        Vec::from_iter(wanted.take(MOST).map(|node| node.name.clone()))
    });
    let button = move |node: String| {
        let label = format!("Prepare a ticket about {node}");
        view! { <Action label run=move |()| cluster.show(Modal::NodeTicket(node.clone())) /> }
    };
    view! { <div class="row">{move || nodes.get().into_iter().map(button).collect_view()}</div> }
        .into_any()
}
