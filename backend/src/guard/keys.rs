//! The guard's certificate, and the secret by which it knows an API server.
//!
//! Whatever no file gives, Pooldeck makes. The replicas share an authority through a Secret, and
//! each signs a certificate of its own with it.

use crate::{
    auth::random_token,
    k8s::{Collection, Connection, Mode},
    settings::{GuardSettings, read_secret},
};
use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD, prelude::BASE64_URL_SAFE_NO_PAD};
use pooldeck_shared::time::{DAY, Seconds};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
};
use ring::hmac;
use serde_json::{Value, json};
use std::{fs, path::Path};

const SHORTEST_SECRET: usize = 16;
const CERTIFICATE_LASTS: Seconds = 30 * DAY;
/// It is renewed at half of this, with the same key, so that old and new certificates hold under both.
const AUTHORITY_LASTS: Seconds = 3650 * DAY;

/// The certificates and the key are in PEM.
pub struct Keys {
    pub secret: String,
    /// `None` leaves it to cert-manager, or to the API server's own roots.
    pub authority: Option<Vec<u8>>,
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

/// The entries of the Secret.
struct Kept {
    secret: String,
    authority: String,
    authority_key: String,
}

impl Keys {
    /// `home` is the first cluster, and Pooldeck's namespace in it.
    pub async fn load(
        own: &GuardSettings,
        home: Option<(&Connection, &str)>,
        now: Seconds,
    ) -> Result<Self> {
        let read =
            |path: &Path| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
        let mut keys = Self {
            secret: String::new(),
            authority: None,
            certificate: Vec::new(),
            key: Vec::new(),
        };
        if let (Some(service), Some((connection, namespace))) = (&own.service, home) {
            let name = format!("{service}-guard");
            let kept = Kept::read(connection, namespace, &name, now).await;
            let kept =
                kept.with_context(|| format!("cannot use the Secret {name} in {namespace}"))?;
            if own.cert_file.is_none() {
                let hosts = own.host()?.into_iter().chain([format!("{service}.{namespace}.svc")]);
                (keys.certificate, keys.key) = kept.sign(hosts.collect(), now)?;
                keys.authority = Some(kept.authority.into());
            }
            keys.secret = kept.secret;
        }
        if let Some(path) = &own.secret_file {
            keys.secret = read_secret(path, SHORTEST_SECRET)?;
        }
        if let (Some(certificate), Some(key)) = (&own.cert_file, &own.key_file) {
            (keys.certificate, keys.key) = (read(certificate)?, read(key)?);
            keys.authority = own.ca_file.as_deref().map(read).transpose()?;
        }
        Ok(keys)
    }
}

/// The path that the API server of this cluster calls. Whoever reads it in one cluster cannot tell
/// another's. Without `cluster` it is for a Pooldeck that has only one.
pub fn path_for(secret: &str, cluster: Option<&str>) -> String {
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
    let tag = hmac::sign(&key, cluster.unwrap_or_default().as_bytes());
    // A Service's path takes only what a DNS name does.
    format!("/review/{}", crate::digest::digest(&BASE64_URL_SAFE_NO_PAD.encode(tag)))
}

impl Kept {
    /// Of two replicas that fill it at once, one fails, and finds it filled the next time.
    async fn read(
        connection: &Connection,
        namespace: &str,
        name: &str,
        now: Seconds,
    ) -> Result<Self> {
        let secrets = Collection::new("v1", "secrets", Some(namespace));
        let live: Value = connection.json(&secrets.get(name)).await?;
        let entry = |key: &str| {
            String::from_utf8(BASE64_STANDARD.decode(live["data"][key].as_str()?).ok()?).ok()
        };
        let (secret, key) = (entry("secret"), entry("ca.key"));
        let is_young = entry("made").and_then(|made| made.parse().ok());
        let is_young = is_young.is_some_and(|made: Seconds| now - made < AUTHORITY_LASTS / 2);
        if let (Some(secret), Some(authority_key), Some(authority), true) =
            (secret.clone(), key.clone(), entry("ca.crt"), is_young)
        {
            return Ok(Self { secret, authority, authority_key });
        }
        let key = key.map_or_else(KeyPair::generate, |pem| KeyPair::from_pem(&pem))?;
        let kept = Self {
            secret: secret.unwrap_or_else(random_token),
            authority: authority(now)?.self_signed(&key)?.pem(),
            authority_key: key.serialize_pem(),
        };
        let encoded = |text: &str| BASE64_STANDARD.encode(text);
        let patch = json!({
            "metadata": { "resourceVersion": live["metadata"]["resourceVersion"] },
            "data": {
                "secret": encoded(&kept.secret),
                "ca.crt": encoded(&kept.authority),
                "ca.key": encoded(&kept.authority_key),
                "made": encoded(&now.to_string()),
            },
        });
        connection.json::<Value>(&secrets.merge_patch(name, &patch, Mode::Write)).await?;
        Ok(kept)
    }

    /// A certificate for these hosts, and its key.
    fn sign(&self, hosts: Vec<String>, now: Seconds) -> Result<(Vec<u8>, Vec<u8>)> {
        let issuer = Issuer::new(authority(now)?, KeyPair::from_pem(&self.authority_key)?);
        let mut params = valid_for(CERTIFICATE_LASTS, hosts, "Pooldeck's guard", now)?;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        Ok((params.signed_by(&key, &issuer)?.pem().into(), key.serialize_pem().into()))
    }
}

fn authority(now: Seconds) -> Result<CertificateParams> {
    let mut params = valid_for(AUTHORITY_LASTS, Vec::new(), "Pooldeck's guard authority", now)?;
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    Ok(params)
}

/// From the day before, for an API server whose clock is behind.
fn valid_for(
    lasts: Seconds,
    hosts: Vec<String>,
    name: &str,
    now: Seconds,
) -> Result<CertificateParams> {
    let day_of = |time: Seconds| {
        let day = jiff::Timestamp::from_second(time)?.to_zoned(jiff::tz::TimeZone::UTC);
        anyhow::Ok(rcgen::date_time_ymd(day.year().into(), day.month() as u8, day.day() as u8))
    };
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name.push(DnType::CommonName, name);
    (params.not_before, params.not_after) = (day_of(now - DAY)?, day_of(now + lasts)?);
    Ok(params)
}
