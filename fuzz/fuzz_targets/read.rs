//! Any bytes are read and checked without a panic, and what is written reads back the same.
#![no_main]

use pooldeck_shared::{
    manifest::{assist, decode, read, read_one, schema::Schema, validate::Rules, write},
    model::catalog::Catalog,
};
use std::sync::LazyLock;

static KNOWN: LazyLock<(Schema, Catalog)> =
    LazyLock::new(|| (Schema::documented(), Catalog::default()));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (Ok(text), (schema, catalog)) = (decode(bytes), &*KNOWN) else { return };
    let _ = Rules { schema, catalog }.check_one(&text, None);
    Rules { schema, catalog }.check_file(&text);
    assist::complete(&text, schema, catalog);
    for document in read(&text).unwrap_or_default() {
        let value = document.value();
        match read_one(&write(&value)) {
            Ok(tree) => assert_eq!(tree.value(), value),
            // Aliases can make more than may be written out.
            Err(remark) => {
                assert!(["too-large", "too-many-values"].contains(&remark.code.as_str()))
            }
        }
    }
});
