package dev.yonder.core.link;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.core.link.MemoryTransport.Defect;
import dev.yonder.core.member.PeerAddress;
import dev.yonder.core.route.LoneRank;
import java.io.IOException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a transport must show before it takes the place of one that carries nothing at the time. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ReplacementTest {
    private LoneRank rank;

    @BeforeEach
    void wire() throws IOException {
        rank = new LoneRank();
        rank.engine.run(rank.routes.links::start);
    }

    @AfterEach
    void stop() throws IOException {
        rank.close();
    }

    @ParameterizedTest
    @CsvSource({
        "LACKS_A_CLASS,NoClassDefFoundError: MemoryLink",
        "REFUSES,no route to it",
        "ANSWERS_NOTHING,0 of 1024 bytes came back",
        "CHANGES_BYTES,the bytes were changed"
    })
    void shouldKeepATransportThatWorksWhenItsSuccessorDoesNot(Defect defect, String reason) throws IOException {
        MemoryTransport old = new MemoryTransport(Defect.NONE);
        MemoryTransport successor = new MemoryTransport(defect);
        rank.transports.add(old);
        PeerAddress before = rank.transports.address();

        assertThatThrownBy(() -> rank.transports.add(successor))
                .isInstanceOf(IOException.class)
                .hasMessageContaining(reason);

        assertThat(rank.transports.address()).isEqualTo(before);
        assertThat(successor.unclosed).hasValue(0);
        assertThat(old.unclosed).hasValue(1);
    }

    @Test
    void shouldRefuseEvenAFirstTransportThatLacksAClass() {
        assertThatThrownBy(() -> rank.transports.add(new MemoryTransport(Defect.LACKS_A_CLASS)))
                .hasMessageContaining("NoClassDefFoundError: MemoryLink");
    }

    @Test
    void shouldInstallAndUpdateATransportThatNeverReachesItself() throws IOException {
        for (Defect defect : new Defect[] {Defect.REFUSES, Defect.REFUSES, Defect.NONE, Defect.NONE}) {
            OpenTransport newest = rank.transports.add(new MemoryTransport(defect));
            assertThat(rank.transports.address().offers()).containsExactly(newest.offer);
        }
    }
}
