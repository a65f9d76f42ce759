package dev.yonder.core.mailbox;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.core.memory.Elements;
import dev.yonder.core.memory.RawMemory;
import java.lang.foreign.MemorySegment;
import org.agrona.UnsafeApi;
import org.jspecify.annotations.Nullable;

/** A received unit of a collective or a tagged message. One that lies in its mailbox is valid until it is dropped, and only
 * with the progress lock held. A copy belongs to its holder. */
public final class Fragment {
    /** A step of a collective, whose key is the call's digest. Every other kind belongs to tagged messages. */
    public static final int STEP = 0;

    /** The bits of {@link #kindAndFlags()} that hold the kind. */
    public static final int KIND = 7;

    int kindAndFlags;
    long context;
    long key;
    int length;

    /** Where the payload is, as {@link RawMemory} names places. */
    long at;

    private final long @Nullable [] words;

    Fragment() {
        words = null;
    }

    private Fragment(Fragment original) {
        kindAndFlags = original.kindAndFlags;
        context = original.context;
        key = original.key;
        length = original.length;
        at = RawMemory.LONG_ARRAY_START;
        words = new long[Math.ceilDiv(length, Long.BYTES)];
        original.copyTo(words, 0);
    }

    public int kindAndFlags() {
        return kindAndFlags;
    }

    public long context() {
        return context;
    }

    public long key() {
        return key;
    }

    public int length() {
        return length;
    }

    /** Returns one word of the payload, or 0 past its end. */
    public long word(int index) {
        return index < length / Long.BYTES ? UnsafeApi.getLong(words, at + (long) index * Long.BYTES) : 0;
    }

    /** Copies the payload to an offset in bytes, from which the caller has made room. */
    public void copyTo(long[] destination, long offset) {
        RawMemory.copy(words, at, destination, RawMemory.LONG_ARRAY_START + offset, length);
    }

    public void copyTo(MemorySegment destination, long offset) {
        RawMemory.copyTo(words, at, destination, offset, length);
    }

    /** Combines the payload's elements into the target's. */
    public void reduceInto(MemorySegment target, long offset, DataType type, ReduceOp op) {
        if (words == null) {
            Elements.reduce(type, op, RawMemory.ADDRESSES, at, target, offset, length);
        } else {
            Elements.reduce(type, op, MemorySegment.ofArray(words), 0, target, offset, length);
        }
    }

    /** Returns a copy, unless this is one. */
    public Fragment keep() {
        return words == null ? new Fragment(this) : this;
    }
}
