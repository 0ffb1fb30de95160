package io.earmark.client;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.JsonAutoDetect.Visibility;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;

/** A request's or an answer's body. Two are equal where their JSON is. */
@JsonAutoDetect(getterVisibility = Visibility.NONE, isGetterVisibility = Visibility.NONE)
@JsonIgnoreProperties(ignoreUnknown = true)
public abstract class Model {
    private static final List<String> SECRETS = List.of("secret", "token", "codes");

    @Override
    public final boolean equals(Object other) {
        return other != null && other.getClass() == getClass() && Json.tree(this).equals(Json.tree(other));
    }

    @Override
    public final int hashCode() {
        return Json.tree(this).hashCode();
    }

    /** Its JSON, without secrets, for logs. */
    @Override
    public final String toString() {
        ObjectNode fields = Json.tree(this);
        SECRETS.stream().filter(fields::has).forEach(name -> fields.put(name, "***"));
        return fields.toString();
    }
}
