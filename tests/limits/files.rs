//! Limits on stock files.

use std::io::{Cursor, Write};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::case::{Case, entries, limit, try_all};
use super::page;
use crate::support::World;

pub const AT_ONCE: &str = "Files under way in one process, one to a shop";

#[tokio::test]
async fn each_is_taken_at_its_limit_and_refused_past_it() {
    try_all(cases(), |n| format!("shop-{n}")).await;
}

pub fn cases() -> Vec<Case> {
    fn lines(line: &str, count: i64) -> String {
        line.repeat(count as usize)
    }
    vec![
        limit("Rows of `import_counts`")
            .goes_on_to("row 1: sku")
            .sql("import_counts(array_fill(null::text, '{$V}'), '{}')"),
        limit("Columns").file(|n| format!("sku,qty{0}\nA,1{0}", lines(",", n - 2)).into()),
        limit("Filled rows above the header").says("header").file(|n| (lines("a remark\n", n) + "sku,qty\nA,1").into()),
        limit("Sheets in a workbook").file(|n| workbook(n, 0)),
        limit("Parts of a workbook").file(|n| workbook(1, n)),
    ]
}

/// The first sheet has stock, and the rest are hidden. Empty parts make up their number.
fn workbook(sheets: i64, parts: i64) -> Vec<u8> {
    const RELATION: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let text = |text: &str| format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#);
    let cells = format!("<row>{}{}</row><row>{}<c><v>1</v></c></row>", text("sku"), text("qty"), text("A"));
    let hidden = entries(sheets - 1, r##"<sheet name="#" state="hidden" r:id="s"/>"##).replace(',', "");
    let relation = |id: &str, kind: &str, target: &str| {
        format!(
            r#"<Relationships><Relationship Id="{id}" Type="{RELATION}/{kind}" Target="{target}"/></Relationships>"#
        )
    };
    let needed = [
        ("_rels/.rels", relation("w", "officeDocument", "xl/workbook.xml")),
        ("xl/_rels/workbook.xml.rels", relation("s", "worksheet", "worksheets/sheet1.xml")),
        (
            "xl/workbook.xml",
            format!(
                r#"<workbook xmlns:r="{RELATION}"><sheets><sheet name="stock" r:id="s"/>{hidden}</sheets></workbook>"#
            ),
        ),
        ("xl/worksheets/sheet1.xml", format!("<worksheet><sheetData>{cells}</sheetData></worksheet>")),
    ];
    let empty = (needed.len() as i64..parts).map(|n| (n.to_string(), String::new()));
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, xml) in needed.map(|(name, xml)| (name.to_owned(), xml)).into_iter().chain(empty) {
        zip.start_file(name, SimpleFileOptions::default().compression_method(CompressionMethod::Stored)).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[tokio::test]
async fn only_so_many_files_are_under_way_at_once() {
    let (world, row) = (World::without_workers().await, page::row(AT_ONCE));
    let mut uploads = Vec::new();
    for shop in 0..row.most() {
        world.sql.call(&format!("create_shop('{shop}')")).await;
        let key = world.sql.call(&format!("create_key('stock', shop => '{shop}')")).await["data"]["key"].take();
        let head = "POST /v1/imports HTTP/1.1\r\nhost: earmark\r\ncontent-length: 9\r\nexpect: 100-continue";
        let mut upload = TcpStream::connect(world.api.url.trim_start_matches("http://")).await.unwrap();
        let request = format!("{head}\r\nauthorization: Bearer {}\r\n\r\n", key.as_str().unwrap());
        upload.write_all(request.as_bytes()).await.unwrap();
        // The body is asked for only once the upload has its turn.
        let mut answer = [0; 12];
        upload.read_exact(&mut answer).await.unwrap();
        assert_eq!(&answer, b"HTTP/1.1 100");
        uploads.push(upload);
    }
    world.api.get("/v1/exports").await.refused(503, row.code());
    uploads.pop();
    world.api.get("/v1/exports").await.expect(200);
}
