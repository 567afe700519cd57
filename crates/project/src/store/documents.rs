//! Loading and saving JSON documents. A file holds one, or several in a row as `--json` prints them.

use std::path::Path;

use evidence_model::{Accepted, Error, Format, LaneDiff, LaneResult, Result, Status};
use serde::Deserialize;
use serde_json::{Deserializer, Value};

use super::files::{read_text, without_byte_order_mark, write_atomically};
use super::kinds::Stored;
use super::{conflict, layout};

const MAX_BYTES: u64 = 1 << 30;

/// The documents of a file of any kind.
pub enum Any {
    Results(Vec<LaneResult>),
    Counts(Vec<Accepted>),
    Comparisons(Vec<LaneDiff>),
}

/// Reads a file as the kind that it says it is.
pub fn load_any(path: &Path) -> Result<Any> {
    let text = read_text(path, MAX_BYTES)?;
    let documents = split(&text, path)?;
    let is = |format: Format| {
        documents.first().is_some_and(|first| format.version_in(first.schema()).is_some())
    };
    if is(Format::COUNTS) {
        parse_all(documents, path).map(Any::Counts)
    } else if is(Format::COMPARISON) {
        parse_all(documents, path).map(Any::Comparisons)
    } else {
        parse_all(documents, path).map(Any::Results)
    }
}

pub fn load_all<T: Stored>(path: &Path) -> Result<Vec<T>> {
    parse_all(split(&read_text(path, MAX_BYTES)?, path)?, path)
}

/// Accepted counts that are about to be accepted anew. If a merge left a conflict in them, they are
/// the cells of both sides, so that accepting only a selection loses none.
pub fn load_counts_to_replace(path: &Path) -> Result<Option<Accepted>> {
    let text = read_text(path, MAX_BYTES)?;
    let Some(sides) = conflict::sides(without_byte_order_mark(&text)) else {
        return only(parse_all(split(&text, path)?, path)?, path).map(Some);
    };
    let mut merged: Option<Accepted> = None;
    // Git merges line by line, so a side need not be valid JSON any more.
    for documents in sides.iter().flat_map(|side| split(side, path)) {
        documents
            .iter()
            .try_for_each(|it| readable_version(Format::COUNTS, it.schema(), path).map(drop))?;
        for side in parse_all::<Accepted>(documents, path).into_iter().flatten() {
            match &mut merged {
                // Of two cells with one name, accepting keeps the later, so ours go last.
                Some(ours) if ours.seed == side.seed => drop(ours.cells.splice(..0, side.cells)),
                Some(_) => {}
                None => merged = Some(side),
            }
        }
    }
    Ok(merged)
}

/// Results that may serve as evidence or as a baseline.
pub fn load_finished(path: &Path) -> Result<Vec<LaneResult>> {
    let results: Vec<LaneResult> = load_all(path)?;
    results.iter().try_for_each(|result| ensure_finished(result.verdicts.status, path))?;
    Ok(results)
}

pub fn ensure_finished(status: Status, path: &Path) -> Result<()> {
    if status == Status::Interrupted {
        let path = path.display();
        return Err(Error::BadInput(format!(
            "{path} was interrupted; run the lane again to its end"
        )));
    }
    Ok(())
}

/// The one document that `path` held.
pub fn only<T>(all: Vec<T>, path: &Path) -> Result<T> {
    let [only] = all.try_into().map_err(|all: Vec<T>| {
        let (path, count) = (path.display(), all.len());
        Error::BadInput(format!("{path} holds {count} documents; give a file with one"))
    })?;
    Ok(only)
}

/// Refuses to go on if saving to `path` would replace a file of another kind, or one from a newer
/// release, which may hold what this one would drop.
pub fn ensure_replaceable<T: Stored>(path: &Path) -> Result<()> {
    #[derive(Deserialize)]
    struct Header {
        schema: String,
    }
    let text = read_text(path, MAX_BYTES).unwrap_or_default();
    match serde_json::from_str::<Header>(without_byte_order_mark(&text)) {
        Ok(header) => readable_version(T::FORMAT, &header.schema, path).map(drop),
        Err(_) => Ok(()),
    }
}

/// Writes the same content to each of `paths`.
pub fn save<T: Stored>(content: &T, paths: &[impl AsRef<Path>]) -> Result<()> {
    let tree = serde_json::to_value(content).map_err(|why| why.to_string());
    tree.and_then(|tree| T::validator().check(&tree))
        .map_err(|why| Error::Unmeasured(format!("refusing to write an invalid file: {why}")))?;
    let text = layout::readable(content)?;
    for path in paths.iter().map(AsRef::as_ref) {
        ensure_replaceable::<T>(path)?;
        write_atomically(path, &text)?;
    }
    Ok(())
}

struct Document<'a> {
    /// For the schema to check.
    tree: Value,
    /// For parsing, since the tree has lost the order of variants and axes.
    text: &'a str,
}

impl Document<'_> {
    fn schema(&self) -> &str {
        self.tree["schema"].as_str().unwrap_or_default()
    }
}

fn split<'a>(text: &'a str, path: &Path) -> Result<Vec<Document<'a>>> {
    let text = without_byte_order_mark(text);
    let (mut trees, mut documents) = (Deserializer::from_str(text).into_iter(), Vec::new());
    while let (start, Some(tree)) = (trees.byte_offset(), trees.next()) {
        let tree = tree.map_err(|why| {
            let path = path.display();
            Error::BadInput(match conflict::sides(text) {
                Some(_) if text.contains(Format::COUNTS.kind) => format!(
                    "{path} has a merge conflict; run `evidence check --accept` to count the merged code"
                ),
                Some(_) => format!("{path} has a merge conflict; keep one side of it, or write it again"),
                None => format!("{path} is not JSON: {why}; restore it or write it again"),
            })
        })?;
        documents.push(Document { tree, text: &text[start..trees.byte_offset()] });
    }
    Ok(documents)
}

fn parse_all<T: Stored>(documents: Vec<Document>, path: &Path) -> Result<Vec<T>> {
    let invalid = |why: String| Error::BadInput(format!("{} is not valid: {why}", path.display()));
    let mut all = Vec::new();
    for document in documents {
        let version = readable_version(T::FORMAT, document.schema(), path)?;
        let Document { tree, text } = document;
        let (checked, parsed) =
            rayon::join(move || T::validator().check(&tree), || serde_json::from_str::<T>(text));
        let parsed = checked.and(parsed.map_err(|why| why.to_string())).map_err(invalid)?;
        parsed.check_consistency().map_err(invalid)?;
        all.push(parsed.migrate(version));
    }
    if all.is_empty() { Err(invalid("it is empty; write it again".into())) } else { Ok(all) }
}

fn readable_version(ours: Format, schema: &str, path: &Path) -> Result<u32> {
    let problem = match ours.version_in(schema) {
        Some(version) if version <= ours.version => return Ok(version),
        Some(_) => format!(
            "has format version {schema}, and this evidence reads up to {ours}; upgrade evidence"
        ),
        None => format!("is another kind of file: its `schema` should be {ours}"),
    };
    Err(Error::BadInput(format!("{} {problem}", path.display())))
}
