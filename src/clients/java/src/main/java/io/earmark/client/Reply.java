package io.earmark.client;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.earmark.client.model.Problem;
import java.io.IOException;
import java.io.InputStream;
import java.net.http.HttpHeaders;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodySubscribers;
import java.time.Duration;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.Map;
import java.util.concurrent.TimeoutException;

/** What came of one attempt: a success, a problem document, or a proxy's own page, which is neither. */
record Reply<T>(int status, HttpHeaders headers, T data, Problem problem, String description, Throwable cause) {
    private Reply(int status, HttpHeaders headers, T data, Problem problem, String description) {
        this(status, headers, data, problem, description, null);
    }

    /** A problem's words, which keep a code that this client does not know. */
    private record Words(@JsonProperty("code") String code, @JsonProperty("detail") String detail) {
    }

    /** It takes the whole body, since a connection can be lost in the middle of it, unless a stream is wanted. */
    static HttpResponse.BodyHandler<Object> bodyFor(Class<?> type) {
        return head -> type == InputStream.class && isSuccess(head.statusCode(), head.headers())
                ? BodySubscribers.mapping(BodySubscribers.ofInputStream(), stream -> stream)
                : BodySubscribers.mapping(BodySubscribers.ofByteArray(), bytes -> bytes);
    }

    static <T> Reply<T> read(HttpResponse<Object> response, Class<T> type) throws IOException {
        int status = response.statusCode();
        HttpHeaders headers = response.headers();
        if (response.body() instanceof InputStream stream) {
            return new Reply<>(status, headers, type.cast(stream), null, null);
        }
        byte[] body = (byte[]) response.body();
        if (isSuccess(status, headers) && has(headers, "application/json")) {
            return new Reply<>(status, headers, Json.read(body, type), null, null);
        }
        Words words = has(headers, "application/problem+json") ? Json.read(body, Words.class) : null;
        if (words == null || words.code() == null) {
            return new Reply<>(status, headers, null, null, "HTTP " + status + ", without Earmark's JSON");
        }
        String requestId = headers.firstValue("X-Request-Id").map(id -> " (X-Request-Id " + id + ")").orElse("");
        String description = words.code() + ": " + words.detail() + requestId;
        return new Reply<>(status, headers, null, Json.read(body, Problem.class), description);
    }

    static <T> Reply<T> lost(Throwable cause) {
        return new Reply<>(0, HttpHeaders.of(Map.of(), (name, value) -> true), null, null, cause.toString(), cause);
    }

    /** An attempt may time out only for being the last, with a moment left. So the failure before it is told too. */
    Reply<T> after(Reply<T> earlier) {
        if (!isSilence() || earlier == null) {
            return this;
        }
        String both = description + "; before that, " + earlier.description;
        return new Reply<>(status, headers, null, null, both, earlier.cause == null ? cause : earlier.cause);
    }

    boolean isSilence() {
        return cause instanceof TimeoutException;
    }

    boolean isRefusal() {
        return problem != null && status >= 400 && status < 500;
    }

    boolean isTransient() {
        return status == 0 || status == 408 || status == 429 || status >= 502 && status <= 504;
    }

    /** These two are said before Earmark looks for an earlier attempt's work. */
    boolean wasTurnedAway() {
        return status == 401 || status == 429;
    }

    /** The header has seconds, or from a proxy perhaps a date. */
    Duration retryAfter() {
        String value = headers.firstValue("Retry-After").orElse("0");
        if (value.matches("\\d{1,9}")) {
            return Duration.ofSeconds(Long.parseLong(value));
        }
        try {
            ZonedDateTime time = ZonedDateTime.parse(value, DateTimeFormatter.RFC_1123_DATE_TIME);
            Duration left = Duration.between(ZonedDateTime.now(), time);
            return left.isNegative() ? Duration.ZERO : left;
        } catch (DateTimeParseException e) {
            return Duration.ZERO;
        }
    }

    private static boolean isSuccess(int status, HttpHeaders headers) {
        return status >= 200 && status < 300 && !has(headers, "text/html");
    }

    private static boolean has(HttpHeaders headers, String mediaType) {
        return headers.firstValue("Content-Type").orElse("").startsWith(mediaType);
    }
}
