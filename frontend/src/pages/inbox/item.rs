//! One item's page, whose address can be pasted into a chat.

use super::{ASK_EVERY, SNOOZE_MINUTES, handle, is_shortcut, item_api, tags, verb_of};
use crate::{
    api,
    calendar::date_and_time,
    components::level_tone,
    glue,
    state::{Addresses, session},
    ui::{
        Action, Loading, Menu, Notice, PageTitle, Section, TextField, Tone, link, plain_notice,
        problem_notice,
    },
};
use leptos::{prelude::*, task::spawn_local};
use pooldeck_shared::inbox::{InboxAction, InboxItem, InboxKind, InboxVerb};

const MOST_LINKED: usize = 12;
const SNOOZES: [(&str, u32); 4] =
    [("For an hour", 60), ("For four hours", 240), ("For a day", 1440), ("For a week", 10_080)];

#[component]
pub fn InboxItemPage(id: String) -> impl IntoView {
    let (id, again) = (StoredValue::new(id), Trigger::new());
    let answer = api::polled::<InboxItem>(ASK_EVERY, move || {
        again.track();
        item_api(&id.read_value())
    });
    let item = Memo::new(move |last: Option<&Option<InboxItem>>| {
        answer.get().and_then(Result::ok).or(last.cloned().flatten())
    });
    let title = Memo::new(move |_| item.read().as_ref().map_or("Inbox", |item| item.kind.word()));
    let (note, failure) = (RwSignal::new(String::new()), RwSignal::new(None));
    let act = move |verb, minutes| {
        let (id, text) = (id.get_value(), note.get_untracked());
        spawn_local(async move {
            let answer = handle(&id, verb, minutes, Some(text)).await;
            if answer.is_ok() {
                note.try_set(String::new());
            }
            failure.try_set(answer.err());
            again.notify();
        });
    };
    let user = StoredValue::new(session().user.clone());
    let is = move |test: fn(&InboxItem) -> bool| item.read().as_ref().is_some_and(test);
    let is_mine = move || {
        item.read().as_ref().is_some_and(|it| it.taken_by.as_ref() == Some(&*user.read_value()))
    };
    let may_handle = move || is(|item| item.resolved.is_none() && item.denial.is_none());
    let may_reopen = move || is(|item| item.can_be_reopened() && item.denial.is_none());
    let denial = move || item.get().filter(|item| item.resolved.is_none())?.denial;
    let keys = window_event_listener(leptos::ev::keydown, move |event| match verb_of(&event) {
        _ if !is_shortcut(&event) => {}
        Some(verb) if may_handle() => {
            act(verb, (verb == InboxVerb::Snooze).then_some(SNOOZE_MINUTES))
        }
        None if event.key() == "u" && may_reopen() => act(InboxVerb::Reopen, None),
        None if event.key() == "u" && is_mine() => act(InboxVerb::Leave, None),
        _ => {}
    });
    on_cleanup(move || keys.remove());
    let taking = Signal::derive(move || {
        String::from(if is_mine() { "Leave it to others" } else { "Take it" })
    });
    let on_enter = move |event: leptos::ev::KeyboardEvent| {
        if event.key() == "Enter" {
            act(InboxVerb::Note, None);
        }
    };
    let snooze = move |(label, minutes): (&'static str, u32)| {
        view! { <Action role="menuitem" label run=move |()| act(InboxVerb::Snooze, Some(minutes)) /> }
    };
    view! {
        {move || {
            view! {
                <PageTitle title=title.get()>
                    <div class="buttons">
                        {link("button", format!("{}/inbox", glue::base()), "The inbox")}
                    </div>
                </PageTitle>
            }
        }}
        {move || answer.read().is_none().then(Loading)}
        {move || answer.get().and_then(Result::err).map(|problem| problem_notice(&problem))}
        {move || item.get().map(story)}
        {move || denial().map(|why| view! { <p class="note">{why}</p> })}
        <Show when=move || may_reopen() && !may_handle()>
            <p>
                <Action label="Reopen" run=move |()| act(InboxVerb::Reopen, None) />
            </p>
        </Show>
        <Show when=may_handle>
            <div class="card stack handling">
                <div on:keydown=on_enter>
                    <TextField
                        label="Note, which goes with the next button that you press"
                        value=note
                    />
                </div>
                <div class="row">
                    <Action
                        label=taking
                        run=move |()| act(
                            if is_mine() { InboxVerb::Leave } else { InboxVerb::Take },
                            None,
                        )
                    />
                    <Show when=move || is(|item| item.acknowledged_by.is_none())>
                        <Action
                            label="Acknowledge"
                            run=move |()| act(InboxVerb::Acknowledge, None)
                        />
                    </Show>
                    <Show when=may_reopen>
                        <Action label="Reopen" run=move |()| act(InboxVerb::Reopen, None) />
                    </Show>
                    <Menu label="Snooze" face="Snooze".into_any()>
                        {SNOOZES.map(snooze).into_iter().collect_view()}
                    </Menu>
                    <Action label="Only leave the note" run=move |()| act(InboxVerb::Note, None) />
                </div>
            </div>
        </Show>
        {move || failure.get().map(|problem| problem_notice(&problem))}
        {move || item.get().filter(|item| !item.actions.is_empty()).map(|item| log(item.actions))}
    }
}

fn story(item: InboxItem) -> AnyView {
    let tags = tags(&item);
    let place =
        Some(item.place()).filter(|place| !place.is_empty()).map(|place| format!("In {place}. "));
    let InboxItem {
        kind,
        level,
        cluster,
        title,
        detail,
        next,
        runs,
        nodes,
        since,
        path,
        verdict,
        resolved,
        ..
    } = item;
    let pages = Addresses::of(cluster.unwrap_or_default());
    let runs = runs
        .iter()
        .take(MOST_LINKED)
        .map(|run| link("button", pages.run_link(run), run))
        .collect_view();
    let nodes = nodes
        .iter()
        .take(MOST_LINKED)
        .map(|node| link("button id", pages.node_link(node), node))
        .collect_view();
    let onward = match kind {
        InboxKind::Incident => "Open the incident",
        InboxKind::Blocked => "Open its review",
        InboxKind::Task => "Open the task",
        InboxKind::Suspect | InboxKind::Finding => "Open the pool",
        InboxKind::Budget => "Open the statement",
        InboxKind::Cluster => "Open the cluster",
        InboxKind::Destination => "Open the destinations",
    };
    let over = resolved.map(|at| {
        plain_notice(
            Tone::Good,
            "It no longer needs attention",
            &format!("That was on {}. Below is how it last stood.", date_and_time(at)),
        )
    });
    let tone = if resolved.is_some() { Tone::Info } else { level_tone(level) };
    view! {
        {over}
        <Notice tone title>
            <div class="tags">{tags}</div>
            <p>{detail}</p>
            {verdict
                .map(|verdict| {
                    view! {
                        <p>
                            <b>{verdict}</b>
                        </p>
                    }
                })}
            <p>{place} {since.map(|at| format!("Since {}.", date_and_time(at)))}</p>
            {(resolved.is_none() && !next.is_empty())
                .then(|| {
                    view! {
                        <p>
                            <b>"Next: "</b>
                            {next}
                        </p>
                    }
                })}
            <div class="row">
                {link("button primary", glue::base() + &path, onward)} {runs} {nodes}
            </div>
        </Notice>
    }
    .into_any()
}

fn log(actions: Vec<InboxAction>) -> AnyView {
    let line = |action: InboxAction| {
        view! {
            <li>
                <small>{date_and_time(action.at)}</small>
                " "
                {action.in_words()}
                {action.note.map(|note| view! { <blockquote>{note}</blockquote> })}
            </li>
        }
    };
    let lines = actions.into_iter().rev().map(line).collect_view();
    view! {
        <Section title="What people did">
            <ul class="card stack notes">{lines}</ul>
        </Section>
    }
    .into_any()
}
