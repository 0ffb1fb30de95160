package io.earmark.client;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.earmark.client.model.AdjustItemRequest;
import io.earmark.client.model.CartLine;
import io.earmark.client.model.ReserveRequest;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;

/** A shop of one test's own, on the server of .ci/with-earmark. */
record Shop(String name, String key, Earmark earmark) {
    static final String URL = System.getenv("EARMARK_URL");

    static Shop withShoes(long units) throws Exception {
        String name = UUID.randomUUID().toString();
        command("shops", "create", name);
        byte[] created = command("keys", "create", "--shop", name, "--role", "admin", "--json");
        String key = (String) Json.read(created, Map.class).get("key");
        Earmark earmark = new Earmark(URL, key);
        earmark.call(Calls.putItem("SHOE"));
        earmark.call(Calls.adjustItem("SHOE", new AdjustItemRequest().delta(units)));
        return new Shop(name, key, earmark);
    }

    static ReserveRequest order(String id) {
        return new ReserveRequest().id(id).buyer("buyer-of-" + id).lines(List.of(new CartLine().sku("SHOE")));
    }

    static byte[] command(String... words) throws Exception {
        List<String> command = Stream.concat(Stream.of(System.getenv("EARMARK_BINARY")), Stream.of(words)).toList();
        Process process = new ProcessBuilder(command).start();
        byte[] output = process.getInputStream().readAllBytes();
        String errors = new String(process.getErrorStream().readAllBytes());
        assertEquals(0, process.waitFor(), errors);
        return output;
    }
}
