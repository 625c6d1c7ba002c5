//! Follows what no view has, for one stream: the user's rights, tasks, or how far the history is.
//!
//! It asks in a task of its own, so that rows never wait for an access review or the database.

use crate::auth::Actor;
use std::time::Duration;
use tokio::sync::watch;

/// Asking is cheap: the answers behind it are remembered, and shared by all streams.
pub const USUAL_PACE: Duration = Duration::from_secs(2);

/// `None` until the first answer. It ends when the receiver is dropped.
pub fn follow<T, F>(
    mut actors: watch::Receiver<Actor>,
    pace: Duration,
    ask: impl Fn(Actor) -> F + Send + 'static,
) -> watch::Receiver<Option<T>>
where
    T: PartialEq + Send + Sync + 'static,
    F: Future<Output = T> + Send,
{
    let (answers, receiver) = watch::channel(None);
    tokio::spawn(async move {
        loop {
            let actor = actors.borrow_and_update().clone();
            // Unboxed, its tens of kilobytes would be held while it waits too.
            let answer = Some(Box::pin(ask(actor)).await);
            if *answers.borrow() != answer {
                answers.send_replace(answer);
            }
            tokio::select! {
                () = answers.closed() => return,
                Ok(()) = actors.changed() => {}
                () = tokio::time::sleep(pace) => {}
            }
        }
    });
    receiver
}

/// Waits for its next answer, which never comes without a follower.
pub async fn changed<T>(follower: &mut Option<watch::Receiver<T>>) {
    if let Some(answers) = follower
        && answers.changed().await.is_ok()
    {
        return;
    }
    std::future::pending().await
}

pub fn latest<T: Clone>(follower: &Option<watch::Receiver<Option<T>>>) -> Option<T> {
    follower.as_ref()?.borrow().clone()
}
