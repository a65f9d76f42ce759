package dev.yonder.core.tls;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.spi.transport.Link;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.security.Security;
import java.util.Arrays;
import java.util.Random;
import javax.net.ssl.SSLException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The contract of a link, for TLS over a plain link that is as awkward as that contract allows. */
class TlsLinkTest {
    private static final int KEY_LIMIT_BYTES = 1 << 16;

    static {
        // Read once, when this JVM first uses TLS, which no other test here does.
        Security.setProperty("jdk.tls.keyLimits", "AES/GCM/NoPadding KeyUpdate " + KEY_LIMIT_BYTES);
    }

    private final Random random = new Random(16);
    private final MemorySegment scratch = Arena.ofAuto().allocate(TlsLink.SCRATCH_BYTES);
    private End dialler;
    private End acceptor;

    /** One end of the plain link, and the encrypted link on it. */
    private static final class End implements Link {
        /** What the other end has written, up to the position. */
        final ByteBuffer inbox = ByteBuffer.allocate(1 << 20);

        int capacity = inbox.capacity();
        int longestRead = Integer.MAX_VALUE;
        long received;
        boolean writeWasShort;
        boolean closed;
        End other;
        TlsLink tls;

        @Override
        public long write(MemorySegment source, long offset, long length, boolean more) throws IOException {
            if (other.closed) {
                throw new IOException("the pipe is broken");
            }
            int count = (int) Math.min(length, other.capacity - other.inbox.position());
            other.inbox.put(source.asSlice(offset, count).asByteBuffer());
            writeWasShort = count < length;
            return count;
        }

        @Override
        public long read(MemorySegment destination, long offset, long length) throws IOException {
            if (other.closed && inbox.position() == 0) {
                throw new EOFException();
            }
            int count = (int) Math.min(length, Math.min(inbox.position(), longestRead));
            MemorySegment.copy(inbox.array(), 0, destination, JAVA_BYTE, offset, count);
            inbox.flip().position(count).compact();
            received += count;
            return count;
        }

        /** Says whether a thread that sleeps on this end would be woken, or not allowed to sleep. */
        boolean isAwake() {
            return tls.isBusy() || inbox.position() > 0 || (writeWasShort && other.inbox.position() < other.capacity);
        }

        @Override
        public void close() {
            closed = true;
        }
    }

    /** Every step of the handshake is given one byte. */
    @BeforeEach
    void connect() throws IOException {
        TlsHandshake[] ends = {new TlsHandshake(true), new TlsHandshake(false)};
        byte[] flight = ends[0].step(new byte[0]);
        for (int turn = 1; flight.length > 0; turn ^= 1) {
            ByteBuffer answer = ByteBuffer.allocate(4096);
            for (byte part : flight) {
                answer.put(ends[turn].step(new byte[] {part}));
            }
            flight = Arrays.copyOf(answer.array(), answer.position());
        }
        assertThat(ends[0].channelBinding()).hasSize(32).isEqualTo(ends[1].channelBinding());
        dialler = new End();
        acceptor = new End();
        dialler.other = acceptor;
        acceptor.other = dialler;
        dialler.tls = ends[0].finish(dialler, ByteBuffer.allocate(0), scratch);
        acceptor.tls = ends[1].finish(acceptor, ByteBuffer.allocate(0), scratch);
    }

    private MemorySegment randomBytes(int length) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        return Arena.ofAuto().allocateFrom(JAVA_BYTE, bytes);
    }

    /** One end's bytes to send and to receive, in calls of random lengths. */
    private final class Traffic {
        final End end;
        final MemorySegment source;
        final MemorySegment destination;
        long written;
        long read;
        boolean moved = true;

        Traffic(End end, int sends, int receives) {
            this.end = end;
            source = randomBytes(sends);
            destination = Arena.ofAuto().allocate(receives + 1L);
        }

        /** Acts as a progress cycle does, and returns false if this end is asleep. */
        boolean cycle() throws IOException {
            if (!moved && !end.isAwake()) {
                return false;
            }
            long before = written + read;
            for (boolean more = true; more && written < source.byteSize(); ) {
                long length = cut(source.byteSize() - written);
                more = written + length < source.byteSize() && random.nextBoolean();
                long count = end.tls.write(source, written, length, more);
                written += count;
                more &= count == length;
            }
            read += end.tls.read(destination, read, cut(destination.byteSize() - read));
            moved = written + read > before;
            return true;
        }

        private long cut(long most) {
            return Math.min(most, 1 + random.nextInt(1 << random.nextInt(21)));
        }
    }

    private void exchange(int forth, int back) throws IOException {
        Traffic first = new Traffic(dialler, forth, back);
        Traffic second = new Traffic(acceptor, back, forth);
        for (long cycles = 0; Boolean.logicalOr(first.cycle(), second.cycle()); cycles++) {
            assertThat(cycles).as("both ends come to rest").isLessThan(10_000_000);
        }
        assertThat(second.destination.asSlice(0, second.read).mismatch(first.source))
                .isEqualTo(-1);
        assertThat(first.destination.asSlice(0, first.read).mismatch(second.source))
                .isEqualTo(-1);
    }

    @ParameterizedTest
    @CsvSource({"1,64,150000", "7,1,150000", "1000000,100,1000000", "1000000,20000,4000000", "1000000,1000000,8000000"})
    void shouldCarryBytesBothWaysAndNeverSleepOnAny(int longestRead, int capacity, int length) throws IOException {
        for (End end : new End[] {dialler, acceptor}) {
            end.longestRead = longestRead;
            end.capacity = capacity;
        }

        exchange(length, length);
    }

    @Test
    void shouldUpdateItsKeysWhileOnlyOneEndWrites() throws IOException {
        exchange(20 * KEY_LIMIT_BYTES, 0);

        assertThat(dialler.received).as("the answers to its updates").isPositive();
    }

    @Test
    void shouldEncryptAtMostOneTurnInACall() throws IOException {
        assertThat(dialler.tls.write(randomBytes(1 << 20), 0, 1 << 20, false)).isEqualTo(256 << 10);
    }

    @Test
    void shouldGiveNoByteOfARecordThatWasChanged() throws IOException {
        MemorySegment source = randomBytes(40);
        // The header's second and third bytes are a version that TLS 1.3 ignores.
        for (int at = 0; at < 70; at += at == 0 ? 3 : 1) {
            connect();
            dialler.tls.write(source, 0, 8, false);
            int start = acceptor.inbox.position();
            dialler.tls.write(source, 0, 40, false);
            // What follows is there for a record that has been made longer.
            dialler.tls.write(randomBytes(40_000), 0, 40_000, false);
            acceptor.inbox.array()[start + at] ^= (byte) (1 << random.nextInt(8));
            MemorySegment destination = Arena.ofAuto().allocate(100_000);

            assertThat(acceptor.tls.read(destination, 0, 100_000))
                    .as("byte " + at)
                    .isEqualTo(8);
            assertThat(acceptor.tls.isBusy()).isTrue();
            assertThatThrownBy(() -> acceptor.tls.read(destination, 8, 1000)).isInstanceOf(SSLException.class);
            assertThat(destination.asSlice(8).toArray(JAVA_BYTE)).containsOnly(0);
        }
    }

    @Test
    void shouldRefuseARecordThatComesTwice() throws IOException {
        dialler.tls.write(randomBytes(8), 0, 8, false);
        acceptor.inbox.put(acceptor.inbox.array(), 0, acceptor.inbox.position());
        MemorySegment destination = Arena.ofAuto().allocate(100);

        assertThat(acceptor.tls.read(destination, 0, 100)).isEqualTo(8);
        assertThatThrownBy(() -> acceptor.tls.read(destination, 0, 100)).isInstanceOf(SSLException.class);
    }

    @Test
    void shouldDeliverWhatWasSentBeforeACloseThoughAWriteHasFailed() throws IOException {
        MemorySegment bytes = randomBytes(1000);
        dialler.tls.write(bytes, 0, 1000, false);
        dialler.tls.close();
        acceptor.tls.write(bytes, 0, 1, false);

        assertThatThrownBy(() -> acceptor.tls.write(bytes, 0, 1, false)).hasMessage("the pipe is broken");
        assertThat(acceptor.tls.read(bytes, 0, 999)).isEqualTo(999);
        assertThat(acceptor.tls.read(bytes, 0, 999)).isOne();
        assertThatThrownBy(() -> acceptor.tls.read(bytes, 0, 999)).isInstanceOf(EOFException.class);
    }
}
