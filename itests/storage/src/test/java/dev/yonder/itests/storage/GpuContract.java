package dev.yonder.itests.storage;

import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Failures.assertFails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.ErrorCode;
import dev.yonder.harness.Bytes;
import dev.yonder.storage.StorageBuffer;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

/** The contract with GPU buffers, and what only they do. */
abstract class GpuContract extends StorageContract {
    /** hipFile before 0.7 takes no host memory. */
    @Override
    boolean mayFallBack(String warning) {
        return warning.contains("/host ");
    }

    @Test
    void shouldCopyToAndFromAGpu() {
        check(kit -> {
            long length = (9 << 20) + 1;
            MemorySegment data = Bytes.random(5, length);
            StorageBuffer buffer = kit.buffer(length + 3);
            MemorySegment owned = kit.yonder.newArena().allocate(length);

            buffer.copyFrom(data, 3);
            buffer.copyTo(owned, 3);
            buffer.copyFrom(owned, 0);

            assertSameBytes(data, Kit.contentOf(buffer, 0, length), "the buffer");
            assertThat(buffer.gpu()).hasValue(0);
            assertFails(ErrorCode.UNSUPPORTED, buffer::memory);
            assertFails(ErrorCode.OUT_OF_BOUNDS, () -> buffer.copyTo(owned, 4));
            assertFails(ErrorCode.NO_RESOURCES, () -> kit.buffer(1L << 46));
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> StorageBuffer.allocateOnGpu(kit.yonder, 999, 8));
        });
    }

    @Test
    void shouldKeepGpuBuffersThroughAnUpdateAndRefuseAPlainStop() {
        check(kit -> {
            StorageBuffer buffer = kit.buffer(Bytes.longs(42));

            Kit.control().update("storage-hipfile");

            assertThatThrownBy(() -> Kit.control().stop("storage-hipfile")).hasMessageContaining("holds 1 GPU buffer;");
            assertSameBytes(Bytes.longs(42), Kit.contentOf(buffer, 0, 8), "the buffer");
            buffer.close();
            Kit.control().stop("storage-hipfile");
            Kit.control().start("storage-hipfile");
        });
    }
}
