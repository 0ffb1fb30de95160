mod encodings;
mod layouts;
mod properties;
mod samples;
mod values;
mod workbooks;

use super::*;

fn accepted_with(file: impl AsRef<[u8]>, options: &Options) -> StockFile {
    let bytes = file.as_ref();
    read(bytes.to_vec(), options).unwrap_or_else(|e| panic!("{e}\n{:.300}", String::from_utf8_lossy(bytes)))
}

fn accepted(file: impl AsRef<[u8]>) -> StockFile {
    accepted_with(file, &Options::default())
}

fn counts(file: &StockFile) -> Vec<(&str, i64)> {
    let rows = file.rows.iter();
    rows.map(|row| (row.sku, row.on_hand)).collect()
}

fn skipped_lines(file: &StockFile) -> Vec<u32> {
    file.skipped.first.iter().map(|skipped| skipped.line).collect()
}

/// `expected` has each error's line, and words from its detail.
#[track_caller]
fn assert_refused_with(file: impl AsRef<[u8]>, options: &Options, expected: &[(u32, &str)]) {
    let outcome = read(file.as_ref().to_vec(), options);
    let Err(ReadError::Invalid(errors)) = &outcome else {
        panic!("expected {expected:?}, got {outcome:?}");
    };
    let fits = |(error, (line, words)): (&Remark, &(u32, &str))| error.line == *line && error.detail.contains(words);
    assert!(
        errors.len() == expected.len() && errors.iter().zip(expected).all(fits),
        "expected {expected:?}, got {errors:?}"
    );
}

#[track_caller]
fn assert_refused(file: impl AsRef<[u8]>, expected: &[(u32, &str)]) {
    assert_refused_with(file, &Options::default(), expected);
}

#[track_caller]
fn assert_too_large(file: impl AsRef<[u8]>, words: &str) {
    match read(file.as_ref().to_vec(), &Options::default()).map(|file| file.rows.iter().len()) {
        Err(ReadError::TooLarge(detail)) => assert!(detail.contains(words), "{detail}"),
        other => panic!("expected a refusal for size, got {other:?}"),
    }
}

fn mapping(columns: &[&str]) -> Options {
    Options { columns: columns.iter().map(|c| c.parse().unwrap()).collect(), ..Options::default() }
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}
