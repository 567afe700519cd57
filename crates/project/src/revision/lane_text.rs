//! The commands, paths and values that a lane file holds.

use evidence_model::lane::{CommandLine, Lane, Subject, Template, Variant};
use itertools::Itertools;

/// The programs that run for a cell, without builds and clean-up.
pub(super) fn programs(variant: &Variant) -> impl Iterator<Item = &CommandLine> {
    let service = variant.service.iter().flat_map(|it| [&it.command].into_iter().chain(&it.ready));
    service.chain(&variant.setup).chain(&variant.prepare).chain([variant.subject.program()])
}

/// The words of those programs, with their input file and their environment.
pub(super) fn templates(variant: &Variant) -> impl Iterator<Item = &Template> {
    let stdin = match &variant.subject {
        Subject::Command(command) => command.stdin.as_ref(),
        Subject::Worker(_) => None,
    };
    let words = programs(variant).flat_map(CommandLine::templates);
    words.chain(stdin).chain(variant.env.iter().map(|(_, value)| value))
}

pub(super) fn builds<'a>(
    lane: &'a Lane,
    variant: &'a Variant,
) -> impl Iterator<Item = &'a CommandLine> {
    lane.compare.build.iter().chain(&lane.build).chain(&variant.build)
}

/// All that the lane file tells the variant's programs and builds, with `;` between the parts.
pub(super) fn text(lane: &Lane, variant: &Variant) -> String {
    let builds = builds(lane, variant).flat_map(CommandLine::templates);
    templates(variant).chain(builds).map(Template::unfilled).join(";")
}

/// Whether `text` holds `path` whole or as the start of a longer one, and not as the end of a name.
pub(super) fn names_path(text: &str, path: &str) -> bool {
    let in_name = |c: char| c.is_alphanumeric() || "_-.}".contains(c);
    text.match_indices(path).any(|(at, _)| {
        !text[..at].ends_with(in_name) && !text[at + path.len()..].starts_with(in_name)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_path_that_starts_at_the_root_names_it() {
        let texts = ["A=/app", "/x:/app/bin", "{root}/app", "/usr/app/x", "/apple"];
        assert_eq!(
            texts.map(|it| super::names_path(it, "/app")),
            [true, true, false, false, false]
        );
    }
}
