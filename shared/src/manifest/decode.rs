//! Bytes to text, in the encodings that editors and PowerShell save.

use super::{MAX_BYTES, Remark, read::too_large};

pub fn decode(bytes: &[u8]) -> Result<String, Box<Remark>> {
    if bytes.len() > MAX_BYTES {
        return Err(too_large());
    }
    decode_any_size(bytes)
}

pub(crate) fn decode_any_size(bytes: &[u8]) -> Result<String, Box<Remark>> {
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=255, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=255, ..] => utf16(bytes, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => {
            str::from_utf8(rest).map(String::from).map_err(|error| {
                let readable = String::from_utf8_lossy(&rest[..error.valid_up_to()]);
                not_unicode(&readable)
            })
        }
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Box<Remark>> {
    let (pairs, odd) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    String::from_utf16(&units)
        .ok()
        .filter(|text| odd.is_empty() && !text.contains('\0'))
        .ok_or_else(|| not_unicode(""))
}

fn not_unicode(readable: &str) -> Box<Remark> {
    let message = "The file is not UTF-8 or UTF-16 text. Save it as UTF-8.";
    Remark::error("encoding", message, readable, readable.len()..readable.len()).into()
}
