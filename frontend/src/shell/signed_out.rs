//! The pages for someone without a session. They stand in for the whole app.

use crate::{
    api::{
        self, ProblemKind,
        sign_in::{self, Departure, SIGNED_OUT_PATH},
    },
    components::sign_in_failure,
    glue,
    ui::{Loading, PageTitle, icon, icons, link, problem_notice},
};
use leptos::prelude::*;
use pooldeck_shared::api::{SIGN_IN_FAILURE_META, Session, SignInFailure};
use wasm_bindgen::JsValue;

const DRAFTS: &str = "Drafts are kept in this browser, for the account that wrote them.";

/// `None` where the app itself belongs.
pub fn page_without_session() -> Option<AnyView> {
    let content = match failure() {
        Some(failure) => failed(failure),
        None if window().location().pathname().ok()? == glue::base() + SIGNED_OUT_PATH => {
            SignedOut().into_any()
        }
        None => return None,
    };
    let page = view! {
        <main class="narrow sign-in">
            <p class="brand">{icon(icons::LuLayers)} "Pooldeck"</p>
            {content}
        </main>
    };
    Some(page.into_any())
}

fn failure() -> Option<SignInFailure> {
    let meta = document().query_selector(&format!("meta[name={SIGN_IN_FAILURE_META}]")).ok()??;
    serde_json::from_str(&meta.get_attribute("content")?).ok()
}

fn failed(failure: SignInFailure) -> AnyView {
    // The provider's answer is spent, so a reload starts from the page that was asked for.
    let origin = window().location().origin().unwrap_or_default();
    let url = origin + &glue::base() + &failure.back_to;
    if let Ok(history) = window().history() {
        let _ = history.replace_state_with_url(&JsValue::NULL, "", Some(&url));
    }
    sign_in::forget_try();
    let session = follow_session();
    let signed_in = move || {
        let user = session.get()?.ok()?.user;
        Some(view! {
            <p>
                "This browser is signed in all the same. "
                <a href=sign_in::back_url() on:click=|_| sign_in::leave(&sign_in::back_url())>
                    "Continue as "
                    {user}
                </a>
            </p>
        })
    };
    view! {
        <PageTitle title="Signing in failed" />
        {sign_in_failure(&failure)}
        <div class="row">
            {link("button primary", sign_in::sign_in_url(), "Try again")}
            {link("button", sign_in::choose_account_url(), "Use another account")}
        </div>
        {signed_in}
    }
    .into_any()
}

/// Asked again whenever another tab may have changed it.
fn follow_session() -> api::Fetched<Session> {
    let news = Trigger::new();
    glue::watch_session(move || news.notify());
    api::fetched(move || {
        news.track();
        sign_in::current()
    })
}

#[component]
fn SignedOut() -> impl IntoView {
    let departure = Departure::of_this_page();
    let session = follow_session();
    // An answer that says the same must not rebuild the page under a click.
    let user = Memo::new(move |_| session.get().map(|answer| answer.map(|session| session.user)));
    move || match user.get() {
        None => Loading().into_any(),
        Some(Ok(user)) if departure == Departure::OtherUser => other_user(&user),
        Some(Ok(_)) => {
            sign_in::leave(&sign_in::back_url());
            Loading().into_any()
        }
        Some(Err(problem)) => match ProblemKind::of(&problem) {
            ProblemKind::SignIn if departure == Departure::NoSession => {
                invitation("Sign in to go on", DRAFTS, sign_in::sign_in_url())
            }
            ProblemKind::SignIn | ProblemKind::SignedOut => {
                invitation("You are signed out", "", sign_in::choose_account_url())
            }
            _ => view! {
                <PageTitle title="It is not known whether you are signed in" />
                {problem_notice(&problem)}
                <div class="row">
                    <button on:click=|_| _ = window().location().reload()>"Check again"</button>
                </div>
            }
            .into_any(),
        },
    }
}

fn invitation(title: &str, drafts: &'static str, url: String) -> AnyView {
    view! {
        <PageTitle title />
        <p>"Signing in here or in another tab brings every tab back to its page. " {drafts}</p>
        <div class="row">{link("button primary", url, "Sign in")}</div>
    }
    .into_any()
}

fn other_user(user: &str) -> AnyView {
    view! {
        <PageTitle title="Another account is signed in" />
        <p>
            {format!("This tab has stopped, because the browser is now signed in as {user}. ")}
            {DRAFTS}
        </p>
        <div class="row">
            {link("button primary", sign_in::back_url(), &format!("Continue as {user}"))}
        </div>
    }
    .into_any()
}
