package io.earmark.client;

import io.earmark.client.model.Problem;
import io.earmark.client.model.ProblemCode;

/** Earmark said no. */
public final class RefusedException extends RuntimeException {
    private final transient Problem problem;

    RefusedException(String message, Problem problem) {
        super(message);
        this.problem = problem;
    }

    public ProblemCode code() {
        return problem.getCode();
    }

    /** With the fields that the code brings, such as the short lines of {@code SOLD_OUT}. */
    public Problem problem() {
        return problem;
    }
}
