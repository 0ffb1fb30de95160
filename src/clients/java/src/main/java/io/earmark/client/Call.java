package io.earmark.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.earmark.client.model.CreateWebhookRequest;
import io.earmark.client.model.ReserveRequest;
import java.io.InputStream;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpRequest;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.UUID;

/** A request that is answered by a {@code T}. {@link Calls} makes them. Set query parameters before the rest. */
public class Call<T> {
    static final String KEY_HEADER = "Idempotency-Key";

    final String operation;
    final String method;
    final Class<T> answerType;
    private final String path;
    private final Object body;
    private final Map<String, List<?>> query = new LinkedHashMap<>();
    private final Map<String, String> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    private Duration timeout;

    Call(String operation, String method, String path, String[] names, Object body, Class<T> answerType) {
        // Otherwise it would be held, and could be neither confirmed nor released.
        if (body instanceof ReserveRequest request && request.getId() != null) {
            segment(request.getId());
        }
        for (String name : names) {
            path = path.replaceFirst("\\{\\w+}", segment(name));
        }
        this.operation = operation;
        this.method = method;
        this.path = path;
        this.body = body;
        this.answerType = answerType;
    }

    /** Default: a random one for each sending, which covers its retries. Give your own where you may repeat it. */
    public Call<T> idempotencyKey(String key) {
        return header(KEY_HEADER, key);
    }

    /** Such as {@code Cache-Control: no-cache} or {@code X-Request-Id}. */
    public Call<T> header(String name, String value) {
        // HttpClient sends other characters as "?", which would make different keys the same.
        if (value == null || !value.matches("[ -~]+")) {
            throw new IllegalArgumentException(name + " must be printable ASCII");
        } else if (name.equalsIgnoreCase("If-None-Match")) {
            throw new IllegalArgumentException("If-None-Match cannot be sent: a call always has its answer");
        }
        headers.put(name, value);
        return this;
    }

    /** In place of the client's. */
    public Call<T> timeout(Duration limit) {
        timeout = Sender.checked(limit);
        return this;
    }

    /** The same call with its answer unread, as for a report in CSV. Close the stream. */
    public Call<InputStream> raw() {
        return copy(InputStream.class);
    }

    final <U> Call<U> copy(Class<U> type) {
        Call<U> copy = new Call<>(operation, method, path, new String[0], body, type);
        copy.query.putAll(query);
        copy.headers.putAll(headers);
        copy.timeout = timeout;
        return copy;
    }

    final void query(String name, Object value) {
        // Left out, a filter for nothing would match everything.
        if (value instanceof List<?> list && list.isEmpty()) {
            throw new IllegalArgumentException(name + " is an empty list");
        }
        query.put(name, value instanceof List<?> list ? List.copyOf(list) : value == null ? List.of() : List.of(value));
    }

    final Duration timeoutOr(Duration otherwise) {
        return timeout == null ? otherwise : timeout;
    }

    /** How long a long poll may rightly stay silent. */
    final Duration silence() {
        return Duration.ofSeconds(query.containsKey("wait") ? Math.max((Long) query.get("wait").get(0), 0) : 0);
    }

    /** What each attempt of one sending sends. */
    final HttpRequest.Builder request(String base) {
        StringJoiner pairs = new StringJoiner("&", "?", "").setEmptyValue("");
        query.forEach((name, values) -> values.forEach(value -> pairs.add(name + "=" + encode(value.toString()))));
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(base + path + pairs));
        // It moves on from there, so a retry would be refused, and its secret lost.
        if (body instanceof CreateWebhookRequest hook && hook.getAfter() != null && !headers.containsKey(KEY_HEADER)) {
            throw new IllegalArgumentException("a webhook with `after` needs an idempotencyKey");
        }
        // Without a key a webhook is known by its settings, so a shop that creates it at every start has only one.
        if (!method.equals("GET") && !operation.equals("createWebhook")) {
            request.setHeader(KEY_HEADER, UUID.randomUUID().toString());
        }
        headers.forEach(request::setHeader);
        if (body == null) {
            return request.method(method, HttpRequest.BodyPublishers.noBody());
        }
        request.setHeader("Content-Type", body instanceof byte[] ? "application/octet-stream" : "application/json");
        byte[] bytes = body instanceof byte[] file ? file : Json.write(body);
        return request.method(method, HttpRequest.BodyPublishers.ofByteArray(bytes));
    }

    private static String segment(String name) {
        // A proxy resolves dots however they are encoded, so the call would reach another route.
        if (name == null || name.matches("\\.{0,2}")) {
            throw new IllegalArgumentException("a name in a path cannot be null, empty, \".\" or \"..\"");
        }
        return encode(name);
    }

    private static String encode(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }
}
