//! Why someone is not let in, and what mends it.

use crate::{
    api::{self, sign_in},
    state::session,
    ui::{Notice, PageTitle, Section, Tone, evidence, loaded},
};
use leptos::prelude::*;
use pooldeck_shared::api::SignInFailure;

pub fn sign_in_failure(failure: &SignInFailure) -> AnyView {
    let SignInFailure { title, cause, remedy, provider_said, .. } = failure.clone();
    let said = provider_said.map(|words| format!("The provider said: {words}"));
    view! {
        <div role="alert">
            <Notice tone=Tone::Danger title>
                <p>{with_code(&cause)}</p>
                {evidence(said.into_iter().collect())}
            </Notice>
        </div>
        <Section title="What to do">
            <p>{with_code(&remedy)}</p>
            <p class="note">
                "Only whoever runs Pooldeck can change its settings. Failed sign-ins are logged."
            </p>
        </Section>
    }
    .into_any()
}

/// What is between backticks is a setting or a value.
fn with_code(text: &str) -> Vec<AnyView> {
    let part = |(place, part): (usize, &str)| match place % 2 {
        0 => part.to_owned().into_any(),
        _ => view! { <code>{part.to_owned()}</code> }.into_any(),
    };
    text.split('`').enumerate().map(part).collect()
}

/// For a user who is signed in, and whom no cluster admits.
#[component]
pub fn NoAccess() -> impl IntoView {
    let why = api::fetched_from::<SignInFailure>(|| "auth/no-access".into());
    let other_account = session().can_sign_out.then(|| {
        view! {
            <div class="row">
                <a class="button" rel="external" href=sign_in::choose_account_url()>
                    "Use another account"
                </a>
            </div>
        }
    });
    view! {
        <div class="sign-in">
            <PageTitle title="No access" />
            {loaded(why, |why| sign_in_failure(&why))}
            {other_account}
        </div>
    }
}
