//! Checks a signed token. Its claims stay JSON: providers bend the standard types of claims that
//! Pooldeck does not even use, and a typed reader refuses the whole token for that.

use super::{discovery::Document, fault::Flaw, quote::one_line};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use openidconnect::{
    JsonWebKey, JwsSigningAlgorithm,
    core::{CoreJsonWebKeySet, CoreJwsSigningAlgorithm},
};
use pooldeck_shared::time::Seconds;
use serde_json::{Map, Value};

/// A token is used the moment it is made, by a provider whose clock may be a little ahead.
const CLOCK_SKEW: Seconds = 30;

/// The claims, if one of these keys signed them.
pub fn open(token: &str, keys: &CoreJsonWebKeySet) -> Result<Value, Flaw> {
    let (message, signature) = token.rsplit_once('.').ok_or(Flaw::Malformed)?;
    let (header, payload) = message.split_once('.').ok_or(Flaw::Malformed)?;
    let header = object(header).ok_or(Flaw::Malformed)?;
    let claims = object(payload).ok_or(Flaw::Malformed)?;
    let signature = BASE64.decode(signature).map_err(|_| Flaw::Malformed)?;
    // It names extensions that must be understood, and Pooldeck knows none.
    if !header["crit"].is_null() {
        return Err(Flaw::Malformed);
    }
    let algorithm = match serde_json::from_value::<CoreJwsSigningAlgorithm>(header["alg"].clone()) {
        Ok(known) if known.key_type().is_some() && !known.uses_shared_secret() => known,
        _ => return Err(Flaw::Algorithm(text(&header["alg"]))),
    };
    let key_id = header["kid"].as_str();
    let is_signed = keys.keys().iter().any(|key| {
        let is_named = key_id.is_none() || key_id == key.key_id().map(|id| id.as_str());
        is_named && key.verify_signature(&algorithm, message.as_bytes(), &signature).is_ok()
    });
    if is_signed { Ok(claims) } else { Err(Flaw::Signature) }
}

fn object(encoded: &str) -> Option<Value> {
    let bytes = BASE64.decode(encoded).ok()?;
    serde_json::from_slice::<Map<String, Value>>(&bytes).ok().map(Value::Object)
}

fn text(value: &Value) -> String {
    one_line(value.as_str().unwrap_or("nothing"))
}

/// What every token must satisfy.
pub fn check(
    claims: &Value,
    provider: &Document,
    audience: &str,
    now: Seconds,
) -> Result<(), Flaw> {
    if !claims["iss"].as_str().is_some_and(|issuer| provider.has_issuer(issuer)) {
        return Err(Flaw::Issuer(text(&claims["iss"])));
    }
    if !one_or_many(&claims["aud"]).any(|named| named == audience) {
        return Err(Flaw::Audience(audience.into()));
    }
    if seconds(&claims["exp"]).is_none_or(|expires| expires <= now) {
        return Err(Flaw::Expired);
    }
    let starts = &claims["nbf"];
    if !starts.is_null() && seconds(starts).is_none_or(|starts| starts > now + CLOCK_SKEW) {
        return Err(Flaw::Early);
    }
    if claims["sub"].as_str().is_none_or(str::is_empty) {
        return Err(Flaw::NoSubject);
    }
    Ok(())
}

/// For ID tokens only: a script's token is rightly issued to the script's own client.
pub fn check_party(claims: &Value, client_id: &str) -> Result<(), Flaw> {
    let party = &claims["azp"];
    if party.is_null() || party == client_id { Ok(()) } else { Err(Flaw::Party(text(party))) }
}

fn seconds(time: &Value) -> Option<Seconds> {
    time.as_f64().map(|seconds| seconds as Seconds)
}

/// The strings of a claim that is either a string or a list.
pub fn one_or_many(claim: &Value) -> impl Iterator<Item = &str> {
    let values = claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice);
    values.iter().filter_map(Value::as_str)
}
