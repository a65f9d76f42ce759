package dev.yonder.core.memory;

import dev.yonder.ErrorCode;
import dev.yonder.core.Fault;
import dev.yonder.core.neighbour.NeighbourRequest;
import dev.yonder.core.neighbour.Neighbours;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The neighbours' {@link OpenBlock}s that this member maps. One that is dropped while its block is open stays mapped for
 * {@code core.timeout}, so that an access under way ends well. Thread-safe.
 */
public final class BorrowedBlocks {
    /** Past this many, the least recently used is dropped. */
    private static final int MAX_MAPPINGS = 4096;

    /** While this many dropped ones are still mapped, no more are made. The kernel limits a process's mappings. */
    private static final int MAX_DROPPED = 16_384;

    private static final long SWEEP_NS = 250_000_000;

    private final Neighbours neighbours;
    private final long lingerNs;

    // Guarded by this.
    private final SequencedMap<Key, Loan> loans = new LinkedHashMap<>();
    private final Deque<Loan> dropped = new ArrayDeque<>();
    private long nowNs;
    private long sweptNs;

    /** The route to a block's owner. */
    public interface Lender {
        UUID id();

        /** Any thread: says whether the route shares memory, so that its blocks may be mapped. */
        boolean isLending();

        /** Any thread: says that one of its blocks has been used lately. */
        void onUse();
    }

    private record Key(Lender lender, long id) {}

    /** One block, from the request for it on. */
    public static final class Loan {
        private final Key key;
        private final CompletableFuture<OpenBlock> block = new CompletableFuture<>();
        private volatile boolean ended;
        private long endedNs;

        /** A race loses one use, which only makes the loan look older. */
        private boolean used;

        private Loan(Key key) {
            this.key = key;
        }

        /** Returns null until it is mapped, and for good if it cannot be. */
        public @Nullable OpenBlock block() {
            return block.state() == Future.State.SUCCESS ? block.resultNow() : null;
        }

        /** Counts a use, and says whether the loan still stands. */
        public boolean renew() {
            if (!used) {
                used = true;
            }
            return !ended;
        }

        private boolean takeUse() {
            boolean was = used;
            if (was) {
                used = false;
                key.lender.onUse();
            }
            return was;
        }

        private void retire(Fault why) {
            ended = true;
            var _ = block.thenAccept(mapped -> mapped.retire(why));
        }
    }

    BorrowedBlocks(Neighbours neighbours, long lingerNs) {
        this.neighbours = neighbours;
        this.lingerNs = lingerNs;
    }

    /** Without the progress lock: returns the loan of a block, after a brief wait if it is new. Null means that there is no room. */
    public @Nullable Loan borrow(Lender lender, long id, long byteSize) {
        Loan loan = new Loan(new Key(lender, id));
        synchronized (this) {
            Loan known = loans.get(loan.key);
            if (known != null || dropped.size() >= MAX_DROPPED || !lender.isLending()) {
                return known;
            }
            makeRoom();
            loans.put(loan.key, loan);
        }
        NeighbourRequest request = new NeighbourRequest(NeighbourRequest.Kind.OPEN, id);
        var _ = neighbours
                .fetch(
                        lender.id(),
                        request,
                        Neighbours.BRIEF_NS,
                        () -> !loan.ended,
                        descriptor -> OpenBlock.map(descriptor, byteSize))
                .whenComplete((block, failure) -> {
                    boolean _ =
                            failure == null ? loan.block.complete(block) : loan.block.completeExceptionally(failure);
                });
        return loan;
    }

    private void makeRoom() {
        for (int spared = 0; loans.size() >= MAX_MAPPINGS; spared++) {
            Loan oldest = loans.pollFirstEntry().getValue();
            if (spared < MAX_MAPPINGS && oldest.takeUse()) {
                loans.put(oldest.key, oldest);
            } else {
                drop(oldest);
            }
        }
    }

    private void drop(Loan loan) {
        loan.ended = true;
        loan.endedNs = nowNs;
        dropped.add(loan);
    }

    /** Ends a lender's loans, once it no longer lends. With a fault, that also ends every access under way. */
    public synchronized void endLoans(Lender lender, @Nullable Fault why) {
        List<Loan> ending = loans.values().stream()
                .filter(loan -> loan.key.lender.equals(lender))
                .toList();
        ending.forEach(loan -> drop(Objects.requireNonNull(loans.remove(loan.key))));
        if (why != null) {
            retireDropped(loan -> loan.key.lender.equals(lender), why);
        }
    }

    /** Retires every mapping, for a mesh whose routes have closed. */
    public synchronized void close(Fault why) {
        loans.values().forEach(this::drop);
        loans.clear();
        retireDropped(_ -> true, why);
    }

    private void retireDropped(Predicate<Loan> which, Fault why) {
        dropped.removeIf(loan -> {
            boolean due = which.test(loan);
            if (due) {
                loan.retire(why);
            }
            return due;
        });
    }

    /** Lets go of the blocks that have closed or were refused, and of those that were dropped long enough ago. */
    public synchronized void tick(long elapsedNs) {
        nowNs += elapsedNs;
        if (nowNs - sweptNs < SWEEP_NS || (loans.isEmpty() && dropped.isEmpty())) {
            return;
        }
        sweptNs = nowNs;
        for (Loan loan : List.copyOf(loans.values())) {
            if (isOver(loan)) {
                loans.remove(loan.key);
                drop(loan);
            } else if (loan.takeUse()) {
                loans.putLast(loan.key, loan);
            }
        }
        retireDropped(
                loan -> isOver(loan) || nowNs - loan.endedNs >= lingerNs,
                new Fault(ErrorCode.OUTCOME_UNKNOWN, "the access to mapped memory took longer than core.timeout"));
    }

    private static boolean isOver(Loan loan) {
        OpenBlock block = loan.block();
        return block != null ? !block.isOpen() : loan.block.isDone();
    }
}
