import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.ClientServiceProvider;
import org.apache.rocketmq.client.apis.StaticSessionCredentialsProvider;
import org.apache.rocketmq.client.apis.consumer.FilterExpression;
import org.apache.rocketmq.client.apis.consumer.SimpleConsumer;
import org.apache.rocketmq.client.apis.consumer.SimpleConsumerBuilder;
import org.apache.rocketmq.client.apis.message.MessageView;

/** Reader ADDRESS PASSWORD TOPIC COUNT: prints a line for each message, until it has seen so many keys. */
public final class Reader {
    private static final int BATCH = 32;
    private static final Duration WAIT = Duration.ofSeconds(5);
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    private Reader() {}

    public static void main(String[] args) throws Exception {
        // The client's threads would keep the JVM alive.
        Thread.currentThread().setUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        ClientConfiguration config = ClientConfiguration.newBuilder()
                .setEndpoints(args[0])
                .enableSsl(false)
                .setRequestTimeout(PATIENCE)
                .setCredentialProvider(new StaticSessionCredentialsProvider("earmark", args[1]))
                .build();
        SimpleConsumerBuilder builder = ClientServiceProvider.loadService()
                .newSimpleConsumerBuilder()
                .setClientConfiguration(config)
                .setConsumerGroup(args[2])
                .setSubscriptionExpressions(Map.of(args[2], FilterExpression.SUB_ALL))
                .setAwaitDuration(WAIT);
        SimpleConsumer consumer = onceRegistered(builder);
        Set<String> keys = new HashSet<>();
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        while (keys.size() < Integer.parseInt(args[3]) && System.nanoTime() < deadline) {
            List<MessageView> messages = consumer.receive(BATCH, PATIENCE);
            for (MessageView message : messages) {
                keys.addAll(message.getKeys());
                print(message);
            }
            messages.stream().map(consumer::ackAsync).toList().forEach(CompletableFuture::join);
        }
        // Closing the consumer would take seconds.
        Runtime.getRuntime().halt(0);
    }

    /** A restarted proxy answers before the broker has told the name server of its topics. */
    private static SimpleConsumer onceRegistered(SimpleConsumerBuilder builder) throws Exception {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        while (true) {
            try {
                return builder.build();
            } catch (IllegalStateException failed) {
                if (System.nanoTime() > deadline) {
                    throw failed;
                }
                Thread.sleep(Duration.ofSeconds(1).toMillis());
            }
        }
    }

    private static void print(MessageView message) {
        System.out.println(String.join(
                "\t",
                message.getMessageGroup().orElseThrow(),
                String.join(" ", message.getKeys()),
                message.getTag().orElseThrow(),
                message.getProperties().get("shop"),
                message.getProperties().get("subject"),
                UTF_8.decode(message.getBody())));
    }
}
