//! Chance that can be repeated.

/// The same for the same arguments, so that the past does not depend on the order of making it.
pub fn dice(seed: impl std::hash::Hash) -> fastrand::Rng {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    fastrand::Rng::with_seed(BuildHasherDefault::<DefaultHasher>::default().hash_one(seed))
}
