use evidence_long_context::Row;
use evidence_long_context::npy::Npy;

fn value(row: usize, component: usize) -> f64 {
    (row * 32 + component) as f64 / 7.0
}

fn file(descr: &str, fortran: bool, shape: &str, value: impl Fn(usize, usize) -> f64) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!(
        "{:117}\n",
        format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}")
    );
    let mut bytes = [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes()].concat();
    for at in 0..5 * 32 {
        let x = if fortran { value(at % 5, at / 5) } else { value(at / 32, at % 32) };
        match descr {
            ">f8" => bytes.extend(x.to_be_bytes()),
            "<f8" => bytes.extend(x.to_le_bytes()),
            ">f4" => bytes.extend((x as f32).to_be_bytes()),
            _ => bytes.extend((x as f32).to_le_bytes()),
        }
    }
    bytes
}

fn read(bytes: &[u8]) -> Result<Vec<Row>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Npy::open(file.path()).and_then(|npy| npy.read(1..4)).map_err(|why| why.to_string())
}

#[test]
fn every_layout_reads_as_numpy_would_convert_it() {
    let expected: Vec<Row> =
        (1..4).map(|row| std::array::from_fn(|at| value(row, at) as f32)).collect();
    for descr in ["<f4", ">f4", "<f8", ">f8"] {
        for fortran in [false, true] {
            assert_eq!(
                read(&file(descr, fortran, "(5, 32)", value)).unwrap(),
                expected,
                "{descr} {fortran}"
            );
        }
    }
}

#[test]
fn a_deeply_nested_header_is_refused_at_once() {
    assert!(read(&file("<f4", false, &"{".repeat(60), value)).unwrap_err().contains("nested data"));
}

#[test]
fn bad_files_are_refused_with_the_row_and_the_cause() {
    let with = |bad: f64| {
        file("<f8", true, "(5, 32)", move |row, at| if (row, at) == (2, 9) { bad } else { 1.0 })
    };
    let whole = file("<f4", false, "(5, 32)", value);
    for (bytes, cause) in [
        (file("<f4", false, "(10, 16)", value), "its shape is [10, 16]"),
        (file("<f4", false, "(160,)", value), "its shape is [160]"),
        (file("<i4", false, "(5, 32)", value), "not float32 or float64"),
        (file("<f4", false, "(3, 32)", value), "only 3 rows"),
        (file("<f4", false, "(99999999999999, 32)", value), "cut off at row 5"),
        (whole[..whole.len() - 1].to_vec(), "cut off at row 4 of 5"),
        (whole[..40].to_vec(), "header is cut off"),
        (b"1,2,3".to_vec(), "not an .npy file"),
        (with(f64::NAN), "row 2, component 9 is NaN"),
        (with(1e19), "row 2, component 9 is 1e19, which could overflow"),
        (with(1e300), "row 2, component 9 is 1e300, which could overflow"),
    ] {
        let message = read(&bytes).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}
