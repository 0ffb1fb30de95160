import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.debezium.embedded.Connect;
import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import io.debezium.engine.format.KeyValueHeaderChangeEventFormat;
import io.debezium.engine.format.SerializationFormat;
import io.debezium.engine.format.SimpleString;
import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.storage.Converter;
import org.apache.kafka.connect.storage.SimpleHeaderConverter;

/** Recipe CONNECT.properties SERVER.properties runs both as their hosts would, and prints a line for each message. */
public final class Recipe {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final Map<String, Class<? extends SerializationFormat<String>>> FORMATS =
            Map.of("json", Json.class, "simplestring", SimpleString.class);

    private Recipe() {}

    public static void main(String[] args) throws Exception {
        new Thread(asKafkaConnect(load(args[0]))).start();
        new Thread(asDebeziumServer(load(args[1]))).start();
        // Until the test ends, however it does.
        System.in.readAllBytes();
        Runtime.getRuntime().halt(0);
    }

    private static Properties load(String path) throws IOException {
        Properties settings = new Properties();
        try (Reader reader = Files.newBufferedReader(Path.of(path))) {
            settings.load(reader);
        }
        return settings;
    }

    private static Runnable asKafkaConnect(Properties settings) throws ReflectiveOperationException {
        Converter keys = converter(settings.getProperty("key.converter"), true);
        Converter values = converter(settings.getProperty("value.converter"), false);
        SimpleHeaderConverter headers = new SimpleHeaderConverter();
        return DebeziumEngine.create(Connect.class)
                .using(embedded(settings))
                .using(Recipe::exit)
                .notifying((ChangeEvent<SourceRecord, SourceRecord> event) -> {
                    SourceRecord record = event.value();
                    ObjectNode line = line(
                            "connect",
                            record.topic(),
                            text(keys, record.keySchema(), record.key()),
                            text(values, record.valueSchema(), record.value()));
                    record.headers().forEach(header -> {
                        byte[] value = headers.fromConnectHeader("", header.key(), header.schema(), header.value());
                        line.put(header.key(), new String(value, UTF_8));
                    });
                    System.out.println(line);
                })
                .build();
    }

    private static Converter converter(String name, boolean isKey) throws ReflectiveOperationException {
        Converter converter = Class.forName(name).asSubclass(Converter.class).getConstructor().newInstance();
        converter.configure(Map.of(), isKey);
        return converter;
    }

    private static String text(Converter converter, Schema schema, Object value) {
        return new String(converter.fromConnectData("", schema, value), UTF_8);
    }

    /** The server hands the engine its settings without their prefixes, and with each $$ as $. */
    private static Runnable asDebeziumServer(Properties server) {
        Properties settings = new Properties();
        for (String name : server.stringPropertyNames()) {
            String value = server.getProperty(name).replace("$$", "$");
            settings.put(name.replaceFirst("^debezium\\.(source\\.)?", ""), value);
        }
        var format = KeyValueHeaderChangeEventFormat.of(
                FORMATS.get(settings.getProperty("format.key", "json")),
                FORMATS.get(settings.getProperty("format.value", "json")),
                Json.class);
        return DebeziumEngine.create(format)
                .using(embedded(settings))
                .using(Recipe::exit)
                .notifying((ChangeEvent<String, String> event) ->
                        System.out.println(line("server", event.destination(), event.key(), event.value())))
                .build();
    }

    /** What only an embedded engine has to be told. */
    private static Properties embedded(Properties settings) {
        settings.put("name", settings.getProperty("slot.name"));
        settings.put("offset.storage", "org.apache.kafka.connect.storage.MemoryOffsetBackingStore");
        return settings;
    }

    private static ObjectNode line(String host, String topic, String key, String value) {
        return JSON.createObjectNode().put("host", host).put("topic", topic).put("key", key).put("value", value);
    }

    private static void exit(boolean success, String message, Throwable error) {
        System.err.println(message + ": " + error);
        Runtime.getRuntime().halt(1);
    }
}
