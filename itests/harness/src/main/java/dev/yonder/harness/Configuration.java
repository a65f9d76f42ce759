package dev.yonder.harness;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.stream.Stream;

/** The ways in which a job's ranks can reach each other. */
public enum Configuration {
    SHM,
    /** Shared memory with the direct lane off. */
    SHM_RING,
    TCP,
    /** Rank 1 has no shm, so its routes use TCP and all others shm. */
    MIXED;

    /** Returns the transport that must carry operations from one world rank to another. */
    public String transport(int from, int to) {
        if (from == to) {
            return "self";
        }
        return this == TCP || (this == MIXED && (from == 1 || to == 1)) ? "tcp" : "shm";
    }

    /** Starts a job with these further options of {@code run}, and checks that every route uses the transport that it should. */
    public Job start(int size, String... more) {
        Stream<String> own =
                switch (this) {
                    case SHM, MIXED -> Stream.of();
                    case SHM_RING -> Stream.of("--set", "core.direct=false");
                    case TCP -> Stream.of("--transport", "tcp");
                };
        Job job = Job.start(size, Stream.concat(own, Stream.of(more)).toArray(String[]::new));
        try {
            if (this == MIXED) {
                job.ctl("--rank", "1", "stop", "transport-shm");
            }
            job.onAll(this::checkRoutes);
            return job;
        } catch (RuntimeException | AssertionError e) {
            job.close();
            throw e;
        }
    }

    /** Fails unless each of the rank's routes uses the transport that it should. */
    public void checkRoutes(Rank rank) {
        for (int peer = 0; peer < rank.size(); peer++) {
            assertEquals(transport(rank.id(), peer), rank.communicator().transportTo(peer), "the route to " + peer);
        }
    }
}
