//! The list, its filters and its keys.

use super::{
    ASK_EVERY, SNOOZE_MINUTES, destinations::destinations, focused_in, handle, is_shortcut,
    item_link, tags, verb_of,
};
use crate::{
    api,
    components::level_tone,
    glue,
    state::session,
    ui::{
        Action, Ago, Loading, Menu, More, PageTitle, QuerySelect, Tone, empty_state, icon, icons,
        options, plain_notice, problem_notice,
    },
    url::Query,
};
use leptos::{ev::KeyboardEvent, prelude::*, task::spawn_local};
use pooldeck_shared::{
    api::Problem,
    findings::Owner,
    inbox::{self, InboxItem, InboxVerb},
    text::count_verb,
};
use std::collections::BTreeSet;

const AT_ONCE: usize = 100;
const VIEWS: [(&str, &str); 4] = [
    ("", "What needs attention"),
    ("mine", "Taken by me"),
    ("handled", "Snoozed or acknowledged"),
    ("all", "All"),
];
const OWNERS: [(&str, &str); 4] = [
    ("", "Anyone's"),
    ("you", "Needs you"),
    ("coreweave", "CoreWeave's"),
    ("nobody", "Needs a look"),
];

#[derive(Clone, Copy)]
struct Work {
    shown: Memo<Vec<InboxItem>>,
    again: Trigger,
    /// What the last action did, or why it failed.
    said: RwSignal<Option<Result<String, Box<Problem>>>>,
    /// For each action on this page, its item and what takes it back. The latest is last.
    ways_back: RwSignal<Vec<(String, InboxVerb)>>,
    /// The item that gets the focus once it is in the list again.
    restored: RwSignal<Option<String>>,
}

impl Work {
    fn act(self, id: String, verb: InboxVerb) {
        let minutes = (verb == InboxVerb::Snooze).then_some(SNOOZE_MINUTES);
        spawn_local(async move {
            let answer = handle(&id, verb, minutes, None).await;
            // The focus would be lost with the row.
            let leaves = answer.as_ref().is_ok_and(|item| !item.needs_attention());
            if leaves && !self.step(Some(&id), 1) && !self.step(Some(&id), -1) {
                glue::focus("#content");
            }
            let said = |item: InboxItem| {
                let done = item.actions.last().map(|it| it.in_words()).unwrap_or_default();
                format!("{}: {done}", item.title)
            };
            let opposite = match verb {
                InboxVerb::Take => Some(InboxVerb::Leave),
                InboxVerb::Snooze | InboxVerb::Acknowledge => Some(InboxVerb::Reopen),
                _ => None,
            };
            let way_back = opposite.filter(|_| answer.is_ok()).map(|verb| (id, verb));
            self.ways_back.try_update(|all| all.extend(way_back));
            self.said.try_set(Some(answer.map(said)));
            self.again.notify();
        });
    }

    /// Moves the focus to a neighbour, if there is one.
    fn step(self, from: Option<&str>, by: isize) -> bool {
        let Some(shown) = self.shown.try_get_untracked() else { return false };
        let place = shown.iter().position(|item| Some(&*item.id) == from);
        let next = place
            .map_or(Some(0), |place| place.checked_add_signed(by))
            .and_then(|place| shown.get(place));
        next.is_some_and(|item| glue::focus(&format!("#item-{}", item.id)))
    }

    /// Any other is not snoozed or acknowledged again, because undoing that would end both.
    fn needs_attention(self, id: &str) -> bool {
        self.shown.read_untracked().iter().any(|item| item.id == id && item.needs_attention())
    }

    fn undo(self) {
        if let Some((id, verb)) = self.ways_back.try_update(Vec::pop).flatten() {
            self.restored.set(Some(id.clone()));
            self.act(id, verb);
        }
    }

    fn on_key(self, event: &KeyboardEvent) {
        let id = focused_in("[data-item]").and_then(|row| row.get_attribute("data-item"));
        match (event.key().as_str(), verb_of(event), id) {
            _ if !is_shortcut(event) => return,
            ("j", _, id) => _ = self.step(id.as_deref(), 1),
            ("k", _, id) => _ = self.step(id.as_deref(), -1),
            ("u", ..) if !event.repeat() => self.undo(),
            (_, Some(verb), Some(id)) if verb == InboxVerb::Take || self.needs_attention(&id) => {
                self.act(id, verb)
            }
            _ => return,
        }
        event.prevent_default();
    }
}

#[component]
pub fn Inbox() -> impl IntoView {
    let [view, team, owner, cluster] = ["show", "team", "whose", "cluster"].map(Query::new);
    let (again, user) = (Trigger::new(), session().user.clone());
    let answer = api::polled::<inbox::Inbox>(ASK_EVERY, move || {
        again.track();
        let has_handled = ["handled", "all"].contains(&view.get().as_str());
        format!("api/v1/inbox?acknowledged={has_handled}")
    });
    // The last list stays in sight while the next cannot be had.
    let inbox = Memo::new(move |last: Option<&Option<inbox::Inbox>>| {
        answer.get().and_then(Result::ok).or(last.cloned().flatten())
    });
    let shown = Memo::new(move |_| {
        let is_shown = |item: &InboxItem| {
            let in_view = match view.get().as_str() {
                "mine" => item.taken_by.as_ref() == Some(&user),
                "handled" => !item.needs_attention(),
                "all" => true,
                _ => item.needs_attention(),
            };
            let whose = match item.owner {
                Owner::You => "you",
                Owner::Coreweave => "coreweave",
                Owner::Nobody => "nobody",
            };
            in_view
                && team.given().is_none_or(|team| item.teams.contains(&team))
                && owner.given().is_none_or(|owner| owner == whose)
                && cluster
                    .given()
                    .zip(item.cluster.as_ref())
                    .is_none_or(|(wanted, own)| wanted == *own)
        };
        Vec::from_iter(inbox.get().into_iter().flat_map(|inbox| inbox.items).filter(is_shown))
    });
    let (said, ways_back, restored) = Default::default();
    let work = Work { shown, again, said, ways_back, restored };
    Effect::new(move || {
        let is_shown = |id: &String| shown.read().iter().any(|item| item.id == *id);
        if let Some(id) = work.restored.get().filter(is_shown) {
            work.restored.set(None);
            request_animation_frame(move || _ = glue::focus(&format!("#item-{id}")));
        }
    });
    let keys = window_event_listener(leptos::ev::keydown, move |event| work.on_key(&event));
    on_cleanup(move || keys.remove());

    let teams = Signal::derive(move || {
        let teams = BTreeSet::from_iter(
            inbox.get().into_iter().flat_map(|it| it.items).flat_map(|item| item.teams),
        );
        let all = [(String::new(), "Any".to_owned())].into_iter();
        Vec::from_iter(all.chain(teams.into_iter().map(|team| (team.clone(), team))))
    });
    let caveats = Memo::new(move |_| {
        inbox.get().map(|inbox| inbox.caveats.join(" ")).filter(|it| !it.is_empty())
    });
    let (most, total) = (RwSignal::new(AT_ONCE), Signal::derive(move || shown.read().len()));
    let none = move || match (&*inbox.read(), answer.read().is_some()) {
        (None, false) => Loading().into_any(),
        (None, true) => ().into_any(),
        (Some(_), _) if [view, team, owner].iter().any(|filter| filter.given().is_some()) => {
            empty_state("Nothing matches", "Other filters may show more.")
        }
        (Some(_), _) if caveats.read().is_some() => {
            empty_state("Nothing is known to need attention", "")
        }
        (Some(_), _) => empty_state(
            "Nothing needs attention",
            "Incidents, findings, blocked changes, paused tasks and budgets show here.",
        ),
    };
    let counted = move || match (view.given(), total.get()) {
        (_, 0) => String::new(),
        (None, total) => format!("{} attention", count_verb(total, "thing", "needs", "need")),
        (Some(_), total) => count_verb(total, "thing", "is shown", "are shown"),
    };
    let ids =
        move || Vec::from_iter(shown.read().iter().take(most.get()).map(|item| item.id.clone()));
    let rows = Memo::new(move |_| inbox.get().map(|it| (it.destinations, it.may_send_test)));
    let undo = move || {
        (!work.ways_back.read().is_empty())
            .then(|| view! { <Action label="Undo" run=move |()| work.undo() /> })
    };
    let said = move || match work.said.get()? {
        Ok(text) => Some(
            view! {
                <div class="card row">
                    <span>{text}</span>
                    {undo}
                </div>
            }
            .into_any(),
        ),
        Err(problem) => Some(problem_notice(&problem)),
    };
    view! {
        <PageTitle title="Inbox">
            <span class="note">{counted}</span>
        </PageTitle>
        <div class="toolbar">
            <QuerySelect label="Show" options=options(&VIEWS) query=view />
            <QuerySelect label="Team" options=teams query=team />
            <QuerySelect label="Whose" options=options(&OWNERS) query=owner />
        </div>
        {move || answer.get().and_then(Result::err).map(|problem| problem_notice(&problem))}
        {move || {
            caveats
                .get()
                .map(|text| plain_notice(Tone::Unknown, "The list may be incomplete", &text))
        }}
        <Show when=move || { total.get() > 0 } fallback=move || none>
            <ul class="inbox" aria-label="Items">
                <For each=ids key=String::clone children=move |id| row(work, id) />
            </ul>
            <More shown=most total step=AT_ONCE />
            <p class="note keys" hidden=move || shown.read().iter().all(|it| it.denial.is_some())>
                <kbd>"j"</kbd>
                " and "
                <kbd>"k"</kbd>
                " move, "
                <kbd>"Enter"</kbd>
                " opens, "
                <kbd>"t"</kbd>
                " takes, "
                <kbd>"s"</kbd>
                " snoozes for four hours, "
                <kbd>"a"</kbd>
                " acknowledges, and "
                <kbd>"u"</kbd>
                " undoes."
            </p>
        </Show>
        <div class="said" role="status">
            {said}
        </div>
        {move || rows.get().map(|(rows, may_test)| destinations(rows, may_test, again))}
    }
}

fn row(work: Work, id: String) -> AnyView {
    let (href, anchor, key) = (item_link(&id), format!("item-{id}"), id.clone());
    let id = StoredValue::new(id);
    let item = Memo::new(move |_| {
        work.shown.read().iter().find(|item| item.id == *id.read_value()).cloned()
    });
    let tone = move || item.read().as_ref().map_or(Tone::Unknown, |item| level_tone(item.level));
    let title = move || item.read().as_ref().map(|item| item.title.clone()).unwrap_or_default();
    let about = move || {
        item.get().map(|item| {
            let teams = Vec::from_iter(item.teams.iter().map(|it| format!("team {it}"))).join(", ");
            let words = [item.kind.word().to_owned(), item.place(), teams];
            let words = Vec::from_iter(words.into_iter().filter(|it| !it.is_empty())).join(" · ");
            view! {
                <small>
                    {words}
                    {item
                        .since
                        .is_some()
                        .then(|| {
                            view! {
                                " · "
                                <Ago at=item.since />
                            }
                        })}
                </small>
                {tags(&item)}
            }
        })
    };
    let may_handle = Memo::new(move |_| item.read().as_ref().is_some_and(|it| it.denial.is_none()));
    let choice = move |label: &'static str, verb| {
        view! { <Action role="menuitem" label run=move |()| work.act(id.get_value(), verb) /> }
    };
    let menu = move || {
        let is_open =
            Memo::new(move |_| item.read().as_ref().is_some_and(InboxItem::needs_attention));
        let choices = move || match is_open.get() {
            true => (
                choice("Take", InboxVerb::Take),
                choice("Snooze for four hours", InboxVerb::Snooze),
                choice("Acknowledge", InboxVerb::Acknowledge),
            )
                .into_any(),
            false => choice("Reopen", InboxVerb::Reopen).into_any(),
        };
        view! {
            <Menu label=format!("Actions for {}", untrack(title)) face=icon(icons::LuEllipsis)>
                {choices}
            </Menu>
        }
    };
    view! {
        <li class=move || tone().class() data-item=key>
            {move || tone().icon()}
            <div>
                <a id=anchor href=href>
                    {title}
                </a>
                <div class="about">{about}</div>
            </div>
            {move || may_handle.get().then(menu)}
        </li>
    }
    .into_any()
}
