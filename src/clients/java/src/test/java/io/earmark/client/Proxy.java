package io.earmark.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.UnaryOperator;

/** Stands before the server. Each request takes the next fault, or passes once there is none. */
final class Proxy implements AutoCloseable {
    private static final HttpClient HTTP = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    static final Fault PASS = rewrite(json -> json);
    static final Fault HANG = exchange -> Thread.sleep(Long.MAX_VALUE);
    static final Fault DROP_ANSWER = Proxy::forward;
    static final Fault CUT_ANSWER = exchange -> {
        forward(exchange);
        exchange.getResponseHeaders().set("Content-Type", "application/json");
        exchange.sendResponseHeaders(200, 1000);
        exchange.getResponseBody().write('{');
        exchange.getResponseBody().flush();
    };

    /** When each request came, in nanoseconds. */
    final List<Long> arrivals = new CopyOnWriteArrayList<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 100);

    interface Fault {
        void play(HttpExchange exchange) throws IOException, InterruptedException;
    }

    Proxy(Fault... planned) throws IOException {
        Queue<Fault> faults = new ConcurrentLinkedQueue<>(List.of(planned));
        server.createContext("/", exchange -> {
            arrivals.add(System.nanoTime());
            try (exchange) {
                Fault fault = faults.poll();
                (fault == null ? PASS : fault).play(exchange);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        });
        server.setExecutor(threads);
        server.start();
    }

    String url() {
        return "http://127.0.0.1:" + server.getAddress().getPort();
    }

    Earmark clientOf(Shop shop) {
        return new Earmark(url(), shop.key(), Duration.ofSeconds(60));
    }

    static Fault rewrite(UnaryOperator<String> edit) {
        return exchange -> {
            HttpResponse<String> answer = forward(exchange);
            answer.headers().firstValue("Idempotent-Replayed")
                    .ifPresent(value -> exchange.getResponseHeaders().set("Idempotent-Replayed", value));
            String type = answer.headers().firstValue("Content-Type").orElseThrow();
            answer(answer.statusCode(), type, edit.apply(answer.body())).play(exchange);
        };
    }

    static Fault problem(int status, String code, int retryAfter) {
        return exchange -> {
            exchange.getResponseHeaders().set("Retry-After", String.valueOf(retryAfter));
            answer(status, "application/problem+json", "{\"code\": \"" + code + "\"}").play(exchange);
        };
    }

    static Fault page(int status) {
        return answer(status, "text/html", "<h1>A proxy</h1>");
    }

    static Fault answer(int status, String type, String body) {
        return exchange -> {
            byte[] bytes = body.getBytes(UTF_8);
            exchange.getResponseHeaders().set("Content-Type", type);
            exchange.sendResponseHeaders(status, bytes.length);
            exchange.getResponseBody().write(bytes);
        };
    }

    private static HttpResponse<String> forward(HttpExchange exchange) throws IOException, InterruptedException {
        var body = HttpRequest.BodyPublishers.ofByteArray(exchange.getRequestBody().readAllBytes());
        var request = HttpRequest.newBuilder(URI.create(Shop.URL + exchange.getRequestURI()));
        for (String name : List.of("Authorization", "Idempotency-Key")) {
            exchange.getRequestHeaders().getOrDefault(name, List.of()).forEach(value -> request.header(name, value));
        }
        request.method(exchange.getRequestMethod(), body);
        return HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString());
    }

    @Override
    public void close() {
        threads.shutdownNow();
        server.stop(0);
    }
}
