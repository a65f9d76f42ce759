package dev.yonder.services.storage;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.JobRoute;
import dev.yonder.core.Lease;
import dev.yonder.core.Progress;
import dev.yonder.internal.EntryList;
import dev.yonder.internal.EventList;
import dev.yonder.internal.SingleClose;
import dev.yonder.spi.Backend;
import dev.yonder.storage.Batch;
import dev.yonder.storage.Entries;
import dev.yonder.storage.Events;
import dev.yonder.storage.Status;
import dev.yonder.storage.StorageFile;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A batch. An entry has a slot from its submission until its event is collected. No wait holds the lock. */
final class RankBatch implements Batch, RankStorage.Resource {
    private static final Progress.Blocker EVENTS = new Progress.Blocker("Batch.awaitEvents", "storage");

    private final RankStorage storage;
    private final Progress engine;
    private final Lease lease;
    private final int capacity;
    private final Object lock = new Object();
    // Guarded by the lock.
    private final List<Slot> slots = new ArrayList<>();
    private final Deque<Slot> free = new ArrayDeque<>();
    private final Deque<Slot> ended = new ArrayDeque<>();
    private long accepted;
    private int inFlight;
    /** The number of events that are ready, or {@code Integer.MAX_VALUE} if no entry is in flight. */
    private final AtomicInteger ready = new AtomicInteger(Integer.MAX_VALUE);

    private final SingleClose closing = new SingleClose();
    private volatile boolean closed;

    private final class Slot implements Transfer.Listener {
        Transfer transfer = new Transfer(storage, this);
        /** The entry's sequence number, or 0 while the slot is free. */
        long number;

        long cookie;
        long bytes;

        @Nullable
        Outcome outcome;
        /** The next slot of the same call to submit. */
        @Nullable
        Slot nextInCall;

        void take(EntryList.Entry row) {
            StorageFile file = Objects.requireNonNull(row.file);
            Object memory = Objects.requireNonNull(row.memory);
            number = ++accepted;
            cookie = row.cookie;
            outcome = null;
            if (transfer.isAbandoned()) {
                transfer = new Transfer(storage, this);
            }
            transfer.reset(row.timeoutNs);
            transfer.entry.describe(row.write, file, row.fileOffset, memory, row.memoryOffset, row.length);
        }

        @Override
        public void ended(Outcome last, long moved) {
            storage.countEnd(last, moved);
            synchronized (lock) {
                outcome = last;
                bytes = moved;
                ended.add(this);
                inFlight--;
                publishReady();
            }
        }

        boolean isLost() {
            return outcome != null && outcome.isLoss(transfer.entry.write, bytes);
        }

        Status status() {
            return outcome != null ? outcome.status() : transfer.hasBegun() ? Status.PENDING : Status.WAITING;
        }
    }

    /** The entries of one submit that wait for room on their route. It checks their deadlines, since no route does. */
    private final class Backlog {
        private static final long CHECK_INTERVAL_NS = 5_000_000;

        private long checkedNs = System.nanoTime();
        /** The time from the last check to the earliest deadline. */
        private long untilDeadlineNs;

        /** Waits for room or a deadline. Returns the first unexpired slot after the blocked transfer. */
        @Nullable
        Slot awaitRoom(Transfer blocked, @Nullable Slot behind) {
            long nowNs = System.nanoTime();
            Slot first = behind;
            if (nowNs - checkedNs >= untilDeadlineNs) {
                checkedNs = nowNs;
                untilDeadlineNs = blocked.leftNs(nowNs);
                first = expire(behind);
                untilDeadlineNs = Math.max(untilDeadlineNs, CHECK_INTERVAL_NS);
            }
            // Some entries may have ended on this thread.
            engine.signal();
            blocked.awaitRoom(untilDeadlineNs - (nowNs - checkedNs));
            return first;
        }

        private @Nullable Slot expire(@Nullable Slot from) {
            Slot first = null;
            Slot last = null;
            for (Slot next = from; next != null; ) {
                Slot slot = next;
                next = slot.nextInCall;
                long leftNs = slot.transfer.leftNs(checkedNs);
                if (leftNs > 0) {
                    untilDeadlineNs = Math.min(untilDeadlineNs, leftNs);
                    first = first == null ? slot : first;
                    last = slot;
                    continue;
                }
                if (last != null) {
                    last.nextInCall = next;
                }
                slot.transfer.expire();
            }
            return first;
        }
    }

    RankBatch(RankStorage storage, Lease lease, int capacity) {
        if (capacity < 1 || capacity > MAX_CAPACITY) {
            throw new YonderException(
                    capacity < 1 ? ErrorCode.INVALID_ARGUMENT : ErrorCode.LIMIT_EXCEEDED,
                    "a batch holds 1 to %d entries, not %d".formatted(MAX_CAPACITY, capacity));
        }
        this.storage = storage;
        this.engine = storage.engine;
        this.lease = lease;
        this.capacity = capacity;
    }

    @Override
    public int capacity() {
        return capacity;
    }

    @Override
    public int outstanding() {
        synchronized (lock) {
            return inFlight + ended.size();
        }
    }

    @Override
    public Optional<String> backend() {
        return storage.hostRoute.backend().map(Backend::name);
    }

    @Override
    public void submit(Entries entries) {
        if (!(Objects.requireNonNull(entries, "entries") instanceof EntryList list)) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, "the entries were not made by Entries.create()");
        }
        UseCount confinedUses = null;
        Backlog backlog = null;
        for (Slot next = accept(list); next != null; ) {
            Slot slot = next;
            // Once sent, the slot may be collected and taken by another thread.
            next = slot.nextInCall;
            Transfer transfer = slot.transfer;
            Outcome refusal = transfer.entry.acquire();
            if (refusal != null) {
                slot.ended(refusal, 0);
                continue;
            }
            if (transfer.entry.confined) {
                confinedUses = transfer.entry.addTo(confinedUses != null ? confinedUses : new UseCount(engine));
            }
            while (!transfer.trySend()) {
                backlog = backlog != null ? backlog : new Backlog();
                next = backlog.awaitRoom(transfer, next);
            }
        }
        // Some entries may have ended on this thread.
        engine.signal();
        engine.progress();
        if (confinedUses != null) {
            confinedUses.closeAndAwait();
        }
    }

    /** Gives every entry a slot and returns the first. It throws, and takes none, if they do not all fit. */
    private @Nullable Slot accept(EntryList entries) {
        synchronized (lock) {
            checkOpen();
            int count = entries.size();
            if (count > capacity - outstanding()) {
                throw new YonderException(
                        ErrorCode.LIMIT_EXCEEDED,
                        "a batch of capacity %d that holds %d has no room for %d more; collect events first"
                                .formatted(capacity, outstanding(), count));
            }
            Slot first = null;
            Slot last = null;
            for (int i = 0; i < count; i++) {
                Slot slot = free.isEmpty() ? newSlot() : free.pop();
                slot.take(entries.get(i));
                slot.nextInCall = null;
                if (last == null) {
                    first = slot;
                } else {
                    last.nextInCall = slot;
                }
                last = slot;
            }
            inFlight += count;
            storage.counts.addQueued(count);
            publishReady();
            return first;
        }
    }

    private Slot newSlot() {
        slots.add(new Slot());
        return slots.getLast();
    }

    private void publishReady() {
        ready.setRelease(inFlight == 0 ? Integer.MAX_VALUE : ended.size());
    }

    @Override
    public int awaitEvents(int min, int max, Duration timeout, Events into) {
        if (min < 0 || max < 1 || min > max) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    "awaitEvents needs 0 <= min <= max and a max of 1 or more, but has min %d and max %d"
                            .formatted(min, max));
        }
        if (!(into instanceof EventList events)) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, "the event list was not made by Events.create()");
        }
        long timeoutNs = Math.max(0, TimeUnit.NANOSECONDS.convert(timeout));
        long startNs = System.nanoTime();
        events.clear();
        if (ready.get() < max) {
            engine.progress();
        }
        for (int idle = 0; ; ) {
            long leftNs = ready.get() >= min ? 1 : timeoutNs - (System.nanoTime() - startNs);
            // Another thread may take the events first, and then this one goes on waiting.
            if ((ready.get() >= min || leftNs <= 0) && collect(leftNs <= 0 ? 0 : min, max, events)) {
                return events.size();
            }
            checkOpen();
            if (Thread.currentThread().isInterrupted()) {
                throw new YonderException(ErrorCode.INTERRUPTED, "interrupted while waiting for events");
            }
            idle = engine.help(idle);
            if (idle == Progress.PARK) {
                engine.await(() -> closed || ready.get() >= min, leftNs, true, EVENTS);
                idle = 0;
            }
        }
    }

    private boolean collect(int min, int max, EventList events) {
        synchronized (lock) {
            checkOpen();
            if (ready.get() < min) {
                return false;
            }
            while (events.size() < max && !ended.isEmpty()) {
                Slot slot = ended.remove();
                Outcome outcome = Objects.requireNonNull(slot.outcome);
                String reason = outcome.fault().text();
                events.add(slot.cookie, outcome.status(), slot.bytes, outcome.errno(), reason);
                slot.number = 0;
                free.push(slot);
            }
            publishReady();
            return true;
        }
    }

    @Override
    public Optional<Status> statusOf(long cookie) {
        engine.progress();
        synchronized (lock) {
            checkOpen();
            return slots.stream()
                    .filter(slot -> slot.number != 0 && slot.cookie == cookie)
                    .min(Comparator.comparingLong(slot -> slot.number))
                    .map(Slot::status);
        }
    }

    @Override
    public void cancel() {
        checkOpen();
        cancelIf(transfer -> {
            transfer.stop(Outcome.CANCELED);
            return true;
        });
    }

    /** Applies a test that may stop it to each entry in flight, and cancels the stopped ones on their routes. */
    private void cancelIf(Predicate<Transfer> stops) {
        boolean any = false;
        synchronized (lock) {
            for (Slot slot : slots) {
                any |= slot.number != 0 && slot.outcome == null && stops.test(slot.transfer);
            }
        }
        if (any) {
            storage.cancelIf(Transfer::isStopped);
        }
    }

    @Override
    public void abandon() {
        closed = true;
        storage.abandon();
    }

    @Override
    public void close() {
        closing.run(() -> {
            synchronized (lock) {
                closed = true;
            }
            engine.signal();
            finish();
            List<Slot> lost;
            synchronized (lock) {
                lost = ended.stream().filter(Slot::isLost).toList();
                slots.clear();
                free.clear();
                ended.clear();
            }
            lease.disown(this);
            if (!lost.isEmpty()) {
                throw lossOf(lost);
            }
        });
    }

    /** Waits for every entry, and ignores interrupts. It stops only the entries that a pipe could block for ever. */
    private void finish() {
        StallTimer room = new StallTimer();
        for (int before = -1, now; (now = ready.get()) != Integer.MAX_VALUE; before = now) {
            if (now != before || storage.onPipes.get() < JobRoute.CAPACITY) {
                room.reset();
            }
            boolean routeStalled = room.hasExceeded(storage.stallTimeout);
            cancelIf(transfer -> {
                if (routeStalled && !transfer.hasBegun()) {
                    transfer.stop(Outcome.canceled(
                            ErrorCode.TIMEOUT,
                            "it found no room for %d ms of a close, behind %d entries on pipes"
                                    .formatted(storage.stallTimeout.toMillis(), JobRoute.CAPACITY)));
                }
                return transfer.stopForClose();
            });
            engine.await(() -> ready.get() == Integer.MAX_VALUE, RankStorage.CHECK_INTERVAL_NS, false);
        }
    }

    private static YonderException lossOf(List<Slot> lost) {
        long writes = lost.stream().filter(slot -> slot.transfer.entry.write).count();
        long reads = lost.size() - writes;
        Outcome first = Objects.requireNonNull(lost.getFirst().outcome);
        String counts =
                writes + (writes == 1 ? " write and " : " writes and ") + reads + (reads == 1 ? " read" : " reads");
        String text = "the batch was closed with %s lost; the first has cookie %d and is %s: "
                .formatted(counts, lost.getFirst().cookie, first.status());
        return new YonderException(first.fault().code(), text + first.fault().text());
    }

    private void checkOpen() {
        if (closed) {
            throw new YonderException(ErrorCode.CLOSED, "the batch has been closed");
        }
    }
}
