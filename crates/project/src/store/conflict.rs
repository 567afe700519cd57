//! Files in which git has left a merge conflict.

/// Our version of the text and theirs. None if it has no conflict markers.
pub(super) fn sides(text: &str) -> Option<[String; 2]> {
    let (mut sides, mut belongs_to, mut has_markers) =
        ([String::new(), String::new()], [true; 2], false);
    for line in text.split_inclusive('\n') {
        belongs_to = match line.get(..7) {
            Some("<<<<<<<") => [true, false],
            // With merge.conflictStyle diff3, the common ancestor's version comes in between.
            Some("|||||||") => [false, false],
            Some("=======") => [false, true],
            Some(">>>>>>>") => [true, true],
            _ => {
                let chosen = sides.iter_mut().zip(belongs_to).filter(|(_, is_chosen)| *is_chosen);
                chosen.for_each(|(side, _)| *side += line);
                continue;
            }
        };
        has_markers = true;
    }
    has_markers.then_some(sides)
}
