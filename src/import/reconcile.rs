//! Makes the rows of one item agree.

use super::errors::Errors;
use super::rows::Rows;
use super::text::quoted;

/// Refuses rows that contradict each other, and gives an item the first of its names.
pub(super) fn reconcile(rows: &mut Rows, errors: &mut Errors) {
    // A row without a SKU is already reported.
    let mut by_sku: Vec<usize> = (0..rows.packed.len()).filter(|&index| !rows.packed[index].sku.is_empty()).collect();
    let sku = |index: &usize| rows.text(rows.packed[*index].sku);
    by_sku.sort_by_key(sku);
    let mut renames = Vec::new();
    for item in by_sku.chunk_by(|a, b| sku(a) == sku(b)).filter(|item| item.len() > 1) {
        refuse_second_counts(rows, item, errors);
        refuse_second_thresholds(rows, item, errors);
        let mut named = item.iter().filter(|&&index| !rows.packed[index].name.is_empty());
        if let Some(&first) = named.next() {
            renames.extend(named.map(|&index| (index, rows.packed[first].name)));
        }
    }
    for (index, name) in renames {
        rows.packed[index].name = name;
    }
}

fn refuse_second_counts(rows: &Rows, item: &[usize], errors: &mut Errors) {
    let location = |index: &usize| rows.get(*index).location.unwrap_or("main");
    let mut by_location = item.to_vec();
    by_location.sort_by_key(location);
    for counts in by_location.chunk_by(|a, b| location(a) == location(b)) {
        let first = rows.get(counts[0]);
        for index in &counts[1..] {
            let (sku, location) = (quoted(first.sku), quoted(location(index)));
            let detail = format!("{sku} at {location} is counted on line {} too; keep one row", first.line);
            errors.push(rows.packed[*index].line, detail);
        }
    }
}

fn refuse_second_thresholds(rows: &Rows, item: &[usize], errors: &mut Errors) {
    let item = item.iter().map(|&index| &rows.packed[index]);
    let mut thresholds = item.filter_map(|row| Some((row.low_stock_threshold?, row.line)));
    let Some((first, first_line)) = thresholds.next() else { return };
    for (threshold, line) in thresholds.filter(|&(threshold, _)| threshold != first) {
        let detail = format!(
            "the low_stock_threshold is {threshold} here and {first} on line {first_line}; \
             an item has one for all its locations"
        );
        errors.push(line, detail);
    }
}
