//! Who a set of claims says that someone is.

use super::{fault::Fault, jwt::one_or_many, quote::one_line};
use crate::{auth::Identity, settings};
use serde_json::Value;

const EMAIL: &str = "email";

pub fn identity(claims: &Value, settings: &settings::Oidc) -> Result<Identity, Fault> {
    let user = claim(claims, &settings.user_claim).as_str();
    let Some(user) = user.filter(|user| !user.is_empty() && !user.contains(char::is_control))
    else {
        let names = claims.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
        return Err(Fault::NoUser { claims: one_line(&names.collect::<Vec<_>>().join(", ")) });
    };
    if settings.user_claim == EMAIL {
        match claim(claims, &settings.email_verified_claim) {
            Value::Null => return Err(Fault::EmailNotVouchedFor(one_line(user))),
            flag if is_true(flag) => {}
            _ => return Err(Fault::EmailUnverified(one_line(user))),
        }
    }
    let groups = one_or_many(claim(claims, &settings.groups_claim));
    Ok(Identity::new(user, groups.map(String::from).collect()))
}

/// Whether there is no need to ask UserInfo.
pub fn are_complete(claims: &Value, settings: &settings::Oidc) -> bool {
    let has = |name| !claim(claims, name).is_null();
    let has_flag = settings.user_claim != EMAIL || has(&settings.email_verified_claim);
    has(&settings.user_claim) && has_flag && has_groups(claims, settings)
}

pub fn has_groups(claims: &Value, settings: &settings::Oidc) -> bool {
    !claim(claims, &settings.groups_claim).is_null()
}

/// Entra leaves out the groups of someone who is in over 200, and says only that there are some.
pub fn have_groups_overage(claims: &Value, settings: &settings::Oidc) -> bool {
    let is_elsewhere = !claims["_claim_names"][&settings.groups_claim].is_null();
    !has_groups(claims, settings) && (is_elsewhere || is_true(&claims["hasgroups"]))
}

/// Lays UserInfo's claims over the ID token's.
pub fn merge(claims: &mut Value, info: Value, settings: &settings::Oidc) {
    // One source's flag must not vouch for another address in the other.
    if !info[EMAIL].is_null() && info[EMAIL] != claims[EMAIL] {
        let flag = &settings.email_verified_claim;
        claims[flag] = claim(&info, flag).clone();
    }
    let Value::Object(info) = info else { return };
    for (name, value) in info.into_iter().filter(|(_, value)| !value.is_null()) {
        claims[name] = value;
    }
}

/// A claim by its whole name, which may be a URL, or else by a dotted path.
fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |value, key| &value[key]))
}

fn is_true(flag: &Value) -> bool {
    match flag {
        Value::Bool(flag) => *flag,
        Value::String(flag) => flag.eq_ignore_ascii_case("true") || flag == "1",
        _ => flag == 1,
    }
}
