//! What a sale publishes of its draw.

use axum::extract::State;

use crate::http::App;
use crate::http::auth::Reader;
use crate::http::input::{PathName, Query};
use crate::http::openapi::answers::DrawEntry;
use crate::http::openapi::{self, Routes, get};
use crate::http::page::{self, List, Page};
use crate::http::reply::{self, Reply};
use crate::store::Call;

pub fn router() -> Routes {
    let entries = get("/v1/sales/{sale}/draw", entries, "list_draw_entries", "List a draw's entries")
        .about("In the drawn order, which is that of the SHA-256 of `seed:id`. The sale's `draw` has the seed.")
        .lists::<DrawEntry>()
        .refuses(&["wrong_state"]);
    openapi::tagged("Sales", [entries])
}

async fn entries(State(app): State<App>, Reader(actor): Reader, PathName(sale): PathName, mut query: Query) -> Reply {
    let page = Page::read(&mut query, 100)?;
    query.finish()?;
    let mut data = app.store.list(&actor, page.of_numbered(Call::read("draw_entries").arg("sale", sale))?).await?;
    let next = page.cut(&mut data).map(|last| page::cursor(&last["rank"].to_string()));
    reply::json(&List { data, next })
}
