//! Any bytes are read and checked without a panic, and what is written reads back the same.
#![no_main]

use pooldeck_shared::{
    manifest::{assist, decode, read, read_one, schema::Schema, validate::Rules, write},
    model::Catalog,
};
use std::sync::LazyLock;

static CATALOG: LazyLock<Catalog> = LazyLock::new(Catalog::default);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = decode(bytes) else { return };
    let (schema, catalog) = (Schema::documented(), &*CATALOG);
    Rules { schema, catalog }.read_and_check(&text, None);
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
