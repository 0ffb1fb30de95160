//! The words by which shops' files head their columns.

use super::options::Field;
use super::text;

/// Known headers as `key` writes them, in ranks: a header of an earlier rank wins, and two of one
/// rank compete. The headers that only hint at a SKU or a location share a rank, so that none wins by a guess.
/// "In stock" and "Available" are left out: one is often yes or no, the other is not on hand.
pub(super) fn known_headers(field: Field) -> &'static [&'static str] {
    match field {
        Field::Sku => &[
            "sku variantsku productsku itemsku sellersku skucode skuid skuno skunumber ugs \
             sku编码 sku编号 sku码 商品sku",
            "itemcode itemno itemnumber productcode productno productnumber stockcode partno \
             partnumber articleno articlenumber artikelnummer artikelnr artnr \
             商品编码 商品编号 商品代码 商品货号 商家编码 产品编码 产品编号 物料编码 物料编号 \
             存货编码 货号 料号 商品編碼 商品編號 貨號 料號",
            "code itemid productid ref réf reference productreference référence referencia 编码 編碼",
        ],
        Field::Name => &[
            "name productname itemname title producttitle bezeichnung artikelname nom nombre \
             名称 商品名称 产品名称 物料名称 存货名称 商品名 品名 名稱 商品名稱",
            "product item 商品 产品",
            "itemdescription description",
        ],
        Field::Location => &[
            "warehouse warehousename warehousecode location locationname locationcode \
             stocklocation sourcecode lagerort standort 仓库 仓库名称 倉庫",
            "warehouseid locationid store storename site branch depot 仓库编码 门店 门店名称 地点",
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
        Field::ExportedAt => &["exportedat"],
    }
}

/// A header without its case, width, spaces and punctuation. `?` stays: it marks a yes or no.
pub(super) fn key(header: &str) -> String {
    let chars = header.chars().take(text::MAX_CHARS).map(text::narrow);
    chars.filter(|&c| c.is_alphanumeric() || c == '?').flat_map(char::to_lowercase).collect()
}

pub(super) fn is_listed(list: &str, key: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == key)
}
