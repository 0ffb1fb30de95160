//! Finds the header among a file's first records, and each field's column in it.

use super::number::UNITS;
use super::options::{Field, Options};
use super::record::Record;
use super::text::{self, quoted};
use super::{LineError, ReadError};

/// How many filled records may hold titles and notes, the header included.
pub(super) const SEARCHED_RECORDS: usize = 100;

/// Known headers as `key` writes them, in ranks: a header of an earlier rank wins.
/// "In stock" and "Available" are left out: one is often yes or no, the other is not on hand.
fn known_headers(field: Field) -> &'static [&'static str] {
    match field {
        Field::Sku => &[
            "sku variantsku productsku itemsku sellersku skucode skuid skuno skunumber ugs \
             sku编码 sku编号 sku码 商品sku",
            "itemcode itemno itemnumber productcode productno productnumber stockcode partno \
             partnumber articleno articlenumber artikelnummer artikelnr artnr \
             商品编码 商品编号 商品代码 商品货号 商家编码 产品编码 产品编号 物料编码 物料编号 \
             存货编码 货号 料号 商品編碼 商品編號 貨號 料號",
            "code itemid productid 编码 編碼",
        ],
        Field::Name => &[
            "name productname itemname title producttitle bezeichnung artikelname nom nombre \
             名称 商品名称 产品名称 物料名称 存货名称 商品名 品名 名稱 商品名稱",
            "product item itemdescription description 商品 产品",
        ],
        Field::Location => &[
            "warehouse warehousename warehousecode location locationname locationcode \
             stocklocation sourcecode lagerort standort 仓库 仓库名称 倉庫",
            "仓库编码 门店 门店名称 地点",
            "warehouseid locationid",
            "store storename site branch depot",
        ],
        Field::Quantity => &["quantity qty stock onhand onhandcurrent quantityonhand qtyonhand onhandquantity \
             onhandqty stockonhand stockquantity stockqty stocklevel stockcount currentstock \
             quantityinstock qtyinstock unitsinstock inventory inventoryquantity inventoryqty \
             variantinventoryqty count counted countedquantity countedqty \
             bestand lagerbestand menge anzahl quantité quantite cantidad inventario voorraad \
             库存 数量 库存数量 库存量 库存数 商品库存 现有库存 现有数量 现存量 当前库存 实际库存 \
             在库数量 结存数量 盘点数量 实盘数量 庫存 數量 庫存數量 庫存量"],
        Field::LowStockThreshold => &[
            "lowstockthreshold lowstockamount notifyonstockbelow",
            "reorderpoint reorderlevel 库存预警 预警库存 库存预警值",
        ],
    }
}

/// Headers by which the exports of WooCommerce, Magento and Shopify are known.
const PLATFORM_HEADERS: &str = "instock? backordersallowed? lowstockamount sourcecode \
    storeviewcode outofstockqty handle urlhandle variantinventoryqty onhandcurrent";

/// Headers of Magento's product exports, in which a store is a storefront and holds no stock.
const MAGENTO_PRODUCT_HEADERS: &str = "storeviewcode attributeset attributesetcode";

/// A header without its case, width, spaces and punctuation. `?` stays: it marks a yes or no.
fn key(header: &str) -> String {
    let chars = header.chars().take(text::MAX_CHARS).map(text::narrow);
    chars.filter(|&c| c.is_alphanumeric() || c == '?').flat_map(char::to_lowercase).collect()
}

fn is_listed(list: &str, key: &str) -> bool {
    list.split(' ').any(|known| known == key)
}

/// Whether text decoded on trial came out as a known header, which a wrong encoding never gives.
pub(super) fn has_chinese_header(text: &str) -> bool {
    let lines = text.split(['\r', '\n']).take(SEARCHED_RECORDS);
    let cells = lines.flat_map(|line| line.split([',', ';', '\t', '|', '，', '；']));
    let mut keys = cells.filter(|cell| !cell.is_ascii()).map(key);
    keys.any(|key| {
        let mut ranks = Field::ALL.into_iter().flat_map(known_headers);
        key.contains(|c| c >= '一') && ranks.any(|rank| is_listed(rank, &key))
    })
}

#[derive(Debug)]
pub(super) struct Header {
    pub line: u32,
    pub sku: usize,
    pub name: Option<usize>,
    pub location: Option<usize>,
    pub quantity: usize,
    /// Shopify's "On hand (new)", which overrides the quantity where it is filled.
    pub new_quantity: Option<usize>,
    pub low_stock_threshold: Option<usize>,
    /// Platforms export oversold items with a negative quantity.
    pub is_platform_export: bool,
    pub width: usize,
    labels: Vec<Label>,
}

impl Header {
    pub fn has_label(&self, column: usize) -> bool {
        self.label(column).is_some()
    }

    fn label(&self, column: usize) -> Option<&str> {
        let index = self.labels.binary_search_by_key(&column, |l| l.column);
        Some(&self.labels[index.ok()?].text)
    }

    pub fn is_repeated_by(&self, record: &Record) -> bool {
        let is_same = |column| record.text(column) == self.label(column);
        is_same(self.sku) && is_same(self.quantity)
    }
}

#[derive(Debug)]
struct Label {
    column: usize,
    text: String,
    key: String,
}

/// A record, weighed as a possible header.
pub(super) struct Candidate {
    line: u32,
    width: usize,
    labels: Vec<Label>,
    /// For each field, the columns that fit it best.
    columns: [Vec<usize>; Field::ALL.len()],
    new_quantity: Option<usize>,
}

impl Candidate {
    pub fn new(record: &Record, options: &Options) -> Self {
        let labels: Vec<Label> = (record.cells.iter())
            .filter_map(|(column, cell)| {
                let text: String = cell.text()?.chars().take(text::MAX_CHARS).collect();
                let (column, key) = (*column, key(&text));
                Some(Label { column, text, key })
            })
            .collect();
        let mut columns: [Vec<usize>; 5] = Default::default();
        for mapping in &options.columns {
            if let Some(header) = &mapping.header {
                columns[mapping.field as usize] = columns_headed(&labels, header);
            }
        }
        let mut taken = columns.concat();
        if labels.iter().any(|label| is_listed(MAGENTO_PRODUCT_HEADERS, &label.key)) {
            taken.extend(labels.iter().filter(|label| label.key == "store").map(|label| label.column));
        }
        let is_unmapped = |field| options.columns.iter().all(|m| m.field != field);
        for field in Field::ALL.into_iter().filter(|&field| is_unmapped(field)) {
            columns[field as usize] = known_columns(&labels, field, &taken);
        }

        let mut new_quantity = None;
        if is_unmapped(Field::Quantity) {
            new_quantity = columns_headed(&labels, "On hand (new)").first().copied();
            let quantity = &mut columns[Field::Quantity as usize];
            if quantity.is_empty() {
                quantity.extend(new_quantity);
            }
        }
        Self { line: record.line, width: record.width, labels, columns, new_quantity }
    }

    fn has(&self, field: Field) -> bool {
        !self.columns[field as usize].is_empty()
    }

    pub fn is_header(&self) -> bool {
        self.has(Field::Sku) && self.has(Field::Quantity)
    }

    /// The greatest is the header or, failing one, the record that was most likely meant as one.
    pub fn merit(&self) -> impl Ord + use<> {
        let likeness = match self.is_header() {
            true => (usize::MAX, 0),
            false => (Field::ALL.iter().filter(|&&field| self.has(field)).count(), self.labels.len().min(3)),
        };
        (likeness, std::cmp::Reverse(self.line))
    }

    pub fn into_header(self, options: &Options) -> Result<Header, ReadError> {
        let line = self.line;
        let errors: Vec<LineError> = (Field::ALL.into_iter())
            .filter_map(|field| self.fault(field, options))
            .map(|detail| LineError { line, detail })
            .collect();
        let column = |field: Field| self.columns[field as usize].first().copied();
        let (Some(sku), Some(quantity), []) = (column(Field::Sku), column(Field::Quantity), &errors[..]) else {
            return Err(ReadError::Invalid(errors));
        };
        let mut keys = self.labels.iter().map(|label| &label.key);
        Ok(Header {
            line,
            sku,
            name: column(Field::Name),
            location: column(Field::Location),
            quantity,
            new_quantity: self.new_quantity,
            low_stock_threshold: column(Field::LowStockThreshold),
            is_platform_export: keys.any(|key| is_listed(PLATFORM_HEADERS, key)),
            width: self.width,
            labels: self.labels,
        })
    }

    fn fault(&self, field: Field, options: &Options) -> Option<String> {
        let name = field.name();
        let mapping = options.columns.iter().find(|m| m.field == field);
        let columns = &self.columns[field as usize];
        let all_labels = || list(self.labels.iter());
        match (columns.len(), mapping.and_then(|m| m.header.as_ref())) {
            (0, Some(header)) => Some(format!(
                "the `column` option reads {name} from {}, but the headers are {}",
                quoted(header),
                all_labels()
            )),
            (0, None) if field.is_required() => Some(format!(
                "no {name} column among the headers {}; \
                 add one, or set the `column` option to {name}=HEADER",
                all_labels()
            )),
            (2.., _) if field != Field::Name => Some(format!(
                "the columns {} could each be the {name}; \
                 keep one, or set the `column` option to {name}=HEADER",
                list(self.labels.iter().filter(|l| columns.contains(&l.column)))
            )),
            _ => None,
        }
    }
}

fn columns_headed(labels: &[Label], header: &str) -> Vec<usize> {
    let columns_where = |fits: &dyn Fn(&Label) -> bool| -> Vec<usize> {
        let fitting = labels.iter().filter(|label| fits(label));
        fitting.map(|label| label.column).collect()
    };
    let (exact, key) = (columns_where(&|label| label.text == header), key(header));
    if exact.is_empty() && !key.is_empty() { columns_where(&|label| label.key == key) } else { exact }
}

fn known_columns(labels: &[Label], field: Field, taken: &[usize]) -> Vec<usize> {
    let columns_of_rank = |rank: &&str| -> Vec<usize> {
        let is_known = |key: &str| {
            let mut without_unit = UNITS.iter().filter_map(|unit| key.strip_suffix(unit));
            is_listed(rank, key) || (field == Field::Quantity && without_unit.any(|key| is_listed(rank, key)))
        };
        let known = labels.iter().filter(|label| is_known(&label.key));
        let columns = known.map(|label| label.column);
        columns.filter(|column| !taken.contains(column)).collect()
    };
    let mut ranks = known_headers(field).iter().map(columns_of_rank);
    ranks.find(|found| !found.is_empty()).unwrap_or_default()
}

fn list<'a>(mut labels: impl Iterator<Item = &'a Label>) -> String {
    let first_labels = labels.by_ref().take(20);
    let mut shown: Vec<String> = first_labels.map(|label| quoted(&label.text)).collect();
    shown.extend(labels.next().map(|_| "…".to_owned()));
    format!("({})", shown.join(", "))
}
