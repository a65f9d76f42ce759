package dev.yonder.benchmarks.handles;

import dev.yonder.benchmarks.rma.Loop;
import dev.yonder.benchmarks.rma.Trial;
import dev.yonder.benchmarks.rma.Workload;
import dev.yonder.handle.Notice;
import dev.yonder.handle.Registration;
import java.time.Duration;
import java.util.List;
import java.util.function.LongConsumer;

/** Waits for notices through each round, as a window's target waits in a barrier. A step's notice has the step's number. */
final class OwnerTrial implements Trial {
    static final long END_OF_ROUND = -1;

    private static final Duration MOST_WAIT = Duration.ofMinutes(2);

    private final Registration registration;
    private final LongConsumer check;
    private long noticed;
    private String transport = "";

    /** Takes the check of the memory, which gets the number of steps that sent a notice. */
    OwnerTrial(Registration registration, LongConsumer check) {
        this.registration = registration;
        this.check = check;
    }

    @Override
    public List<Loop> loops() {
        return List.of();
    }

    @Override
    public void endRound(long nanos) {
        Notice notice = next();
        for (; notice.value() != END_OF_ROUND; notice = next()) {
            Workload.require(notice.value(), noticed++);
        }
        if (notice.origin().rank().isPresent()) {
            throw new IllegalStateException(notice.origin() + " is no outsider");
        }
        transport = notice.origin().transport();
    }

    private Notice next() {
        return registration
                .awaitNotice(MOST_WAIT)
                .orElseThrow(() -> new IllegalStateException("no notice came in " + MOST_WAIT.toSeconds() + " s"));
    }

    @Override
    public String finish() {
        check.accept(noticed);
        registration.close();
        return transport;
    }
}
