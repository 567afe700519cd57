//! From axis values to rows and queries.

use evidence_harness::{Axes, BadInput, Case, Error, Result, Typed, Value, counts_within};

use crate::content::Content;
use crate::npy::{Npy, NpyError};
use crate::{Bounded, Hardware, Layered, NormBuckets, Row, Scalar, Scan, Vault};

const MAX_QUERIES: usize = 100_000;
/// Keeps the queries' random streams apart from the vault's.
const QUERY_SALT: u64 = 1 << 60;

/// A data file's fault is the user's input, not a failure to measure.
pub(super) struct Blamed(pub Error);

impl From<NpyError> for Blamed {
    fn from(error: NpyError) -> Self {
        Self(BadInput::because(error))
    }
}

fn open(axis: &str, value: &Value, typed: &Typed, choices: &str) -> Result<Npy> {
    let path = typed.path(axis, value);
    if path.extension().is_none() && !path.exists() {
        return Err(BadInput::because(format!(
            "`{axis}` cannot be `{value}`; use {choices} or an .npy file"
        )));
    }
    Npy::open(&path).map_err(BadInput::because)
}

fn content_of(value: &Value, typed: &Typed, seed: u64) -> Result<Content> {
    Ok(match value.to_string().as_str() {
        "gaussian" => Content::Gaussian { seed },
        "versors" => Content::Versors { seed },
        _ => Content::File(open("content", value, typed, "gaussian, versors")?),
    })
}

pub(super) type Build = fn(Hardware) -> Box<dyn Vault>;

pub(super) fn vault(case: &Case) -> Result<Build> {
    case.variant_among::<Build>(&[
        ("scalar", |_| Box::new(Scalar::default())),
        ("scan", |hardware| Box::new(Scan::new(hardware))),
        ("norm_buckets", |hardware| Box::new(NormBuckets::new(hardware))),
        ("layered", |hardware| Box::new(Layered::new(hardware))),
        ("bounded", |hardware| Box::new(Bounded::new(hardware))),
    ])
}

pub(super) fn hardware(case: &Case) -> Result<Hardware> {
    match case.params.get("threads").map(|value| (value.as_count(), value.to_string())) {
        Some((Some(threads @ 1..=1024), _)) => Ok(Hardware::default().threads(threads)),
        Some((_, word)) if word != "auto" => {
            Err(BadInput::because(format!("`threads` cannot be `{word}`; use auto, or 1 to 1024")))
        }
        _ => Ok(Hardware::default()),
    }
}

pub(super) fn content(case: &Case) -> Result<Content> {
    content_of(case.param("content")?, &case.typed, case.seed)
}

pub(super) fn fill(vault: &mut dyn Vault, content: &Content, rows: usize) -> Result<()> {
    vault.reserve(rows);
    content
        .stream(rows, |piece| vault.extend(piece).map_err(|it| Blamed(it.into())))
        .map_err(|it| it.0)
}

fn query_source(value: &Value, typed: &Typed, seed: u64) -> Result<(Content, usize)> {
    let (source, count) = match value.as_count() {
        Some(count) => (Content::Gaussian { seed: seed ^ QUERY_SALT }, count),
        None => {
            let file = open("queries", value, typed, "a count")?;
            let rows = file.rows();
            (Content::File(file), rows)
        }
    };
    if !(1..=MAX_QUERIES).contains(&count) {
        return Err(BadInput::because(format!(
            "there are {count} queries; use from 1 to {MAX_QUERIES}"
        )));
    }
    Ok((source, count))
}

/// A count is rounded up to whole batches. Versors get a stream with locality.
pub(super) fn queries(case: &Case, content: &Content, batch: usize) -> Result<Vec<Row>> {
    let (source, count) =
        match (query_source(case.param("queries")?, &case.typed, case.seed)?, content) {
            ((Content::Gaussian { seed }, count), Content::Versors { .. }) => {
                (Content::NearbyVersors { seed }, count.next_multiple_of(batch))
            }
            ((made @ Content::Gaussian { .. }, count), _) => (made, count.next_multiple_of(batch)),
            (file, _) => file,
        };
    source.first(count).map_err(BadInput::because)
}

/// Refuses bad values before anything is measured, and fits the sizes to the user's files.
/// One process needs `bytes_per_row`.
pub(super) fn check_axes(axes: &mut Axes, typed: &Typed, bytes_per_row: usize) -> Result<()> {
    let values = |axes: &Axes, axis: &str| axes.get(axis).cloned().unwrap_or_default();
    let mut files = Vec::new();
    for value in values(axes, "content") {
        if let Content::File(file) = content_of(&value, typed, 0)? {
            files.push(file);
        }
    }
    if let Some(rows) = files.iter().map(Npy::rows).min().filter(|_| !typed.includes("n")) {
        axes.insert(
            "n".into(),
            sizes_up_to(rows).into_iter().map(|size| Value::Int(size as i64)).collect(),
        );
    }
    values(axes, "queries").iter().try_for_each(|value| query_source(value, typed, 0).map(drop))?;
    counts_within(axes, "batch", 1..=MAX_QUERIES)?;
    counts_within(axes, "k", 1..=u32::MAX as usize)?;
    for rows in counts_within(axes, "n", 1..=1 << 48)? {
        files.iter().try_for_each(|file| file.ensure_rows(rows)).map_err(BadInput::because)?;
        evidence_harness::ensure_fits_memory(
            &format!("n={rows}"),
            (rows as u64).saturating_mul(bytes_per_row as u64),
        )?;
    }
    Ok(())
}

/// Powers of ten, then all the rows: at least three sizes where there is room for a slope.
fn sizes_up_to(rows: usize) -> Vec<usize> {
    let decades = (0..10).map(|power| 10usize.pow(power)).filter(|size| size * 2 <= rows);
    let mut sizes: Vec<usize> = decades.chain([rows]).collect();
    let small = sizes.iter().filter(|size| **size < 1000).count();
    sizes.split_off(small.min(sizes.len().saturating_sub(3)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_fit_a_file_and_end_with_all_its_rows() {
        assert_eq!(super::sizes_up_to(203), [10, 100, 203]);
        assert_eq!(super::sizes_up_to(1413), [10, 100, 1413]);
        assert_eq!(super::sizes_up_to(250_000), [1000, 10_000, 100_000, 250_000]);
        assert_eq!(super::sizes_up_to(1), [1]);
    }
}
