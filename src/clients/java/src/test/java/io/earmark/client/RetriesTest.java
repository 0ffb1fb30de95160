package io.earmark.client;

import static io.earmark.client.Proxy.CUT_ANSWER;
import static io.earmark.client.Proxy.DROP_ANSWER;
import static io.earmark.client.Proxy.HANG;
import static io.earmark.client.Proxy.PASS;
import static io.earmark.client.Proxy.page;
import static io.earmark.client.Proxy.problem;
import static io.earmark.client.Shop.order;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.earmark.client.model.AdjustItemRequest;
import io.earmark.client.model.Allocation;
import io.earmark.client.model.ConfirmRequest;
import io.earmark.client.model.Item;
import io.earmark.client.model.ProblemCode;
import io.earmark.client.model.PutSaleRequest;
import io.earmark.client.model.ReservationList;
import java.net.ConnectException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class RetriesTest {
    private static Shop shop;

    @BeforeAll
    static void open() throws Exception {
        shop = Shop.withShoes(100);
    }

    @Test
    void aSaleIsExactThoughAnswersAreLost() throws Exception {
        Shop seller = Shop.withShoes(12);
        List<Proxy.Fault> round = List.of(DROP_ANSWER, PASS, CUT_ANSWER, PASS);
        var faults = IntStream.range(0, 400).mapToObj(n -> round.get(n % round.size())).toArray(Proxy.Fault[]::new);
        var threads = Executors.newFixedThreadPool(20);
        try (Proxy proxy = new Proxy(faults)) {
            Earmark earmark = proxy.clientOf(seller);
            var shoes = new Allocation().sku("SHOE").quantity(10L);
            earmark.call(Calls.putSale("drop", new PutSaleRequest().items(List.of(shoes))));
            var buyers = IntStream.range(0, 40).<Callable<Boolean>>mapToObj(n -> () -> buys(earmark, n)).toList();
            int winners = 0;
            for (var outcome : threads.invokeAll(buyers)) {
                winners += outcome.get() ? 1 : 0;
            }
            assertEquals(10, winners);
        } finally {
            threads.shutdownNow();
        }
        Item left = seller.earmark().call(Calls.getItem("SHOE"));
        assertEquals(List.of(2L, 0L, 0L), List.of(left.getOnHand(), left.getHeld(), left.getCommitted()));
        assertEquals(10, seller.earmark().list(Calls.listReservations(), ReservationList::getData).count());
        assertEquals(List.of(), seller.earmark().call(Calls.audit()).getFindings());
    }

    /** With no id and no key, so that only the client's own keys keep the repeats apart. */
    private static boolean buys(Earmark earmark, int buyer) {
        try {
            String id = earmark.call(Calls.reserve(order(null).buyer("u-" + buyer).sale("drop"))).getId();
            earmark.call(Calls.confirm(id, new ConfirmRequest().payment("pay-" + buyer)));
            earmark.call(Calls.fulfill(id));
            return true;
        } catch (RefusedException refused) {
            assertEquals(ProblemCode.SOLD_OUT, refused.code());
            return false;
        }
    }

    @Test
    void aWriteTakesEffectOnceAndRetryAfterIsWaitedOut() throws Exception {
        try (Proxy proxy = new Proxy(DROP_ANSWER, page(502), problem(503, "busy", 1))) {
            var answer = proxy.clientOf(shop).send(Calls.adjustItem("SHOE", new AdjustItemRequest().delta(5L)));
            assertEquals(List.of(105L, true), List.of(answer.data().getOnHand(), answer.replayed()));
            assertTrue(proxy.arrivals.get(3) - proxy.arrivals.get(2) >= 1e9);
        }
    }

    @Test
    void aBodyThatStallsIsGivenUpUntilTheDeadline() throws Exception {
        Proxy.Fault stall = exchange -> {
            CUT_ANSWER.play(exchange);
            HANG.play(exchange);
        };
        try (Proxy proxy = new Proxy(stall, PASS, HANG, HANG)) {
            Earmark earmark = proxy.clientOf(shop);
            assertEquals("admin", earmark.call(Calls.getMe().timeout(Duration.ofSeconds(5))).getRole());
            assertUnknown("no answer in time", earmark, Calls.getMe().timeout(Duration.ofMillis(300)));
        }
    }

    @Test
    void aLongPollThatIsSentAgainGetsItsWholeWait() throws Exception {
        try (Proxy proxy = new Proxy(HANG)) {
            var poll = Calls.listEvents().subject("quiet").waitSeconds(2).timeout(Duration.ofSeconds(4));
            assertEquals(List.of(), proxy.clientOf(shop).call(poll).getData());
        }
    }

    @Test
    void anUnknownOutcomeKeepsItsCause() throws Exception {
        Earmark earmark;
        try (Proxy gone = new Proxy()) {
            earmark = gone.clientOf(shop);
        }
        var unknown = assertUnknown("ConnectException", earmark, Calls.getMe().timeout(Duration.ofSeconds(2)));
        assertInstanceOf(ConnectException.class, unknown.getCause());
    }

    @Test
    void aLastAttemptThatRunsOutOfTimeHidesNoEarlierFailure() throws Exception {
        try (Proxy proxy = new Proxy(problem(503, "busy", 0), HANG, HANG)) {
            assertUnknown("before that, busy", proxy.clientOf(shop), Calls.getMe().timeout(Duration.ofSeconds(8)));
        }
    }

    @Test
    void beingTurnedAwayIsARefusalOnlyWhereNoEarlierAttemptMayHaveWritten() throws Exception {
        for (Proxy.Fault turnAway : List.of(problem(429, "rate_limited", 3600), problem(401, "unauthorized", 0))) {
            try (Proxy proxy = new Proxy(turnAway, DROP_ANSWER, turnAway)) {
                Earmark earmark = proxy.clientOf(shop);
                assertThrows(RefusedException.class, () -> earmark.call(Calls.reserve(order(null))));
                String key = assertUnknown("2 attempt", earmark, Calls.reserve(order(null))).idempotencyKey();
                assertTrue(earmark.send(Calls.reserve(order(null)).idempotencyKey(key)).replayed());
            }
        }
    }

    @Test
    void whatIsNotEarmarksAnswerIsNeitherAYesNorANo() throws Exception {
        for (Proxy.Fault fault : List.of(page(200), page(301), page(404), problem(500, "internal_error", 0))) {
            try (Proxy proxy = new Proxy(fault)) {
                assertUnknown("1 attempt", proxy.clientOf(shop), Calls.reserve(order("odd")));
            }
        }
    }

    @Test
    void anInterruptEndsACallAndStays() throws Exception {
        Thread caller = Thread.currentThread();
        try (Proxy proxy = new Proxy(exchange -> caller.interrupt())) {
            assertUnknown("interrupted", proxy.clientOf(shop), Calls.reserve(order("left")));
            assertTrue(Thread.interrupted());
        }
    }

    private static UnknownOutcomeException assertUnknown(String words, Earmark earmark, Call<?> call) {
        var unknown = assertThrows(UnknownOutcomeException.class, () -> earmark.call(call));
        assertTrue(unknown.getMessage().contains(words), unknown.getMessage());
        return unknown;
    }
}
