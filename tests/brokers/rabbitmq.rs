//! RabbitMQ.

use lapin::types::AMQPValue;

use crate::scenarios::logins::{accepted, changed, refused, trusting};
use crate::scenarios::{Advice, play};
use crate::servers::rabbitmq::RabbitMq;
use crate::servers::{PASSWORD_IN_URL, Server};
use crate::site::{assert_arrived, caught_up, folder, hold, until, world};
use crate::support::World;

#[tokio::test]
async fn rabbitmq() {
    let server = RabbitMq::new(folder());
    let advice = Advice { missing_topic: "no queue is bound for earmark.", too_large: "max_message_size" };
    let url = |url: &str| changed(&server, &[("EARMARK_RABBITMQ_URL", url)]);
    let over_tls = url(&format!("amqps://earmark:{PASSWORD_IN_URL}@127.0.0.1:{}/%2f", server.tls_port));
    let its_own = async {
        tokio::join!(
            accepted(trusting(&server, over_tls.clone())),
            refused(over_tls, "certificate"),
            refused(url(&server.url().replace(PASSWORD_IN_URL, "hush-wrong")), "the login was refused: check"),
            what_is_not_routed_waits_beside_what_is(&server),
            a_full_queue_does_not_repeat_an_event_into_the_others_for_ever(&server),
        );
    };
    play(&server, advice, its_own).await;
}

async fn publishing_reservations(server: &RabbitMq, topic: &str) -> World {
    world([server.settings(topic), vec![("EARMARK_RABBITMQ_TYPES", "reservation.*".into())]].concat()).await
}

async fn what_is_not_routed_waits_beside_what_is(server: &RabbitMq) {
    let session = server.session().await;
    session.queue("partly").await;
    session.bind("partly", "partly", "earmark.reservation.held").await;
    let world = publishing_reservations(server, "partly").await;
    hold(&world, 0..40).await;
    let pair = |n| {
        format!(
            "select earmark.confirm(id => 'o-{n}'); select earmark.reserve(id => 'p-{n}', buyer => 'u', sku => 'A');"
        )
    };
    world.sql.run(&(0..20).map(pair).collect::<String>()).await;
    let expected = world.events("reservation").await;
    until(&world, "lag = 0 and retrying = 20").await;
    assert_eq!(session.queue("partly").await, 60);

    session.bind("partly", "partly", "#").await;
    caught_up(&world).await;
    assert_arrived(server, "partly", &expected).await;
    assert_eq!(world.sql.call("forget_broker('rabbitmq')").await["outcome"], "ok");
}

async fn a_full_queue_does_not_repeat_an_event_into_the_others_for_ever(server: &RabbitMq) {
    let session = server.session().await;
    let overflow = AMQPValue::LongString("reject-publish".into());
    session.declare("full", [("x-max-length", AMQPValue::LongInt(1)), ("x-overflow", overflow)]).await;
    session.bind("full", "own", "#").await;
    let world = publishing_reservations(server, "own").await;
    hold(&world, 0..1).await;
    until(&world, "lag = 0 and last_delivered_at is not null").await;
    hold(&world, 1..2).await;
    until(&world, "state = 'failing' and last_error ~ 'full'").await;

    // As if the queue had been full so many times in a row.
    world.sql.run("update earmark_core.endpoints set overflows = 12").await;
    until(&world, "resumes_at > now() + interval '45 minutes'").await;
    hold(&world, 2..20).await;
    world.sql.run("update earmark_core.endpoints set overflows = 26, paused_until = null").await;
    until(&world, "disabled_reason = 'kept_failing'").await;
    assert!(session.queue("own").await <= 10);

    session.delete("full").await;
    assert_eq!(world.sql.call("resume_broker('rabbitmq')").await["outcome"], "ok");
    caught_up(&world).await;
    assert_arrived(server, "own", &world.events("reservation").await).await;
}
