//! Who is signed in, the way to their tokens, and signing out.

use crate::{
    api::sign_in::{self, SignOutFailure},
    glue,
    state::session,
    ui::{Action, Dialog, Menu, Notice, Tone, icon, icons},
};
use leptos::{prelude::*, task::spawn_local};

#[component]
pub fn Account() -> impl IntoView {
    let session = session();
    let user = session.user.clone();
    let can_sign_out = session.can_sign_out;
    (can_sign_out || user != "local").then(|| view! { <AccountMenu user can_sign_out /> })
}

#[component]
fn AccountMenu(user: String, can_sign_out: bool) -> impl IntoView {
    let is_sending = RwSignal::new(false);
    let failure = RwSignal::new(None::<SignOutFailure>);
    let is_asking = RwSignal::new(false);
    let sign_out = Callback::new(move |()| {
        is_asking.set(false);
        is_sending.set(true);
        failure.set(None);
        spawn_local(async move {
            if let Err(failed) = sign_in::sign_out().await {
                is_sending.try_set(false);
                failure.try_set(Some(failed));
            }
        });
    });
    let owner = user.clone();
    let ask_first = Callback::new(move |()| match glue::has_drafts(&owner) {
        Ok(true) => is_asking.set(true),
        _ => sign_out.run(()),
    });
    let label = format!("Account: {user}");
    let name = move || if is_sending.get() { "Signing out…".into() } else { user.clone() };
    let face = view! {
        {icon(icons::LuUser)}
        <span class="user">{name}</span>
    }
    .into_any();
    let close = Callback::new(move |()| {
        is_asking.set(false);
        failure.set(None);
    });
    view! {
        <Menu label face>
            <a role="menuitem" href=glue::base() + "/tokens">
                "Tokens"
            </a>
            {can_sign_out
                .then(|| view! { <Action role="menuitem" label="Sign out" run=ask_first /> })}
        </Menu>
        {move || match &*failure.read() {
            Some(failure) => Some(failed(failure, sign_out, close)),
            None => is_asking.get().then(|| question(sign_out, close)),
        }}
    }
}

fn question(sign_out: Callback<()>, close: Callback<()>) -> AnyView {
    view! {
        <Dialog title="Sign out and delete your drafts?" close>
            <p>
                "This browser has drafts that you have not submitted. Signing out deletes them, "
                "so that the next person here cannot read them."
            </p>
            <div class="buttons">
                <Action class="primary" label="Stay signed in" run=close />
                <Action class="danger" label="Delete drafts and sign out" run=sign_out />
            </div>
        </Dialog>
    }
    .into_any()
}

fn failed(failure: &SignOutFailure, again: Callback<()>, close: Callback<()>) -> AnyView {
    let title = if failure.is_still_signed_in {
        "You are still signed in"
    } else {
        "You may still be signed in"
    };
    let cause = match &*failure.problem {
        lost if lost.status == 0 => format!("{}.", lost.title),
        problem => format!("{}. {}", problem.title, problem.detail),
    };
    view! {
        <Dialog title="Signing out failed" close>
            <div role="alert">
                <Notice tone=Tone::Danger title>
                    <p>{cause}</p>
                </Notice>
            </div>
            <p>"Before you leave this computer, try again, or delete this site's cookies."</p>
            <div class="buttons">
                <Action class="primary" label="Try again" run=again />
            </div>
        </Dialog>
    }
    .into_any()
}
