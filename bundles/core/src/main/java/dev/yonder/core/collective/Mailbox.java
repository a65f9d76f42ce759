package dev.yonder.core.collective;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.core.progress.Fault;
import dev.yonder.core.route.Port;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Collective messages that have come and not been taken. No peer can be more than one collective ahead, which bounds it. */
final class Mailbox implements Port {
    private final Map<Key, Letter> letters = new ConcurrentHashMap<>();

    /** Which step of which collective a message belongs to; the source is a world rank. */
    record Key(long context, long sequence, int step, int source) {}

    /**
     * One message.
     *
     * @param call the sender's collective, with its arguments
     * @param conflict a mismatch that the sender has seen or heard of; empty if none
     * @param failed a world rank whose failure has led some member to its call, or -1
     */
    record Letter(String call, String conflict, int failed, MemorySegment payload) {
        byte[] encode(long sequence, int step) {
            byte[] callBytes = call.getBytes(UTF_8);
            byte[] conflictBytes = conflict.getBytes(UTF_8);
            ByteBuffer body =
                    ByteBuffer.allocate(24 + callBytes.length + conflictBytes.length + (int) payload.byteSize());
            body.putLong(sequence)
                    .putInt(step)
                    .putInt(callBytes.length)
                    .put(callBytes)
                    .putInt(conflictBytes.length)
                    .put(conflictBytes)
                    .putInt(failed);
            MemorySegment.ofBuffer(body).copyFrom(payload);
            return body.array();
        }
    }

    @Override
    public void receive(int source, long context, byte[] body) {
        ByteBuffer fields = ByteBuffer.wrap(body);
        letters.put(
                new Key(context, fields.getLong(), fields.getInt(), source),
                new Letter(text(fields), text(fields), fields.getInt(), MemorySegment.ofBuffer(fields)));
    }

    private static String text(ByteBuffer fields) {
        byte[] text = new byte[fields.getInt()];
        fields.get(text);
        return new String(text, UTF_8);
    }

    boolean has(Key key) {
        return letters.containsKey(key);
    }

    Letter take(Key key) {
        return Objects.requireNonNull(letters.remove(key));
    }

    void discard(long context) {
        letters.keySet().removeIf(key -> key.context == context);
    }

    /** Describes a message that nobody took, in one of the contexts that count. */
    @Nullable
    Fault unanswered(java.util.function.LongPredicate counts) {
        return letters.entrySet().stream()
                .filter(entry -> entry.getKey().sequence >= 0 && counts.test(entry.getKey().context))
                .findAny()
                .map(entry -> new Fault(
                        ErrorCode.COLLECTIVE_MISMATCH,
                        "rank " + entry.getKey().source + " called " + entry.getValue().call
                                + ", while this rank closed Yonder",
                        entry.getKey().source))
                .orElse(null);
    }
}
