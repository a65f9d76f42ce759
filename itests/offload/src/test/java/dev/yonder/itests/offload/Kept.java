package dev.yonder.itests.offload;

import dev.yonder.harness.Await;
import dev.yonder.harness.Processes;
import dev.yonder.harness.Rank;
import dev.yonder.offload.Domain;
import dev.yonder.offload.Exchange;
import dev.yonder.offload.OffloadService;
import dev.yonder.offload.Worker;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;

/** What the ranks of a test keep from step to step. */
final class Kept {
    static final int BUFFER_BYTES = 12 << 20;

    private Kept() {}

    static OffloadService service(Rank rank) {
        return rank.kept("service", OffloadService.class);
    }

    static Worker worker(Rank rank) {
        return rank.kept("worker", Worker.class);
    }

    static Domain domain(Rank rank) {
        return rank.kept("domain", Domain.class);
    }

    /** Returns buffer 0, which the domain allocated, or buffer 1, which the rank gave it. */
    static MemorySegment buffer(Rank rank, int index) {
        return rank.kept("buffer " + index, MemorySegment.class);
    }

    /** Ids fall as ranks rise, so that neither order can pass for the other. */
    static long memberOf(int rank) {
        return 100 - 10L * rank;
    }

    static void connect(Rank rank) {
        rank.keep("service", OffloadService.connect(rank.yonder()));
    }

    static void startWorker(Rank rank, String... plugins) throws IOException {
        rank.keep("worker", service(rank).newWorker().plugins(plugins).start()).install(Probe.jar(rank.directory()));
    }

    /** Collective. */
    static void startDomain(Rank rank) {
        Domain domain = rank.keep("domain", Domain.create(rank.yonder())).setBufferCount(2);
        rank.keep("buffer 0", domain.allocateBuffer(BUFFER_BYTES));
        domain.addBuffer(rank.keep("buffer 1", Arena.ofAuto().allocate(BUFFER_BYTES, Long.BYTES)))
                .setWorkers(Map.of(memberOf(rank.id()), worker(rank)))
                .setExchange(Exchange.over(rank.communicator()))
                .start();
    }

    static ProcessHandle processOf(long pid) {
        return ProcessHandle.of(pid).orElseThrow();
    }

    static void awaitEnd(long pid) {
        Await.until(
                "process " + pid + " ends",
                () -> ProcessHandle.of(pid).map(Processes::hasEnded).orElse(true));
    }
}
