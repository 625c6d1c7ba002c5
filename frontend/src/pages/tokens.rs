//! The user's own tokens, for a shell, a script or an agent.

use crate::{
    api, calendar,
    clock::Clock,
    glue::{self, encode},
    ui::{
        Action, Ago, Badge, CodeBlock, Notice, PageTitle, Section, Select, TextField, Tone, loaded,
        options, problem_notice, table,
    },
};
use gloo_net::http::Method;
use leptos::{prelude::*, task::spawn_local};
use pooldeck_shared::{
    api::{DryRun, MadeToken, Problem, Token, TokenList, TokenRequest, TokenScope},
    text::count,
};

const TOKENS: &str = "api/v1/tokens";
const SCOPES: [(&str, &str); 3] = [
    ("read", "Read, and review changes"),
    ("propose", "Also open pull requests"),
    ("write", "Do all that you may"),
];
const LIFETIMES: [(&str, &str); 5] =
    [("1", "1 day"), ("7", "7 days"), ("30", "30 days"), ("90", "90 days"), ("365", "1 year")];

#[derive(Clone, Copy)]
struct Page {
    made: RwSignal<Option<MadeToken>>,
    problem: RwSignal<Option<Box<Problem>>>,
    again: Trigger,
}

#[component]
pub fn Tokens() -> impl IntoView {
    let page =
        Page { made: RwSignal::default(), problem: RwSignal::default(), again: Trigger::new() };
    let list = api::fetched_from::<TokenList>(move || {
        page.again.track();
        TOKENS.into()
    });
    view! {
        <PageTitle title="Tokens" />
        <p class="note">
            "A token lets a shell, a script or an agent act as you, with no more than your own permissions."
        </p>
        <div hidden=move || matches!(list.get(), Some(Err(problem)) if problem.status == 403)>
            <Section title="New token">{form(page)}</Section>
        </div>
        {move || page.problem.get().map(|problem| problem_notice(&problem))}
        {move || page.made.get().map(secret)}
        <Section title="Your tokens">{loaded(list, move |list| listed(list, page))}</Section>
    }
}

fn form(page: Page) -> AnyView {
    let [name, scope, days] = ["", "read", "30"].map(|text| RwSignal::new(text.to_owned()));
    let is_sending = RwSignal::new(false);
    let request = move || TokenRequest {
        name: name.get(),
        scope: scope.read().parse().unwrap_or(TokenScope::Read),
        days: days.read().parse().unwrap_or_default(),
        dry_run: false,
    };
    let denial = Signal::derive(move || {
        request().fault().or(is_sending.get().then_some("Sending…")).map(String::from)
    });
    let run = move |()| {
        let request = request();
        is_sending.set(true);
        spawn_local(async move {
            let answer = api::send::<MadeToken>(Method::POST, TOKENS, &request).await;
            page.problem.try_set(answer.as_ref().err().cloned());
            if let Ok(made) = answer {
                page.made.try_set(Some(made));
                name.try_set(String::new());
            }
            is_sending.try_set(false);
            page.again.notify();
        });
    };
    view! {
        <div class="card row">
            <TextField label="Name" value=name placeholder="laptop" />
            <Select
                label="It may"
                options=options(&SCOPES)
                value=scope
                set=move |it| scope.set(it)
            />
            <Select
                label="It lasts"
                options=options(&LIFETIMES)
                value=days
                set=move |it| days.set(it)
            />
            <Action label="Make the token" class="primary" run denial />
        </div>
    }
    .into_any()
}

fn secret(MadeToken { token, secret }: MadeToken) -> AnyView {
    let server = window().location().origin().unwrap_or_default() + &glue::base();
    let example = format!("pooldeck get pools --server {server}");
    view! {
        <div role="status">
            <Notice
                tone=Tone::Good
                title=format!("Copy the token “{}” now. It is not shown again.", token.name)
            >
                <CodeBlock label="Token" text=secret.unwrap_or_default() />
                <p>
                    "Put it in " <code>"POOLDECK_TOKEN"</code> ", and try " <code>{example}</code>
                </p>
            </Notice>
        </div>
    }
    .into_any()
}

fn listed(TokenList { tokens, access_hours }: TokenList, page: Page) -> AnyView {
    let rule = format!(
        "A token has your groups as of your own last visit. It stops {} after that, and works again \
         when you come back.",
        count(access_hours, "hour")
    );
    let rows = match tokens.is_empty() {
        true => view! { <p>"You have none."</p> }.into_any(),
        false => table(
            "Tokens",
            &["Name", "May", "Lasts", "Use", "Action"],
            tokens.into_iter().map(|token| cells(token, page)),
        ),
    };
    view! {
        {rows}
        <p class="note">{rule}</p>
    }
    .into_any()
}

fn cells(token: Token, page: Page) -> Vec<AnyView> {
    let Token { id, name, scope, expires, last_used, .. } = token;
    let run = move |()| {
        let id = id.clone();
        spawn_local(async move {
            let path = format!("{TOKENS}/{}", encode(&id));
            let answer = api::send::<Token>(Method::DELETE, &path, &DryRun::default()).await;
            page.made.try_update(|made| made.take_if(|made| made.token.id == id && answer.is_ok()));
            page.problem.try_set(answer.err());
            page.again.notify();
        });
    };
    let end = match expires <= Clock::get().now() {
        true => view! { <Badge tone=Tone::Warning text="Expired" /> }.into_any(),
        false => format!("Until {}", calendar::date(expires)).into_any(),
    };
    let used = match last_used {
        None => "Never used".into_any(),
        at => view! {
            "Used "
            <Ago at />
        }
        .into_any(),
    };
    vec![
        name.into_any(),
        scope.to_string().into_any(),
        end,
        used,
        view! { <Action label="Revoke" run /> }.into_any(),
    ]
}
