//! The way through Git: a pull request where the settings name a repository, and otherwise the
//! user's own file, edited.

use crate::{
    api::{Answer, ProblemKind},
    components::{GitStatus, PoolDrift, consequences_of_sync, request_link},
    state::{
        Cluster,
        submit::{PlannedWrite, Reply, Submission, Write},
    },
    ui::{
        ChosenFile, CodeBlock, Diff, Notice, OpenFile, TextField, Tone, evidence, problem_notice,
        read_file,
    },
};
use leptos::{ev::DragEvent, prelude::*, task::spawn_local};
use pooldeck_shared::{
    api::{PlanAction, Proposed},
    manifest::withheld::WITHHELD,
    model::Ability,
    repository::{
        FileChange, Origin, PoolChange, SourceFile, edit_file, pool_in_git, proposal::Sides,
    },
    review::Code,
};
use wasm_bindgen::JsCast;

const SYNC_MAY_UNDO: &str = "The next sync may undo a direct write.";

/// How a change of a pool that lives in Git is best made.
/// Of several pools, the one whose way comes first here decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SafeWay {
    /// The user commits their own file, edited.
    OwnFile,
    Propose,
    /// Git has the change, so there is nothing to propose or to commit.
    LeaveToSync,
}

/// `None` if the pool does not live in Git. While the repository is being read, or cannot be, it is
/// taken to.
pub fn safe_way(write: Write, cluster: Cluster) -> Option<SafeWay> {
    let has_a_file = write.step().proposal()?.action != PlanAction::Create;
    let is_managed = has_a_file && write.impact.read().has(Code::Managed);
    if repository_for(write, cluster).is_none() {
        return is_managed.then_some(SafeWay::OwnFile);
    }
    match &*write.in_repository.read() {
        Some(Err(problem)) if ProblemKind::of(problem) == ProblemKind::NotInRepository => {
            is_managed.then_some(SafeWay::OwnFile)
        }
        Some(Err(problem)) if ProblemKind::of(problem) == ProblemKind::AlreadyInRepository => {
            Some(SafeWay::LeaveToSync)
        }
        Some(Err(_)) if has_a_file => Some(SafeWay::OwnFile),
        _ => Some(SafeWay::Propose),
    }
}

/// The cluster's repository, if the user may propose this change to it.
fn repository_for(write: Write, cluster: Cluster) -> Option<String> {
    let is_new = write.step().proposal()?.action == PlanAction::Create;
    let ability = if is_new { Ability::Create } else { Ability::Edit };
    let (info, pool) = (cluster.info.read(), write.step().pool()?);
    let may_propose = info.may_propose(ability, pool.namespace.as_deref(), &pool.name);
    info.repository.clone().filter(|_| may_propose)
}

/// Other pull requests that are open for the pool, since the last to be merged wins.
#[component]
pub fn OtherProposals(write: Write) -> impl IntoView {
    let git = GitStatus::follow(write.step().pool()?);
    Some(move || {
        let own = write.in_repository.get().and_then(|found| Some(found.ok()?.request?.number));
        let others = git.open_requests().into_iter().filter(|request| Some(request.number) != own);
        let links = Vec::from_iter(others.map(|request| view! { <p>{request_link(&request)}</p> }));
        (!links.is_empty() && write.reply().is_none()).then(|| {
            view! {
                <Notice tone=Tone::Info title="Another change to this pool waits to be merged">
                    {links}
                </Notice>
            }
        })
    })
}

/// Whether Propose change can be pressed, or soon can.
pub fn is_proposable(write: Write, cluster: Cluster) -> bool {
    let has_failed = matches!(*write.in_repository.read(), Some(Err(_)));
    safe_way(write, cluster) == Some(SafeWay::Propose) && !has_failed
}

/// Asks for the pool's file, as the button in its card does.
pub fn choose_own_file() {
    let input = document().query_selector(".own-file input[type=file]").ok().flatten();
    if let Some(input) = input.and_then(|input| input.dyn_into::<web_sys::HtmlElement>().ok()) {
        input.scroll_into_view();
        input.click();
    }
}

/// The pull request's review, where a sync does something other than a direct write would. It comes
/// first, as its button does.
#[component]
pub fn AfterMerge(write: Write) -> impl IntoView {
    let can_be_written = !matches!(write.step(), PlannedWrite::Adopt(..));
    move || {
        let Proposed { verdict, impact, .. } = match write.reply().as_deref() {
            Some(Reply::Proposal(proposed)) => Proposed::clone(proposed),
            Some(_) => return None,
            None => write.in_repository.get()?.ok()?,
        };
        let direct = write.impact.read();
        let differs = impact.has(Code::Drift)
            || impact.has(Code::Kept)
            || (impact.has(Code::UnknownField) && !direct.has(Code::UnknownField))
            || (impact.spares_all_work(), impact.nodes_after)
                != (direct.spares_all_work(), direct.nodes_after);
        let heading =
            can_be_written.then(|| view! { <h3>"If it is written to the cluster now"</h3> });
        (differs || !can_be_written).then(|| {
            view! {
                <section class="card stack" aria-label="If it is proposed and merged">
                    <h3>"If it is proposed and merged"</h3>
                    {consequences_of_sync(verdict, &impact)}
                </section>
                {heading}
            }
        })
    }
}

pub fn is_left_to_sync(write: Write, cluster: Cluster) -> bool {
    safe_way(write, cluster) == Some(SafeWay::LeaveToSync)
}

/// What the next sync does, where it brings this change anyway. It comes first, as its button does.
#[component]
pub fn AlreadyInGit(write: Write) -> impl IntoView {
    let cluster = Cluster::get();
    let is_shown = Memo::new(move |_| is_left_to_sync(write, cluster) && write.reply().is_none());
    let can_be_written = !matches!(write.step(), PlannedWrite::Adopt(..));
    move || {
        let pool = write.step().pool().filter(|_| is_shown.get())?;
        Some(view! {
            <Notice tone=Tone::Info title="Git has this already">
                <p>"There is nothing to propose or to commit. The next sync applies it."</p>
            </Notice>
            <PoolDrift git=GitStatus::follow(pool) />
            {can_be_written.then(|| view! { <h3>"If it is written to the cluster now"</h3> })}
        })
    }
}

#[component]
pub fn ThroughGit(submission: Submission, write: Write) -> impl IntoView {
    let request = write.step().proposal()?;
    let cluster = Cluster::get();
    let repository = untrack(|| repository_for(write, cluster));
    let is_managed = write.impact.read_untracked().has(Code::Managed);
    let pool = write.step().pool()?;
    let change =
        PoolChange::new(&pool.name, pool.namespace.as_deref(), &request.base, &request.yaml);
    let has_a_file = request.action != PlanAction::Create;
    let own_file = move || has_a_file.then(|| view! { <OwnFile change=change.clone() /> });
    let Some(repository) = repository else { return is_managed.then(|| own_file().into_any()) };

    let undoing = (!matches!(write.step(), PlannedWrite::Adopt(..))).then_some(SYNC_MAY_UNDO);
    let look = move || {
        write.in_repository.set(None);
        let step = write.step();
        spawn_local(async move {
            write.in_repository.try_set(Some(step.preview_proposal(submission.cluster).await));
        });
    };
    if write.in_repository.read_untracked().is_none() {
        look();
    }
    let content = move || match (write.reply(), write.in_repository.get()) {
        (Some(_), _) => ().into_any(),
        _ if is_left_to_sync(write, cluster) => ().into_any(),
        (_, None) => {
            view! { <Notice tone=Tone::Busy title=format!("Reading {repository}…") /> }.into_any()
        }
        (_, Some(Ok(found))) => preview(found, &repository, undoing),
        (_, Some(Err(problem))) if ProblemKind::of(&problem) == ProblemKind::NotInRepository => {
            let own_file = is_managed.then(&own_file);
            view! {
                <p class="note">{problem.detail}</p>
                {own_file}
            }
            .into_any()
        }
        (_, Some(Err(problem))) => view! {
            <Notice tone=Tone::Warning title="This cannot be proposed">
                <p>{problem.detail} " " {undoing}</p>
                <div>
                    <button on:click=move |_| look()>"Look again"</button>
                </div>
            </Notice>
            {own_file()}
        }
        .into_any(),
    };
    Some(content.into_any())
}

fn preview(found: Proposed, repository: &str, undoing: Option<&'static str>) -> AnyView {
    if let Some(link) = found.request.as_ref().map(request_link) {
        return view! {
            <Notice tone=Tone::Info title="This change is proposed already">
                <p>{link}</p>
                <p>{undoing}</p>
            </Notice>
        }
        .into_any();
    }
    let detail = format!(
        "Propose change opens a pull request in {repository} that changes {}, headed \
         “{}”. Nothing changes until it is merged.",
        found.files.join(" and "),
        found.verdict
    );
    let patch = (!found.patch.is_empty()).then(|| {
        view! {
            <details>
                <summary>"Show the change to the repository"</summary>
                <CodeBlock label="Patch" text=found.patch file="pool.patch" />
            </details>
        }
    });
    view! {
        <Notice tone=Tone::Info title="This pool lives in Git">
            <p>{detail} " " {undoing}</p>
            {patch}
        </Notice>
    }
    .into_any()
}

pub fn outcome(write: Write, reply: &Reply) -> Option<AnyView> {
    let Reply::Proposal(proposed) = reply else { return None };
    write.was_seen_to_work.set_value(true);
    let title = if proposed.was_open { "It was proposed already" } else { "Proposed" };
    let link = proposed.request.as_ref().map(request_link);
    let notice = view! {
        <Notice tone=Tone::Good title>
            <p>{link}</p>
            <p>"Nothing changes in the cluster until it is merged and applied."</p>
        </Notice>
    };
    Some(notice.into_any())
}

/// The file never leaves the browser.
#[component]
fn OwnFile(change: PoolChange) -> impl IntoView {
    let chosen = RwSignal::new(None::<Answer<ChosenFile>>);
    let path = RwSignal::new(String::new());
    let opened = Callback::new(move |file: Answer<ChosenFile>| {
        path.set(file.as_ref().map(|file| file.name.clone()).unwrap_or_default());
        chosen.set(Some(file));
    });
    let dropped = move |event: DragEvent| {
        event.prevent_default();
        // The editor behind the dialog would take it as its draft.
        event.stop_propagation();
        read_file(event.data_transfer().and_then(|data| data.files()), opened);
    };
    let result = move || {
        let file = match chosen.get()? {
            Ok(file) => SourceFile::new(file.name, &file.bytes, Origin::Named),
            Err(problem) => return Some(problem_notice(&problem)),
        };
        Some(match edit_file(&file, &change) {
            Ok(edited) => (drift_of_own(file, &change), edited_file(edited, path)).into_any(),
            Err(title) => view! { <Notice tone=Tone::Warning title /> }.into_any(),
        })
    };
    view! {
        <section
            class="card stack own-file"
            aria-label="Commit this instead"
            on:dragover=|event| event.prevent_default()
            on:drop=dropped
        >
            <h3>"Commit this instead"</h3>
            <div class="row">
                <OpenFile label="Choose the pool's file" opened />
                <span class="note">"Or drop it here. You get it back edited, comments kept."</span>
            </div>
            {result}
        </section>
    }
}

/// The review above is of the change alone, and a sync applies the whole file.
fn drift_of_own(file: SourceFile, change: &PoolChange) -> Option<AnyView> {
    let git = pool_in_git(&[file], &change.before).ok()?;
    let mut changes = Sides::of(&git, &change.before, false).changes_beside(change);
    changes.retain(|line| !line.contains(WITHHELD));
    (!changes.is_empty()).then(|| {
        view! {
            <Notice tone=Tone::Warning title="This file differs from the cluster in other fields">
                <p>
                    "A sync makes these changes too, and the review above does not count them. \
                     Give the file to pooldeck plan before you commit it."
                </p>
                {evidence(changes)}
            </Notice>
        }
        .into_any()
    })
}

fn edited_file(edited: FileChange, path: RwSignal<String>) -> AnyView {
    let name = edited.path.clone();
    if edited.before == edited.after {
        let title = format!("{name} says this already");
        return view! { <Notice tone=Tone::Info title /> }.into_any();
    }
    let file = match edited.after.clone() {
        Some(text) => {
            view! { <CodeBlock label="Your file, edited" text file=name.clone() /> }.into_any()
        }
        None => {
            view! { <p>{format!("{name} holds nothing else, so delete the file.")}</p> }.into_any()
        }
    };
    let difference = edited.patch();
    let patch = move || {
        let mut edited = edited.clone();
        edited.path = path.read().trim().trim_start_matches("./").into();
        view! { <CodeBlock label="Patch" text=edited.patch() file=format!("{name}.patch") /> }
    };
    view! {
        <Diff text=difference />
        {file}
        <TextField label="Its path, from where you run git apply" value=path />
        {patch}
    }
    .into_any()
}
