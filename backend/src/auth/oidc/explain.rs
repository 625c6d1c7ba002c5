//! Each fault's cause, and the setting that mends it.

use super::{
    fault::{Endpoint, Fault, Flaw},
    rejection::{ErrorCode, Rejection},
};
use crate::settings::Oidc;
use pooldeck_shared::api::SignInFailure as Failure;

/// `redirect` is Pooldeck's callback address.
pub fn explain(fault: &Fault, settings: &Oidc, redirect: &str) -> Failure {
    let Oidc { issuer, user_claim, groups_claim, email_verified_claim: flag, .. } = settings;
    let mut failure = match fault {
        Fault::Unreachable(endpoint, cause) => Failure::new(
            "The identity provider cannot be reached",
            format!("Pooldeck got no answer from the {} of `{issuer}`: {cause}.", name(*endpoint)),
            if cause.contains("certificate") {
                "Set `oidc.caFile` to the CA that signed the provider's certificate, and check \
                 the host name in `oidc.issuer`."
            } else {
                "Try again in a minute. If it lasts, check `oidc.issuer`, and that Pooldeck's own \
                 network lets it reach the provider."
            },
        ),
        Fault::Rejected(_, rejection) | Fault::Declined(rejection) if rejection.is_outage() => {
            Failure::new(
                "The identity provider is in trouble",
                format!("`{issuer}` is failing or overloaded{}.", status(rejection)),
                "Try again in a minute. No setting needs to change.",
            )
        }
        Fault::Rejected(Endpoint::Token, rejection) if rejection.is_about_the_client() => {
            of_client(settings)
        }
        Fault::Rejected(Endpoint::Token, Rejection { code: Some(code), .. }) => {
            of_exchange(*code, settings, redirect)
        }
        Fault::Rejected(endpoint, rejection) => {
            of_endpoint(*endpoint, &format!("refused the request{}", status(rejection)), settings)
        }
        Fault::Unreadable(endpoint) => {
            of_endpoint(*endpoint, "did not answer as OpenID Connect describes", settings)
        }
        Fault::OtherIssuer(found) => of_issuer(found, issuer),
        Fault::SecretFile(cause) => Failure::new(
            "The client's secret cannot be read",
            format!("Pooldeck reads it at each use. Cause: {cause}."),
            "Check the file that `oidc.clientSecretFile` names.",
        ),
        Fault::Declined(rejection) => of_authorization(rejection, settings),
        Fault::AttemptLost => Failure::new(
            "This sign-in has expired, or was not started in this browser",
            "A sign-in works once, within 10 minutes, in the browser that began it. Back, a \
             reload or a bookmark of the provider's page leads here.",
            format!(
                "Try again. If it happens every time, allow cookies, and open Pooldeck at its \
                 `publicUrl`: the provider sends you back to `{redirect}`."
            ),
        ),
        Fault::AttemptUnreadable => Failure::new(
            "This sign-in was started under another session key",
            "The key has changed since it began, or Pooldeck's replicas have different ones.",
            "Try again. If it lasts, give every replica the same `oidc.sessionKeyFile`.",
        ),
        Fault::NoIdToken => Failure::new(
            "The identity provider gave no ID token",
            "It answered as plain OAuth does, which does not say who you are.",
            "At the provider, make the client that `oidc.clientId` names an OpenID Connect \
             client, and allow it the scope `openid`.",
        ),
        Fault::Token(flaw) => Failure::new(
            "The identity provider's token cannot be trusted",
            format!("The token {flaw}."),
            remedy_for(flaw),
        ),
        Fault::NoUser { claims } => Failure::new(
            "The identity provider did not name you",
            format!("The token has no `{user_claim}` claim with a name in it. It has: {claims}."),
            "Add the scope that brings it to `oidc.scopes`, or set `oidc.userClaim` to a claim \
             that users cannot change for themselves.",
        ),
        Fault::EmailUnverified(address) => Failure::new(
            "Your e-mail address is not verified",
            format!("The provider's `{flag}` claim is not true for {address}."),
            "Verify it with your identity provider. If the provider verifies no addresses, set \
             `oidc.userClaim` to a claim that users cannot change for themselves, such as `sub`.",
        ),
        Fault::EmailNotVouchedFor(address) => Failure::new(
            "The identity provider does not say whether your address is verified",
            format!("It gave no `{flag}` claim for {address}, so that could be anyone's address."),
            "With Entra, add the optional claim `xms_edov` to the ID token, and set \
             `oidc.emailVerifiedClaim` to it. Or set `oidc.userClaim` to a claim that users \
             cannot change for themselves, such as `oid` or `sub`.",
        ),
        Fault::GroupsOverage(user) => Failure::new(
            "You are in too many groups for the identity provider to list",
            format!(
                "For {user} it sent a groups overage in place of the `{groups_claim}` claim. \
                 Entra does so above 200 groups, and no group then counts here."
            ),
            "In Entra, limit the claim to the groups assigned to the application. Or assign app \
             roles, and set `oidc.groupsClaim` to `roles`.",
        ),
        Fault::OtherSubject => Failure::new(
            "The renewed token is for another user",
            "Its `sub` claim differs from the one at sign-in.",
            "Sign in again.",
        ),
        Fault::SessionNotStored(cause) => Failure::new(
            "Pooldeck cannot store your session",
            format!("Sessions are Secrets in the first cluster, which did not take it. {cause}"),
            "Check that the first of `clusters` is up, that `namespace` exists there, and that \
             Pooldeck may create Secrets in it.",
        ),
    };
    failure.provider_said = fault.rejection().and_then(|rejection| rejection.words.clone());
    failure
}

fn name(endpoint: Endpoint) -> &'static str {
    match endpoint {
        Endpoint::Discovery => "discovery document",
        Endpoint::Keys => "key set",
        Endpoint::Token => "token endpoint",
        Endpoint::UserInfo => "UserInfo endpoint",
    }
}

fn status(rejection: &Rejection) -> String {
    match rejection.status {
        0 => String::new(),
        status => format!(" (HTTP {status})"),
    }
}

fn of_endpoint(endpoint: Endpoint, what_it_did: &str, settings: &Oidc) -> Failure {
    let remedy = match endpoint {
        Endpoint::Discovery => {
            "Set `oidc.issuer` to the provider's issuer: the address that comes before \
             `/.well-known/openid-configuration`."
        }
        Endpoint::Keys | Endpoint::Token => {
            "Check `oidc.issuer`, and any gateway between Pooldeck and the provider."
        }
        Endpoint::UserInfo => {
            "Let the client read UserInfo, or have the provider put the claims that \
             `oidc.userClaim` and `oidc.groupsClaim` name in the ID token."
        }
    };
    Failure::new(
        format!("The identity provider's {} cannot be read", name(endpoint)),
        format!("The {} of `{}` {what_it_did}.", name(endpoint), settings.issuer),
        remedy,
    )
}

fn of_issuer(found: &str, set: &str) -> Failure {
    let mut cause = format!("The provider calls itself `{found}`, and `oidc.issuer` is `{set}`.");
    if found.trim_end_matches('/') == set.trim_end_matches('/') {
        cause += " They differ only by the slash at the end, but must be exactly the same.";
    }
    let remedy = if found.contains("{tenantid}") {
        "Set `oidc.issuer` to that address, with your Entra tenant's id for `{tenantid}`.".into()
    } else {
        format!("If that is your provider, set `oidc.issuer` to `{found}`.")
    };
    Failure::new("The identity provider has another issuer", cause, remedy)
}

fn of_scopes(settings: &Oidc) -> Failure {
    Failure::new(
        "The identity provider refuses a scope",
        format!("Besides `openid`, Pooldeck asked for `{}`.", settings.scopes.join(" ")),
        "Set `oidc.scopes` to those that the provider allows this client and user. Many have no \
         `groups` scope, and Google has no `offline_access`.",
    )
}

fn of_authorization(rejection: &Rejection, settings: &Oidc) -> Failure {
    let title = "The identity provider did not sign you in";
    match rejection.code {
        Some(ErrorCode::InvalidScope) => of_scopes(settings),
        Some(ErrorCode::AccessDenied) => Failure::new(
            title,
            "You cancelled, or the provider does not let your account use Pooldeck.",
            "Try again, or ask to be assigned to the application that `oidc.clientId` names.",
        ),
        Some(ErrorCode::ConsentRequired) => Failure::new(
            title,
            "Nobody has consented to what Pooldeck asks for.",
            "Have the provider's administrator grant the client `oidc.scopes`.",
        ),
        _ => Failure::new(
            title,
            "It sent you back without a code.",
            "Check that the client that `oidc.clientId` names may use the code flow, and that \
             the provider knows `oidc.scopes` and `oidc.authorizationParameters`. To send no \
             `prompt`, set it to an empty string there.",
        ),
    }
}

fn of_client(settings: &Oidc) -> Failure {
    let how = match settings.client_secret_file {
        Some(_) => "with its secret, in the header or in the body",
        None => "without a secret",
    };
    Failure::new(
        "The identity provider does not accept Pooldeck's client",
        format!("It refused the client `{}` {how}.", settings.client_id),
        "Check `oidc.clientId`, and that `oidc.clientSecretFile` holds the secret's value \
         and that the secret has not expired.",
    )
}

fn of_exchange(code: ErrorCode, settings: &Oidc, redirect: &str) -> Failure {
    match code {
        ErrorCode::InvalidScope | ErrorCode::NotAllowed => of_scopes(settings),
        _ => Failure::new(
            "The identity provider did not honour its code",
            "The code may have expired, or been used before.",
            format!(
                "Try again. If it lasts, check that the client's redirect address is \
                 `{redirect}`, which comes from `publicUrl`."
            ),
        ),
    }
}

fn remedy_for(flaw: &Flaw) -> &'static str {
    match flaw {
        Flaw::Malformed | Flaw::Algorithm(_) | Flaw::NoSubject => {
            "At the provider, give the client that `oidc.clientId` names standard ID tokens: \
             signed with RS256 or ES256, and not encrypted."
        }
        Flaw::Signature | Flaw::Issuer(_) => {
            "Try again. If it lasts, check that `oidc.issuer` is the issuer of this client's \
             tokens, and that the provider knows itself by one address only."
        }
        Flaw::Audience(_) | Flaw::Party(_) => {
            "Check `oidc.clientId`, and any rule at the provider that changes `aud` or `azp`."
        }
        Flaw::Expired | Flaw::Early => {
            "Check the clocks of Pooldeck's machine and of the provider. No setting mends this."
        }
        Flaw::Nonce => "Try again. If it lasts, the provider does not return the `nonce`.",
    }
}
