package dev.yonder.launcher.embed;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.control.Handshake;
import dev.yonder.control.discovery.Bootstrap;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Does the wire-up through a program's allgather, which runs on the program's thread, inside {@link #serveUntil}. */
final class CallerBootstrap implements Bootstrap {
    private static final int MAX_TEXT_BYTES = 1 << 20;

    private final Yonder.Allgather allgather;
    private final BlockingQueue<Runnable> calls = new LinkedBlockingQueue<>();
    private volatile @Nullable Throwable thrown;

    /** What a rank sends before its text: four big-endian ints, in this order. */
    private record Header(int version, int rank, int size, int length) {
        byte[] encode() {
            return ByteBuffer.allocate(4 * Integer.BYTES)
                    .putInt(version)
                    .putInt(rank)
                    .putInt(size)
                    .putInt(length)
                    .array();
        }

        static Header decode(byte[] bytes) {
            ByteBuffer fields = ByteBuffer.wrap(bytes);
            return new Header(fields.getInt(), fields.getInt(), fields.getInt(), fields.getInt());
        }

        /** Returns the length of a peer's text, or throws if its header does not fit this one. */
        int lengthIn(Header other, int peer) {
            if (other.version != version || other.length < 0 || other.length > MAX_TEXT_BYTES) {
                throw new YonderException(
                        ErrorCode.PROTOCOL_ERROR,
                        "rank %d has wire version %d and %d bytes to send, and this one has version %d and takes %d"
                                .formatted(peer, other.version, other.length, version, MAX_TEXT_BYTES));
            }
            if (other.rank != peer || other.size != size) {
                throw new IllegalArgumentException("the allgather gave the bytes of rank %d of %d at place %d of %d"
                        .formatted(other.rank, other.size, peer, size));
            }
            return other.length;
        }
    }

    CallerBootstrap(Yonder.Allgather allgather) {
        this.allgather = allgather;
    }

    /** Makes the core's calls on this thread, until the join has succeeded or failed. */
    void serveUntil(CompletableFuture<?> joined) throws InterruptedException {
        var _ = joined.whenComplete((_, _) -> calls.add(() -> {}));
        while (!joined.isDone()) {
            calls.take().run();
        }
    }

    /** Returns what the program's allgather threw. */
    Optional<Throwable> thrown() {
        return Optional.ofNullable(thrown);
    }

    @Override
    public String name() {
        return Settings.BOOTSTRAP_CALLER;
    }

    @Override
    public Session open(Settings settings) {
        return new CallerSession(this, settings.rank(), settings.size());
    }

    private List<byte[]> exchange(byte[] mine, int size) throws IOException {
        FutureTask<List<byte[]>> call = new FutureTask<>(() -> List.copyOf(allgather.exchange(mine)));
        calls.add(call);
        try {
            List<byte[]> all = call.get();
            List<Integer> lengths =
                    all.stream().map(block -> block.length).distinct().toList();
            if (all.size() != size || !lengths.equals(List.of(mine.length))) {
                throw new IllegalArgumentException(
                        "the allgather must give %d blocks of %d bytes, but gave %d of %s bytes"
                                .formatted(size, mine.length, all.size(), lengths));
            }
            return all;
        } catch (ExecutionException e) {
            thrown = e.getCause();
            throw new YonderException(
                    thrown instanceof InterruptedException ? ErrorCode.INTERRUPTED : ErrorCode.PEER_FAILED,
                    "the allgather threw " + thrown);
        } catch (InterruptedException _) {
            throw new InterruptedIOException("the core has stopped");
        }
    }

    private record CallerSession(CallerBootstrap caller, int rank, int size) implements Session {
        /** Lengths go first, so that an allgather of equal blocks will do. */
        @Override
        public List<String> allgather(String mine) throws IOException {
            byte[] text = mine.getBytes(UTF_8);
            Header own = new Header(Handshake.WIRE_VERSION, rank, size, text.length);
            List<byte[]> headers = caller.exchange(own.encode(), size);
            int[] lengths = new int[size];
            Arrays.setAll(lengths, peer -> own.lengthIn(Header.decode(headers.get(peer)), peer));
            int longest = IntStream.of(lengths).max().orElseThrow();
            List<byte[]> padded = caller.exchange(Arrays.copyOf(text, longest), size);
            return IntStream.range(0, size)
                    .mapToObj(peer -> new String(padded.get(peer), 0, lengths[peer], UTF_8))
                    .toList();
        }

        @Override
        public void close() {}
    }
}
