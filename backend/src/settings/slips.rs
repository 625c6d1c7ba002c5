//! What is sound YAML, but would not mean what its author meant.

use anyhow::{Result, bail};
use pooldeck_shared::manifest::{Leaf, Tree};

pub fn refuse(text: &str, tree: &Tree) -> Result<()> {
    for Leaf { path, keys, value, span } in tree.leaves() {
        let written = &text[span];
        if let Some(meaning) = without_a_value(&keys).filter(|_| written.is_empty()) {
            bail!("{path} has no value, which would {meaning}. Give it one, or remove the line.");
        }
        if !value.is_number() {
            continue;
        }
        if has_leading_zero(written) {
            bail!(
                "{path} is {written}, and YAML takes a leading zero for octal. Leave the zero out, \
                 or put quotes around it if it is text."
            );
        }
        // No Node costs thousands an hour, and its price can have tenths of a cent.
        let is_hourly = matches!(keys.last(), Some(&("price" | "spotPrice" | "hourly")));
        if has_point_for_thousands(written) && !is_hourly {
            bail!(
                "{path} is {written}, which would be read as {value}. If you mean {}, leave out the \
                 point. Otherwise write at most two digits after it.",
                written.replace('.', "")
            );
        }
    }
    Ok(())
}

/// A key without a value counts as absent. These are the settings whose absence lifts a guard or
/// changes a price.
fn without_a_value(keys: &[&str]) -> Option<&'static str> {
    Some(match keys {
        ["limits", "monthlyIncrease", ..] => "set no cap",
        ["limits", "requireReason" | "emergencyOnly"] => "ask for no reason",
        ["budgets", _] => "set no budget",
        ["readOnly"] => "allow writes",
        ["guard"] => "leave the guard out",
        ["guard", "mode"] => "refuse nothing",
        ["roles", "clusters"] => "give the role in every cluster",
        ["rbac", "users"] => "let everyone act under their own name",
        ["instanceTypes", _, "price" | "spotPrice"] => "keep the public price",
        _ => return None,
    })
}

fn has_leading_zero(number: &str) -> bool {
    let digits = number.trim_start_matches(['+', '-']).replace('_', "");
    matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..])
}

/// Whether it could be a number like 250.000, as much of Europe writes 250000.
pub fn has_point_for_thousands(number: &str) -> bool {
    let Some((whole, rest)) = number.split_once('.') else { return false };
    let is_group = rest.len() == 3 && rest.bytes().all(|byte| byte.is_ascii_digit());
    is_group && whole.parse::<u64>().is_ok_and(|whole| whole > 0)
}
