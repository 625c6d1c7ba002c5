//! Colour that means something, always with an icon and a word; and the states of a screen.

use super::icons;
use crate::api::{Fetched, ProblemKind, sign_in::sign_in_url};
use leptos::prelude::*;
use pooldeck_shared::api::Problem;

#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Good,
    Busy,
    Waiting,
    Warning,
    Danger,
    Info,
    Resting,
    Unknown,
}

impl Tone {
    pub fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Busy | Self::Waiting => "busy",
            Self::Warning => "warning",
            Self::Danger => "danger",
            Self::Info | Self::Resting | Self::Unknown => "neutral",
        }
    }

    pub fn icon(self) -> AnyView {
        icon(match self {
            Self::Good => icons::LuCircleCheck,
            Self::Busy => icons::LuRefreshCw,
            Self::Waiting => icons::LuClock,
            Self::Warning => icons::LuTriangleAlert,
            Self::Danger => icons::LuOctagonX,
            Self::Info => icons::LuInfo,
            Self::Resting => icons::LuMoon,
            Self::Unknown => icons::LuCircleDashed,
        })
    }
}

pub fn icon(icon: &'static icondata_core::IconData) -> AnyView {
    view! { <svg class="icon" viewBox="0 0 24 24" aria-hidden="true" inner_html=icon.data></svg> }
        .into_any()
}

#[component]
pub fn Badge(tone: Tone, #[prop(into)] text: String) -> impl IntoView {
    view! { <span class=format!("badge {}", tone.class())>{tone.icon()} {text}</span> }
}

#[component]
pub fn Notice(
    tone: Tone,
    #[prop(into)] title: String,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    let class = format!("notice {}", tone.class());
    view! {
        <div class=class>
            {tone.icon()} <div>
                <strong>{title}</strong>
                {children.map(|children| children())}
            </div>
        </div>
    }
}

/// A notice whose body is one paragraph.
pub fn plain_notice(tone: Tone, title: &str, text: &str) -> AnyView {
    let text = text.to_owned();
    view! {
        <Notice tone title>
            <p>{text}</p>
        </Notice>
    }
    .into_any()
}

pub fn problem_notice(problem: &Problem) -> AnyView {
    let Problem { title, detail, .. } = problem.clone();
    let way_out = match ProblemKind::of(problem) {
        ProblemKind::SignIn | ProblemKind::SignedOut => view! {
            <a class="button" rel="external" href=sign_in_url()>
                "Sign in"
            </a>
        }
        .into_any(),
        ProblemKind::Policy => view! {
            <p class="note">
                "This is a rule of the cluster, and no permission is missing. Change what the \
                 policy objects to, or ask whoever owns it."
            </p>
        }
        .into_any(),
        ProblemKind::Unconfirmed => {
            let advice = "Nothing was changed. Read the new review above before you go on.";
            view! { <p>{advice}</p> }.into_any()
        }
        ProblemKind::OtherUser
        | ProblemKind::Unanswered
        | ProblemKind::NotInRepository
        | ProblemKind::AlreadyInRepository
        | ProblemKind::Other => ().into_any(),
    };
    view! {
        <div role="alert">
            <Notice tone=Tone::Danger title>
                <p class="lines">{detail}</p>
                {way_out}
            </Notice>
        </div>
    }
    .into_any()
}

#[component]
pub fn Empty(
    #[prop(into)] title: String,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <div class="empty">
            {icon(icons::LuLayers)} <strong>{title}</strong> {children.map(|children| children())}
        </div>
    }
}

/// An empty screen, and one paragraph about it.
pub fn empty_state(title: &str, text: &str) -> AnyView {
    let text = text.to_owned();
    view! {
        <Empty title>
            <p>{text}</p>
        </Empty>
    }
    .into_any()
}

#[component]
pub fn Loading() -> impl IntoView {
    view! {
        <div class="empty loading" role="status">
            {icon(icons::LuLoaderCircle)}
            "Loading…"
        </div>
    }
}

/// An answer, or its loading or failed state.
pub fn loaded<T: Clone + Send + Sync + 'static, V: IntoView + 'static>(
    answer: Fetched<T>,
    show: impl Fn(T) -> V + Send + 'static,
) -> AnyView {
    let render = move || match answer.get() {
        None => Loading().into_any(),
        Some(Err(problem)) => problem_notice(&problem),
        Some(Ok(value)) => show(value).into_any(),
    };
    render.into_any()
}
