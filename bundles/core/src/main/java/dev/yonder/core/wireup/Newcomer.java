package dev.yonder.core.wireup;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.ControlChannel;
import dev.yonder.control.management.ControlCommand;
import dev.yonder.core.collective.Welcome;
import dev.yonder.core.mesh.LocalMesh;
import java.io.IOException;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A member's part in joining a running job. The job contacts it at its control port twice: with an offer of its rank, and once every
 * survivor knows it, with a welcome. One that is offered its rank and not welcomed may be known to some survivors, so it must come back
 * as another member. Thread-safe.
 */
public final class Newcomer implements ControlCommand {
    public static final String COMMAND = "newcomer";

    static final String OFFER = "offer";
    static final String WELCOME = "welcome";

    private final LocalMesh mesh;

    // Guarded by this.
    private @Nullable JobEntry entry;
    private @Nullable Welcome welcome;
    private @Nullable YonderException unfit;
    private boolean offered;
    private long expiresNs;

    /** The offer has not been followed by a welcome. */
    public static final class NotWelcomedException extends IOException {
        private static final long serialVersionUID = 1;

        NotWelcomedException() {
            super("it was offered its rank, and not welcomed within core.timeout");
        }
    }

    public Newcomer(LocalMesh mesh) {
        this.mesh = mesh;
    }

    /** Takes offers from now on. */
    synchronized void open(JobEntry own) {
        entry = own;
    }

    /** Takes no more offers, and returns the welcome if one has come. */
    public synchronized @Nullable Welcome close() {
        entry = null;
        notifyAll();
        return welcome;
    }

    @Override
    public void run(List<String> arguments, ControlChannel channel) throws IOException {
        if (!arguments.getFirst().equals(mesh.peers.own().id().toString())) {
            throw new IOException("another member listens here");
        }
        take(arguments.get(1), arguments.subList(2, arguments.size()));
        channel.answer(List.of());
    }

    private synchronized void take(String step, List<String> words) throws IOException {
        JobEntry own = entry;
        if (own == null || welcome != null) {
            throw new IOException("it is not waiting to join");
        }
        notifyAll();
        if (step.equals(WELCOME)) {
            welcome = Welcome.decode(words);
            return;
        }
        if (!own.rules().equals(words.getFirst())) {
            unfit = new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    "the running job has %s, but this rank has %s; these must be the same on all ranks"
                            .formatted(words.getFirst(), own.rules()));
        } else if (!own.problems().isEmpty()) {
            unfit = new YonderException(ErrorCode.NO_BACKEND, "this rank has no transport: " + own.problems());
        }
        if (unfit != null) {
            throw new IOException(unfit.getMessage());
        }
        offered = true;
        expiresNs = System.nanoTime() + Duration.parse(words.get(1)).toNanos();
    }

    /** Waits for the welcome for at most a time, and says whether it has come. Throws if none will. */
    synchronized boolean await(long timeoutNs) throws IOException {
        try {
            if (welcome == null && unfit == null && entry != null && timeoutNs > 0) {
                TimeUnit.NANOSECONDS.timedWait(this, timeoutNs);
            }
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
        if (welcome != null) {
            return true;
        } else if (unfit != null) {
            throw unfit;
        } else if (entry == null || Thread.currentThread().isInterrupted()) {
            throw new IOException("the core has stopped");
        } else if (offered && System.nanoTime() - expiresNs >= 0) {
            entry = null;
            throw new NotWelcomedException();
        }
        return false;
    }

    /** Stops waiting unless a welcome has come or is due, and says whether it did. */
    synchronized boolean tryGiveUp() {
        entry = offered || welcome != null ? entry : null;
        return entry == null;
    }

    /** Says whether a rank's earlier member, by its contact, has certainly stopped. */
    boolean isAbsent(String contact) throws ProtocolException {
        return contact.isEmpty() || mesh.isAbsent(contact);
    }
}
