package dev.yonder.plugin.rdmo;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.offload.BufferRange;
import dev.yonder.offload.internal.RdmoCommand;
import dev.yonder.spi.offload.Command;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** One command's requests. A bad one writes nothing, and the rest still run. The first failure is reported. */
final class Batch implements RdmoCommand.Handler {
    private final Command command;
    private final HostMemory host;
    private final ByteBuffer requests;
    private byte[] answer = {};
    private @Nullable YonderException firstFailure;
    private int failures;

    Batch(Command command, HostMemory host) {
        this.command = command;
        this.host = host;
        requests = ByteBuffer.wrap(command.bytes());
    }

    void run() {
        while (requests.hasRemaining()) {
            try {
                RdmoCommand.decodeNext(requests, this);
            } catch (YonderException e) {
                recordFailure(e);
            }
        }
        if (firstFailure == null) {
            command.complete(answer);
        } else {
            command.fail(
                    firstFailure.code(),
                    firstFailure.getMessage() + (failures == 1 ? "" : "; later requests failed too"));
        }
    }

    private void recordFailure(YonderException failure) {
        firstFailure = firstFailure == null ? failure : firstFailure;
        failures++;
    }

    @Override
    public void expose(BufferRange range) {
        checkOwner();
        answer = RdmoCommand.encodeKey(host.expose(range));
    }

    @Override
    public void withdraw(long key) {
        checkOwner();
        host.withdraw(key);
    }

    @Override
    public void flush() {
        host.flush();
    }

    private void checkOwner() {
        if (!command.isFromOwnHost()) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    "only the host of " + command.domain().self() + " exposes and withdraws its ranges");
        }
    }

    @Override
    public void write(long key, long offset, MemorySegment data) {
        BufferRange range = host.part("a write", key, offset, data.byteSize());
        host.write(range.buffer(), range.offset(), data);
    }

    /** Packs the records that fit side by side in the command's own bytes, and writes them with one put. */
    @Override
    public void appendAll(long cursorKey, long cursorOffset, long dataKey) {
        MemorySegment packed = MemorySegment.ofArray(requests.array()).asSlice(requests.position());
        BufferRange log;
        HostMemory.Cursor cursor;
        try {
            log = host.range(dataKey);
            cursor = host.cursorAt(host.part("a cursor", cursorKey, cursorOffset, Long.BYTES));
        } catch (YonderException e) {
            while (RdmoCommand.hasAppend(requests)) {
                RdmoCommand.decodeAppend(requests);
            }
            throw e;
        }
        long length = 0;
        while (RdmoCommand.hasAppend(requests)) {
            MemorySegment record = RdmoCommand.decodeAppend(requests);
            if (cursor.value >= 0 && record.byteSize() <= log.byteSize() - cursor.value - length) {
                MemorySegment.copy(record, 0, packed, length, record.byteSize());
                length += record.byteSize();
            } else if (firstFailure != null) {
                failures++;
            } else {
                recordFailure(new YonderException(
                        ErrorCode.OUT_OF_BOUNDS,
                        "an append of %d bytes at the cursor %d overflows the log of %d bytes with the key %d"
                                .formatted(record.byteSize(), cursor.value + length, log.byteSize(), dataKey)));
            }
        }
        if (length > 0) {
            host.write(log.buffer(), log.offset() + cursor.value, packed.asSlice(0, length));
            cursor.value += length;
        }
    }
}
