//! The changes of others that are incidents.

use super::{
    Database,
    error::Result,
    flight::AFTER_ALL,
    rows::{Table, json, parsed},
    storable,
    stored::Stored,
};
use pooldeck_shared::record::{Acknowledged, Harm, HarmfulChange};
use sqlx::{AnyConnection, AssertSqlSafe};

const HARMS: Table =
    Table { name: "harms", keys: &["id"], values: &["at", "change", "extent", "harm"] };

/// A change of Pooldeck's own has no row among those of others, and so is none.
pub(super) async fn store(
    connection: &mut AnyConnection,
    cluster: &str,
    harm: &Harm,
) -> Result<()> {
    let rows = "SELECT id FROM outside_changes \
        WHERE cluster = $1 AND pool = $2 AND id LIKE $3 ORDER BY id";
    let rows = sqlx::query_scalar(rows).bind(cluster).bind(storable(&harm.pool));
    let rows: Vec<String> = rows.bind(format!("%{}%", harm.id)).fetch_all(&mut *connection).await?;
    let row = rows.last().map(|change| {
        let [id, change] = [&harm.id, change].map(|text| text.as_str().into());
        vec![id, harm.at.into(), change, harm.extent().into(), json(harm)]
    });
    HARMS.put(connection, cluster, Vec::from_iter(row)).await
}

/// Which to read.
pub enum Harms<'a> {
    One(&'a str),
    Unacknowledged,
    Latest { before: Option<&'a str>, most: usize },
}

impl Database {
    /// Newest first.
    pub async fn harms(&self, cluster: &str, wanted: Harms<'_>) -> Result<Vec<HarmfulChange>> {
        let (condition, id, most) = match wanted {
            Harms::One(id) => ("harms.id = $2", id, 1),
            Harms::Unacknowledged => {
                ("harms.id < $2 AND acknowledged_extent < extent", AFTER_ALL, i64::MAX)
            }
            Harms::Latest { before, most } => {
                ("harms.id < $2", before.unwrap_or(AFTER_ALL), most as i64)
            }
        };
        let harms = format!(
            "SELECT harm, outside_changes.change, extent - acknowledged_extent, acknowledged_at, \
                acknowledged_by FROM harms JOIN outside_changes \
                ON outside_changes.cluster = harms.cluster AND outside_changes.id = harms.change \
             WHERE harms.cluster = $1 AND {condition} ORDER BY harms.id DESC LIMIT $3"
        );
        let harms =
            sqlx::query_as(AssertSqlSafe(harms)).bind(cluster).bind(storable(id)).bind(most);
        let harmful =
            |(harm, change, unacknowledged, at, user): (String, String, i64, i64, String)| {
                let acknowledged = (unacknowledged <= 0).then_some(Acknowledged { at, user });
                let Stored(change) = parsed(&change)?;
                Ok(HarmfulChange { harm: parsed(&harm)?, change, acknowledged })
            };
        self.read(async |pool| harms.fetch_all(&pool).await?.into_iter().map(harmful).collect())
            .await
    }

    /// As far as `extent`. Whoever was first stays on record.
    pub async fn acknowledge_harm(
        &self,
        cluster: &str,
        id: &str,
        extent: i64,
        by: &Acknowledged,
    ) -> Result<()> {
        let mark = "UPDATE harms SET acknowledged_extent = $3, acknowledged_at = $4, acknowledged_by = $5 \
            WHERE cluster = $1 AND id = $2 AND acknowledged_extent < $3 AND $3 <= extent";
        let mark = sqlx::query(mark).bind(cluster).bind(storable(id)).bind(extent).bind(by.at);
        self.execute(mark.bind(storable(&by.user))).await.map(drop)
    }
}
