package io.earmark.client;

import java.net.http.HttpHeaders;

/** A success. */
public record Answer<T>(T data, int status, HttpHeaders headers) {
    /** The same request had been carried out, perhaps by an attempt of this call whose answer was lost. */
    public boolean replayed() {
        return headers.allValues("Idempotent-Replayed").contains("true");
    }
}
