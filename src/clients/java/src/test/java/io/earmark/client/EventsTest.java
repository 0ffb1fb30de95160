package io.earmark.client;

import static io.earmark.client.Proxy.DROP_ANSWER;
import static io.earmark.client.Proxy.PASS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.standardwebhooks.exceptions.WebhookVerificationException;
import com.sun.net.httpserver.Headers;
import io.earmark.client.model.CreateWebhookRequest;
import io.earmark.client.model.Event;
import io.earmark.client.model.ProblemCode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class EventsTest {
    private static final String HELD = "reservation.held";

    private final List<Object> seen = new ArrayList<>();

    private record Delivery(byte[] body, Headers headers) {
    }

    private static Shop shopWithOrders(String... ids) throws Exception {
        Shop shop = Shop.withShoes(10);
        shop.earmark().call(Calls.putConsumer("erp"));
        for (String id : ids) {
            shop.earmark().call(Calls.reserve(Shop.order(id)));
        }
        return shop;
    }

    private static List<String> unread(Shop shop) {
        var page = shop.earmark().call(Calls.readConsumer("erp").type(List.of(HELD)));
        return page.getData().stream().map(Event::getSubject).toList();
    }

    @Test
    void aFollowerPassesOnlyWhatWasHandledAndStopsAfterTheEventInHand() throws Exception {
        Shop shop = shopWithOrders("a", "b", "c", "d");
        var follower = new FeedFollower(shop.earmark(), "erp").types(HELD);
        follower.onError((error, event) -> seen.add(unread(shop))).run(event -> {
            seen.add(event.getSubject());
            if (seen.size() == 2) {
                // The handler's own refusal is not the feed's.
                shop.earmark().call(Calls.getItem("none"));
            } else if (event.getSubject().equals("c")) {
                Thread.currentThread().interrupt();
            }
        });
        assertTrue(Thread.interrupted());
        assertEquals(List.of("a", "b", List.of("b", "c", "d"), "b", "c"), seen);
        assertEquals(List.of("d"), unread(shop));
    }

    @Test
    void aFollowerOutlastsAnOutageAndARestoreAndMovesPastFilteredEvents() throws Exception {
        Shop shop = shopWithOrders("a");
        shop.earmark().call(Calls.release("a"));
        Thread follower = Thread.currentThread();
        try (Proxy proxy = new Proxy(Proxy.page(500), PASS, Proxy.problem(410, "events_lost", 0), PASS, DROP_ANSWER,
                PASS, exchange -> follower.interrupt())) {
            new FeedFollower(proxy.clientOf(shop), "erp").types(HELD)
                    .onError((error, event) -> seen.add(error.getClass())).run(event -> seen.add(event.getSubject()));
            assertTrue(Thread.interrupted());
        }
        assertEquals(List.of(UnknownOutcomeException.class, "a", "a"), seen);
        assertEquals(0, shop.earmark().call(Calls.getConsumer("erp")).getLag());
    }

    @Test
    void aFollowerThatCannotAcknowledgeBacksOffAndDoesNotBlameTheEvent() throws Exception {
        Shop shop = shopWithOrders("a", "b");
        Proxy.Fault down = Proxy.page(500);
        try (Proxy proxy = new Proxy(PASS, down, PASS, down, PASS, down, PASS, down, PASS, down,
                PASS, Proxy.problem(403, "forbidden", 0))) {
            var follower = new FeedFollower(proxy.clientOf(shop), "erp").types(HELD)
                    .onError((error, event) -> assertNull(event));
            assertThrows(RefusedException.class, () -> follower.run(event -> {
                if (event.getSubject().equals("b")) {
                    throw new IllegalStateException("the handler's own");
                }
            }));
            assertTrue(proxy.arrivals.get(10) - proxy.arrivals.get(9) >= 8e8);
        }
    }

    @Test
    void aFollowerDoesNotSkipAGap() throws Exception {
        Shop shop = shopWithOrders("a");
        assertEquals(List.of("a"), unread(shop));
        Shop.command("psql", "-c", "delete from earmark_core.events where shop = '" + shop.name() + "'");
        var follower = new FeedFollower(shop.earmark(), "erp");
        var refused = assertThrows(RefusedException.class, () -> follower.run(seen::add));
        assertEquals(ProblemCode.EVENTS_PRUNED, refused.code());
    }

    @Test
    void aDeliveryIsVerifiedAloneOrAsABatchAndAChangedOneIsNot() throws Exception {
        Shop shop = shopWithOrders("订单");
        for (Long batchSize : Arrays.asList(null, 10L)) {
            var delivered = new CompletableFuture<Delivery>();
            try (Proxy receiver = new Proxy(exchange -> {
                var delivery = new Delivery(exchange.getRequestBody().readAllBytes(), exchange.getRequestHeaders());
                exchange.sendResponseHeaders(204, -1);
                delivered.complete(delivery);
            })) {
                var webhook = new CreateWebhookRequest().url(receiver.url()).types(List.of(HELD)).after("0");
                var create = Calls.createWebhook(webhook.batchSize(batchSize));
                assertThrows(IllegalArgumentException.class, () -> shop.earmark().call(create));
                String secret = shop.earmark().call(create.idempotencyKey(receiver.url())).getSecret();
                byte[] body = delivered.get().body();
                Headers headers = delivered.get().headers();
                assertEquals("订单", Webhooks.verify(secret, body, headers::getFirst).get(0).getSubject());
                var forged = WebhookVerificationException.class;
                assertThrows(forged, () -> Webhooks.verify(secret, body, name -> null));
                assertThrows(forged, () -> Webhooks.verify(secret, body, name -> "v1,?"));
                body[20]++;
                assertThrows(forged, () -> Webhooks.verify(secret, body, headers::getFirst));
            }
        }
    }
}
