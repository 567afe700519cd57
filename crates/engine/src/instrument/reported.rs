//! The counters that a program reports itself. A worker sends them in its reply, and a command
//! appends them to a file.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use evidence_harness::Counts;
use evidence_model::Source;
use evidence_model::metric::catalogue::declaration_of_counter;
use evidence_process::{Fault, Role, Step};

use super::counters_file::CountersFile;
use super::interface::{Instrument, Part, Readings, Supervisors};
use crate::context::CellContext;
use crate::launch::{Launch, Pass};

/// Tells a command the name of its file.
const COUNTERS_VARIABLE: &str = "EVIDENCE_COUNTERS";

pub(super) struct Reported {
    /// None while timing, when the lines are thrown away.
    file: Option<CountersFile>,
}

impl Reported {
    pub fn new(context: &CellContext, pass: Pass) -> Self {
        Self { file: (pass == Pass::Counting).then(|| CountersFile::of(context)) }
    }
}

impl Instrument for Reported {
    fn attach(&mut self, part: Part, launch: &mut Launch) -> Step<()> {
        match (part, launch.job.role) {
            (Part::Service, _) => {}
            (Part::Subject, Role::Command) => {
                let file = self.file.as_ref().map_or(Path::new("/dev/null"), |file| &file.path);
                launch.job.env.push((COUNTERS_VARIABLE.into(), file.to_string_lossy().into()));
                self.file.iter().try_for_each(CountersFile::create)?;
            }
            (Part::Subject, _) => self.file = None,
        }
        Ok(())
    }

    fn begin(&mut self, _supervisors: &mut Supervisors) -> Step<()> {
        Ok(self.file.iter_mut().try_for_each(CountersFile::empty)?)
    }

    fn read(&mut self, replied: &mut Counts) -> Step<Readings> {
        let counts = match &self.file {
            Some(file) if file.is_cut_short()? => {
                return Err(Fault::Failed(format!(
                    "${COUNTERS_VARIABLE} was cut short by a full disk or a limit on file size; \
                     make room in $TMPDIR or raise `ulimit -f`, and end each line with a newline"
                )));
            }
            Some(file) => parse_lines(BufReader::new(File::open(&file.path)?))?,
            None => std::mem::take(replied),
        };
        Ok(Readings::new(Source::Worker, counts, declaration_of_counter))
    }
}

/// Each line is `NAME AMOUNT`, with an optional label after it.
fn parse_lines(file: impl BufRead) -> Step<Counts> {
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
            prop_assert_eq!(super::parse_lines(text.as_bytes()).unwrap()["rows"].total, total);
        }
    }
}
