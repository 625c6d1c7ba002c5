//! A text, a NUL, and a second text: the first is edited, as the form does it, to mean the second.
#![no_main]

use pooldeck_shared::manifest::{read_one, reshape};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((text, wanted)) = input.split_once('\0') else { return };
    let Ok(wanted) = read_one(wanted).map(|tree| tree.value()) else { return };
    assert_eq!(read_one(&reshape(text, &wanted)).map(|tree| tree.value()).ok(), Some(wanted));
});
