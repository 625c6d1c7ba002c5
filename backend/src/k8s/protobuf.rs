//! Lists in Kubernetes' protobuf, which an API server writes several times as fast as JSON.
//!
//! A list is read item by item as it arrives, so its size does not matter. The fields that we keep
//! are turned into JSON, so that what they mean is written only once.

use super::CallError;
use http::{Response, header};
use http_body_util::BodyExt;
use kube::client::Body;
use prost::{
    Message,
    bytes::{Buf, Bytes, BytesMut},
    encoding::{WireType, decode_key, decode_varint},
};
use serde::{
    Serialize,
    de::{DeserializeOwned, Error},
};
use std::time::Duration;
use tokio::time::timeout;

pub const MEDIA_TYPE: &str = "application/vnd.kubernetes.protobuf";
/// Comes before the envelope.
const MAGIC: &[u8] = b"k8s\0";
/// The field of the envelope that holds the list.
const LIST: u32 = 2;
// The fields of a list.
const METADATA: u32 = 1;
const ITEM: u32 = 2;
/// A field's key and length take no more than this.
const LONGEST_HEAD: usize = 15;
/// etcd stores no object of this size.
const LARGEST_ITEM: usize = 32 << 20;

/// From one item of a list to the same in JSON.
pub type Transcode = fn(Bytes) -> serde_json::Result<Vec<u8>>;

/// `T` has the fields that are kept.
pub fn transcode<T: Message + Default + Serialize>(item: Bytes) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&T::decode(item).map_err(Error::custom)?)
}

#[derive(Message)]
pub struct ListMetadata {
    #[prost(string, tag = 2)]
    pub resource_version: String,
    /// Empty on the last page.
    #[prost(string, tag = 3)]
    pub continue_token: String,
}

#[derive(Message)]
struct StatusEnvelope {
    #[prost(message, optional, tag = 2)]
    status: Option<Status>,
}

#[derive(Message, Serialize)]
struct Status {
    #[prost(string, optional, tag = 3)]
    message: Option<String>,
    #[prost(string, optional, tag = 4)]
    reason: Option<String>,
}

/// A refusal comes in the format that was asked for. This gives it as JSON has it.
pub fn read_status(body: &[u8]) -> Option<serde_json::Value> {
    let envelope = StatusEnvelope::decode(body.strip_prefix(MAGIC)?).ok()?;
    serde_json::to_value(envelope.status?).ok()
}

pub fn is_protobuf(response: &Response<Body>) -> bool {
    response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == MEDIA_TYPE)
}

/// `timeout` is for each piece of the body.
pub async fn read_list<T: DeserializeOwned>(
    body: Body,
    timeout: Duration,
    transcode: Transcode,
    mut keep: impl FnMut(T),
) -> Result<ListMetadata, CallError> {
    let mut fields = Fields { body, timeout, buffer: BytesMut::new(), position: 0 };
    if fields.take(MAGIC.len()).await? != MAGIC {
        return Err(unreadable("it is not protobuf"));
    }
    let end = loop {
        match fields.head().await? {
            (LIST, length) => break fields.position.saturating_add(length),
            (_, length) => _ = fields.take(length).await?,
        }
    };
    let mut metadata = ListMetadata::default();
    while fields.position < end {
        let (field, length) = fields.head().await?;
        let bytes = fields.take(length).await?;
        if field == METADATA {
            metadata = ListMetadata::decode(bytes).map_err(unreadable)?;
        } else if field == ITEM {
            let item = transcode(bytes).and_then(|json| serde_json::from_slice(&json));
            keep(item.map_err(CallError::NotJson)?);
        }
    }
    // Only a body that was read to its end leaves its connection fit for the next page.
    fields.fill(LONGEST_HEAD).await?;
    Ok(metadata)
}

fn unreadable(cause: impl std::fmt::Display) -> CallError {
    CallError::NotJson(Error::custom(cause))
}

/// A body whose fields all have a length, as those of an envelope and a list do.
struct Fields {
    body: Body,
    timeout: Duration,
    buffer: BytesMut,
    /// How many bytes have been taken from the buffer.
    position: usize,
}

impl Fields {
    /// Until the buffer has this many bytes, or the body ends.
    async fn fill(&mut self, wanted: usize) -> Result<(), CallError> {
        while self.buffer.len() < wanted {
            let frame = timeout(self.timeout, self.body.frame()).await;
            let Some(frame) = frame.map_err(|_| CallError::TimedOut)? else { break };
            if let Ok(data) = frame?.into_data() {
                self.buffer.extend_from_slice(&data);
            }
        }
        Ok(())
    }

    /// The next field's number and length.
    async fn head(&mut self) -> Result<(u32, usize), CallError> {
        self.fill(LONGEST_HEAD).await?;
        let before = self.buffer.remaining();
        let (field, kind) = decode_key(&mut self.buffer).map_err(unreadable)?;
        if kind != WireType::LengthDelimited {
            return Err(unreadable("a field has no length"));
        }
        let length = decode_varint(&mut self.buffer).map_err(unreadable)?;
        self.position += before - self.buffer.remaining();
        Ok((field, length as usize))
    }

    async fn take(&mut self, length: usize) -> Result<Bytes, CallError> {
        if length > LARGEST_ITEM {
            return Err(unreadable("an item is too large"));
        }
        self.fill(length).await?;
        if self.buffer.len() < length {
            return Err(unreadable("it ends in the middle of an item"));
        }
        self.position += length;
        Ok(self.buffer.split_to(length).freeze())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn field(number: u8, body: &[u8]) -> Vec<u8> {
        let mut bytes = vec![number << 3 | 2];
        prost::encode_length_delimiter(body.len(), &mut bytes).unwrap();
        [&bytes, body].concat()
    }

    async fn read(bytes: &[u8]) -> Result<(String, Vec<String>), CallError> {
        let mut items = Vec::new();
        let as_it_is: Transcode = |item| Ok(item.into());
        let (body, timeout) = (bytes.to_vec().into(), Duration::from_secs(60));
        let metadata = read_list(body, timeout, as_it_is, |item| items.push(item)).await?;
        Ok((metadata.resource_version, items))
    }

    #[tokio::test]
    async fn a_list_that_is_cut_anywhere_is_an_error_and_never_a_shorter_list() {
        let names = ["a".to_owned(), "b".repeat(300)];
        let items = names.each_ref().map(|name| field(2, format!("{name:?}").as_bytes()));
        let list = [field(1, &field(2, b"7")), items.concat()].concat();
        let whole = [MAGIC, &field(1, b"kind"), &field(2, &list)].concat();
        assert_eq!(read(&whole).await.unwrap(), ("7".into(), names.into()));
        for length in 0..whole.len() {
            assert!(read(&whole[..length]).await.is_err(), "{length}");
        }
    }
}
