package io.earmark.client;

import io.earmark.client.model.AcknowledgeEventsRequest;
import io.earmark.client.model.Event;
import io.earmark.client.model.EventPage;
import io.earmark.client.model.ProblemCode;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.List;
import java.util.function.BiConsumer;

/** Hands an existing consumer's events to a handler, and moves the consumer only past those that were handled. */
public final class FeedFollower {
    private static final long WAIT_SECONDS = 30;
    private static final Duration MOST_BACKOFF = Duration.ofSeconds(30);

    private final Earmark earmark;
    private final String consumer;
    private List<String> types;
    private BiConsumer<Exception, Event> onError = this::log;
    private int failures;
    private Event failedEvent;

    /** It gets each event in order and at least once, and the same event again until it succeeds. */
    @FunctionalInterface
    public interface Handler {
        void handle(Event event) throws Exception;
    }

    public FeedFollower(Earmark earmark, String consumer) {
        this.earmark = earmark;
        this.consumer = consumer;
    }

    /** Types or groups, such as {@code reservation.*}. Default: all. */
    public FeedFollower types(String... wanted) {
        types = List.of(wanted);
        return this;
    }

    /** It hears of each failure of the handler, or with a null event of the connection. Throw to stop. Default: log. */
    public FeedFollower onError(BiConsumer<Exception, Event> listener) {
        onError = listener;
        return this;
    }

    /**
     * Runs until the thread is interrupted, and outlasts outages.
     *
     * @throws RefusedException such as for {@code EVENTS_PRUNED}: to go on past a gap is the shop's decision
     */
    public void run(Handler handler) {
        Call<EventPage> read = Calls.readConsumer(consumer).type(types).waitSeconds(WAIT_SECONDS);
        while (!isStopped()) {
            try {
                handle(earmark.call(read), handler);
            } catch (Exception e) {
                recover(e);
            }
        }
    }

    private void handle(EventPage page, Handler handler) throws Exception {
        String through = null;
        Event inHand = null;
        try {
            for (Event event : page.getData()) {
                if (isStopped()) {
                    return;
                }
                inHand = event;
                handler.handle(event);
                inHand = null;
                through = event.getSequence();
            }
            // It also passes the events that the filter left out, which retention would otherwise keep.
            through = page.getNext();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            if (through != null) {
                acknowledge(through);
                failures = 0;
            }
            // Not where the acknowledgement has failed, whose error takes the place of the handler's.
            failedEvent = inHand;
        }
    }

    private void acknowledge(String through) {
        // What was handled is acknowledged even on the way out.
        boolean wasInterrupted = Thread.interrupted();
        try {
            earmark.call(Calls.acknowledgeEvents(consumer, new AcknowledgeEventsRequest().through(through)));
        } catch (RefusedException e) {
            // After a restore the consumer has gone back with the database, and will read `shop.restored`.
            if (e.code() != ProblemCode.EVENTS_LOST) {
                throw e;
            }
        } finally {
            if (wasInterrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private void recover(Exception failure) {
        Event event = failedEvent;
        failedEvent = null;
        if (event == null && failure instanceof RefusedException no && no.code() != ProblemCode.RATE_LIMITED) {
            throw no;
        } else if (isStopped()) {
            return;
        }
        onError.accept(failure, event);
        try {
            Thread.sleep(Sender.backoff(failures++, MOST_BACKOFF).toMillis());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void log(Exception failure, Event event) {
        System.getLogger(FeedFollower.class.getName()).log(Level.WARNING, consumer + " will try again", failure);
    }

    private static boolean isStopped() {
        return Thread.currentThread().isInterrupted();
    }
}
