//! xlsx workbooks, streamed cell by cell, so that a sheet's declared dimensions mean nothing.

use std::borrow::Cow;
use std::io::Cursor;
use std::ops::ControlFlow;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Style, Xlsx};

use super::archive::{self, MAX_UNPACKED_BYTES, damaged};
use super::header::{Candidate, SEARCHED_RECORDS};
use super::record::{Cell, NumberStyle, Record};
use super::table::{Layout, Table};
use super::text::quoted;
use super::{MAX_COLUMNS, Options, ReadError, StockFile};

const MAX_SHEETS: usize = 1_000;
/// Excel's 32,767 characters, at their longest in UTF-8.
const MAX_CELL_BYTES: usize = 32_767 * 4;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub(super) fn read(bytes: &[u8], options: &Options) -> Result<StockFile, ReadError> {
    archive::check(bytes, MAX_UNPACKED_BYTES)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let (sheet, candidate) = find_stock_sheet(&mut workbook, options)?;
    let header = candidate.into_header(options)?;
    let header_line = header.line;
    let mut table = Table::new(header, Layout::Sheet, options);
    for_each_record(&mut workbook, &sheet, |record| {
        if record.line > header_line {
            table.push(record)?;
        }
        Ok(ControlFlow::Continue(()))
    })?;
    // Finding merged cells takes a second pass over the sheet, so it is done only where it matters.
    if table.has_blank_locations() {
        let merged = workbook.merge_cells_by_sheet_name(&sheet);
        table.refuse_merged_locations(&merged.map_err(damaged)?);
    }
    table.finish()
}

fn find_stock_sheet(workbook: &mut Workbook, options: &Options) -> Result<(String, Candidate), ReadError> {
    let mut candidates = Vec::new();
    for sheet in sheets_to_search(workbook, options.sheet.as_deref())? {
        if let Some(candidate) = find_header(workbook, &sheet, options)? {
            candidates.push((sheet, candidate));
        }
        // Of the sheets without a header, only the likeliest is needed, for the error.
        candidates.sort_by_key(|(_, candidate)| std::cmp::Reverse(candidate.merit()));
        let headers = candidates.iter().filter(|(_, c)| c.is_header()).count();
        candidates.truncate(headers.max(1));
        if headers > 1 {
            let sheets = list(candidates.iter().map(|(sheet, _)| sheet));
            let detail = format!("more than one sheet holds stock ({sheets}); choose one with the `sheet` option");
            return Err(ReadError::at(1, detail));
        }
    }
    (candidates.pop()).ok_or_else(|| ReadError::at(1, "the sheet is empty"))
}

fn sheets_to_search(workbook: &Workbook, wanted: Option<&str>) -> Result<Vec<String>, ReadError> {
    let sheets = workbook.sheets_metadata();
    if sheets.len() > MAX_SHEETS {
        let detail = format!("the workbook has over {MAX_SHEETS} sheets");
        return Err(ReadError::TooLarge(detail));
    }
    let mut worksheets = sheets.iter().filter(|s| s.typ == SheetType::WorkSheet);
    let Some(wanted) = wanted else {
        let visible = worksheets.filter(|sheet| sheet.visible == SheetVisible::Visible);
        return Ok(visible.map(|sheet| sheet.name.clone()).collect());
    };
    let names = list(worksheets.clone().map(|sheet| &sheet.name));
    let fold = |name: &str| name.trim().to_lowercase();
    match worksheets.find(|sheet| fold(&sheet.name) == fold(wanted)) {
        Some(sheet) => Ok(vec![sheet.name.clone()]),
        None => Err(ReadError::at(1, format!("no sheet is named {}; there are {names}", quoted(wanted)))),
    }
}

fn list<'a>(sheets: impl Iterator<Item = &'a String>) -> String {
    let names: Vec<String> = sheets.map(|name| quoted(name)).collect();
    names.join(", ")
}

fn find_header(workbook: &mut Workbook, sheet: &str, options: &Options) -> Result<Option<Candidate>, ReadError> {
    let mut best: Option<Candidate> = None;
    let mut searched = 0;
    for_each_record(workbook, sheet, |record| {
        let candidate = Candidate::new(record, options);
        searched += 1;
        let is_done = candidate.is_header() || searched == SEARCHED_RECORDS;
        if (best.as_ref()).is_none_or(|best| candidate.merit() > best.merit()) {
            best = Some(candidate);
        }
        Ok(match is_done {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        })
    })?;
    Ok(best)
}

/// Visits each row that has a filled cell.
fn for_each_record(
    workbook: &mut Workbook,
    sheet: &str,
    mut visit: impl FnMut(&Record) -> Result<ControlFlow<()>, ReadError>,
) -> Result<(), ReadError> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    let mut record = Record::default();
    while let Some((cell, style_id)) = cells.next_cell_with_style_id().map_err(damaged)? {
        let (row, column) = cell.get_position();
        let (line, column) = (row.saturating_add(1), column as usize);
        if (line, column) < (record.line, record.width) || column >= MAX_COLUMNS {
            return Err(damaged(format!("a cell of row {line} is out of place")));
        }
        if line > record.line {
            if !record.cells.is_empty() && visit(&record)?.is_break() {
                return Ok(());
            }
            record.start(line);
        }
        record.push(column, convert(cell.get_value(), cells.styles().get(style_id)));
    }
    if !record.cells.is_empty() {
        let _last = visit(&record)?;
    }
    Ok(())
}

fn convert<'a>(value: &DataRef<'a>, style: Option<&Style>) -> Cell<'a> {
    let format = style.and_then(|style| style.number_format.as_ref());
    let format = format.map_or("", |format| format.format_code.as_str());
    let text = |text: Cow<'a, str>| match format {
        _ if text.len() > MAX_CELL_BYTES => Cell::Other("a text too long for a cell".into()),
        "@" => Cell::Verbatim(text),
        _ => Cell::Text(text),
    };
    match value {
        DataRef::Empty => Cell::Text("".into()),
        DataRef::String(owned) => text(owned.clone().into()),
        DataRef::SharedString(shared) => text((*shared).into()),
        DataRef::Int(number) => Cell::Number(*number as f64, number_style(format)),
        DataRef::Float(number) => Cell::Number(*number, number_style(format)),
        DataRef::Bool(_) => Cell::Other("TRUE or FALSE".into()),
        DataRef::DateTime(_) | DataRef::DateTimeIso(_) | DataRef::DurationIso(_) => {
            Cell::Other("a date or time".into())
        }
        DataRef::Error(error) => Cell::Other(format!("the formula error {}", quoted(&error.to_string())).into()),
    }
}

fn number_style(format: &str) -> NumberStyle {
    if (2..=32).contains(&format.len()) && format.bytes().all(|byte| byte == b'0') {
        NumberStyle::ZeroPadded(format.len())
    } else if format.ends_with("E+00") || format.ends_with("E+0") {
        NumberStyle::Scientific
    } else {
        NumberStyle::Plain
    }
}
