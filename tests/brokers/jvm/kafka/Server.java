import java.nio.file.Files;
import java.nio.file.Path;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;

/** Server PROPERTIES PASSWORD: formats the folder "data" where it is new, and starts Kafka in the same JVM. */
public final class Server {
    private Server() {}

    public static void main(String[] args) throws Exception {
        if (!Files.exists(Path.of("data"))) {
            String user = "=[name=earmark,password=" + args[1] + "]";
            String[] format = {
                "format", "--standalone", "--config", args[0], "--cluster-id=" + Uuid.randomUuid(),
                "--add-scram", "SCRAM-SHA-256" + user, "--add-scram", "SCRAM-SHA-512" + user,
            };
            StorageTool.execute(format, System.out);
        }
        KafkaRaftServer server = new KafkaRaftServer(KafkaConfig.fromProps(Utils.loadProps(args[0])), Time.SYSTEM);
        server.startup();
        System.out.println("ready");
        server.awaitShutdown();
    }
}
