package io.earmark.client;

import java.io.IOException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Sends a request until Earmark says yes or no, or time runs out. */
record Sender(HttpClient http, Duration timeout) {
    private static final Duration MOST_BACKOFF = Duration.ofSeconds(2);

    Sender {
        checked(timeout);
        // A redirect that is followed can turn a write into a read, whose success would pass for the write's.
        if (http.followRedirects() != HttpClient.Redirect.NEVER) {
            throw new IllegalArgumentException("the HttpClient must not follow redirects");
        }
    }

    static Duration checked(Duration timeout) {
        if (timeout.compareTo(Duration.ofMillis(1)) < 0 || timeout.compareTo(Duration.ofDays(1)) > 0) {
            throw new IllegalArgumentException("a timeout must be from a millisecond to a day");
        }
        return timeout;
    }

    /** Doubles from a tenth of a second up to {@code most}, less up to half at random, so that a crowd spreads out. */
    static Duration backoff(int failures, Duration most) {
        double millis = Math.min(100 * Math.pow(2, failures), most.toMillis());
        return Duration.ofMillis((long) (millis * ThreadLocalRandom.current().nextDouble(0.5, 1)));
    }

    <T> Answer<T> send(Call<T> call, HttpRequest request) {
        Duration limit = call.timeoutOr(timeout);
        long deadline = System.nanoTime() + limit.plus(call.silence()).toNanos();
        String key = request.headers().firstValue(Call.KEY_HEADER).orElse(null);
        boolean mayHaveWritten = false;
        Reply<T> lastHeard = null;
        try {
            for (int failures = 0; true; failures++) {
                // Half of the time, so that a connection that hangs leaves room for another.
                long nanos = Math.min(limit.toNanos() / 2, deadline - System.nanoTime()) + call.silence().toNanos();
                Reply<T> reply = attempt(request, call.answerType, nanos);
                if (reply.data() != null) {
                    return new Answer<>(reply.data(), reply.status(), reply.headers());
                }
                Duration pause = reply.retryAfter().plus(backoff(failures, MOST_BACKOFF));
                if (!reply.isTransient() || pause.compareTo(Duration.ofNanos(deadline - System.nanoTime())) >= 0) {
                    if (reply.isRefusal() && !(reply.wasTurnedAway() && mayHaveWritten)) {
                        throw new RefusedException(reply.description(), reply.problem());
                    }
                    String message = call.operation + " has no known outcome after " + (failures + 1) + " attempt(s)";
                    Reply<T> told = reply.after(lastHeard);
                    throw new UnknownOutcomeException(message + ": " + told.description(), key, told.cause());
                }
                lastHeard = reply.isSilence() ? lastHeard : reply;
                mayHaveWritten |= !reply.wasTurnedAway() && !call.method.equals("GET");
                Thread.sleep(pause.toMillis());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new UnknownOutcomeException(call.operation + " was interrupted", key, e);
        }
    }

    private <T> Reply<T> attempt(HttpRequest request, Class<T> type, long nanos) throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        // A request's own timeout ends with the headers, and would leave a stalled body unbounded.
        CompletableFuture<HttpResponse<Object>> pending = http.sendAsync(request, Reply.bodyFor(type));
        try {
            return Reply.read(pending.get(nanos, TimeUnit.NANOSECONDS), type);
        } catch (ExecutionException e) {
            return Reply.lost(e.getCause());
        } catch (TimeoutException e) {
            return Reply.lost(new TimeoutException("no answer in time"));
        } catch (IOException e) {
            return Reply.lost(e);
        } finally {
            pending.cancel(true);
        }
    }
}
