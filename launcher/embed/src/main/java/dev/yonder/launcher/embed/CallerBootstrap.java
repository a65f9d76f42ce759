package dev.yonder.launcher.embed;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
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
        return new CallerSession(settings.rank(), settings.size());
    }

    private final class CallerSession implements Session {
        private final int rank;
        private final int size;

        CallerSession(int rank, int size) {
            this.rank = rank;
            this.size = size;
        }

        @Override
        public int rank() {
            return rank;
        }

        @Override
        public int size() {
            return size;
        }

        /** Lengths go first, so that an allgather of equal blocks will do. */
        @Override
        public List<String> allgather(String mine) throws IOException {
            byte[] text = mine.getBytes(UTF_8);
            List<byte[]> headers = exchange(ByteBuffer.allocate(4 * Integer.BYTES)
                    .putInt(Handshake.WIRE_VERSION)
                    .putInt(rank)
                    .putInt(size)
                    .putInt(text.length)
                    .array());
            int[] lengths = IntStream.range(0, size)
                    .map(peer -> lengthIn(headers.get(peer), peer))
                    .toArray();
            List<byte[]> padded =
                    exchange(Arrays.copyOf(text, IntStream.of(lengths).max().orElseThrow()));
            return IntStream.range(0, size)
                    .mapToObj(peer -> new String(padded.get(peer), 0, lengths[peer], UTF_8))
                    .toList();
        }

        private int lengthIn(byte[] header, int peer) {
            ByteBuffer fields = ByteBuffer.wrap(header);
            int version = fields.getInt();
            int claimedRank = fields.getInt();
            int claimedSize = fields.getInt();
            int length = fields.getInt();
            if (version != Handshake.WIRE_VERSION || length < 0 || length > MAX_TEXT_BYTES) {
                throw new YonderException(
                        ErrorCode.PROTOCOL_ERROR,
                        "rank %d has wire version %d and %d bytes to send, and this one has version %d and takes %d"
                                .formatted(peer, version, length, Handshake.WIRE_VERSION, MAX_TEXT_BYTES));
            }
            if (claimedRank != peer || claimedSize != size) {
                throw new IllegalArgumentException("the allgather gave the bytes of rank %d of %d at place %d of %d"
                        .formatted(claimedRank, claimedSize, peer, size));
            }
            return length;
        }

        private List<byte[]> exchange(byte[] mine) throws IOException {
            FutureTask<List<byte[]>> call = new FutureTask<>(() -> List.copyOf(allgather.exchange(mine)));
            calls.add(call);
            try {
                List<byte[]> all = call.get();
                if (all.size() != size || all.stream().anyMatch(block -> block.length != mine.length)) {
                    throw new IllegalArgumentException(
                            "the allgather must give %d blocks of %d bytes, but gave %d of %s bytes"
                                    .formatted(
                                            size,
                                            mine.length,
                                            all.size(),
                                            all.stream()
                                                    .map(block -> block.length)
                                                    .distinct()
                                                    .toList()));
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

        @Override
        public void close() {}
    }
}
