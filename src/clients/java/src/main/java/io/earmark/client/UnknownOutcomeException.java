package io.earmark.client;

/** Earmark said neither yes nor no. A write may have taken effect: send it again, under the same id or key. */
public final class UnknownOutcomeException extends RuntimeException {
    private final String idempotencyKey;

    UnknownOutcomeException(String message, String idempotencyKey, Throwable cause) {
        super(message, cause);
        this.idempotencyKey = idempotencyKey;
    }

    /** The key that a write was sent under, or null. */
    public String idempotencyKey() {
        return idempotencyKey;
    }
}
