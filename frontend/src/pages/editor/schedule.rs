//! The pool's schedule in the form: its week, and a row for each step.

use super::fields::Fields;
use crate::{
    calendar::{own_time_zone, time_zones},
    components::week::week,
    ui::{Action as Button, Check, Select, icon, icons, legend},
};
use leptos::prelude::*;
use pooldeck_shared::{
    editor::{
        form::{Action, Input},
        week::{DAYS, Weekly},
    },
    model::{Schedule, ScheduleStep, Spec},
};

/// The schedule in the draft, while its annotation can be parsed.
#[derive(Clone, Copy)]
struct Draft {
    fields: Fields,
    schedule: Memo<Option<Schedule>>,
}

impl Draft {
    fn put(self, schedule: Option<&Schedule>) {
        self.fields
            .act(Action::Enter(Input::Schedule, schedule.map(Schedule::write).unwrap_or_default()));
        self.fields.act(Action::Leave(Input::Schedule));
    }

    fn change(self, change: impl FnOnce(&mut Schedule)) {
        if let Some(mut schedule) = self.schedule.get_untracked() {
            change(&mut schedule);
            self.put(Some(&schedule));
        }
    }

    fn change_step(self, index: usize, change: impl FnOnce(&mut ScheduleStep)) {
        self.change(|schedule| schedule.steps.get_mut(index).map(change).unwrap_or_default());
    }
}

#[component]
pub fn Week(fields: Fields) -> impl IntoView {
    let text = Memo::new(move |_| Schedule::text_in(&fields.shown.read()).map(String::from));
    let schedule = Memo::new(move |_| Schedule::parse(text.read().as_ref()?).ok());
    let draft = Draft { fields, schedule };
    let turn = move |is_on: bool| {
        let nodes = Spec::of(&fields.shown.read_untracked()).target().max(1);
        draft.put(is_on.then(|| Schedule::usual(&own_time_zone(), nodes)).as_ref());
    };
    let is_on = Signal::derive(move || text.read().is_some());
    let steps = Memo::new(move |_| schedule.read().as_ref().map_or(0, |it| it.steps.len()));
    let add = move |()| {
        draft.change(|it| {
            it.steps.push(ScheduleStep { cron: "0 12 * * 1-5".into(), target_nodes: 1 })
        });
    };
    let zone = Signal::derive(move || schedule.get().map(|it| it.time_zone).unwrap_or_default());
    let set_zone = move |zone| draft.change(|it| it.time_zone = zone);
    let zones = || Vec::from_iter(time_zones().into_iter().map(|zone| (zone.clone(), zone)));
    let unread = move || {
        let why = "This schedule is hidden from you, or cannot be read. The YAML has it.";
        is_on.get().then(|| view! { <p class="note">{why}</p> })
    };
    let mark = fields.control(Input::Schedule).remark();
    view! {
        <fieldset class="list schedule">
            {legend("Schedule")}
            <Check
                label="Set the target by the time of the week. It gives up only idle Nodes."
                value=is_on
                set=turn
            /> <Show when=move || schedule.read().is_some() fallback=unread>
                {move || schedule.read().as_ref().filter(|it| it.week().is_some()).map(week)}
                <For
                    each=move || 0..steps.get()
                    key=|index| *index
                    children=move |index| step(draft, index)
                />
                <div class="row">
                    <Select label="Time zone" options=zones() value=zone set=set_zone />
                    <Button label="Add a step" run=add />
                </div>
            </Show> {mark}
        </fieldset>
    }
}

fn step(draft: Draft, index: usize) -> AnyView {
    let own = Memo::new(move |_| draft.schedule.read().as_ref()?.steps.get(index).cloned());
    let weekly = Memo::new(move |_| Weekly::of(&own.read().as_ref()?.cron));
    let set = move |new: Option<Weekly>| {
        let new = new.filter(|it| it.days.contains(&true)).or(weekly.get_untracked());
        new.into_iter().for_each(|new| draft.change_step(index, |step| step.cron = new.cron()));
    };
    let day = move |(place, name): (usize, &'static str)| {
        let is_set = move || weekly.get().is_some_and(|it| it.days[place]).to_string();
        let toggle = move |_| {
            set(weekly.get_untracked().map(|mut it| {
                it.days[place] ^= true;
                it
            }));
        };
        view! {
            <button type="button" aria-pressed=is_set on:click=toggle>
                {name}
            </button>
        }
    };
    let cron = move || view! { <code>{move || own.get().map(|step| step.cron)}</code> };
    let set_nodes = move |event| {
        if let Ok(nodes) = event_target_value(&event).parse() {
            draft.change_step(index, |step| step.target_nodes = nodes);
        }
    };
    let nodes = move || own.read().as_ref().map(|step| step.target_nodes.to_string());
    let remove = move |_| {
        draft.change(|it| it.steps = [&it.steps[..index], &it.steps[index + 1..]].concat())
    };
    let name = format!("step {}", index + 1);
    view! {
        <div class="step" role="group" aria-label=format!("Step {}", index + 1)>
            <Show when=move || weekly.get().is_some() fallback=cron>
                <div class="days">{DAYS.into_iter().enumerate().map(day).collect_view()}</div>
                <label class="field">
                    <span>"From"</span>
                    <input
                        type="time"
                        prop:value=move || weekly.get().map(Weekly::time)
                        on:change=move |event| set(
                            weekly
                                .get_untracked()
                                .and_then(|it| it.at_time(&event_target_value(&event))),
                        )
                    />
                </label>
            </Show>
            <label class="field">
                <span>"Nodes"</span>
                <input
                    type="text"
                    inputmode="numeric"
                    prop:value=nodes
                    on:input=set_nodes
                    on:blur=move |event| {
                        let written = own
                            .try_get_untracked()
                            .flatten()
                            .map(|step| step.target_nodes.to_string());
                        event_target::<web_sys::HtmlInputElement>(&event)
                            .set_value(&written.unwrap_or_default());
                    }
                />
            </label>
            <button class="quiet" aria-label=format!("Remove {name}") on:click=remove>
                {icon(icons::LuX)}
            </button>
        </div>
    }
    .into_any()
}
