//! Whether the consent that was given is enough for an impact.

use super::Impact;

/// What a person or a script has agreed to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Consent<'a> {
    /// The word that was typed.
    pub confirm: Option<&'a str>,
    /// The impact that was shown. A script may leave it out, and so accepts any.
    pub reviewed: Option<&'a Impact>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Verdict {
    Pass,
    /// The impact has to be shown again.
    ConsequencesChanged,
    /// What was sent as the review does not say which workloads were shown.
    WorkloadsLeftOut,
    NameNeeded,
    /// The name is needed, although no work is known to end.
    EffectUnknown,
    LargeGrowth,
}

impl Verdict {
    /// Why the change is held; `None` only if it passes.
    pub fn objection(self, word: &str) -> Option<String> {
        match self {
            Self::Pass => None,
            Self::ConsequencesChanged => {
                Some("The consequences have grown since you reviewed them.".into())
            }
            Self::WorkloadsLeftOut => Some(
                "reviewed lacks the ids of its workloads, so Pooldeck cannot tell that these are the ones \
                 you saw. Send the impact back whole."
                    .into(),
            ),
            Self::EffectUnknown => Some(format!(
                "What this does to running work is not known. Read the impact, and confirm it with \"{word}\"."
            )),
            Self::LargeGrowth => Some(format!(
                "This is a very large growth. Check the number, and confirm it with \"{word}\"."
            )),
            Self::NameNeeded => {
                Some(format!("This can end or disturb running work. Confirm it with \"{word}\"."))
            }
        }
    }
}

/// `word` is what has to be typed, by a person and a script alike, where the impact asks for a name.
pub fn gate(impact: &Impact, word: &str, consent: Consent) -> Verdict {
    if let Some(reviewed) = consent.reviewed.filter(|reviewed| impact.outgrows(reviewed)) {
        let lacks_ids = impact.effects.iter().any(|effect| effect.lacks_ids_in(&reviewed.effects));
        return if lacks_ids { Verdict::WorkloadsLeftOut } else { Verdict::ConsequencesChanged };
    }
    if impact.asks_for_name() && consent.confirm != Some(word) {
        return match (impact.needs_confirm, impact.spares_all_work()) {
            (true, _) => Verdict::NameNeeded,
            (false, false) => Verdict::EffectUnknown,
            (false, true) => Verdict::LargeGrowth,
        };
    }
    Verdict::Pass
}
