//! What a sale has sold, and what became of that.

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::http::App;
use crate::http::auth::Reader;
use crate::http::input::PathName;
use crate::http::openapi::{self, Route, get};
use crate::http::query::{Param, Query};
use crate::http::reply::{self, Json, Reply};
use crate::http::values::Name;
use crate::import::{self, Format};
use crate::store::time::Time;
use crate::store::{Arg, Call, Error};

const MAX_MEBIBYTES: usize = 32;

pub fn routes() -> Vec<Route> {
    let sample = "sku,held,expired,released,confirmed,confirmed_late,fulfilled,refunded,returned,exchanged_in,\
                  exchanged_out\nSHOE-42,130,22,9,100,1,96,4,2,3,3\n";
    let report = get("/v1/sales/{sale}/report", report, "get_sale_report", "Read what a sale has sold")
        .about("In units, from the ledger, with late payments and all that came after its end.")
        .sends("text/csv", "OK", sample);
    openapi::tagged("Sales", [report])
}

#[derive(Serialize, JsonSchema)]
#[schemars(example = json!({"data": [{
    "sku": "SHOE-42", "held": 130, "expired": 22, "released": 9, "confirmed": 100, "confirmed_late": 1,
    "fulfilled": 96, "refunded": 4, "returned": 2, "exchanged_in": 3, "exchanged_out": 3
}]}))]
struct SaleReport {
    /// By hour, and then by SKU.
    data: Vec<SaleReportRow>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
struct SaleReportRow {
    /// A kit counts as its components.
    #[serde(skip_serializing_if = "Option::is_none")]
    sku: Option<String>,
    /// Its start, in UTC. An hour in which nothing happened has no row.
    #[serde(skip_serializing_if = "Option::is_none")]
    hour: Option<Time>,
    /// Taken into holds, also by an amendment.
    held: i64,
    /// Of holds that lapsed, whatever became of them later.
    expired: i64,
    /// Of holds that were given up or lowered.
    released: i64,
    /// Paid.
    confirmed: i64,
    /// The part of `confirmed` that came from no hold: paid late, or adopted.
    confirmed_late: i64,
    /// Shipped.
    fulfilled: i64,
    /// Taken back before shipping.
    refunded: i64,
    /// Shipped and come back, restocked or not.
    returned: i64,
    /// Given to orders by exchanges.
    exchanged_in: i64,
    /// Taken from orders by exchanges.
    exchanged_out: i64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Shape {
    /// A row for each `item` (the default), each `hour`, or with `item,hour` both.
    by: Option<Param<Name>>,
    /// `json` or `csv`. Default: `csv` with `Accept: text/csv`, else `json`.
    format: Option<Param<Name>>,
}

async fn report(
    app: App,
    Reader(actor): Reader,
    PathName(sale): PathName,
    Query(shape): Query<Shape>,
    headers: HeaderMap,
) -> Reply<SaleReport> {
    let is_csv = match shape.format.into_sql().as_deref() {
        None => headers.get(header::ACCEPT).is_some_and(|accept| accept.as_bytes().starts_with(b"text/csv")),
        Some(format @ ("csv" | "json")) => format == "csv",
        Some(_) => return Err(Error::invalid("the query parameter `format` must be json or csv")),
    };
    let call = Call::report("sale_report").arg("sale", sale).opt("by", shape.by);
    let rows = app.store.rows(&actor, call, Some(MAX_MEBIBYTES << 20)).await?.into_iter().collect::<Option<Vec<_>>>();
    let rows =
        rows.ok_or_else(|| Error::invalid(format!("the report is past {MAX_MEBIBYTES} MiB: ask by item or by hour")))?;
    let data: Vec<SaleReportRow> = rows.iter().map(|row| serde_json::from_str(row)).collect::<Result<_, _>>()?;
    if !is_csv {
        return reply::json(SaleReport { data });
    }
    let mut file = Json::written(StatusCode::OK, as_csv(&data)?.into());
    file.0.headers_mut().extend([
        (header::CONTENT_TYPE, HeaderValue::from_static(Format::Csv.media_type())),
        (header::CONTENT_DISPOSITION, HeaderValue::from_static("attachment; filename=report.csv")),
    ]);
    Ok(file)
}

fn as_csv(rows: &[SaleReportRow]) -> Result<Vec<u8>, Error> {
    let fields = |row| serde_json::to_value(row).and_then(serde_json::from_value::<Map<String, Value>>);
    let (blank, records) = (SaleReportRow::default(), rows.iter().map(fields).collect::<Result<Vec<_>, _>>()?);
    let blank = fields(&blank)?;
    let headers: Vec<&str> = records.first().unwrap_or(&blank).keys().map(String::as_str).collect();
    let cells = records.iter().map(|row| {
        (row.values().filter_map(Value::as_str), row.values().filter(|cell| cell.is_number()).map(Value::to_string))
    });
    import::write_table(b',', &headers, cells).map_err(Error::internal)
}
