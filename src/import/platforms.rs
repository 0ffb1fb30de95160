//! What is particular to the exports of shop platforms. Headers are as `header_names::key` writes them.

use super::header_names::is_listed;
use super::options::Field;

pub(super) struct Platform {
    /// Any of these gives it away.
    marks: &'static str,
    /// What it calls a field, where that says too little elsewhere.
    pub headers: &'static [(Field, &'static str)],
    /// Headers that mean something else here.
    pub ignored: &'static str,
}

const WOOCOMMERCE: Platform = Platform {
    marks: "instock? backordersallowed? lowstockamount enstock? montantdestockfaible vorrätig? geringelagermenge \
            mengefürgeringenbestand eninventario? existencias? cantidaddebajoinventario",
    headers: &[
        (Field::Quantity, "lager magazzino"),
        (
            Field::LowStockThreshold,
            "montantdestockfaible geringelagermenge geringerlagerbestand mengefürgeringenbestand \
             cantidaddebajoinventario quantitàinmagazzinobassa",
        ),
    ],
    ignored: "",
};

const MAGENTO: Platform = Platform { marks: "sourcecode outofstockqty", headers: &[], ignored: "" };

/// A store is a storefront, and holds no stock.
const MAGENTO_PRODUCTS: Platform =
    Platform { marks: "storeviewcode attributeset attributesetcode", headers: &[], ignored: "store" };

const SHOPIFY: Platform =
    Platform { marks: "handle urlhandle variantinventoryqty onhandcurrent", headers: &[], ignored: "" };

/// The list of products in the back office.
const PRESTASHOP_LIST: Platform =
    Platform { marks: "pricetaxexcl", headers: &[(Field::Sku, "reference")], ignored: "" };

/// The files of products and of combinations. A warehouse is an id in PrestaShop's database, or 0 for none.
const PRESTASHOP: Platform = Platform {
    marks: "active01 impactonprice advancedstockmanagement minimalquantity pricetaxexcluded",
    headers: &[(Field::Sku, "reference"), (Field::LowStockThreshold, "lowstocklevel")],
    ignored: "warehouse",
};

pub(super) fn known_by(keys: &[&str]) -> Vec<&'static Platform> {
    let all = [&WOOCOMMERCE, &MAGENTO, &MAGENTO_PRODUCTS, &SHOPIFY, &PRESTASHOP_LIST, &PRESTASHOP];
    all.into_iter().filter(|platform| keys.iter().any(|key| is_listed(platform.marks, key))).collect()
}

/// In one of Shopify's inventory exports, the headers from this one on are the names of locations.
pub(super) fn first_location_header(keys: &[&str]) -> Option<usize> {
    let first = 1 + keys.iter().rposition(|key| is_listed("hscode coo", key))?;
    let has_a_row_for_each = |key: &&str| {
        is_listed("location quantity qty", key) || key.starts_with("onhand") || key.starts_with("available")
    };
    let is_inventory = keys[..first].contains(&"handle") && keys[..first].contains(&"sku");
    (is_inventory && first < keys.len() && !keys.iter().any(has_a_row_for_each)).then_some(first)
}
