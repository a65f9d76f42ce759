package dev.yonder.itests.storage;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.harness.Await;
import dev.yonder.harness.Job;
import dev.yonder.storage.StorageBuffer;
import dev.yonder.storage.StorageFile;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

class BufferCloseTest {
    /** More than a pipe holds. */
    private static final int BYTES = 2 << 20;

    @Test
    void shouldWaitForACloseThatItOverlaps() {
        try (Job job = Job.start(1)) {
            job.on(0, rank -> {
                Path path = rank.directory().resolve("pipe");
                assertEquals(
                        0, new ProcessBuilder("mkfifo", path.toString()).start().waitFor());
                try (StorageFile pipe = StorageFile.open(rank.yonder(), path, READ, WRITE);
                        InputStream reader = Files.newInputStream(path)) {
                    StorageBuffer buffer = StorageBuffer.allocate(rank.yonder(), BYTES);
                    MemorySegment memory = buffer.memory();
                    Request<Long> write = pipe.writeAsync(0, buffer, 0, BYTES);
                    Thread.ofPlatform().start(buffer::close);
                    Await.until("the first close has begun", () -> isClosing(buffer));
                    FutureTask<Boolean> aliveAfterwards = new FutureTask<>(() -> {
                        buffer.close();
                        return memory.scope().isAlive();
                    });
                    Thread second = Thread.ofPlatform().start(aliveAfterwards);
                    Await.until("the second close waits or is over", () -> second.getState() != Thread.State.RUNNABLE);
                    reader.readNBytes(new byte[BYTES], 0, BYTES);
                    assertFalse(aliveAfterwards.get());
                    assertEquals(BYTES, write.await());
                }
            });
        }
    }

    private static boolean isClosing(StorageBuffer buffer) {
        try {
            buffer.memory();
            return false;
        } catch (YonderException _) {
            return true;
        }
    }
}
