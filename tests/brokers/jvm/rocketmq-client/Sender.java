import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.ClientServiceProvider;
import org.apache.rocketmq.client.apis.message.Message;
import org.apache.rocketmq.client.apis.producer.Producer;

/**
 * Sender ADDRESS TOPIC CONCURRENCY FILE: the benchmark's rival. It sends the file's events as Earmark would, once to
 * warm up and once more, and prints the seconds that this took. A line has an id, a type, a subject and a body.
 */
public final class Sender {
    private static final ClientServiceProvider PROVIDER = ClientServiceProvider.loadService();
    private static final double NANOS_PER_SECOND = 1e9;

    private Sender() {}

    public static void main(String[] args) throws Exception {
        ClientConfiguration config = ClientConfiguration.newBuilder()
                .setEndpoints(args[0])
                .enableSsl(false)
                .setRequestTimeout(Duration.ofMinutes(1))
                .build();
        List<Message> messages = Files.readAllLines(Path.of(args[3])).stream()
                .map(line -> message(args[1], line.split("\t")))
                .toList();
        int concurrency = Integer.parseInt(args[2]);
        try (Producer producer = PROVIDER.newProducerBuilder().setClientConfiguration(config).build()) {
            send(producer, messages, concurrency);
            long started = System.nanoTime();
            send(producer, messages, concurrency);
            System.out.println((System.nanoTime() - started) / NANOS_PER_SECOND);
        }
    }

    private static Message message(String topic, String[] fields) {
        return PROVIDER.newMessageBuilder()
                .setTopic(topic)
                .setKeys(fields[0])
                .setTag(fields[1])
                .setMessageGroup("default/" + fields[2])
                .addProperty("shop", "default")
                .addProperty("subject", fields[2])
                .setBody(fields[3].getBytes(UTF_8))
                .build();
    }

    private static void send(Producer producer, List<Message> messages, int concurrency) {
        Semaphore room = new Semaphore(concurrency);
        messages.stream()
                .map(message -> {
                    room.acquireUninterruptibly();
                    return producer.sendAsync(message).whenComplete((receipt, error) -> room.release());
                })
                .toList()
                .forEach(CompletableFuture::join);
    }
}
