//! The audit line of a proposal, or of a write that is refused before it reaches the engine, which
//! logs the rest.

use super::{App, failure::Failure};
use crate::changes::{ChangeError, Ending, Note, Outcome};
use axum::{
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use parking_lot::Mutex;
use pooldeck_shared::api::Problem;
use std::sync::Arc;

/// Filled in as a request goes along. Empty once it needs no line from here.
#[derive(Clone, Default)]
pub struct Attempt(Arc<Mutex<Option<Note>>>);

impl Attempt {
    pub fn note(&self, fill: impl FnOnce(&mut Note)) {
        if let Some(note) = &mut *self.0.lock() {
            fill(note);
        }
    }

    /// The request's method and path.
    pub fn origin(&self) -> String {
        self.0.lock().as_ref().map(|note| note.request.clone()).unwrap_or_default()
    }

    /// It only reads, or the engine logs it.
    pub fn needs_no_line(&self) {
        self.0.lock().take();
    }
}

pub async fn log_refusals(
    State(app): State<Arc<App>>,
    mut request: Request,
    next: Next,
) -> Response {
    let attempt = Attempt::default();
    request.extensions_mut().insert(attempt.clone());
    if request.method().is_safe() || !request.uri().path().starts_with("/api/") {
        return next.run(request).await;
    }
    let origin = format!("{} {}", request.method(), request.uri().path());
    *attempt.0.lock() = Some(Note { request: origin, ..Note::default() });
    // In its own task, a refusal is logged even if the client goes away.
    let task = tokio::spawn(async move {
        let response = next.run(request).await;
        let note = attempt.0.lock().take();
        if let Some(note) = note {
            app.engine.log_unsent(&note, &ending(&response)).await;
        }
        response
    });
    task.await.unwrap_or_else(|_| Failure::Change(ChangeError::OutcomeUnknown).into_response())
}

fn ending(response: &Response) -> Ending {
    let status = response.status();
    let outcome = match status.as_u16() {
        ..300 => Outcome::Done,
        300..500 => Outcome::Refused,
        504 => Outcome::Unknown,
        _ => Outcome::Failed,
    };
    Ending {
        outcome,
        status: status.as_u16(),
        detail: response.extensions().get::<Problem>().map(|problem| problem.detail.clone()),
    }
}
