//! Whether each connection to PostgreSQL is a session of its own.
//!
//! The migration's lock, the time limits and prepared statements all belong to a session. A pooler
//! in transaction mode hands one from connection to connection, and does not say so.

use super::{DatabaseError, error::Result};
use sqlx::{AnyConnection, Connection, Row};

/// The pooler's other clients can make one round look right by chance.
const ROUNDS: usize = 4;

pub(super) async fn check_sessions(mut one: AnyConnection, mut other: AnyConnection) -> Result<()> {
    // Whichever free session a pooler picks, it gives both the same or gives one a second.
    let first = session_of(&mut one).await?;
    let mut is_shared = false;
    for _ in 0..ROUNDS {
        is_shared = is_shared
            || session_of(&mut other).await? == first
            || session_of(&mut one).await? != first
            || session_of(&mut one).await? != first;
    }
    one.close().await?;
    other.close().await?;
    if is_shared { Err(DatabaseError::SharedSessions) } else { Ok(()) }
}

/// Without a prepared statement, which would stay behind in a shared session.
async fn session_of(connection: &mut AnyConnection) -> Result<i32> {
    Ok(sqlx::raw_sql("SELECT pg_backend_pid()").fetch_one(connection).await?.try_get(0)?)
}
