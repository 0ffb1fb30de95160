package io.earmark.client;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.earmark.client.model.Event;
import java.time.OffsetDateTime;

/** An event of a type that a later server has added. Its data is maps, lists and plain values. */
public final class UnknownEvent extends Model implements Event {
    @JsonProperty private String id;
    @JsonProperty private String type;
    @JsonProperty private String subject;
    @JsonProperty private OffsetDateTime time;
    @JsonProperty private String sequence;
    @JsonProperty private Object data;

    @Override
    public String getId() {
        return id;
    }

    @Override
    public String getType() {
        return type;
    }

    @Override
    public String getSubject() {
        return subject;
    }

    @Override
    public OffsetDateTime getTime() {
        return time;
    }

    @Override
    public String getSequence() {
        return sequence;
    }

    @Override
    public Object getData() {
        return data;
    }
}
