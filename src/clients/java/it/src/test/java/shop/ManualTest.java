package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.earmark.client.Calls;
import io.earmark.client.Earmark;
import io.earmark.client.RefusedException;
import io.earmark.client.model.Item;
import io.earmark.client.model.ReservationState;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import redis.clients.jedis.Jedis;

/** Runs the code of docs/clients.md and docs/from-redis.md. */
@Timeout(120)
class ManualTest {
    private final Earmark earmark = new Earmark(System.getenv("EARMARK_URL"), System.getenv("EARMARK_KEY"));
    private final Instant now = Instant.now().truncatedTo(ChronoUnit.MILLIS);

    @Test
    void theFirstSaleSellsOne() {
        FirstSale.main(new String[0]);
        assertEquals(ReservationState.CONFIRMED, earmark.call(Calls.getReservation("order-3")).getState());
        assertEquals(1, earmark.call(Calls.getItem("CAP")).getCommitted());
    }

    @Test
    void aSaleMovesFromRedis() throws Exception {
        moveOldSale();
        Instant deadline = earmark.call(Calls.getReservation("unpaid")).getExpiresAt().toInstant();
        assertEquals(now.plus(Duration.ofMinutes(10)), deadline);

        Checkout checkout = new Checkout(earmark);
        checkout.paid("paid-meanwhile", "pay-meanwhile");
        checkout.paid("paid", "pay-paid");
        assertEquals("held", checkout.buy("unpaid", "buyer-of-unpaid"));
        assertEquals("wrong_state", checkout.buy("cancelled", "buyer-of-cancelled"));
        for (String order : List.of("unpaid", "paid", "shipped")) {
            assertEquals("limit_reached", checkout.buy("second", "buyer-of-" + order));
        }
        checkout.paid("unpaid", "pay-unpaid");
        assertEquals("held", checkout.buy("new-1", "buyer-of-cancelled"));
        assertEquals("held", checkout.buy("new-1", "buyer-of-cancelled"));
        assertEquals("held", checkout.buy("new-2", "ann"));
        assertEquals("sold_out", checkout.buy("new-3", "bob"));
        checkout.paid("overdue", "pay-late");
        assertThrows(RefusedException.class, () -> checkout.paid("mistyped", "pay-stray"));
        checkout.paid("cancelled", "pay-last");

        Map<String, List<String>> calls = followUntilRefunded("pay-last");
        assertEquals(List.of("create buyer-of-unpaid", "paid"), calls.get("unpaid"));
        assertEquals(List.of("create buyer-of-paid", "paid"), calls.get("paid"));
        assertEquals(List.of("create buyer-of-overdue", "close", "refund pay-late"), calls.get("overdue"));
        assertEquals(List.of("create buyer-of-cancelled"), calls.get("new-1"));
        assertEquals(List.of("refund pay-last"), calls.get("cancelled"));
        List<String> meanwhile = calls.get("paid-meanwhile");
        assertEquals("paid", meanwhile.get(meanwhile.size() - 1));

        Item item = earmark.call(Calls.getItem("SHOE-42").header("Cache-Control", "no-cache"));
        assertEquals(List.of(1505L, 2L, 1503L), List.of(item.getOnHand(), item.getHeld(), item.getCommitted()));
        assertEquals(List.of(), earmark.call(Calls.audit()).getFindings());
    }

    /** What the shop's code is told of each order. */
    private Map<String, List<String>> followUntilRefunded(String lastPayment) {
        Map<String, List<String>> calls = new HashMap<>();
        new OrderFeed(earmark, new Orders() {
            public void create(String id, String buyer) {
                log(id, "create " + buyer);
            }

            public void markPaid(String id) {
                log(id, "paid");
            }

            public void close(String id) {
                log(id, "close");
            }

            public void refund(String id, String payment) {
                log(id, "refund " + payment);
                if (payment.equals(lastPayment)) {
                    Thread.currentThread().interrupt();
                }
            }

            private void log(String id, String call) {
                calls.computeIfAbsent(id, order -> new ArrayList<>()).add(call);
            }
        }).run();
        Thread.interrupted();
        return calls;
    }

    /** It has an order in each state, more paid ones than one call adopts, and one unit left. */
    private void moveOldSale() throws Exception {
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        Process server = new ProcessBuilder("redis-server", "--bind", "127.0.0.1", "--port", "" + port, "--save", "")
                .start();
        try {
            server.inputReader().lines().filter(line -> line.contains("Ready to accept")).findFirst().orElseThrow();
            try (Jedis redis = new Jedis("127.0.0.1", port, 60_000)) {
                redis.set("drop:stock", "1506");
                take(redis, "cancelled", 30, "cancelled");
                redis.incr("drop:stock");
                take(redis, "overdue", 20, "unpaid");
                take(redis, "paid-meanwhile", 16, "unpaid");
                take(redis, "unpaid", 5, "unpaid");
                take(redis, "shipped", 30, "shipped");
                take(redis, "paid", 30, "paid");
                for (int n = 0; n < 1500; n++) {
                    take(redis, "paid-" + n, 30, "paid");
                }
                new Move(earmark, redis).run();
                new Move(earmark, redis).run();
            }
        } finally {
            server.destroy();
        }
    }

    private void take(Jedis redis, String id, int minutesAgo, String state) throws Exception {
        String created = String.valueOf(now.minus(Duration.ofMinutes(minutesAgo)).toEpochMilli());
        List<String> keys = List.of("drop:stock", "drop:buyers", "drop:orders", "order:" + id);
        String script = Files.readString(Path.of("take.lua"));
        assertEquals("ok", redis.eval(script, keys, List.of(id, "buyer-of-" + id, created)));
        redis.hset("order:" + id, Map.of("state", state, "payment", "pay-" + id));
    }
}
