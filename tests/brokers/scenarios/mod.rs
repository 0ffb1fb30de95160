//! What every broker must pass. A server takes seconds to start, so one test plays them all, and starts it twice.

pub mod logins;
mod outages;
mod sizes;
mod topics;

use crate::servers::{Profile, Server};

/// The last is the one that is missing at first.
pub const TOPICS: &[&str] = &["logins", "names", "outages", "oversized", "large", "own", "missing"];

/// What a broker's errors advise.
pub struct Advice {
    pub missing_topic: &'static str,
    pub too_large: &'static str,
}

/// `its_own` is what is particular to the broker. It has the topics `logins` and `own`.
pub async fn play<S: Server>(server: &S, advice: Advice, its_own: impl Future<Output = ()>) {
    let running = server.start(Profile::Strict).await;
    server.create(&TOPICS[..TOPICS.len() - 1]).await;
    let (oversized, ..) = tokio::join!(
        sizes::an_oversized_event_holds_up_only_its_subject(server, advice.too_large),
        topics::a_missing_topic_is_reported_and_not_made(server, advice.missing_topic),
        topics::any_name_can_be_a_shop_or_a_subject(server),
        its_own,
    );
    let _running = outages::nothing_is_lost_or_reordered_in_mid_stream(server, running).await;
    tokio::join!(
        sizes::an_oversized_event_arrives_once_the_limit_is_raised(server, oversized),
        sizes::a_sale_of_ten_thousand_items_passes_the_default_limit(server),
    );
}
