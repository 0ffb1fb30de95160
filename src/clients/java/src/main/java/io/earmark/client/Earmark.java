package io.earmark.client;

import io.earmark.client.model.Reservation;
import io.earmark.client.model.ReservationState;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;

/** A client, which threads can share. An interrupt ends a call with {@link UnknownOutcomeException}. */
public final class Earmark {
    private static final long QUEUE_WAIT_SECONDS = 30;

    private final String base;
    private final String key;
    private final Sender sender;

    /**
     * @param url such as {@code http://127.0.0.1:8080}, without {@code /v1}
     * @param key an API key or a buyer token; null for public pages alone
     */
    public Earmark(String url, String key) {
        this(url, key, Duration.ofSeconds(30));
    }

    /** @param timeout for a call with all of its retries, besides a long poll's {@code wait} */
    public Earmark(String url, String key, Duration timeout) {
        this(url, key, timeout, HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build());
    }

    /** @param http for a proxy or certificates of your own */
    public Earmark(String url, String key, Duration timeout, HttpClient http) {
        if (url == null || !url.matches("(?i)https?://[^/@?#\\s]+(/[^?#\\s]*)?")) {
            throw new IllegalArgumentException("url must be http:// or https://, without user, password or query");
        }
        if (URI.create(url).getHost() == null) {
            throw new IllegalArgumentException("url must have a host that HttpClient takes, so without \"_\"");
        }
        // The error of HttpRequest would quote it.
        if (key != null && !key.strip().matches("[!-~]+")) {
            throw new IllegalArgumentException("key must be ASCII without spaces");
        }
        this.base = url.replaceFirst("/+$", "");
        this.key = key == null ? null : key.strip();
        this.sender = new Sender(http, timeout);
    }

    /** It throws {@link RefusedException} or {@link UnknownOutcomeException}. */
    public <T> T call(Call<T> call) {
        return send(call).data();
    }

    /** As {@link #call}, with the answer's status and headers. */
    public <T> Answer<T> send(Call<T> call) {
        HttpRequest.Builder request = call.request(base);
        if (key != null) {
            request.setHeader("Authorization", "Bearer " + key);
        }
        return sender.send(call, request.build());
    }

    /** Every entry of a list, as in {@code list(Calls.listItems(), ItemList::getData)}. Pages are read as needed. */
    public <P extends Model, E> Stream<E> list(Call<P> first, Function<P, List<E>> entries) {
        return Stream.iterate(call(first), Objects::nonNull, page -> pageAfter(first, next(page)))
                .flatMap(page -> entries.apply(page).stream());
    }

    /** The reservation, once it is no longer queued or {@code most} has passed: read its state. It keeps its place. */
    public Reservation waitInQueue(String id, Duration most) {
        long start = System.nanoTime();
        Duration left = most;
        Reservation reservation;
        do {
            long seconds = Math.max(Math.min(left.toSeconds(), QUEUE_WAIT_SECONDS), 1);
            reservation = call(Calls.getReservation(id).waitSeconds(seconds));
            left = most.minusNanos(System.nanoTime() - start);
        } while (reservation.getState() == ReservationState.QUEUED && !left.isNegative());
        return reservation;
    }

    private <P> P pageAfter(Call<P> first, String after) {
        if (after == null) {
            return null;
        }
        Call<P> rest = first.copy(first.answerType);
        rest.query("after", after);
        P page = call(rest);
        // The feed's `next` is never null: it stops moving.
        return after.equals(next(page)) ? null : page;
    }

    private static String next(Object page) {
        return Json.tree(page).path("next").textValue();
    }
}
