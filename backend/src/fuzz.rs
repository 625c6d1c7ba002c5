//! What must hold for any bytes. The targets in `fuzz/` and the seeded tests both call these.

use crate::{http::CONTRACT, settings::Settings};
use pooldeck_shared::{
    api::{
        CwicRequest, Deletion, Edit, NewPool, NodeActionRequest, PoolFile, PoolSync,
        ProposalRequest, SetAside, TaskDecision, TaskPause, TaskRequest,
    },
    record::Acknowledgement,
    workloads::pod_spec::Wish,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

/// Each type of body either refuses it in plain words, or takes in all that it says.
pub fn request(body: &[u8]) {
    read_as::<Acknowledgement>("POST", "/incidents/{id}/acknowledgement", body);
    read_as::<CwicRequest>("POST", "/pools/{name}/cwic", body);
    read_as::<Deletion>("DELETE", "/pools/{name}", body);
    read_as::<Edit>("PUT", "/pools/{name}/manifest", body);
    read_as::<NewPool>("POST", "/pools", body);
    read_as::<NodeActionRequest>("POST", "/node-actions", body);
    read_as::<PoolFile>("POST", "/plans", body);
    read_as::<PoolSync>("POST", "/sync-plan", body);
    read_as::<ProposalRequest>("POST", "/pools/{name}/proposals", body);
    read_as::<SetAside>("PUT", "/nodes/{name}/aside", body);
    read_as::<TaskDecision>("POST", "/tasks/{id}/cancel", body);
    read_as::<TaskPause>("POST", "/tasks/{id}/pause", body);
    read_as::<TaskRequest>("POST", "/tasks", body);
    read_as::<Wish>("POST", "/placement", body);
}

fn read_as<T: DeserializeOwned + Serialize>(method: &str, route: &str, body: &[u8]) {
    let route = CONTRACT.route(method, &format!("/api/v1/clusters/{{cluster}}{route}"));
    match route.read::<T>(body) {
        Ok(request) => {
            let mut sent: Value = serde_json::from_slice(body).expect("only JSON is read");
            sent.as_object_mut().expect("only a map is read").remove("reviewed");
            assert_kept(&sent, &serde_json::to_value(request).expect("a request is JSON"));
        }
        Err(message) => assert_plain(&message, body),
    }
}

/// What says nothing need not be written again.
fn assert_kept(sent: &Value, kept: &Value) {
    match sent {
        Value::Object(map) => map.iter().for_each(|(name, value)| assert_kept(value, &kept[name])),
        Value::Array(list) => {
            list.iter().enumerate().for_each(|(index, item)| assert_kept(item, &kept[index]))
        }
        _ => assert!(
            sent == kept || (kept.is_null() && (sent == false || sent == "")),
            "{sent} became {kept}"
        ),
    }
}

/// A settings file is refused in plain words, or all that is derived from it can be.
pub fn settings(file: &[u8]) {
    let used = Settings::parse(file).and_then(|settings| {
        settings.prices_in("test", &settings.catalog()?, 0);
        settings.check_reserved_clusters(&["test"])?;
        settings.check_access(true, &["test"])
    });
    if let Err(error) = used {
        assert_plain(&format!("{error:#}"), file);
    }
}

fn assert_plain(message: &str, input: &[u8]) {
    let input = String::from_utf8_lossy(input).replace('\0', "");
    // A message may quote the input, in which an escape can spell anything.
    let is_quoted = |word: &str| input.contains(word.trim()) || input.contains('\\');
    // The name of an instance type can have it.
    let message = message.replace("-i64-", "");
    for word in [
        "u16",
        "u32",
        "u64",
        "i32",
        "i64",
        "f64",
        "usize",
        " struct ",
        "invalid type",
        "invalid length",
        "unknown variant",
        "unknown field",
        "missing field",
        ".? ",
    ] {
        assert!(!message.contains(word) || is_quoted(word), "{message}");
    }
}
