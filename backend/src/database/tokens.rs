//! Users' tokens, by the hashes of their secrets.
//!
//! A backup can have a token that was revoked since, so a row alone is not enough. Beside a SQLite
//! file each token has an empty file, which no backup has. In PostgreSQL it names its copy.

use super::{Database, error::Result, rows::parsed, storable};
use pooldeck_shared::{
    api::Token,
    time::{MINUTE, Seconds},
};
use serde_json::json;
use sqlx::AssertSqlSafe;
use std::{fs, path::PathBuf};

pub struct StoredToken {
    pub token: Token,
    pub owner: String,
    /// The time and the groups of its owner's own last request.
    pub owner_seen: Seconds,
    pub owner_groups: Vec<String>,
}

type Row = (String, String, String, Seconds, Seconds, Seconds, String, Seconds, String);

fn parse(row: Row) -> Result<StoredToken> {
    let (id, name, scope, created, expires, used, owner, owner_seen, groups) = row;
    let (scope, last_used) = (parsed(&json!(scope).to_string())?, (used > 0).then_some(used));
    let token = Token { id, name, scope, created, expires, last_used };
    Ok(StoredToken { token, owner, owner_seen, owner_groups: parsed(&groups)? })
}

impl Database {
    fn witness_of_token(&self, id: &str) -> Option<PathBuf> {
        Some(self.location.file()?.with_file_name(format!("token-{id}")))
    }

    async fn home_of_tokens(&self) -> Result<String> {
        if self.is_shared() { self.home().await } else { Ok(String::new()) }
    }

    async fn tokens_by(&self, column: &'static str, value: &str) -> Result<Vec<StoredToken>> {
        let select = format!(
            "SELECT id, name, scope, created, expires, last_used, owner, owner_seen, owner_groups \
             FROM tokens WHERE {column} = $1 AND home = $2 ORDER BY created DESC, name"
        );
        let select = sqlx::query_as(AssertSqlSafe(select)).bind(storable(value));
        let select = select.bind(self.home_of_tokens().await?);
        let is_witnessed = |row: &Row| self.witness_of_token(&row.0).is_none_or(|it| it.exists());
        self.read(async |pool| {
            select.fetch_all(&pool).await?.into_iter().filter(is_witnessed).map(parse).collect()
        })
        .await
    }

    pub async fn token(&self, hash: &str) -> Result<Option<StoredToken>> {
        Ok(self.tokens_by("hash", hash).await?.pop())
    }

    /// Newest first.
    pub async fn tokens_of(&self, owner: &str) -> Result<Vec<Token>> {
        Ok(self.tokens_by("owner", owner).await?.into_iter().map(|stored| stored.token).collect())
    }

    /// `false` if its owner has one of that name.
    pub async fn add_token(&self, hash: &str, stored: &StoredToken) -> Result<bool> {
        let StoredToken { token, owner, owner_seen, owner_groups } = stored;
        // One that no longer counts gives up its name.
        let namesake = sqlx::query_scalar("SELECT id FROM tokens WHERE owner = $1 AND name = $2");
        let namesake = namesake.bind(storable(owner)).bind(&token.name);
        let namesake: Option<String> =
            self.read(async |pool| Ok(namesake.fetch_optional(&pool).await?)).await?;
        if let Some(id) = namesake {
            if !self.tokens_by("id", &id).await?.is_empty() {
                return Ok(false);
            }
            self.delete_token(&id).await?;
        }
        if let Some(witness) = self.witness_of_token(&token.id) {
            fs::write(witness, "").map_err(sqlx::Error::from)?;
        }
        let add = "INSERT INTO tokens \
                (id, hash, owner, name, scope, created, expires, last_used, owner_seen, owner_groups, home) \
            VALUES ($1, $2, $3, $4, $5, $6, $7, 0, $8, $9, $10) ON CONFLICT DO NOTHING";
        let add =
            sqlx::query(add).bind(&token.id).bind(hash).bind(storable(owner)).bind(&token.name);
        let add = add.bind(token.scope.to_string()).bind(token.created).bind(token.expires);
        let add = add.bind(owner_seen).bind(json!(owner_groups).to_string());
        Ok(self.execute(add.bind(self.home_of_tokens().await?)).await? == 1)
    }

    pub async fn delete_token(&self, id: &str) -> Result<()> {
        self.execute(sqlx::query("DELETE FROM tokens WHERE id = $1").bind(id)).await?;
        if let Some(witness) = self.witness_of_token(id).filter(|it| it.exists()) {
            fs::remove_file(witness).map_err(sqlx::Error::from)?;
        }
        Ok(())
    }

    pub async fn note_use_of_token(&self, id: &str, at: Seconds) -> Result<()> {
        let note = sqlx::query("UPDATE tokens SET last_used = $2 WHERE id = $1");
        self.execute(note.bind(id).bind(at)).await.map(drop)
    }

    /// Unless their tokens know of a later request.
    pub async fn note_owner(&self, owner: &str, groups: &[String], at: Seconds) -> Result<()> {
        let note = "UPDATE tokens SET owner_groups = $2, owner_seen = $3 \
            WHERE owner = $1 AND (owner_seen <= $3 OR owner_seen > $4)";
        let note = sqlx::query(note).bind(storable(owner)).bind(json!(groups).to_string());
        // A time in the future came from a wrong clock.
        self.execute(note.bind(at).bind(self.clock.now() + MINUTE)).await.map(drop)
    }
}
