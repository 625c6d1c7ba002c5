//! What the backend and the page tell each other about being signed in.

/// A page names the user that it shows in this header, percent-encoded, and is refused if the
/// browser's session has become someone else's.
pub const PAGE_USER_HEADER: &str = "x-pooldeck-page-user";
/// The same in a stream's query, because a WebSocket can send no header.
pub const PAGE_USER_PARAMETER: &str = "pageUser";
/// The name of the `meta` element that brings a `SignInFailure` to the page.
pub const SIGN_IN_FAILURE_META: &str = "sign-in-failure";

/// Why someone was not let in. In `cause` and `remedy`, backticks enclose settings and values.
#[apply(wire!)]
#[derive(Default)]
pub struct SignInFailure {
    pub title: String,
    pub cause: String,
    pub remedy: String,
    /// The identity provider's own words, if it gave any.
    pub provider_said: Option<String>,
    /// The page that the sign-in was to lead to.
    pub back_to: String,
}

impl SignInFailure {
    pub fn new(
        title: impl Into<String>,
        cause: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self {
            title: title.into(),
            cause: cause.into(),
            remedy: remedy.into(),
            provider_said: None,
            back_to: "/".into(),
        }
    }
}

/// One line, for the log and for scripts.
impl std::fmt::Display for SignInFailure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}. {} {}", self.title, self.cause, self.remedy)?;
        match &self.provider_said {
            Some(words) => write!(f, " The provider said: {words}"),
            None => Ok(()),
        }
    }
}
