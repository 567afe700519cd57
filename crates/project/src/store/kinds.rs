//! The kinds of stored file, each with its schema and its migration.

use std::sync::LazyLock;

use evidence_model::{Accepted, Format, LaneDiff, LaneResult};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::migrate;
use crate::schema::Validator;

pub trait Stored: Serialize + DeserializeOwned + Send {
    const FORMAT: Format;

    fn validator() -> &'static Validator;

    /// Brings a document that was written at `version` up to today's.
    fn migrate(self, version: u32) -> Self;

    /// What the schema cannot check.
    fn check_consistency(&self) -> Result<(), String> {
        Ok(())
    }
}

impl Stored for LaneResult {
    const FORMAT: Format = Format::RESULT;

    fn validator() -> &'static Validator {
        static VALIDATOR: LazyLock<Validator> = LazyLock::new(Validator::of::<LaneResult>);
        &VALIDATOR
    }

    fn migrate(self, version: u32) -> Self {
        if version == 1 { migrate::result_from_1(self) } else { self }
    }

    fn check_consistency(&self) -> Result<(), String> {
        LaneResult::check_consistency(self)
    }
}

impl Stored for Accepted {
    const FORMAT: Format = Format::COUNTS;

    fn validator() -> &'static Validator {
        static VALIDATOR: LazyLock<Validator> = LazyLock::new(Validator::of::<Accepted>);
        &VALIDATOR
    }

    fn migrate(self, version: u32) -> Self {
        let migrated = if version == 1 { migrate::counts_from_1(self) } else { self };
        Self { schema: Self::FORMAT.to_string(), ..migrated }
    }
}

impl Stored for LaneDiff {
    const FORMAT: Format = Format::COMPARISON;

    fn validator() -> &'static Validator {
        static VALIDATOR: LazyLock<Validator> = LazyLock::new(Validator::of::<LaneDiff>);
        &VALIDATOR
    }

    /// Version 2 adds only fields that may be absent.
    fn migrate(self, _version: u32) -> Self {
        Self { schema: Self::FORMAT.to_string(), ..self }
    }

    fn check_consistency(&self) -> Result<(), String> {
        LaneDiff::check_consistency(self)
    }
}
