//! Keeps this tab in step with the browser's session, which any tab can end or replace.

use super::{Answer, ProblemKind, call_with_key, parse};
use crate::{glue, url::with_query};
use gloo_net::http::Method;
use leptos::{prelude::*, task::spawn_local};
use pooldeck_shared::api::{PAGE_USER_PARAMETER, Problem, Session};
use std::{
    cell::{Cell, OnceCell},
    time::Duration,
};

pub const SIGNED_OUT_PATH: &str = "/signed-out";
/// When a tab last went to the provider unasked. Only one does, and never in a loop.
const TRIED_KEY: &str = "pooldeck:sign-in";
const TRIED_SECONDS: i64 = 20;
/// Set before signing out, since other tabs can see the session end before the answer comes.
const SIGNING_OUT_KEY: &str = "pooldeck:signing-out";

thread_local! {
    static USER: OnceCell<String> = const { OnceCell::new() };
    static IS_LEAVING: Cell<bool> = const { Cell::new(false) };
    static WRITES_UNDER_WAY: Cell<u32> = const { Cell::new(0) };
    /// A write was refused for want of a session. Leaving unasked would hide that it was not made.
    static SHOWS_REFUSED_WRITE: Cell<bool> = const { Cell::new(false) };
}

/// Why a tab has left its page.
#[derive(Clone, Copy, PartialEq)]
pub enum Departure {
    SignedOut,
    NoSession,
    OtherUser,
}

impl Departure {
    fn word(self) -> &'static str {
        match self {
            Self::SignedOut => "",
            Self::NoSession => "no-session",
            Self::OtherUser => "other-user",
        }
    }

    pub fn of_this_page() -> Self {
        let word = parameter("because").unwrap_or_default();
        let found = [Self::NoSession, Self::OtherUser].into_iter().find(|it| it.word() == word);
        found.unwrap_or(Self::SignedOut)
    }

    fn of(problem: &Problem) -> Option<Self> {
        match ProblemKind::of(problem) {
            ProblemKind::SignIn if glue::stored(SIGNING_OUT_KEY).is_none() => Some(Self::NoSession),
            ProblemKind::SignIn | ProblemKind::SignedOut => Some(Self::SignedOut),
            ProblemKind::OtherUser => Some(Self::OtherUser),
            _ => None,
        }
    }
}

/// From now on this tab is this user's, and the backend refuses it anyone else's session.
pub fn begin(session: &Session) {
    // The local user is the only one that there can be.
    let is_alone = session.user == "local" && !session.can_sign_out;
    if is_alone || USER.with(|user| user.set(session.user.clone())).is_err() {
        return;
    }
    if session.can_sign_out {
        forget_try();
        glue::store(SIGNING_OUT_KEY, None);
        glue::tell_tabs();
        glue::watch_session(check);
    }
}

pub fn forget_try() {
    glue::store(TRIED_KEY, None);
}

pub(super) fn page_user() -> Option<String> {
    USER.with(|user| user.get().cloned())
}

/// A stream's path, tied to this tab's user.
pub fn as_page_user(path: String) -> String {
    with_query(path, &[(PAGE_USER_PARAMETER, &page_user().unwrap_or_default())])
}

/// The browser's session, with no consequence for this tab if there is none.
pub async fn current() -> Answer<Session> {
    parse(call_with_key(Method::GET, "api/v1/session", None, None).await)
}

/// A refusal may be about a cookie that another tab has replaced since, so it is checked first.
pub(super) fn follow(refusal: &Problem) {
    if Departure::of(refusal).is_some() {
        check();
    }
}

/// Keeps this tab on its page until the write's answer can be read there.
pub(super) async fn stay_for(write: impl Future<Output = Answer<String>>) -> Answer<String> {
    WRITES_UNDER_WAY.set(WRITES_UNDER_WAY.get() + 1);
    let answer = write.await;
    WRITES_UNDER_WAY.set(WRITES_UNDER_WAY.get() - 1);
    let departure = answer.as_ref().err().and_then(|problem| Departure::of(problem));
    SHOWS_REFUSED_WRITE.set(departure == Some(Departure::NoSession));
    answer
}

/// While there is no session, each try of a stream to reconnect leads here again.
fn check() {
    spawn_local(async {
        match current().await.map_err(|problem| Departure::of(&problem)) {
            Err(_) if WRITES_UNDER_WAY.get() > 0 => {}
            Err(Some(Departure::NoSession)) if SHOWS_REFUSED_WRITE.get() => {}
            Err(Some(Departure::NoSession)) => sign_in_again(),
            Err(Some(departure)) => depart(departure),
            Ok(session) if session.can_sign_out && page_user().is_none() => leave(&back_url()),
            Ok(_) => SHOWS_REFUSED_WRITE.set(false),
            Err(None) => {}
        }
    });
}

fn sign_in_again() {
    let is_hidden = document().hidden();
    // It is checked again when it is looked at, and by then another tab may have signed in.
    if is_hidden && page_user().is_some() {
        return;
    }
    let tried = glue::stored(TRIED_KEY).and_then(|at| at.parse::<i64>().ok());
    if is_hidden || tried.is_some_and(|at| glue::clock() - at <= TRIED_SECONDS) {
        return depart(Departure::NoSession);
    }
    glue::store(TRIED_KEY, Some(&glue::clock().to_string()));
    leave(&sign_in_url());
}

pub struct SignOutFailure {
    pub problem: Box<Problem>,
    /// Otherwise it is not known.
    pub is_still_signed_in: bool,
}

pub async fn sign_out() -> Result<(), SignOutFailure> {
    glue::store(SIGNING_OUT_KEY, Some("1"));
    if let Err(problem) = call_with_key(Method::POST, "auth/logout", None, None).await {
        // Perhaps only the answer was lost.
        let session = current().await;
        let departure = session.as_ref().err().and_then(|problem| Departure::of(problem));
        if departure.is_none_or(|departure| departure == Departure::OtherUser) {
            if session.is_ok() {
                // When this session runs out, that must not be taken for signing out.
                glue::store(SIGNING_OUT_KEY, None);
            }
            return Err(SignOutFailure { problem, is_still_signed_in: session.is_ok() });
        }
    }
    glue::tell_tabs();
    depart(Departure::SignedOut);
    Ok(())
}

fn depart(departure: Departure) {
    // Each tab does it, because each has a copy that only it can reach.
    if let (Departure::SignedOut, Some(user)) = (departure, page_user()) {
        let _ = glue::remove_drafts(&user);
    }
    let query = [("to", &*here()), ("because", departure.word())];
    leave(&with_query(glue::base() + SIGNED_OUT_PATH, &query));
}

/// Leaves no entry in the history, which Back would only bounce off.
pub fn leave(url: &str) {
    if !IS_LEAVING.replace(true) {
        let location = window().location();
        // Going to the same address would only scroll to its fragment.
        let is_here = location.href().is_ok_and(|href| href == url);
        let _ = if is_here { location.reload() } else { location.replace(url) };
        // The user can stop a page from being left.
        set_timeout(|| IS_LEAVING.set(false), Duration::from_secs(30));
    }
}

/// Signs in and comes back to this page.
pub fn sign_in_url() -> String {
    with_query(glue::base() + "/auth/login", &[("to", &here())])
}

/// The same, and the provider asks which account to use.
pub fn choose_account_url() -> String {
    with_query(sign_in_url(), &[("choose", "1")])
}

/// With the origin, so that no path can lead to another site.
pub fn back_url() -> String {
    window().location().origin().unwrap_or_default() + &glue::base() + &here()
}

/// The page within the console that this tab is on, or has left for the signed-out page.
fn here() -> String {
    let location = window().location();
    let path = location.pathname().unwrap_or_default();
    let [search, fragment] = [location.search(), location.hash()].map(Result::unwrap_or_default);
    let here = match path.strip_prefix(&glue::base()) {
        Some(SIGNED_OUT_PATH) => parameter("to"),
        path => path.map(|path| format!("{path}{search}{fragment}")),
    };
    here.filter(|here| here.starts_with('/')).unwrap_or("/".into())
}

fn parameter(name: &str) -> Option<String> {
    web_sys::UrlSearchParams::new_with_str(&window().location().search().ok()?).ok()?.get(name)
}
