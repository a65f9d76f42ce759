package dev.yonder.core.mesh;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.ConnectException;
import java.net.ProtocolException;
import java.net.SocketException;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class ControlDiallerTest {
    private static Optional<String> dialAfter(List<IOException> failures, long refusalNs) throws IOException {
        Iterator<IOException> left = failures.iterator();
        return ControlDialler.dial(
                () -> {
                    if (left.hasNext()) {
                        throw left.next();
                    }
                    return "connected";
                },
                refusalNs);
    }

    @Test
    void shouldKeepAPeerWhoseConnectionsBrokeAsTheyWereMade() throws IOException {
        List<IOException> broken = Collections.nCopies(
                ControlDialler.REFUSALS - 1, new ConnectException("Transport endpoint is not connected"));
        assertThat(dialAfter(broken, Long.MAX_VALUE)).contains("connected");
    }

    @Test
    void shouldGiveUpOnAPortThatKeepsRefusing() throws IOException {
        assertThat(dialAfter(
                        Collections.nCopies(ControlDialler.REFUSALS, new ConnectException("refused")), Long.MAX_VALUE))
                .isEmpty();
    }

    @Test
    void shouldConcludeNothingFromAResetAWrongProofOrASlowFailure() {
        IOException wrongProof = new ProtocolException("another key");
        IOException reset = new SocketException("reset");
        IOException slow = new ConnectException("timed out");
        assertThatThrownBy(() -> dialAfter(List.of(reset), Long.MAX_VALUE)).isSameAs(reset);
        assertThatThrownBy(() -> dialAfter(List.of(wrongProof), Long.MAX_VALUE)).isSameAs(wrongProof);
        assertThatThrownBy(() -> dialAfter(List.of(slow), 0)).isSameAs(slow);
    }
}
