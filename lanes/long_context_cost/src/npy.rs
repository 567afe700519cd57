//! Rows from NumPy's .npy files, converted as `astype(numpy.float32)` would.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use crate::{COMPONENTS, Row, Unscorable};

const MAX_HEADER_BYTES: u64 = 1 << 17;
/// A plain array's header has two. The header's parser takes exponential time in their depth.
const MAX_BRACKETS: usize = 6;

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct NpyError {
    path: PathBuf,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("{0}; check the path")]
    Unreadable(#[from] io::Error),
    #[error("it is not an .npy file, or its header is cut off ({0}); write it with numpy.save")]
    NotNpy(String),
    #[error(
        "its shape is {0:?}, but rows of {COMPONENTS} components need the shape [N, {COMPONENTS}]"
    )]
    Shape(Vec<u64>),
    #[error("it has no rows; save at least one")]
    Empty,
    #[error("its values are {0}, not float32 or float64; convert them with astype(numpy.float32)")]
    Type(String),
    #[error("it is cut off at row {row} of {rows}; copy or save it again")]
    CutOff { row: u64, rows: u64 },
    #[error("it has only {rows} rows; choose a size of at most that")]
    TooFew { rows: usize },
    #[error("{0}; correct or remove that row")]
    Value(#[from] Unscorable),
}

pub struct Npy {
    path: PathBuf,
    file: File,
    rows: usize,
    data_start: u64,
    value_bytes: usize,
    decode: fn(&[u8]) -> f64,
    by_column: bool,
}

impl Npy {
    /// Checks the header and the file's length. Values are checked as they are read.
    pub fn open(path: &Path) -> Result<Self, NpyError> {
        Self::inspect(path).map_err(|problem| NpyError { path: path.into(), problem })
    }

    fn inspect(path: &Path) -> Result<Self, Problem> {
        let file = File::open(path)?;
        let mut start = Vec::new();
        (&file).take(MAX_HEADER_BYTES).read_to_end(&mut start)?;
        if header_brackets(&start) > MAX_BRACKETS {
            return Err(Problem::Type("records or nested data".into()));
        }
        let mut after = &start[..];
        let header = NpyHeader::from_reader(&mut after).map_err(|why| {
            Problem::NotNpy(
                why.to_string().lines().next().unwrap_or_default().chars().take(80).collect(),
            )
        })?;
        let (value_bytes, decode) =
            decoder(&header.dtype()).ok_or_else(|| Problem::Type(header.dtype().descr()))?;
        let rows = match *header.shape() {
            [0, _] => return Err(Problem::Empty),
            [rows, columns] if columns == COMPONENTS as u64 => rows,
            _ => return Err(Problem::Shape(header.shape().into())),
        };
        let (data_start, by_column) =
            ((start.len() - after.len()) as u64, header.order() == Order::Fortran);
        let values = file.metadata()?.len().saturating_sub(data_start) / value_bytes as u64;
        if values / (COMPONENTS as u64) < rows {
            let in_last_column = values.saturating_sub(rows.saturating_mul(COMPONENTS as u64 - 1));
            return Err(Problem::CutOff {
                row: if by_column { in_last_column } else { values / COMPONENTS as u64 },
                rows,
            });
        }
        Ok(Self {
            path: path.into(),
            file,
            rows: rows as usize,
            data_start,
            value_bytes,
            decode,
            by_column,
        })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn ensure_rows(&self, wanted: usize) -> Result<(), NpyError> {
        let problem = (wanted > self.rows).then_some(Problem::TooFew { rows: self.rows });
        problem.map_or(Ok(()), |problem| Err(NpyError { path: self.path.clone(), problem }))
    }

    pub fn read(&self, range: Range<usize>) -> Result<Vec<Row>, NpyError> {
        self.ensure_rows(range.end)?;
        self.convert(range).map_err(|problem| NpyError { path: self.path.clone(), problem })
    }

    fn convert(&self, range: Range<usize>) -> Result<Vec<Row>, Problem> {
        let (count, size) = (range.len(), self.value_bytes);
        let mut bytes = vec![0; count * COMPONENTS * size];
        let offset = |values: usize| self.data_start + (values * size) as u64;
        if self.by_column {
            for (column, part) in bytes.chunks_mut((count * size).max(1)).enumerate() {
                self.file.read_exact_at(part, offset(column * self.rows + range.start))?;
            }
        } else {
            self.file.read_exact_at(&mut bytes, offset(range.start * COMPONENTS))?;
        }
        let (row_step, component_step) = if self.by_column { (1, count) } else { (COMPONENTS, 1) };
        let mut rows = vec![[0.0; COMPONENTS]; count];
        for (at, row) in rows.iter_mut().enumerate() {
            for (component, slot) in row.iter_mut().enumerate() {
                let value =
                    (self.decode)(&bytes[(at * row_step + component * component_step) * size..]);
                Unscorable::check_component(range.start + at, component, value)?;
                *slot = value as f32;
            }
        }
        Ok(rows)
    }
}

/// The opening brackets in the header, whose length has two bytes in version 1 and then four.
fn header_brackets(start: &[u8]) -> usize {
    let (length, rest) = match start.strip_prefix(b"\x93NUMPY") {
        Some([1, _, a, b, rest @ ..]) => ([*a, *b, 0, 0], rest),
        Some([_, _, a, b, c, d, rest @ ..]) => ([*a, *b, *c, *d], rest),
        _ => return 0,
    };
    let header = rest.iter().take(u32::from_le_bytes(length) as usize);
    header.filter(|byte| b"{[(".contains(byte)).count()
}

type Decoder = (usize, fn(&[u8]) -> f64);

fn decoder(dtype: &DType) -> Option<Decoder> {
    fn first<const N: usize>(bytes: &[u8]) -> [u8; N] {
        *bytes.first_chunk().expect("a whole value")
    }
    let DType::Plain(kind) = dtype else { return None };
    match (kind.type_char(), kind.size_field(), kind.endianness() == Endianness::Big) {
        (TypeChar::Float, 4, false) => Some((4, |bytes| f32::from_le_bytes(first(bytes)).into())),
        (TypeChar::Float, 4, true) => Some((4, |bytes| f32::from_be_bytes(first(bytes)).into())),
        (TypeChar::Float, 8, false) => Some((8, |bytes| f64::from_le_bytes(first(bytes)))),
        (TypeChar::Float, 8, true) => Some((8, |bytes| f64::from_be_bytes(first(bytes)))),
        _ => None,
    }
}
