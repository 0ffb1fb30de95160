package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.earmark.client.Calls;
import io.earmark.client.Earmark;
import io.earmark.client.model.AdjustItemRequest;
import io.earmark.client.model.Reservation;
import io.earmark.client.model.ReserveRequest;
import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootVersion;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.http.MediaType;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.RestClient;

class SpringBootTest {
    private static final Earmark EARMARK = new Earmark(System.getenv("EARMARK_URL"), System.getenv("EARMARK_KEY"));

    /** The application's own Jackson reads and writes the client's models. */
    @EnableAutoConfiguration
    @RestController
    static class Application {
        @PostMapping("/buy")
        Reservation buy(@RequestBody ReserveRequest request) {
            return EARMARK.call(Calls.reserve(request));
        }
    }

    @Test
    void anApplicationSells() {
        assertEquals(System.getProperty("boot.version"), SpringBootVersion.getVersion());
        EARMARK.call(Calls.putItem("BOOT"));
        EARMARK.call(Calls.adjustItem("BOOT", new AdjustItemRequest().delta(1L)));
        String[] settings = {"--server.address=127.0.0.1", "--server.port=0", "--logging.level.root=warn",
            "--spring.main.banner-mode=off"};
        try (var application = SpringApplication.run(Application.class, settings)) {
            String url = "http://127.0.0.1:" + application.getEnvironment().getProperty("local.server.port") + "/buy";
            String answer = RestClient.create().post().uri(url).contentType(MediaType.APPLICATION_JSON)
                    .body("{\"buyer\": \"ann\", \"hold_seconds\": 600, \"lines\": [{\"sku\": \"BOOT\"}]}")
                    .retrieve().body(String.class);
            assertTrue(answer.contains("\"state\":\"held\"") && answer.contains("\"expires_at\":\"2"), answer);
        }
    }
}
