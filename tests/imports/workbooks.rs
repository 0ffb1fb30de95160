//! Cells whose saved value is not what the sheet shows.

use std::io::{Cursor, Read, Write};

use rust_xlsxwriter::{Format, Formula, Workbook, Worksheet};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::{assert_refused, import, shelves};
use crate::support::World;

/// As XlsxWriter does, this saves 0 for a formula and sets `fullCalcOnLoad`.
fn workbook(fill: impl FnOnce(&mut Worksheet)) -> Vec<u8> {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write_row(0, 0, ["SKU", "Qty", "Value"]).unwrap();
    fill(sheet);
    workbook.save_to_buffer().unwrap()
}

fn replace_in(xlsx: &[u8], from: &str, to: &str) -> Vec<u8> {
    let (mut source, mut target) = (ZipArchive::new(Cursor::new(xlsx)).unwrap(), ZipWriter::new(Cursor::new(vec![])));
    for index in 0..source.len() {
        let (mut part, mut xml) = (source.by_index(index).unwrap(), String::new());
        part.read_to_string(&mut xml).unwrap();
        target.start_file(part.name().unwrap(), SimpleFileOptions::default()).unwrap();
        target.write_all(xml.replace(from, to).as_bytes()).unwrap();
    }
    target.finish().unwrap().into_inner()
}

#[tokio::test]
async fn a_formula_that_was_never_calculated_is_refused() {
    const ON_LOAD: &str = r#"fullCalcOnLoad="1""#;
    let world = World::without_workers().await;
    world.stock("A", 5).await;
    let file = workbook(|sheet| {
        sheet.write_column(1, 0, ["A", "Total"]).unwrap();
        sheet.write_column(1, 1, [Formula::new("=3+4"), Formula::new("=SUM(B2)")]).unwrap();
        sheet.write(1, 2, Formula::new("=B2*9")).unwrap();
    });
    let by_hand = replace_in(&file, ON_LOAD, r#"calcMode="manual" calcOnSave="0""#);
    let without_results = replace_in(&replace_in(&file, ON_LOAD, ""), "<v>0</v></c><c r=\"C2\"", "<v/></c><c r=\"C2\"");
    for file in [&file, &by_hand, &without_results] {
        assert_refused(&world, file, &[(2, "cell B2 is a formula")]).await;
    }

    let calculated = replace_in(&replace_in(&file, ON_LOAD, ""), "3+4</f><v>0", "3+4</f><v>7");
    assert!(import(&world, "", calculated).await.expect(200)["encoding"].is_null());
    assert_eq!(shelves(&world).await, ["A main 7"]);
}

#[tokio::test]
async fn a_sku_that_its_format_changes_is_refused() {
    let world = World::without_workers().await;
    let file = |numbers: &[&str], text: &str| {
        workbook(|sheet| {
            sheet.write_with_format(1, 0, "X", &Format::new().set_num_format(text)).unwrap();
            sheet.write(1, 1, 1).unwrap();
            for (row, format) in (2..).zip(numbers) {
                sheet.write_with_format(row, 0, row, &Format::new().set_num_format(*format)).unwrap();
                sheet.write_with_format(row, 1, 1, &Format::new().set_num_format("0\" pcs\"")).unwrap();
            }
        })
    };
    let changed = file(&["\"TS-\"0000", "000-0000", "[<=9999999]###-####;(###) ###-####"], "\"TS-\"@");
    assert_refused(&world, changed, &[(2, "cell A2"), (3, "cell A3"), (4, "000-0000"), (5, "cell A5")]).await;

    let accounting = "_(* #,##0_);_(* (#,##0);_(* \"-\"_);_(@_)";
    import(&world, "", file(&["0000", "0_ ", "#,##0;[Red]-#,##0", accounting], accounting)).await.expect(200);
    assert_eq!(shelves(&world).await, ["0002 main 1", "3 main 1", "4 main 1", "5 main 1", "X main 1"]);
}
