//! Quantities, SKUs and names.

use super::*;

#[test]
fn quantities_that_have_one_meaning_are_read() {
    for (written, expected) in [
        ("0", 0),
        ("007", 7),
        ("2.5E+01", 25),
        ("8,0000E+00", 8),
        ("5.0000", 5),
        ("8,00", 8),
        ("0.000", 0),
        ("1,234,567", 1_234_567),
        ("1.234.567", 1_234_567),
        ("1.234,00", 1234),
        ("1,234.00", 1234),
        ("12,34,567", 1_234_567),
        ("1 800", 1800),
        ("1\u{A0}800", 1800),
        ("1\u{202F}800,00", 1800),
        ("1’800", 1800),
        ("１２", 12),
        ("\u{A0}12\u{3000}", 12),
        ("12 Pcs", 12),
        ("12件", 12),
        ("=\"12\"", 12),
        ("1000000000", 1_000_000_000),
    ] {
        let file = accepted(format!("sku;qty\nA;{written}"));
        assert_eq!(counts(&file), [("A", expected)], "{written}");
    }
}

#[test]
fn other_quantities_are_refused() {
    for (written, words) in [
        ("6.88", "not a whole number"),
        ("0,500", "not a whole number"),
        ("1000000001", "over the limit"),
        ("99999999999999999999999", "over the limit"),
        ("1.23E+05", "scientific"),
        ("2.55E+01", "not a whole number"),
        ("+5", "a change"),
        ("-", "not a number"),
        ("N/A", "not a number"),
        ("NaN", "not a number"),
        ("3 boxes", "not a number"),
        ("1 2", "not a number"),
        ("10-12", "not a number"),
        ("1,2,3", "not a number"),
        ("1,800", "to point if it means 1800"),
        ("5.000", "to comma if it means 5000"),
    ] {
        assert_refused(format!("sku;qty\nA;{written}"), &[(2, words)]);
    }
}

#[test]
fn other_rows_settle_the_decimal_mark_unless_they_disagree() {
    assert_eq!(accepted("sku;qty\nA;5.000\nB;8,00").rows.get(0).on_hand, 5000);
    assert_eq!(accepted("sku;qty\nA;5.000\nB;0.000").rows.get(0).on_hand, 5);
    assert_refused("sku;qty\nA;5.000\nB;8,00\nC;8.00", &[(2, "ambiguous")]);
}

#[test]
fn commas_group_thousands_in_a_comma_separated_file() {
    assert_eq!(accepted("sku,qty\nA,\"1,800\"").rows.get(0).on_hand, 1800);
    assert_eq!(accepted("sku,qty\nA,\"5,000\"\nB,7").rows.get(0).on_hand, 5000);
    assert_refused("sku,qty\nA,\"5,000\"", &[(2, "ambiguous")]);
    assert_refused("sku,qty\nA,5.000\nB,7", &[(2, "ambiguous")]);
}

#[test]
fn an_unquoted_thousands_comma_is_refused() {
    for file in ["sku,qty\nA,1,800", "sku,qty,note\nA,1,800,", "sku,qty,\nA,1,800"] {
        assert_refused(file, &[(2, "thousands comma")]);
    }
}

#[test]
fn the_decimal_option_is_binding() {
    let options = |mark: &str| Options { decimal: mark.parse().ok(), ..Options::default() };
    let on_hand = |mark| accepted_with("sku;qty\nA;5.000", &options(mark)).rows.get(0).on_hand;
    assert_eq!((on_hand("point"), on_hand("comma")), (5, 5000));
    assert_refused_with("sku;qty\nA;8,00", &options("point"), &[(2, "`decimal`")]);
}

#[test]
fn a_blank_is_never_zero() {
    let file = accepted("sku,qty,low stock threshold\nA,,1\nB, \nC\nD,0,");
    assert_eq!(counts(&file), [("D", 0)]);
    assert_eq!(file.rows.get(0).low_stock_threshold, None);
    assert_eq!(skipped_lines(&file), [2, 3, 4]);
}

#[test]
fn skus_are_trimmed_and_otherwise_exact() {
    let file = accepted("sku,qty\n0017,1\n17,2\n\u{200B}a\u{A0},3\nA,4\n=\"007\",5\n1E5,6\n'Tis,7");
    let skus: Vec<_> = file.rows.iter().map(|row| row.sku).collect();
    assert_eq!(skus, ["0017", "17", "a", "A", "007", "1E5", "'Tis"]);
}

#[test]
fn damaged_skus_are_refused() {
    let long = "x".repeat(256);
    assert_refused(
        format!("sku;qty\n1,23E+12;1\n#REF!;1\n{long};1\n\"A\nB\";1"),
        &[(2, "rounded"), (3, "formula error"), (4, "over 255"), (5, "line break")],
    );
}

#[test]
fn names_are_mended() {
    let long = "é".repeat(254);
    let file = accepted(format!("sku,name,qty\nA,\"Big\r\n mug\",1\nB,{long} tail,1\nC,\x07,1"));
    let names: Vec<_> = file.rows.iter().map(|row| row.name).collect();
    assert_eq!(names, [Some("Big mug"), Some(&*long), None]);
}

#[test]
fn rows_of_one_item_must_agree() {
    let header = "sku,name,location,qty,low_stock_threshold";
    assert_refused(
        format!("{header}\nA,,x,many,2\nA,,x,1,\nA,,y,1,3"),
        &[(2, "not a number"), (3, "line 2 too"), (4, "2 on line 2")],
    );
    let file = accepted(format!("{header}\nA,Mug,x,1,\nA,Cup,y,1,"));
    assert_eq!(file.rows.get(1).name, Some("Mug"));
}

#[test]
fn an_export_guards_what_a_spreadsheet_would_run_or_rewrite() {
    for (sku, written) in [
        ("MUG-1", "MUG-1"),
        ("17", "17"),
        ("E5", "E5"),
        ("=1+1", "'=1+1"),
        ("@x", "'@x"),
        ("＝x", "'＝x"),
        ("'=x", "''=x"),
        ("a;=1+1", "a;'=1+1"),
        ("0017", "'0017"),
        ("1.23E+12", "'1.23E+12"),
        ("4006381333931", "'4006381333931"),
        ("3-14", "'3-14"),
        ("MAR-1", "'MAR-1"),
        ("true", "'true"),
    ] {
        let row = ExportRow { sku: sku.into(), location: "main".into(), ..ExportRow::default() };
        let text = String::from_utf8(write(&[row], Format::Csv).unwrap()).unwrap();
        assert!(text.starts_with("\u{FEFF}sku,name,location,on_hand,"));
        assert_eq!(text.lines().nth(1).unwrap(), format!("{written},,main,0,0,0,0,0,0,,1970-01-01T00:00:00.000000Z"));
    }
}
