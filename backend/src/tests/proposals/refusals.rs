//! A forge's errors and rate limits. The replies are those of GitHub's "Troubleshooting the REST
//! API", and of GitLab's "REST API troubleshooting" and its page on rate limits. One client reads
//! them for all forges.

use super::{
    Site, TestDatabase,
    forge::{Reply, TOKEN},
};
use serde_json::{Value, json};

fn reply(status: u16, headers: &[(&'static str, &str)], body: Value) -> Reply {
    let headers = headers.iter().map(|(name, value)| (*name, value.to_string())).collect();
    (status, headers, body.as_str().map_or(body.to_string(), String::from))
}

impl Site {
    async fn refusal_of_proposing(&self) -> (u16, String) {
        let answer = self.send("ada", self.edit(json!({ "targetNodes": 3 })).await).await;
        (answer.status, answer.body["detail"].as_str().unwrap_or_default().into())
    }
}

#[tokio::test]
async fn the_forges_own_cause_is_shown() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database, 2, 2).await;
    let errors = json!([
        { "resource": "PullRequest", "code": "custom", "message": "No commits between main and x" },
        { "resource": "PullRequest", "field": "base", "code": "invalid" },
    ]);
    let scope = json!({
        "error": "insufficient_scope",
        "error_description": "The request requires higher privileges than provided by the access token.",
        "scope": "api",
    });
    let forbidden = json!({ "message": "Resource not accessible by personal access token" });
    for (status, body, cause) in [
        (
            422,
            json!({ "message": "Validation Failed", "errors": errors }),
            "Validation Failed. No commits between main and x. base: invalid.",
        ),
        (400, json!({ "error": "title is missing" }), "400: title is missing."),
        (400, json!({ "message": { "title": ["is too long"] } }), "title: is too long."),
        (409, json!({ "message": ["One", "Two"] }), "One. Two."),
        (403, scope, "by the access token. The scope needed is api."),
        (403, forbidden, "personal access token. The token needs the rights"),
        (401, json!({ "errors": [format!("unknown: {TOKEN}")] }), "unknown: (the token)."),
        (502, json!("<html>"), "502: Bad Gateway."),
    ] {
        let refusal = reply(status, &[("x-ratelimit-remaining", "4999")], body);
        site.forge.state().refusals.push_back(("GET", refusal));
        let (status, detail) = site.refusal_of_proposing().await;
        assert!(status == 502 && detail.contains(cause), "{detail}");
    }
}

#[tokio::test]
async fn under_a_rate_limit_nothing_is_sent_until_the_wait_is_over() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database, 2, 2).await;
    let primary = json!({ "message": "API rate limit exceeded for user ID 1." });
    let secondary = json!({ "message": "You have exceeded a secondary rate limit." });
    for (status, header, body, wait) in [
        (403, "x-ratelimit-reset", &primary, 1830),
        (429, "x-ratelimit-reset", &primary, 630),
        (403, "retry-after", &secondary, 150),
        (403, "none", &secondary, 60),
        (429, "retry-after", &json!("Retry later\n"), 150),
        (429, "date", &json!(""), 330),
    ] {
        let end = site.world.clock.now() + wait;
        let date = jiff::Timestamp::from_second(end).unwrap().strftime("%a, %d %b %Y %T GMT");
        let (reset, seconds, date) = (end.to_string(), wait.to_string(), date.to_string());
        let headers = match header {
            "x-ratelimit-reset" => vec![("x-ratelimit-remaining", "0"), (header, reset.as_str())],
            "retry-after" => vec![(header, seconds.as_str())],
            "date" => vec![("retry-after", date.as_str())],
            _ => vec![],
        };
        site.forge.state().refusals.push_back(("GET", reply(status, &headers, body.clone())));
        let (status, detail) = site.refusal_of_proposing().await;
        assert!(status == 503 && detail.contains("asks Pooldeck to wait"), "{detail}");
        assert!(detail.contains(body["message"].as_str().unwrap_or("Too Many Requests")));

        let calls = site.forge.state().answered.len();
        site.world.clock.advance(wait - 40);
        let route = "/api/v1/clusters/test/pools/p/proposals";
        let response = site.replica.respond("GET", route, Value::Null).await.unwrap();
        let left: i64 = response.headers()["retry-after"].to_str().unwrap().parse().unwrap();
        assert!(response.status() == 503 && left <= 41, "{header}: {left}");
        assert_eq!(site.forge.state().answered.len(), calls);
        site.world.clock.advance(41);
        site.page().await;
    }
}

#[tokio::test]
async fn a_short_wait_is_sat_out_for_reads_and_writes() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database, 2, 2).await;
    for call in ["GET branches", "POST git/refs", "POST pulls"] {
        let refusal = reply(429, &[("retry-after", "0")], json!("Retry later\n"));
        site.forge.state().refusals.push_back((call, refusal));
    }
    assert_eq!(site.propose_target("ada", 3).await["request"]["number"], 1);
    assert!(site.forge.state().refusals.is_empty());
}

#[tokio::test]
async fn polls_are_conditional() {
    let database = TestDatabase::sqlite();
    let site = Site::new(&database, 1, 2).await;
    site.propose_target("ada", 3).await;
    let first = site.page().await;
    site.forge.state().answered.clear();
    assert_eq!(site.page().await, first);
    assert_eq!(site.forge.state().answered, [304, 304, 304]);
    site.forge.close(1);
    assert_eq!(site.page().await["requests"][0]["state"], "closed");
}
