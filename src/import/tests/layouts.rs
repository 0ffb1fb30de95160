//! Headers, odd lines, options and limits of text files.

use super::*;

#[test]
fn common_headers_are_known() {
    for header in [
        " S K U ,QTY",
        "Item No.,Qty on hand",
        "SKU*,Quantity (pcs)",
        "ＳＫＵ,库存（件）",
        "货号,数量",
        "product_code,stock_level",
    ] {
        assert_eq!(counts(&accepted(format!("{header}\nA,5"))), [("A", 5)]);
    }
}

#[test]
fn a_missing_or_doubtful_column_is_refused_at_the_header() {
    assert_refused("Report\n\nsku,In stock?,Available\nA,1,5", &[(3, "quantity=HEADER")]);
    assert_refused("sku,Quantity,Stock\nA,1,5", &[(1, "(\"Quantity\", \"Stock\") could each")]);
    assert_refused("A,5\nB,6", &[(1, "no sku column"), (1, "no quantity column")]);
}

#[test]
fn the_column_option_picks_and_ignores_columns() {
    let file = "sku,Ref,Quantity,Stock,Location\nx,A,1,5,Shelf 3";
    let read = accepted_with(file, &mapping(&["sku=ref", "quantity=Stock", "location="]));
    assert_eq!(counts(&read), [("A", 5)]);
    assert_eq!(read.rows.get(0).location, None);

    let absent = mapping(&["quantity=Stock", "name=Label"]);
    assert_refused_with(file, &absent, &[(1, "reads name from \"Label\"")]);
    assert_refused_with(file, &mapping(&["sku=a", "sku=b"]), &[(1, "twice")]);
    for bad in ["sku", "sku=", "price=Preis"] {
        assert!(bad.parse::<ColumnMapping>().is_err(), "{bad}");
    }
}

#[test]
fn the_location_option_serves_rows_that_name_none() {
    let options = |name: &str| Options { location: Some(name.into()), ..Options::default() };
    let text = "sku,warehouse,qty\nA,east,1\nA,,2";
    let file = accepted_with(text, &options("west"));
    let locations: Vec<_> = file.rows.iter().flat_map(|row| row.location).collect();
    assert_eq!(locations, ["east", "west"]);
    assert_refused_with(text, &options(" "), &[(1, "`location` option is empty")]);
}

#[test]
fn totals_and_repeated_headers_are_listed_as_skipped() {
    let file = accepted("sku,qty\nA,1\nTotal:,1\nsku,qty\n'Total,2\n合计,3\n,3\n\x1A");
    assert_eq!(counts(&file), [("A", 1), ("Total", 2)]);
    assert_eq!(skipped_lines(&file), [3, 4, 6, 7]);
}

#[test]
fn a_sep_line_may_name_any_separator() {
    assert_eq!(accepted("sep=~\nsku~qty\nA~1").rows.get(0).line, 3);
}

#[test]
fn quotes_inside_a_cell_are_text() {
    let file = accepted("sku,name,qty\nA,12\" pipe,1\nB,\"Big\" mug,2\nC, \"a, b\" ,3");
    let names: Vec<_> = file.rows.iter().flat_map(|row| row.name).collect();
    assert_eq!(names, ["12\" pipe", "\"Big\" mug", "a, b"]);
}

#[test]
fn an_unclosed_quote_or_extra_cell_hides_no_rows() {
    assert_refused(
        "sku,qty,name\nA,1,\"Mug\nB,x,Cup\nC,3,\"Jug\"\nD,4,Tee, small\nE,5,\"Cap",
        &[(2, "quote"), (3, "not a number"), (5, "more cells"), (6, "quote")],
    );
}

#[test]
fn other_kinds_of_file_are_named() {
    let files: [(&[u8], &str); 9] = [
        (b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1", ".xls"),
        (b"%PDF-1.7\n", "PDF"),
        (b"[\n {\"sku\": \"A\", \"qty\": 1}]", "JSON"),
        (b"<!DOCTYPE html><table>", "HTML"),
        (b"\x1F\x8B\x08\0\0\0\0\0\0\x03", ".gz"),
        (b"--x\r\nContent-Disposition: form-data\r\n\r\nsku,qty\r\nA,1", "multipart"),
        (b"\x01\x02\x03\x04\x05\x06\x07\x08", "binary"),
        (b"PK\x03\x04cut short", "damaged"),
        (b"\xEF\xBB\xBF \n", "empty"),
    ];
    for (bytes, words) in files {
        assert_refused(bytes, &[(1, words)]);
    }
}

#[test]
fn errors_past_the_limit_are_counted() {
    let rows: String = (0..2_500).map(|n| format!("A{n},x\n")).collect();
    let mut expected: Vec<_> = (2..1_002).map(|line| (line, "not a number")).collect();
    expected.push((1_002, "from this line on: 1500"));
    assert_refused(format!("sku,qty\n{rows}"), &expected);
}

#[test]
fn sizes_are_limited() {
    assert_too_large(vec![0; MAX_FILE_BYTES + 1], "128 MiB");
    assert_too_large(format!("sku,qty\nA,1{}", ",".repeat(MAX_COLUMNS)), "16384 columns");
    assert_too_large(format!("sku,qty\n{}", ",1\n".repeat(MAX_ROWS + 1)), "1000000 rows");
}

#[test]
fn stores_and_ids_are_locations_but_magentos_storefronts_are_not() {
    let location = |header: &str, cells: &str| {
        accepted(format!("sku,{header},qty\nA,{cells},5")).rows.get(0).location.unwrap_or("none").to_owned()
    };
    for header in ["Warehouse ID", "location_id", "store", "Store name", "Site", "Branch", "Depot"] {
        assert_eq!(location(header, "east"), "east", "{header}");
    }
    assert_eq!(location("Store,Warehouse ID,Warehouse", "outlet,7,east"), "east");
    for header in ["store_view_code,product_websites,website_id", "_store,_attribute_set,_product_websites"] {
        assert_eq!(location(header, "en,base,1"), "none", "{header}");
    }
}
