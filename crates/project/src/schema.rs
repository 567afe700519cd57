//! The JSON Schemas of the files that users keep, generated from their types.

use evidence_model::{Accepted, LaneDiff, LaneResult};
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use schemars::{JsonSchema, schema_for};
use serde_json::Value;

use crate::lane_file::spec::LaneSpec;

pub fn of<T: JsonSchema>() -> Value {
    schema_for!(T).to_value()
}

/// Each schema under its file name in schemas/.
pub fn all() -> Vec<(&'static str, Value)> {
    vec![
        ("lane.schema.json", of::<LaneSpec>()),
        ("result.schema.json", of::<LaneResult>()),
        ("counts.schema.json", of::<Accepted>()),
        ("comparison.schema.json", of::<LaneDiff>()),
    ]
}

/// Holds documents to one schema.
pub struct Validator(jsonschema::Validator);

impl Validator {
    pub fn of<T: JsonSchema>() -> Self {
        Self(jsonschema::validator_for(&of::<T>()).expect("a generated schema is valid"))
    }

    pub fn check(&self, document: &Value) -> Result<(), String> {
        if self.0.is_valid(document) {
            return Ok(());
        }
        self.0.validate(document).map_err(|why| {
            let why = innermost(&why);
            let place = why.instance_path().to_string();
            let short = why.instance().to_string().len() < 80;
            let what = if short { why.to_string() } else { why.masked().to_string() };
            if place.is_empty() { what } else { format!("at {place}: {what}") }
        })
    }
}

/// An optional field is "any of" its type and null. That it is neither says nothing, so this finds
/// the fault that lies deepest in the document.
fn innermost<'a>(error: &'a ValidationError<'a>) -> &'a ValidationError<'a> {
    let ValidationErrorKind::AnyOf { context } = error.kind() else { return error };
    let depth = |it: &&ValidationError| it.instance_path().as_str().len();
    let deeper =
        context.iter().flatten().map(|it| innermost(it)).filter(|it| depth(it) > depth(&error));
    deeper.max_by_key(depth).unwrap_or(error)
}
