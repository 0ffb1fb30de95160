use std::io::{Cursor, Read, Write};

use rust_xlsxwriter::{Format as CellFormat, Formula, Workbook, Worksheet};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::*;

pub(super) const SHEET_PART: &str = "xl/worksheets/sheet1.xml";

fn workbook(fill: impl FnOnce(&mut Worksheet)) -> Vec<u8> {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write(0, 0, "Stock, March").unwrap();
    sheet.write_row(2, 0, ["SKU", "Qty", "Warehouse"]).unwrap();
    fill(sheet);
    workbook.save_to_buffer().unwrap()
}

/// Numeric SKUs with their number formats, from row 4 on.
fn numeric_skus(skus: &[(f64, &str)]) -> Vec<u8> {
    workbook(|sheet| {
        for (row, (sku, format)) in (3..).zip(skus) {
            let format = CellFormat::new().set_num_format(*format);
            sheet.write_with_format(row, 0, *sku, &format).unwrap();
            sheet.write(row, 1, 1).unwrap();
        }
    })
}

fn one_row() -> Vec<u8> {
    numeric_skus(&[(17.0, "General")])
}

pub(super) fn edit_part(xlsx: &[u8], name: &str, edit: impl Fn(String) -> String) -> Vec<u8> {
    let mut source = ZipArchive::new(Cursor::new(xlsx)).unwrap();
    let mut target = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..source.len() {
        let mut part = source.by_index(index).unwrap();
        if part.name().unwrap() != name {
            target.raw_copy_file(part).unwrap();
            continue;
        }
        let mut xml = String::new();
        part.read_to_string(&mut xml).unwrap();
        target.start_file(name, SimpleFileOptions::default()).unwrap();
        target.write_all(edit(xml).as_bytes()).unwrap();
    }
    target.finish().unwrap().into_inner()
}

#[test]
fn numeric_skus_read_as_the_sheet_shows_them() {
    let skus = [(17.0, "General"), (17.0, "0000"), (4006381333931.0, "0")];
    let file = accepted(numeric_skus(&skus));
    assert_eq!(counts(&file), [("17", 1), ("0017", 1), ("4006381333931", 1)]);
    assert_eq!(file.rows.get(0).line, 4);
}

#[test]
fn skus_that_a_spreadsheet_changed_are_refused() {
    let skus = [(1.23e12, "0.00E+00"), (1.2e17, "0"), (1.1, "General"), (45e3, "d-mmm")];
    let lost = "lost digits";
    assert_refused(numeric_skus(&skus), &[(4, lost), (5, lost), (6, lost), (7, "a date")]);
}

#[test]
fn a_formula_counts_by_its_saved_result() {
    let with_result = |result: &str| {
        let bytes = workbook(|sheet| {
            sheet.write(3, 0, "A").unwrap();
            sheet.write(3, 1, Formula::new("=D1").set_result(result)).unwrap();
        });
        edit_part(&bytes, "xl/workbook.xml", |xml| xml.replace(r#"fullCalcOnLoad="1""#, ""))
    };
    assert_eq!(counts(&accepted(with_result("11.999999999999998"))), [("A", 12)]);
    assert_refused(with_result("6.88"), &[(4, "not a whole number")]);
    assert_refused(with_result("#N/A"), &[(4, "#N/A")]);
    assert_refused(with_result("TRUE"), &[(4, "TRUE or FALSE")]);
}

#[test]
fn a_merged_location_is_not_taken_for_a_blank() {
    let bytes = workbook(|sheet| {
        sheet.write_column(3, 0, ["A", "B", "C"]).unwrap();
        sheet.write_column(3, 1, [1, 2, 3]).unwrap();
        sheet.merge_range(3, 2, 4, 2, "east", &CellFormat::new()).unwrap();
    });
    assert_refused(bytes, &[(5, "merged")]);
}

#[test]
fn the_one_visible_sheet_with_stock_is_read_unless_another_is_named() {
    let build = |hide_west| {
        let mut workbook = Workbook::new();
        workbook.add_worksheet().write(0, 0, "Notes").unwrap();
        for name in ["East", "West"] {
            let sheet = workbook.add_worksheet().set_name(name).unwrap();
            sheet.write_row_matrix(0, 0, [["sku", "qty"], [name, "1"]]).unwrap();
            sheet.set_hidden(hide_west && name == "West");
        }
        workbook.save_to_buffer().unwrap()
    };
    let sheet = |name: &str| Options { sheet: Some(name.into()), ..Options::default() };
    assert_eq!(counts(&accepted(build(true))), [("East", 1)]);
    assert_refused(build(false), &[(1, "(\"East\", \"West\")")]);
    assert_eq!(counts(&accepted_with(build(false), &sheet("west"))), [("West", 1)]);
    assert_refused_with(build(false), &sheet("North"), &[(1, "no sheet is named")]);
}

#[test]
fn dimensions_and_far_cells_do_not_matter() {
    let far_cell = workbook(|sheet| {
        sheet.write_row(3, 0, ["A", "1"]).unwrap();
        sheet.write(1_048_575, 16_383, "note").unwrap();
    });
    let understated = edit_part(&far_cell, SHEET_PART, |xml| xml.replace("A1:XFD1048576", "A1"));
    for bytes in [far_cell, understated] {
        let file = accepted(bytes);
        assert_eq!(counts(&file), [("A", 1)]);
        assert_eq!(skipped_lines(&file), [1_048_576]);
    }
}

#[test]
fn the_unpacked_size_is_measured() {
    let mut bytes = edit_part(&one_row(), SHEET_PART, |xml| xml + &" ".repeat(1 << 20));
    assert!(archive::check(&bytes, 2 << 20).is_ok());
    let too_large = archive::check(&bytes, 1 << 20).unwrap_err();
    assert!(matches!(too_large, ReadError::TooLarge(d) if d.contains("over 1 MiB")));

    const SIZE_OFFSET: usize = 24;
    for start in 0..bytes.len() {
        if bytes[start..].starts_with(b"PK\x01\x02") {
            bytes[start + SIZE_OFFSET + 2] = 0;
        }
    }
    assert!(archive::check(&bytes, 1 << 20).is_err());
}

#[test]
fn styles_that_would_fill_memory_are_refused() {
    let bytes = edit_part(&one_row(), "xl/styles.xml", |xml| {
        let formats = "<xf/>".repeat(2_000) + "</cellXfs>";
        xml.replace("Calibri", &"x".repeat(100_000)).replace("</cellXfs>", &formats)
    });
    assert_too_large(bytes, "cell formats");
}

#[test]
fn styles_and_texts_are_bounded_before_they_are_parsed() {
    assert_too_large(
        edit_part(&one_row(), "xl/styles.xml", |xml| xml.to_owned() + &" ".repeat(16 << 20)),
        "cell formats",
    );
    assert_too_large(edit_part(&one_row(), "xl/sharedStrings.xml", |_| "<".repeat(16_000_001)), "text");
}

#[test]
fn other_zip_files_are_named() {
    for (part, words) in [
        ("content.xml", ".ods"),
        ("xl/workbook.bin", ".xlsb"),
        ("word/document.xml", "Word"),
        ("stock.csv", "zip archive"),
    ] {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        zip.start_file(part, SimpleFileOptions::default()).unwrap();
        assert_refused(zip.finish().unwrap().into_inner(), &[(1, words)]);
    }
}
