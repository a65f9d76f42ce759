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

    /** Starts a job of processes with these further options of {@code run}, and checks its routes. */
    public Job start(int size, String... more) {
        return prepare(Job.start(
                size, Stream.concat(Job.asOptions(settings()), Stream.of(more)).toArray(String[]::new)));
    }

    /** Starts a job in this JVM, and checks its routes. */
    public Job startInJvm(int size) {
        return prepare(Job.startInJvm(size, settings()));
    }

    private String[] settings() {
        return switch (this) {
            case SHM, MIXED -> new String[0];
            case SHM_RING -> new String[] {"core.direct=false"};
            case TCP -> new String[] {"transport.only=tcp"};
        };
    }

    private Job prepare(Job job) {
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
