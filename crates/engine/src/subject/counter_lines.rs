//! The counters that a command reports itself.

use std::io::BufRead;

use evidence_harness::Counts;

use crate::error::{Fault, Step};

/// Names the file to which a command appends them.
pub(super) const COUNTERS_VARIABLE: &str = "EVIDENCE_COUNTERS";

/// Each line is `NAME AMOUNT`, with an optional label after it.
pub(super) fn read(file: impl BufRead) -> Step<Counts> {
    let mut counts = Counts::new();
    for (number, line) in (1..).zip(file.split(b'\n')) {
        let line = line?;
        let line = String::from_utf8_lossy(&line);
        let (name, rest) = first_word(line.trim_start_matches('\u{feff}'));
        let (amount, label) = first_word(rest);
        match amount.parse() {
            _ if name.is_empty() => {}
            Ok(amount) => {
                let label = Some(label).filter(|label| !label.is_empty());
                counts.entry(name.into()).or_default().add(label, amount);
            }
            Err(_) => {
                let form = "write a name, a whole number and an optional label, as in `rows 3`";
                return Err(Fault::Failed(format!(
                    "line {number} of ${COUNTERS_VARIABLE} is {line:?}; {form}"
                )));
            }
        }
    }
    Ok(counts)
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace)
        .map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(3), ..Default::default() })]

        #[test]
        fn amounts_add_up_however_the_lines_are_spaced(
            lines in prop::collection::vec(("\u{feff}? *rows[ \t]+", any::<u32>(), "( +\\PC{0,5})?(\r?\n)+"), 1..6),
        ) {
            let text: String = lines.iter().map(|(name, n, rest)| format!("{name}{n}{rest}")).collect();
            let total: u64 = lines.iter().map(|line| u64::from(line.1)).sum();
            prop_assert_eq!(super::read(text.as_bytes()).unwrap()["rows"].total, total);
        }
    }
}
