//! Where notifications go, and whether they arrive.

use crate::{
    api,
    glue::encode,
    ui::{Action, Badge, Section, Tone, problem_notice, table},
};
use gloo_net::http::Method;
use leptos::{prelude::*, task::spawn_local};
use pooldeck_shared::inbox::DestinationRow;

pub fn destinations(rows: Vec<DestinationRow>, may_test: bool, again: Trigger) -> AnyView {
    if rows.is_empty() {
        let advice = "These can also be sent to Slack, a webhook or Alertmanager, with notifications in the settings.";
        return view! { <p class="note">{advice}</p> }.into_any();
    }
    let cells = move |DestinationRow { name, kind, failure }| {
        let (path, answer) =
            (format!("api/v1/notifications/{}/test", encode(&name)), RwSignal::new(None));
        let run = move |()| {
            let path = path.clone();
            spawn_local(async move {
                answer.try_set(Some(
                    api::send::<DestinationRow>(Method::POST, &path, &serde_json::json!({})).await,
                ));
                again.notify();
            });
        };
        let state = move || match (answer.get(), failure.clone()) {
            (Some(Err(problem)), _) => problem_notice(&problem),
            (_, Some(cause)) | (Some(Ok(DestinationRow { failure: Some(cause), .. })), _) => {
                (view! { <Badge tone=Tone::Warning text="Failing" /> }, " ", cause).into_any()
            }
            (Some(Ok(_)), None) => {
                view! { <Badge tone=Tone::Good text="It took the test" /> }.into_any()
            }
            (None, None) => "No delivery is failing".into_any(),
        };
        let state = view! { <span role="status">{state}</span> }.into_any();
        let kind = (kind != name).then(|| view! { <span class="tag">{kind}</span> });
        vec![
            (name, " ", kind).into_any(),
            state,
            match may_test {
                true => view! { <Action label="Send a test" run /> }.into_any(),
                false => view! { <small>"An admin can send one."</small> }.into_any(),
            },
        ]
    };
    let table = table("Destinations", &["Name", "State", "Test"], rows.into_iter().map(cells));
    view! { <Section title="Notifications">{table}</Section> }.into_any()
}
