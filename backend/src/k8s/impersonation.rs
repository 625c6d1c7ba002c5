//! The user in whose name a call is made.

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Impersonation {
    pub user: String,
    pub groups: Vec<String>,
    /// Who it really is, where `user` is the name that all unlisted users share.
    pub own_name: Option<String>,
}

impl Impersonation {
    /// Kubernetes can limit impersonation only to a list of names, so those who are not on it share
    /// this one. Nobody can have an address under `.invalid`. The chart names it too, and the extra.
    pub const UNLISTED_USER: &str = "unlisted@pooldeck.invalid";
    pub const OWN_NAME_EXTRA: &str = "pooldeck.dev/user";
    /// For the end of a refusal.
    pub const ADVICE_FOR_UNLISTED: &str = "You are not in `impersonatedUsers` (the setting \
        `rbac.users`), so only roles that are bound to your groups count, and none that is bound \
        to your own name.";
}
