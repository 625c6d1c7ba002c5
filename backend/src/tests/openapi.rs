//! `docs/openapi.json` is a snapshot, so that each change to the API shows in a diff.

use super::{replica::Replica, world::World};
use crate::database::Location;
use axum::body::to_bytes;
use serde_json::Value;

const SNAPSHOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/openapi.json");

#[tokio::test]
async fn the_openapi_document_is_the_one_that_was_reviewed() {
    let world = World::new().await;
    let replica = Replica::start(&world, Location::Memory { for_want_of_folder: None }).await;
    let answer = replica.respond("GET", "/api/v1/openapi.json", Value::Null).await.unwrap();
    let body = to_bytes(answer.into_body(), usize::MAX).await.unwrap();
    let served = format!("{:#}\n", serde_json::from_slice::<Value>(&body).unwrap());
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        std::fs::write(SNAPSHOT, &served).unwrap();
    }
    assert!(
        std::fs::read_to_string(SNAPSHOT).unwrap() == served,
        "The API has changed. Run the tests with INSTA_UPDATE=always, and read the diff of \
         docs/openapi.json. A break needs an entry in CHANGELOG.md."
    );
}
