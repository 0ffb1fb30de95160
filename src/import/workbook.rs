//! xlsx workbooks, streamed cell by cell, so that a sheet's declared dimensions mean nothing.

use std::borrow::Cow;
use std::io::Cursor;
use std::ops::ControlFlow;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Style, Xlsx};

use super::archive::{self, MAX_UNPACKED_BYTES, damaged};
use super::header::{Candidate, Header, SEARCHED_RECORDS};
use super::record::{Cell, NumberStyle, Record};
use super::table::{Layout, Table};
use super::text::quoted;
use super::{MAX_COLUMNS, MAX_ROWS, Options, ReadError, StockFile, number_format};

const MAX_SHEETS: usize = 1_000;
/// Excel's 32,767 characters, at their longest in UTF-8.
const MAX_CELL_BYTES: usize = 32_767 * 4;
/// Each cell's format is read anew, so one that is longer than Excel allows is cut.
const MAX_FORMAT_BYTES: usize = 255;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub(super) fn read(bytes: &[u8], options: &Options) -> Result<StockFile, ReadError> {
    let contents = archive::check(bytes, MAX_UNPACKED_BYTES)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let (sheet, candidate) = find_stock_sheet(&mut workbook, options)?;
    let header = candidate.into_header(options)?;
    let uncalculated = find_uncalculated(&mut workbook, &sheet, &header, contents.awaits_calculation)?;
    let mut table = Table::new(&header, Layout::Sheet, options, Default::default());
    for_each_record(&mut workbook, &sheet, &uncalculated, |record| {
        if record.line > header.line {
            table.push(record)?;
        }
        Ok(ControlFlow::Continue(()))
    })?;
    // Finding merged cells takes another pass over the sheet, so it is done only where it matters.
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
    for_each_record(workbook, sheet, &[], |record| {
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

/// The places, in order, of the formulas under the header that have no result to go by. It is a pass of its own,
/// since the reader gives a cell's formula or its format, and not both.
fn find_uncalculated(
    workbook: &mut Workbook,
    sheet: &str,
    header: &Header,
    awaits_calculation: bool,
) -> Result<Vec<(u32, u32)>, ReadError> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    let mut places = Vec::new();
    while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(damaged)? {
        let is_uncalculated = cell.formula.is_some() && (awaits_calculation || cell.value == DataRef::Empty);
        if is_uncalculated && cell.pos.0 >= header.line && header.reads(cell.pos.1 as usize) {
            places.push(cell.pos);
        }
        if places.len() > MAX_ROWS {
            return Err(ReadError::TooLarge(format!("the sheet has over {MAX_ROWS} formulas without a result")));
        }
    }
    Ok(places)
}

/// Visits each row that has a filled cell.
fn for_each_record(
    workbook: &mut Workbook,
    sheet: &str,
    uncalculated: &[(u32, u32)],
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
        let cell = match uncalculated.binary_search(&cell.get_position()) {
            Ok(_) => Cell::Uncalculated,
            Err(_) => convert(cell.get_value(), cells.styles().get(style_id)),
        };
        record.push(column, cell);
    }
    if !record.cells.is_empty() {
        let _last = visit(&record)?;
    }
    Ok(())
}

fn convert<'a>(value: &DataRef<'a>, style: Option<&Style>) -> Cell<'a> {
    let format = style.and_then(|style| style.number_format.as_ref());
    let format = format.map_or("", |format| format.format_code.as_str());
    let format = &format[..format.floor_char_boundary(MAX_FORMAT_BYTES)];
    let decorated = |value| Cell::Decorated(Box::new(value), format.to_owned());
    let text = |text: Cow<'a, str>| match format {
        _ if text.len() > MAX_CELL_BYTES => Cell::Other("a text too long for a cell".into()),
        "@" => Cell::Verbatim(text),
        _ if number_format::keeps_text(format) => Cell::Text(text),
        _ => decorated(Cell::Text(text)),
    };
    let number = |number: f64| match number_format::style(format) {
        Some(style) => Cell::Number(number, style),
        None => decorated(Cell::Number(number, NumberStyle::Plain)),
    };
    match value {
        DataRef::Empty => Cell::Text("".into()),
        DataRef::String(owned) => text(owned.clone().into()),
        DataRef::SharedString(shared) => text((*shared).into()),
        DataRef::Int(whole) => number(*whole as f64),
        DataRef::Float(float) => number(*float),
        DataRef::Bool(_) => Cell::Other("TRUE or FALSE".into()),
        DataRef::DateTime(_) | DataRef::DateTimeIso(_) | DataRef::DurationIso(_) => {
            Cell::Other("a date or time".into())
        }
        DataRef::Error(error) => Cell::Other(format!("the formula error {}", quoted(&error.to_string())).into()),
    }
}
