import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.utils.Utils;

/** Client ADDRESS create TOPIC..., or Client ADDRESS read TOPIC, which prints a line for each record. */
public final class Client {
    private static final int PARTITIONS = 4;
    private static final Duration POLL = Duration.ofMillis(100);

    private Client() {}

    public static void main(String[] args) throws Exception {
        Map<String, Object> config = Map.of("bootstrap.servers", args[0]);
        if ("create".equals(args[1])) {
            create(config, List.of(args).subList(2, args.length));
        } else {
            read(config, args[2]);
        }
    }

    /** Fails where one is there already. */
    private static void create(Map<String, Object> config, List<String> names) throws Exception {
        try (Admin admin = Admin.create(config)) {
            admin.createTopics(names.stream().map(name -> new NewTopic(name, PARTITIONS, (short) 1)).toList())
                    .all()
                    .get();
        }
    }

    private static void read(Map<String, Object> config, String topic) {
        List<TopicPartition> partitions =
                IntStream.range(0, PARTITIONS).mapToObj(number -> new TopicPartition(topic, number)).toList();
        try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
            consumer.assign(partitions);
            consumer.seekToBeginning(partitions);
            Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
            while (partitions.stream().anyMatch(partition -> consumer.position(partition) < ends.get(partition))) {
                consumer.poll(POLL).forEach(Client::print);
            }
        }
    }

    private static void print(ConsumerRecord<String, String> message) {
        if (message.partition() != Utils.toPositive(Utils.murmur2(message.key().getBytes(UTF_8))) % PARTITIONS) {
            throw new IllegalStateException("a Java producer would choose another partition for " + message.key());
        }
        StringJoiner line = new StringJoiner("\t").add(message.key());
        for (String header : List.of("id", "type", "shop", "content-type")) {
            line.add(new String(message.headers().lastHeader(header).value(), UTF_8));
        }
        System.out.println(line.add(message.value()));
    }
}
