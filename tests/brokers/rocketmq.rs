//! Apache RocketMQ.

use crate::scenarios::logins::{accepted, changed, refused, trusting};
use crate::scenarios::{Advice, play};
use crate::servers::Server;
use crate::servers::rocketmq::RocketMq;
use crate::site::folder;

#[tokio::test]
async fn rocketmq() {
    let server = RocketMq::new(folder());
    let advice =
        Advice { missing_topic: "there is no FIFO topic missing: create it", too_large: "raise maxMessageSize" };
    play(&server, advice, logins_and_a_topic_without_order(&server)).await;
}

async fn logins_and_a_topic_without_order(server: &RocketMq) {
    server.admin(["updateTopic -t unordered -a +message.type=NORMAL".into()]).await;
    let over_tls = changed(server, &[("EARMARK_ROCKETMQ_ENDPOINT", &format!("https://{}", server.address()))]);
    let no_login = [("EARMARK_ROCKETMQ_ACCESS_KEY", ""), ("EARMARK_ROCKETMQ_SECRET_KEY", "")];
    tokio::join!(
        accepted(trusting(server, over_tls.clone())),
        refused(over_tls, "certificate"),
        refused(changed(server, &[("EARMARK_ROCKETMQ_SECRET_KEY", "hush-wrong")]), "the login was refused: check"),
        refused(changed(server, &no_login), "the login was refused: check"),
        refused(server.settings("unordered"), "there is no FIFO topic unordered"),
    );
}
