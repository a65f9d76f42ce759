package dev.yonder.core.link;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.yonder.spi.transport.Link;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GuardedLinkTest {
    private final MemorySegment bytes = MemorySegment.ofArray(new byte[8]);

    private record Claiming(long count) implements Link {
        @Override
        public long write(MemorySegment source, long offset, long length, boolean more) {
            return count;
        }

        @Override
        public long read(MemorySegment destination, long offset, long length) {
            return count;
        }

        @Override
        public void close() {}
    }

    @ParameterizedTest
    @ValueSource(longs = {0, 8})
    void shouldPassOnACountWithinTheLength(long count) throws IOException {
        Link link = new GuardedLink(new Claiming(count));

        assertThat(link.read(bytes, 0, 8)).isEqualTo(count);
        assertThat(link.write(bytes, 0, 8, false)).isEqualTo(count);
    }

    @ParameterizedTest
    @ValueSource(longs = {-1, 9, 1L << 32})
    void shouldBreakOnAnyOtherCount(long count) {
        Link link = new GuardedLink(new Claiming(count));

        assertThatIOException()
                .isThrownBy(() -> link.read(bytes, 0, 8))
                .withMessage("the transport claims to have read " + count + " of 8 bytes");
        assertThatIOException()
                .isThrownBy(() -> link.write(bytes, 0, 8, false))
                .withMessage("the transport claims to have written " + count + " of 8 bytes");
    }
}
