//! Many rows in few statements, and the JSON that rows hold.

use super::{DatabaseError, error::Result};
use serde::{
    Deserializer, Serialize,
    de::{DeserializeOwned, SeqAccess, Visitor},
};
use sqlx::{AnyConnection, AssertSqlSafe};
use std::marker::PhantomData;

/// SQLite finds each parameter by searching them all, so a longer statement costs more for a row.
pub const ROWS_AT_ONCE: usize = 64;
/// In a column `ended`, for what has not.
pub const NEVER: i64 = i64::MAX;

pub enum Cell {
    Text(String),
    Number(i64),
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(storable(text))
    }
}

impl From<i64> for Cell {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

/// PostgreSQL's text cannot hold NUL, and a pool's key may come from a URL.
pub fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

pub fn json(value: &impl Serialize) -> Cell {
    Cell::Text(serde_json::to_string(value).unwrap_or_default())
}

pub fn parsed<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| DatabaseError::Other(error.into()))
}

/// For a list whose items take several times the memory of their text.
pub fn each_parsed<T: DeserializeOwned>(list: &str, take: impl FnMut(T)) -> Result<()> {
    let visited = serde_json::Deserializer::from_str(list).deserialize_seq(Each(take, PhantomData));
    visited.map_err(|error| DatabaseError::Other(error.into()))
}

struct Each<F, T>(F, PhantomData<T>);

impl<'de, F: FnMut(T), T: DeserializeOwned> Visitor<'de> for Each<F, T> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            self.0(item);
        }
        Ok(())
    }
}

/// A table whose first column is the cluster.
pub struct Table {
    pub name: &'static str,
    /// With the cluster, they are its primary key.
    pub keys: &'static [&'static str],
    pub values: &'static [&'static str],
}

impl Table {
    /// Each row has the keys and then the values. It replaces the values of one with its keys.
    pub async fn put(
        &self,
        connection: &mut AnyConnection,
        cluster: &str,
        rows: Vec<Vec<Cell>>,
    ) -> Result<()> {
        for chunk in rows.chunks(ROWS_AT_ONCE) {
            let mut query = sqlx::query(AssertSqlSafe(self.upsert(chunk.len()))).bind(cluster);
            for cell in chunk.iter().flatten() {
                query = match cell {
                    Cell::Text(text) => query.bind(text.as_str()),
                    Cell::Number(number) => query.bind(*number),
                };
            }
            // Each count of rows is another statement, and they would crowd out the rest.
            let is_common = [1, ROWS_AT_ONCE].contains(&chunk.len());
            query.persistent(is_common).execute(&mut *connection).await?;
        }
        Ok(())
    }

    fn upsert(&self, rows: usize) -> String {
        let columns = [self.keys, self.values].concat();
        let row = |row: usize| {
            let first = 2 + row * columns.len();
            let places: Vec<_> = (first..first + columns.len()).map(|n| format!("${n}")).collect();
            format!("($1, {})", places.join(", "))
        };
        let updates: Vec<_> = self.values.iter().map(|n| format!("{n} = excluded.{n}")).collect();
        let action = match updates.is_empty() {
            true => "NOTHING".into(),
            false => format!("UPDATE SET {}", updates.join(", ")),
        };
        format!(
            "INSERT INTO {} (cluster, {}) VALUES {} ON CONFLICT (cluster, {}) DO {action}",
            self.name,
            columns.join(", "),
            (0..rows).map(row).collect::<Vec<_>>().join(", "),
            self.keys.join(", "),
        )
    }
}
