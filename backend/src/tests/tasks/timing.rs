//! Later starts, windows and freezes.

use super::{MEMORY, Site, codes, drain, rollout};
use crate::settings::Settings;
use pooldeck_shared::time::{DAY, HOUR, MINUTE, Seconds, parse_timestamp, timestamp};
use serde_json::{Value, json};

const ROLES: &str =
    r#"[{ "role": "admin", "users": ["on-call"] }, { "role": "operator", "groups": ["ops"] }]"#;

/// A site whose clock stands at half past the hour, with settings that are made from that hour.
async fn site_at_half_past(size: usize, settings: impl Fn(Seconds) -> Value) -> (Site, Seconds) {
    let mut site = Site::new(size).await;
    let clock = site.cks.world.clock.clone();
    let hour = (clock.now() / HOUR + 1) * HOUR;
    site.restart(MEMORY, settings(hour), 0).await;
    clock.advance(hour + 30 * MINUTE - clock.now());
    (site, hour)
}

/// Every day, from the hour after this one.
fn daily(hour: Seconds, hours: f64) -> Value {
    let cron = format!("0 {} * * *", (hour / HOUR + 1) % 24);
    json!({ "windows": [{ "name": "nights", "cron": cron, "hours": hours, "timeZone": "UTC" }] })
}

#[tokio::test]
async fn it_starts_no_earlier_than_it_is_told() {
    let mut site = Site::new(1).await;
    let start = timestamp(site.cks.world.clock.now() + HOUR);
    let id = site.start(drain(&site.nodes, json!({ "notBefore": start }))).await;
    site.wait(HOUR - MINUTE).await;
    site.until(&id, "waiting", "when it is to start").await;
    assert_eq!(site.cks.cordoned().await, [""; 0]);
    site.until(&id, "done", "").await;
    for (more, cause) in
        [(json!({ "notBefore": "tonight" }), "RFC 3339"), (json!({ "window": "x" }), "no window x")]
    {
        assert!(site.refusal(drain(&site.nodes, more)).await.contains(cause));
    }
}

#[tokio::test]
async fn a_rollout_begins_no_reboot_that_would_outlast_its_window_and_its_estimate_counts_that() {
    let (mut site, hour) = site_at_half_past(3, |hour| daily(hour, 1.5)).await;
    site.cks.stage_driver("595").await;
    let id = site.start(rollout(json!({ "window": "nights", "atOnce": 1 }))).await;
    site.until(&id, "waiting", "for its window, nights").await;
    // At an hour for each reboot, one fits in a night.
    let end = site.task(&id).await["earliestEnd"].as_i64().unwrap();
    assert_eq!(end, hour + 2 * DAY + 2 * HOUR + MINUTE);

    for place in 0..3 {
        site.run_job(place).await;
    }
    site.wait(65 * MINUTE).await;
    site.cks.end("train-0").await;
    site.until(&id, "waiting", "for its window, nights").await;
    assert_eq!(site.cks.cordoned().await, [""; 0]);
}

#[tokio::test]
async fn a_rollout_runs_inside_its_window_and_one_that_is_too_short_is_refused() {
    let (mut site, _) = site_at_half_past(2, |hour| daily(hour, 2.0)).await;
    site.cks.stage_driver("595").await;
    let id = site.start(rollout(json!({ "window": "nights" }))).await;
    site.wait(29 * MINUTE).await;
    assert_eq!(site.cks.on_driver("595").await, [""; 0]);
    site.until(&id, "done", "Updated: p-000, p-001").await;

    let (mut site, _) = site_at_half_past(2, |hour| daily(hour, 0.5)).await;
    site.cks.stage_driver("595").await;
    assert!(
        site.refusal(rollout(json!({ "window": "nights" }))).await.contains("has no room for that")
    );
}

#[tokio::test]
async fn waiting_extends_its_access_by_at_most_14_days_and_the_review_says_so() {
    let mut site = Site::with(1, MEMORY, json!({ "taskAccessHours": 1 })).await;
    let after = |wait| {
        drain(&site.nodes, json!({ "notBefore": timestamp(site.cks.world.clock.now() + wait) }))
    };
    let title = async |wait| site.review(after(wait)).await["impact"]["effects"].to_string();
    assert!(title(14 * DAY).await.contains("It acts as you until"));
    assert!(title(14 * DAY + 2 * HOUR).await.contains("Its access lapses before it is done"));
    let id = site.start(after(3 * HOUR)).await;
    site.wait(3 * HOUR + 2 * MINUTE).await;
    site.until(&id, "done", "").await;
}

#[tokio::test]
async fn a_freeze_refuses_harm_stops_tasks_and_lets_an_admin_past_with_a_reason() {
    let settings = |hour| {
        let [from, to] = [hour + HOUR, hour + 2 * HOUR].map(timestamp);
        let freeze =
            json!({ "from": from, "to": to, "reason": "Launch", "pools": ["p", "r", "f*"] });
        json!({ "freezes": [freeze], "roles": serde_json::from_str::<Value>(ROLES).unwrap() })
    };
    let (mut site, _) = site_at_half_past(4, settings).await;
    site.cks.pool("q", 2, json!({})).await;
    site.cks.pool("r", 2, json!({})).await;
    site.run_job(0).await;
    site.run_job(1).await;
    let request = drain(&site.nodes[..1], json!({ "then": "reboot" }));
    assert!(codes(&site.review(request.clone()).await).contains(&"freeze"));
    let id = site.start(request).await;
    site.wait(31 * MINUTE).await;
    site.cks.end("train-0").await;
    site.until(&id, "waiting", "A freeze is on until").await;
    let notices = site.replica.notices().await;
    assert!(notices.contains("Launch") && notices.contains("A frozen pool does not exist"));

    let [operator, admin] = [["ada", "ops"], ["on-call", ""]];
    for (user, pool, target, reason, status) in [
        (operator, "r", 1, "needed", 403),
        (admin, "r", 1, "", 400),
        (operator, "q", 1, "", 200),
        (operator, "p", 5, "", 200),
        (admin, "r", 1, "needed", 200),
    ] {
        let mut edit = site.replica.draft(pool, json!({ "targetNodes": target })).await;
        edit["reason"] = reason.into();
        let answer =
            site.replica.call_as(user, "PUT", &format!("/pools/{pool}/manifest"), edit).await;
        assert_eq!(answer.status, status, "{user:?}, {pool}, {target}: {answer:?}");
    }
    let evicting = |reason| {
        drain(&site.nodes[1..2], json!({ "evict": true, "confirm": "p-001", "reason": reason }))
    };
    assert_eq!(site.replica.call_as(operator, "POST", "/tasks", evicting("now")).await.status, 409);
    assert!(site.refusal(evicting("")).await.contains("needs a reason"));
    assert!(site.review(evicting("now")).await.to_string().contains("It goes past a freeze"));
    let urgent = site.start(evicting("now")).await;
    site.until(&urgent, "done", "").await;
    assert!(site.task(&urgent).await.to_string().contains("on-call let it go past a freeze"));
    assert_eq!(site.task(&id).await["state"], "waiting");
    site.wait(HOUR).await;
    site.until(&id, "done", "").await;
}

#[test]
fn a_window_follows_its_time_zone_and_bad_settings_are_refused_by_name() {
    let window = |cron: &str, zone: &str| {
        format!("windows: [{{name: nights, cron: \"{cron}\", hours: 8, timeZone: {zone}}}]")
    };
    let settings = Settings::parse(window("0 22 * * 1-5", "Europe/Berlin").as_bytes()).unwrap();
    // Berlin changes its clocks on Sunday the 28th.
    let friday = parse_timestamp("2027-03-26T12:00:00Z").unwrap();
    let spans =
        settings.windows[0].spans(friday).unwrap().into_iter().filter(|it| it.from > friday);
    let starts = Vec::from_iter(spans.take(2).map(|span| timestamp(span.from)));
    assert_eq!(starts, ["2027-03-26T21:00:00Z", "2027-03-29T20:00:00Z"]);
    for (text, cause) in [
        (window("0 22 * * 1-5", "Europe/Berlim"), "not a time zone"),
        (window("22 * * 1-5", "UTC"), "five fields"),
        (window("0 22 31 2 *", "UTC"), "never comes round"),
        (window("0 25 * * *", "UTC"), "windows[0]"),
        ("freezes: [{from: 2027-03-01, to: 2027-03-08, reason: x}]".into(), "with its offset"),
        (
            r#"freezes: [{from: "2027-03-08T00:00:00Z", to: "2027-03-01T00:00:00Z", reason: x}]"#
                .into(),
            "later than",
        ),
    ] {
        let error = format!("{:#}", Settings::parse(text.as_bytes()).err().unwrap());
        assert!(error.contains(cause), "{error}");
    }
}
