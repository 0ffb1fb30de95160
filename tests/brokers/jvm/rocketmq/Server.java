import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.rocketmq.namesrv.NamesrvStartup;
import org.apache.rocketmq.proxy.ProxyStartup;
import org.apache.rocketmq.tools.command.MQAdminStartup;

/**
 * Starts a name server, and a proxy with its broker. It then runs each line of a file "commands" as mqadmin would,
 * and deletes the file. One JVM does it all, since each takes seconds to start.
 */
public final class Server {
    private static final long PAUSE_MS = 50;

    private Server() {}

    public static void main(String[] args) throws Exception {
        NamesrvStartup.main0("-c namesrv.conf".split(" "));
        ProxyStartup.main("-pm local -pc proxy.json -bc broker.conf -n 127.0.0.1:9876".split(" "));
        Path commands = Path.of("commands");
        while (true) {
            if (Files.exists(commands)) {
                for (String line : Files.readAllLines(commands)) {
                    MQAdminStartup.main(line.split(" "));
                }
                Files.delete(commands);
            }
            Thread.sleep(PAUSE_MS);
        }
    }
}
