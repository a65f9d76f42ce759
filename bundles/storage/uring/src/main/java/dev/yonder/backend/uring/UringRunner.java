package dev.yonder.backend.uring;

import dev.yonder.linux.FileCalls;
import dev.yonder.linux.Syscalls;
import dev.yonder.spi.JobBackend;
import dev.yonder.spi.storage.FileJob;
import dev.yonder.spi.storage.OpenFile;
import dev.yonder.spi.storage.StorageJob;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Runs jobs on one ring, with no thread of its own. The thread that holds the progress lock submits and reaps. The
 * kernel cancels the requests of a thread that exits, and those are made again.
 */
final class UringRunner implements JobBackend.Runner<StorageJob>, Ring.CompletionHandler {
    /** A longer copy from or to the page cache would hold the progress lock for too long. */
    private static final int MAX_INLINE_BYTES = 128 << 10;

    private static final long CANCEL_DATA = -1;
    private static final long STREAM_OFFSET = -1;

    private final Ring ring;
    private final FixedBuffers buffers;
    /** Half of the ring's entries; the rest are for cancels. */
    private final int maxSlots;

    private final List<Slot> slots = new ArrayList<>();
    private final Deque<Slot> free = new ArrayDeque<>();

    /** One job, which has one request in the ring. Its index is that request's user data. */
    private static final class Slot {
        final int index;

        @Nullable
        FileJob job;

        JobBackend.@Nullable Completion completion;
        /** Whether it is to leave this backend after the request under way. */
        boolean recalled;
        /** Whether the request waits for a stream to be ready. */
        boolean polling;

        boolean faulted;

        Slot(int index) {
            this.index = index;
        }
    }

    UringRunner(Ring ring) {
        this.ring = ring;
        buffers = new FixedBuffers(ring.descriptor);
        maxSlots = ring.entries / 2;
    }

    @Override
    public boolean start(StorageJob job, JobBackend.Completion completion) {
        if (free.isEmpty()) {
            if (slots.size() == maxSlots) {
                return false;
            }
            slots.add(new Slot(slots.size()));
            free.push(slots.getLast());
        }
        FileJob transfer = (FileJob) job;
        Slot slot = free.pop();
        slot.job = transfer;
        slot.completion = completion;
        slot.recalled = false;
        slot.faulted = false;
        advance(slot, false);
        return true;
    }

    /** Queues the job's next request, or ends it. */
    private void advance(Slot slot, boolean awaitReady) {
        FileJob job = Objects.requireNonNull(slot.job);
        JobBackend.Completion completion = Objects.requireNonNull(slot.completion);
        if (!job.next()) {
            completion.succeed(0);
        } else if (!slot.recalled || !completion.handBack()) {
            slot.polling = awaitReady;
            if (awaitReady) {
                int event = job.isWrite() ? FileCalls.WRITABLE : FileCalls.READABLE;
                ring.queue(Ring.POLL_ADD, job.file().descriptor(), 0, 0, 0, event, 0, slot.index);
            } else {
                queueStep(job, slot.index);
            }
            return;
        }
        slot.job = null;
        slot.completion = null;
        free.push(slot);
    }

    private void queueStep(FileJob job, int slot) {
        OpenFile file = job.file();
        int bufferIndex = buffers.slotOf(job.memory());
        int opcode = bufferIndex == FixedBuffers.NONE
                ? (job.isWrite() ? Ring.WRITE : Ring.READ)
                : (job.isWrite() ? Ring.WRITE_FIXED : Ring.READ_FIXED);
        boolean longCopy = job.length() > MAX_INLINE_BYTES && !file.isDirect() && !file.isStream();
        ring.queue(
                opcode | (longCopy ? Ring.IN_BACKGROUND : 0),
                file.descriptor(),
                file.isStream() ? STREAM_OFFSET : job.fileOffset(),
                job.address(),
                job.length(),
                0,
                Math.max(bufferIndex, 0),
                slot);
    }

    @Override
    public void completed(long userData, int result) {
        if (userData == CANCEL_DATA) {
            return;
        }
        Slot slot = slots.get((int) userData);
        FileJob job = Objects.requireNonNull(slot.job);
        boolean notReady =
                !slot.polling && result == -Syscalls.EAGAIN && job.file().isStream();
        // Some kernels report EFAULT for a request whose thread has exited, so only a second one in a row counts as a
        // failure.
        boolean retry = result == -Syscalls.EFAULT && !slot.faulted;
        slot.faulted = retry;
        if (!slot.polling && !retry) {
            job.done(result);
        }
        advance(slot, notReady);
    }

    @Override
    public void cancel(StorageJob job) {
        recall(job);
    }

    @Override
    public void recall(StorageJob job) {
        for (int i = 0; i < slots.size(); i++) {
            if (slots.get(i).job == job) {
                recall(slots.get(i));
                return;
            }
        }
    }

    /**
     * Only a stream's request is canceled, because it might never end. A file's ends soon, and canceling one that a kernel
     * thread runs would only interrupt it.
     */
    private void recall(Slot slot) {
        if (slot.job != null && !slot.recalled) {
            slot.recalled = true;
            if (slot.job.file().isStream()) {
                ring.queue(Ring.ASYNC_CANCEL, -1, 0, slot.index, 0, 0, 0, CANCEL_DATA);
            }
        }
    }

    @Override
    public void flush() {
        ring.submit();
        // Reads from the page cache are complete by now.
        ring.reap(this);
    }

    @Override
    public void poll(boolean thorough) {
        ring.reap(this);
        ring.submit();
    }

    @Override
    public int descriptor() {
        return ring.descriptor;
    }

    @Override
    public boolean arm() {
        ring.submit();
        return ring.queued() == 0;
    }

    /** Requests that outlast the core's drain timeout still use their memory, so a thread waits for them. */
    @Override
    public void close() {
        if (free.size() == slots.size()) {
            drainAndClose();
        } else {
            slots.forEach(this::recall);
            Thread.ofPlatform().daemon().name("yonder-uring-closer").start(this::drainAndClose);
        }
    }

    private void drainAndClose() {
        while (free.size() < slots.size()) {
            ring.submitAndAwait();
            ring.reap(this);
        }
        buffers.close();
        ring.close();
    }
}
