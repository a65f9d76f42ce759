package dev.yonder.control;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.settings.Encryption;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.Proxy;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ControlListenerTest {
    private static final Duration DEADLINE = Duration.ofMinutes(1);

    private final JobKey key = JobKey.random();

    /** It answers one request with its own words. */
    private ControlListener listen(Encryption encryption) throws IOException {
        return new ControlListener(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                key,
                encryption,
                DEADLINE,
                channel -> channel.answer(channel.receive()));
    }

    @ParameterizedTest
    @CsvSource({"NONE,NONE", "ALL,NONE", "NONE,ALL"})
    void shouldTellAWrongKeyFromAClosedConnectionWhicheverEndAsksForTls(Encryption listening, Encryption calling)
            throws IOException {
        try (ControlListener listener = listen(listening);
                ControlChannel channel = ControlChannel.connect(listener.address(), key, calling, DEADLINE)) {
            List<String> words = List.of("x".repeat(100_000), "");

            assertThat(channel.ask(words)).isEqualTo(words);
            assertThatThrownBy(channel::receive).isInstanceOf(EOFException.class);
            assertThatThrownBy(() -> ControlChannel.connect(listener.address(), JobKey.random(), calling, DEADLINE))
                    .isInstanceOf(ProtocolException.class)
                    .hasMessage("the other end has another job key");
        }
    }

    @Test
    void shouldLetACallerWaitUntilTheOldestOfACrowdHasHadItsTimeForTls() throws IOException {
        List<Socket> crowd = new ArrayList<>();
        try (ControlListener listener = listen(Encryption.ALL)) {
            long startNs = System.nanoTime();
            for (int i = 0; i < 256; i++) {
                crowd.add(new Socket(Proxy.NO_PROXY));
                crowd.getLast().connect(listener.address());
            }

            ControlChannel.connect(listener.address(), key, Encryption.ALL, DEADLINE)
                    .close();

            crowd.getFirst().setSoTimeout((int) DEADLINE.dividedBy(2).toMillis());
            assertThat(crowd.getFirst().getInputStream().readAllBytes()).hasSize(Handshake.GREETING_BYTES);
            assertThat(System.nanoTime() - startNs).isGreaterThanOrEqualTo(ControlListener.LEAST_TLS_NS);
        } finally {
            for (Socket socket : crowd) {
                socket.close();
            }
        }
    }
}
