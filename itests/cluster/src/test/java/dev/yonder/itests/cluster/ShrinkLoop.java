package dev.yonder.itests.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.Communicator;
import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.harness.Task;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Phaser;
import java.util.concurrent.locks.LockSupport;

/**
 * Runs one host's ranks of several jobs, each a member in this JVM. A rank runs the usual loop of recovery until its job has
 * shrunk or it is out, says which, and leaves. The arguments are the host's number, {@code job.quorum}, and for each job a digit for each rank's host.
 */
final class ShrinkLoop {
    static final String RUNNING = "running";

    private ShrinkLoop() {}

    static void main(String[] args) {
        Phaser joined = new Phaser(1);
        List<Task> ranks = new ArrayList<>();
        for (int job = 2; job < args.length; job++) {
            String hosts = args[job];
            for (int rank = 0; rank < hosts.length(); rank++) {
                if (hosts.charAt(rank) == args[0].charAt(0)) {
                    Yonder.Builder member = Yonder.builder()
                            .key("the key of these test jobs".getBytes(UTF_8))
                            .set("job.quorum", args[1])
                            .set("job.rank", "" + rank)
                            .set("job.size", "" + hosts.length())
                            .set("job.root", "10.77.0." + (hosts.charAt(0) - '0' + 1) + ":" + (7000 + job));
                    joined.register();
                    ranks.add(Task.start(() -> run(member, hosts, joined)));
                }
            }
        }
        joined.arriveAndAwaitAdvance();
        IO.println(RUNNING);
        ranks.forEach(Task::join);
    }

    private static void run(Yonder.Builder member, String job, Phaser joined) {
        try (Yonder yonder = member.start()) {
            Communicator world = yonder.world();
            // Every rank has a link to every other from then on.
            for (int peer = 0; peer < world.size(); peer++) {
                world.transportTo(peer);
            }
            world.barrier();
            joined.arrive();
            IO.println(job + " " + world.rank() + " " + outcome(world));
        }
    }

    private static String outcome(Communicator world) {
        try {
            Communicator team = world;
            while (true) {
                try {
                    long[] members = team.allgather(world.rank());
                    if (members.length < world.size()) {
                        return "goes on with " + Arrays.toString(members);
                    }
                    LockSupport.parkNanos(50_000_000);
                } catch (YonderException e) {
                    if (e.code() != ErrorCode.PEER_FAILED) throw e;
                    team = team.shrink();
                }
            }
        } catch (YonderException e) {
            return e.code() == ErrorCode.NO_QUORUM
                    ? "is out, and saw " + Arrays.toString(world.failedRanks()) + " fail"
                    : e.toString();
        }
    }
}
