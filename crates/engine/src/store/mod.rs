//! The files that users keep: validated when read, and validated before they are written.

mod files;
mod layout;

use std::path::Path;
use std::sync::LazyLock;

use evidence_analysis::accepted::Accepted;
use evidence_analysis::{LaneResult, Status};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Deserializer, Value};

use crate::schema::Validator;
use crate::{Error, Result};

pub use files::{read_text, write_atomically};

const MAX_BYTES: u64 = 1 << 30;

/// A kind of JSON file, with its version in the field `schema`.
pub trait Stored: Serialize + DeserializeOwned + Send {
    const SCHEMA: &'static str;
    fn check(document: &Value) -> std::result::Result<(), String>;

    fn check_parsed(&self) -> std::result::Result<(), String> {
        Ok(())
    }
}

impl Stored for Accepted {
    const SCHEMA: &'static str = Accepted::SCHEMA;

    fn check(document: &Value) -> std::result::Result<(), String> {
        static VALIDATOR: LazyLock<Validator> = LazyLock::new(Validator::of::<Accepted>);
        VALIDATOR.check(document)
    }
}

/// Checks a result or a file of accepted counts, whichever it says it is.
pub fn validate(path: &Path) -> Result<()> {
    let is_counts = |(document, _): &Document| {
        document["schema"].as_str().is_some_and(|it| it.starts_with("evidence.counts/"))
    };
    let text = read_text(path, MAX_BYTES)?;
    let documents = documents(&text, path)?;
    match documents.first().is_some_and(is_counts) {
        true => parse_all::<Accepted>(documents, path).map(drop),
        false => parse_all::<LaneResult>(documents, path).map(drop),
    }
}

/// A result that may serve as evidence or as a baseline.
pub fn load_finished(path: &Path) -> Result<Vec<LaneResult>> {
    let results: Vec<LaneResult> = load_all(path)?;
    if results.iter().any(|result| result.status == Status::Interrupted) {
        return Err(Error::BadInput(format!(
            "{} was interrupted; run the lane again to its end",
            path.display()
        )));
    }
    Ok(results)
}

impl Stored for LaneResult {
    const SCHEMA: &'static str = LaneResult::SCHEMA;

    fn check(document: &Value) -> std::result::Result<(), String> {
        static VALIDATOR: LazyLock<Validator> = LazyLock::new(Validator::of::<LaneResult>);
        VALIDATOR.check(document)
    }

    fn check_parsed(&self) -> std::result::Result<(), String> {
        self.check_verdicts()
    }
}

/// Reads one document, or several in a row as `--json` prints them.
pub fn load_all<T: Stored>(path: &Path) -> Result<Vec<T>> {
    parse_all(documents(&read_text(path, MAX_BYTES)?, path)?, path)
}

fn parse_all<T: Stored>(documents: Vec<Document>, path: &Path) -> Result<Vec<T>> {
    let invalid = |why: String| Error::BadInput(format!("{} is not valid: {why}", path.display()));
    let mut all = Vec::new();
    for (document, text) in documents {
        refuse_other_version::<T>(&document, path)?;
        let (checked, parsed) =
            rayon::join(move || T::check(&document), || serde_json::from_str::<T>(text));
        let parsed = checked.and(parsed.map_err(|why| why.to_string())).map_err(invalid)?;
        parsed.check_parsed().map_err(invalid)?;
        all.push(parsed);
    }
    if all.is_empty() { Err(invalid("it is empty; write it again".into())) } else { Ok(all) }
}

/// The one document that `path` held.
pub fn only<T>(all: Vec<T>, path: &Path) -> Result<T> {
    let [only] = all.try_into().map_err(|all: Vec<T>| {
        Error::BadInput(format!(
            "{} holds {} documents; give a file with one",
            path.display(),
            all.len()
        ))
    })?;
    Ok(only)
}

/// Refuses to go on if saving to `path` would replace a file from another version of evidence.
pub fn ensure_replaceable<T: Stored>(path: &Path) -> Result<()> {
    #[derive(serde::Deserialize, Serialize)]
    struct Header {
        schema: String,
    }
    let text = read_text(path, MAX_BYTES).unwrap_or_default();
    match serde_json::from_str::<Header>(files::without_mark(&text)) {
        Ok(header) => refuse_other_version::<T>(&serde_json::json!(header), path),
        Err(_) => Ok(()),
    }
}

/// Writes the same content to each of `paths`.
pub fn save<T: Stored>(content: &T, paths: &[impl AsRef<Path>]) -> Result<()> {
    let broken =
        |why: String| Error::Unmeasured(format!("refusing to write an invalid file: {why}"));
    T::check(&serde_json::to_value(content).map_err(|why| broken(why.to_string()))?)
        .map_err(broken)?;
    let text = layout::readable(content)?;
    for path in paths.iter().map(AsRef::as_ref) {
        ensure_replaceable::<T>(path)?;
        write_atomically(path, &text)?;
    }
    Ok(())
}

/// As a tree for the schema, and as text, which keeps the order of variants and axes.
type Document<'a> = (Value, &'a str);

fn documents<'a>(text: &'a str, path: &Path) -> Result<Vec<Document<'a>>> {
    let text = files::without_mark(text);
    let (mut trees, mut documents) = (Deserializer::from_str(text).into_iter(), Vec::new());
    while let (start, Some(tree)) = (trees.byte_offset(), trees.next()) {
        let tree = tree.map_err(|why| {
            let path = path.display();
            Error::BadInput(format!("{path} is not JSON: {why}; restore it or write it again"))
        })?;
        documents.push((tree, &text[start..trees.byte_offset()]));
    }
    Ok(documents)
}

fn refuse_other_version<T: Stored>(document: &Value, path: &Path) -> Result<()> {
    let (found, ours) = (document["schema"].as_str().unwrap_or_default(), T::SCHEMA);
    let problem = match found.split('/').next() == ours.split('/').next() {
        _ if found == ours => return Ok(()),
        true => {
            format!("has format version {found}, and this evidence reads {ours}; upgrade evidence")
        }
        false => format!("is another kind of file: its `schema` should be {ours}"),
    };
    Err(Error::BadInput(format!("{} {problem}", path.display())))
}
