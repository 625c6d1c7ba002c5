//! Live updates: a snapshot, then only what changed.
//!
//! Pages use a WebSocket, because a browser gives all its tabs only six HTTP/1.1 connections to a
//! host.

use super::{
    App,
    extract::{InCluster, Params},
    failure::Result,
    reader::Reader,
    topics::{NodeFilter, Topic},
};
use crate::auth::{Actor, Credentials};
use axum::{
    Extension,
    body::Bytes,
    extract::{
        State,
        ws::{Message, WebSocket, WebSocketUpgrade, rejection::WebSocketUpgradeRejection},
    },
    response::{IntoResponse, Response, Sse, sse},
};
use flate2::{Compression, write::GzEncoder};
use futures::{Stream, StreamExt};
use std::{cell::RefCell, convert::Infallible, io::Write, sync::Arc, time::Duration};

const COMPRESS_ABOVE: usize = 2048;
const STUCK: Duration = Duration::from_secs(30);

/// `Err` for a request that does not ask for a WebSocket.
pub type Upgrade = Result<WebSocketUpgrade, WebSocketUpgradeRejection>;

/// A topic's rows and then their changes, as server-sent events or over a WebSocket.
#[utoipa::path(
    get,
    path = "/api/v1/clusters/{cluster}/stream",
    params(InCluster, Topic, NodeFilter),
    responses((status = 200, content_type = "text/event-stream")),
)]
pub async fn stream(
    State(app): State<Arc<App>>,
    actor: Actor,
    Extension(credentials): Extension<Credentials>,
    Params(topic): Params<Topic>,
    Params(filter): Params<NodeFilter>,
    upgrade: Upgrade,
) -> Result<Response> {
    let reader = Reader::open(app.clone(), actor, credentials, topic, filter)?;
    let frames =
        futures::stream::unfold(reader, async |mut reader| Some((reader.next().await?, reader)));
    Ok(respond(&app, upgrade, frames))
}

/// Sends the frames until they end, or Pooldeck stops.
pub fn respond(
    app: &App,
    upgrade: Upgrade,
    frames: impl Stream<Item = String> + Send + 'static,
) -> Response {
    // Boxed, or each future that passes it on would hold a copy.
    let frames = frames.take_until(app.stopping.clone().cancelled_owned()).boxed();
    match upgrade {
        Ok(upgrade) => upgrade
            .read_buffer_size(1024)
            .max_message_size(1024)
            .on_upgrade(|socket| pump(socket, frames)),
        Err(_) => {
            let events = frames.map(|frame| Ok::<_, Infallible>(sse::Event::default().data(frame)));
            ([("x-accel-buffering", "no")], Sse::new(events)).into_response()
        }
    }
}

async fn pump(mut socket: WebSocket, mut frames: impl Stream<Item = String> + Unpin) {
    loop {
        tokio::select! {
            frame = frames.next() => {
                let Some(message) = frame.and_then(message) else { break };
                if !matches!(tokio::time::timeout(STUCK, socket.send(message)).await, Ok(Ok(()))) {
                    return;
                }
            }
            received = socket.recv() => if !matches!(received, Some(Ok(_))) { return },
        }
    }
    let _ = tokio::time::timeout(STUCK, socket.send(Message::Close(None))).await;
}

/// Large frames go as gzip, in a binary message.
fn message(frame: String) -> Option<Message> {
    if frame.len() <= COMPRESS_ABOVE {
        return Some(frame.into());
    }
    thread_local! {
        /// Streams that go in step send the same frame one after the other.
        static LAST: RefCell<(String, Bytes)> = RefCell::default();
    }
    LAST.with_borrow_mut(|last| {
        if last.0 != frame {
            let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
            gzip.write_all(frame.as_bytes()).ok()?;
            *last = (frame, gzip.finish().ok()?.into());
        }
        Some(Message::Binary(last.1.clone()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::read_to_string;

    /// The first list of pools counts towards the first download, which has little to spare.
    #[test]
    fn a_large_frame_arrives_whole_and_smaller_than_quick_compression_makes_it() {
        let row = |n: u32| format!(r#"{{"name":"pool-{n}","uid":"{}","nodes":10}}"#, n * 7919);
        let frame = Vec::from_iter((0..250).map(row)).join(",");
        let Some(Message::Binary(sent)) = message(frame.clone()) else { panic!("not compressed") };
        assert_eq!(read_to_string(flate2::read::GzDecoder::new(&*sent)).unwrap(), frame);

        let mut quick = GzEncoder::new(Vec::new(), Compression::new(2));
        quick.write_all(frame.as_bytes()).unwrap();
        assert!(sent.len() < quick.finish().unwrap().len());
    }
}
