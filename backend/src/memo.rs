//! Answers that are remembered for a while, and worked out once however many ask at a time.

use crate::queues::Queues;
use parking_lot::Mutex;
use pooldeck_shared::time::Seconds;
use std::{collections::HashMap, ops::Range, time::Duration};

/// After this long behind someone who is asking the same, a caller asks for itself.
const TIMEOUT: Duration = Duration::from_secs(5);
/// How long an answer is still there for `last` after it has run out.
const KEPT_AFTERWARDS: Seconds = 60;

pub struct Memo<V> {
    answers: Mutex<Answers<V>>,
    queues: Queues,
}

struct Answers<V> {
    /// With the time in which each holds.
    by_key: HashMap<String, (V, Range<Seconds>)>,
    swept_at: Seconds,
}

impl<V> Default for Memo<V> {
    fn default() -> Self {
        let answers = Answers { by_key: HashMap::new(), swept_at: 0 };
        Self { answers: Mutex::new(answers), queues: Queues::default() }
    }
}

impl<V: Clone> Memo<V> {
    /// `ask` gives the answer and for how long it holds. A failure is not remembered.
    pub async fn get<E>(
        &self,
        key: String,
        now: impl Fn() -> Seconds,
        ask: impl Future<Output = Result<(V, Seconds), E>>,
    ) -> Result<V, E> {
        if let Some(answer) = self.current(&key, now()) {
            return Ok(answer);
        }
        let _my_turn = tokio::time::timeout(TIMEOUT, self.queues.wait_in(key.clone())).await;
        if let Some(answer) = self.current(&key, now()) {
            return Ok(answer);
        }
        let (answer, lifetime) = ask.await?;
        let now = now();
        let mut answers = self.answers.lock();
        if std::mem::replace(&mut answers.swept_at, now) != now {
            answers.by_key.retain(|_, (_, holds)| now < holds.end + KEPT_AFTERWARDS);
        }
        answers.by_key.insert(key, (answer.clone(), now..now + lifetime));
        Ok(answer)
    }

    /// The latest answer, though it may have run out.
    pub fn last(&self, key: &str) -> Option<V> {
        self.answers.lock().by_key.get(key).map(|(answer, _)| answer.clone())
    }

    fn current(&self, key: &str, now: Seconds) -> Option<V> {
        let answers = self.answers.lock();
        let (answer, holds) = answers.by_key.get(key)?;
        holds.contains(&now).then(|| answer.clone())
    }
}
