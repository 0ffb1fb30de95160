package io.earmark.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.standardwebhooks.Webhook;
import com.standardwebhooks.exceptions.EmptyWebhookSecretException;
import com.standardwebhooks.exceptions.WebhookVerificationException;
import io.earmark.client.model.Event;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** Reads what Earmark posts to a webhook's URL. */
public final class Webhooks {
    private Webhooks() {
    }

    /**
     * The events of a delivery: one, or a batch.
     *
     * @param body as it came
     * @param header gives a request's header by name, as {@code request::getHeader} does
     * @throws WebhookVerificationException unless the body was signed with the secret within five minutes
     */
    public static List<Event> verify(String secret, byte[] body, UnaryOperator<String> header)
            throws WebhookVerificationException {
        Map<String, List<String>> headers = new HashMap<>();
        for (String name : List.of("webhook-id", "webhook-timestamp", "webhook-signature")) {
            if (header.apply(name) == null) {
                throw new WebhookVerificationException("the header " + name + " is missing");
            }
            headers.put(name, List.of(header.apply(name)));
        }
        try {
            String text = new String(body, UTF_8);
            new Webhook(secret).verify(text, headers);
            boolean isBatch = text.startsWith("[");
            return isBatch ? List.of(Json.read(body, Event[].class)) : List.of(Json.read(body, Event.class));
        } catch (EmptyWebhookSecretException e) {
            throw new IllegalArgumentException("the secret is empty", e);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
