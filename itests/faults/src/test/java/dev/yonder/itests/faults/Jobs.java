package dev.yonder.itests.faults;

import static dev.yonder.harness.Failures.assertPeerFailed;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import dev.yonder.Communicator;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Starts the jobs in which things go wrong. */
final class Jobs {
    /** The jobs' {@code core.timeout}. A machine that starves a healthy rank for longer needs {@code -Dyonder.test.silence}. */
    static final Duration SILENCE = Duration.ofSeconds(Long.getLong("yonder.test.silence", 3));

    private static final String TIMEOUT = "core.timeout=" + SILENCE.toSeconds() + "s";
    private static final String MEMBERS = "members";

    private Jobs() {}

    /** Starts a job of processes whose best transport is {@code shm} or {@code tcp}. */
    static Job start(int size, String transport, String... more) {
        List<String> options = new ArrayList<>(List.of("--set", TIMEOUT));
        if (transport.equals("tcp")) {
            options.addAll(List.of("--transport", "tcp"));
        }
        options.addAll(List.of(more));
        return prepare(Job.start(size, options.toArray(String[]::new)), transport);
    }

    /** Starts a job in this JVM, for a test of what the survivors do and not of how they notice a loss. */
    static Job startInJvm(int size, String transport) {
        return prepare(Job.startInJvm(size, TIMEOUT, "transport.only=" + transport), transport);
    }

    /** Starts a job of processes in which each rank has one setting of its own. */
    static Job startEach(String... settings) {
        return Job.startBy(settings.length, (sandbox, program) -> {
            List<Map<String, String>> places = sandbox.rankEnvironments(settings.length);
            StringBuilder script = new StringBuilder();
            for (int rank = 0; rank < settings.length; rank++) {
                places.get(rank).forEach((name, value) -> script.append(name + "='" + value + "' "));
                script.append("\"$0\" exec --set " + settings[rank] + " \"$@\" & all=\"$all $!\"\n");
            }
            script.append("for one in $all; do wait $one || exit; done");
            List<String> line = new ArrayList<>(List.of(
                    "sh",
                    "-c",
                    script.toString(),
                    Checkout.root().resolve("yonder").toString()));
            line.addAll(program);
            return sandbox.startProgram(Map.of(), line);
        });
    }

    private static Job prepare(Job job, String transport) {
        job.onAll(rank -> {
            assertEquals(transport, rank.communicator().transportTo(rank.next()));
            keepWorld(rank);
        });
        return job;
    }

    /** Makes the world the first {@link #members}. */
    static void keepWorld(Rank rank) {
        rank.keep(MEMBERS, rank.communicator());
    }

    /** Returns the ranks that were alive at the last {@link #shrink}. */
    static Communicator members(Rank rank) {
        return rank.kept(MEMBERS, Communicator.class);
    }

    /** Shrinks the members, and checks that exactly the expected world ranks are left. */
    static void shrink(Job job, List<Integer> survivors) {
        long[] expected = survivors.stream().mapToLong(Integer::longValue).toArray();
        job.on(survivors, rank -> {
            Communicator members = rank.keep(MEMBERS, members(rank).shrink());
            assertArrayEquals(expected, members.allgather(rank.id()));
            assertArrayEquals(new int[0], members.failedRanks());
        });
    }

    /** As {@link #shrink}, once the survivors have seen a rank fail. */
    static void shrinkAfterFailureOf(Job job, int failed, List<Integer> survivors) {
        job.on(survivors, rank -> assertPeerFailed(failed, members(rank)::barrier));
        shrink(job, survivors);
    }

    static List<Integer> without(List<Integer> ranks, int gone) {
        return ranks.stream().filter(rank -> rank != gone).toList();
    }

    /** Lets the survivors close, and checks that none throws and that a launcher reports the loss. */
    static void finishAfterLoss(Job job) {
        Command.Result result = job.finish();
        assertEquals(job.isInJvm(), result.exitCode() == 0, result.err());
        assertFalse(result.err().contains("Exception in thread \"main\""), result.err());
    }
}
