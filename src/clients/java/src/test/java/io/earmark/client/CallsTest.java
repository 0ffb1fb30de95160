package io.earmark.client;

import static io.earmark.client.Shop.order;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.earmark.client.model.Allocation;
import io.earmark.client.model.CreateBuyerTokenRequest;
import io.earmark.client.model.Event;
import io.earmark.client.model.EventPage;
import io.earmark.client.model.ProblemCode;
import io.earmark.client.model.PutSaleRequest;
import io.earmark.client.model.Reservation;
import io.earmark.client.model.ReservationChangeEvent;
import io.earmark.client.model.ReservationList;
import io.earmark.client.model.ReservationState;
import io.earmark.client.model.Sale;
import java.io.InputStream;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

class CallsTest {
    private static Shop shop;
    private static Earmark earmark;

    @BeforeAll
    static void open() throws Exception {
        shop = Shop.withShoes(100);
        earmark = shop.earmark();
    }

    @Test
    void namesStayTextInPathsAndQueries() {
        for (String sku : List.of("a/b", "../items", "50%", "%2e%2e", "a b+c", "鞋é👟", "a?b#c&d", "...", "$1\\{sku}")) {
            earmark.call(Calls.putItem(sku));
            assertEquals(sku, earmark.call(Calls.listItems().sku(List.of(sku))).getData().get(0).getSku());
        }
        var inChina = OffsetDateTime.parse("2100-01-01T08:00+08:00");
        assertEquals(List.of(), earmark.call(Calls.listReservations().since(inChina)).getData());
    }

    @Test
    void whatWouldBecomeAnotherRequestIsNotSentAndNoErrorShowsASecret() {
        for (Executable mistake : List.<Executable>of(
                () -> Calls.getItem(".."), () -> Calls.getItem(""), () -> Calls.reserve(order(".")),
                () -> Calls.fulfill("o").idempotencyKey("clé"), () -> Calls.listItems().sku(List.of()),
                () -> Calls.listItems().header("if-none-match", "*"), () -> new Earmark("http://earmark_api", "k"),
                () -> new Earmark(Shop.URL, "secret\n1"), () -> new Earmark("http://user:secret@127.0.0.1", "k"))) {
            assertFalse(assertThrows(IllegalArgumentException.class, mistake).getMessage().contains("secret"));
        }
        var token = earmark.call(Calls.createBuyerToken(new CreateBuyerTokenRequest().buyer("u").sale("s")));
        assertFalse(token.toString().contains(token.getToken()));
    }

    @Test
    void onlyWhatWasSetIsSent() {
        var shoes = List.of(new Allocation().sku("SHOE").quantity(1L));
        earmark.call(Calls.putSale("drop", new PutSaleRequest().items(shoes).metadata(Map.of("title", "Drop"))));
        Sale sale = earmark.call(Calls.putSale("drop", new PutSaleRequest().limitPerBuyer(null)));
        assertNull(sale.getLimitPerBuyer());
        assertEquals(Map.of("title", "Drop"), sale.getMetadata());
    }

    @Test
    void metadataKeepsEveryDigitInAnswersAndEvents() {
        var metadata = Map.of("user", Long.MAX_VALUE, "price", new BigDecimal("12345678901234567890.10"));
        assertEquals(metadata, earmark.call(Calls.reserve(order("digits").metadata(metadata))).getMetadata());
        Event event = earmark.call(Calls.listEvents().subject("digits")).getData().get(0);
        assertEquals(metadata, assertInstanceOf(ReservationChangeEvent.class, event).getData().getMetadata());
    }

    @Test
    void aListGoesOnOverPagesAsTheyAreNeededAndTheFeedsEnds() throws Exception {
        Shop other = Shop.withShoes(5);
        List<String> ids = List.of("a", "b", "c", "d", "e");
        ids.forEach(id -> other.earmark().call(Calls.reserve(order(id))));
        try (Proxy proxy = new Proxy()) {
            Earmark client = proxy.clientOf(other);
            assertEquals(ids.subList(0, 3), client.list(Calls.listReservations().limit(2), ReservationList::getData)
                    .limit(3).map(Reservation::getId).toList());
            assertEquals(2, proxy.arrivals.size());
            var held = Calls.listEvents().limit(2).type(List.of("reservation.held"));
            assertEquals(ids, client.list(held, EventPage::getData).map(Event::getSubject).toList());
        }
    }

    @Test
    void aWaiterKeepsItsPlaceAfterItsTimeAndHearsWhenTheUnitComesBack() throws Exception {
        Shop other = Shop.withShoes(1);
        other.earmark().call(Calls.reserve(order("first")));
        Reservation queued = other.earmark().call(Calls.reserve(order("second").waitlist(true)));
        assertEquals(ReservationState.QUEUED, other.earmark().waitInQueue("second", Duration.ofSeconds(1)).getState());
        try (Proxy proxy = new Proxy(exchange -> {
            other.earmark().call(Calls.release("first"));
            Proxy.answer(200, "application/json", queued.toString()).play(exchange);
        })) {
            Reservation held = proxy.clientOf(other).waitInQueue("second", Duration.ofDays(1));
            assertEquals(ReservationState.HELD, held.getState());
        }
    }

    @Test
    void filesGoInAndOut() throws Exception {
        earmark.call(Calls.importStock("sku,quantity\nFILED,7\n".getBytes(UTF_8)));
        try (InputStream file = earmark.call(Calls.exportStock())) {
            assertTrue(new String(file.readAllBytes(), UTF_8).contains("FILED,,main,7"));
        }
        assertThrows(RefusedException.class, () -> earmark.call(Calls.getSaleReport("none").format("csv").raw()));
    }

    @Test
    void aLaterServersFieldsValuesCodesAndEventsAreRead() throws Exception {
        Proxy.Fault later = Proxy.rewrite(json -> json
                .replaceAll("\"state\": ?\"held\"", "\"state\": \"parked\", \"colour\": [1]")
                .replace("reservation.held", "reservation.parked"));
        try (Proxy proxy = new Proxy(later, later, Proxy.problem(409, "too_popular", 0))) {
            Earmark client = proxy.clientOf(shop);
            assertEquals(ReservationState.UNKNOWN, client.call(Calls.reserve(order("later"))).getState());
            Event event = client.call(Calls.listEvents().subject("later")).getData().get(0);
            assertEquals("earmark.reservation.parked", assertInstanceOf(UnknownEvent.class, event).getType());
            var refused = assertThrows(RefusedException.class, () -> client.call(Calls.getMe()));
            assertEquals(ProblemCode.UNKNOWN, refused.code());
            assertTrue(refused.getMessage().startsWith("too_popular"));
        }
    }
}
