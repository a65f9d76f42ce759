package dev.yonder.itests.cluster;

import static dev.yonder.ErrorCode.NO_QUORUM;
import static dev.yonder.ErrorCode.PEER_FAILED;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.harness.Failures.assertPeerFailed;
import static dev.yonder.itests.cluster.Programs.YONDER;
import static dev.yonder.itests.cluster.Programs.join;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.yonder.ReduceOp;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Await;
import dev.yonder.harness.Command;
import dev.yonder.harness.Job;
import dev.yonder.harness.Processes;
import dev.yonder.harness.Sandbox;
import dev.yonder.window.Window;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Shared memory between containers, and outsiders on other hosts. */
class NamespaceTest {
    private static final String OWN_PROCESSES = "unshare --pid --fork --mount-proc --kill-child";

    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    private final List<Job> jobs = new ArrayList<>();

    @BeforeEach
    void makeKey() {
        Hosts.assumeNamespaces(sandbox);
        sandbox.yonder("key", "pool.key").succeeded();
    }

    @AfterEach
    void stopJobs() {
        jobs.forEach(Job::close);
    }

    private static List<String> words(String line) {
        return List.of(line.split(" ", -1));
    }

    /** Starts an open member behind a command, with these options of exec. */
    private Job member(List<String> wrapper, String... options) {
        Map<String, String> key = Map.of(
                "YONDER_KEY_FILE", sandbox.directory().resolve("pool.key").toString());
        jobs.add(Job.startBy(
                1,
                (own, program) ->
                        own.startProgram(key, join(wrapper, List.of(YONDER, "exec"), List.of(options), program))));
        return jobs.getLast();
    }

    private static byte[] counterOf(Job owner) {
        return owner.ask(
                0,
                rank -> rank.keep("counter", Registration.allocate(rank.yonder(), Long.BYTES))
                        .handle()
                        .toBytes());
    }

    /** Fails unless the origin reaches the counter while its owner is stopped. */
    private static void checkDirectLane(Job owner, Job origin, byte[] counter) {
        origin.on(0, rank -> {
            Handle handle = rank.keep("handle", Handle.fromBytes(rank.yonder(), counter));
            assertThat(handle.peer().transport()).isEqualTo("shm");
            assertThat(handle.fetchAndAdd(0, 1)).isZero();
        });
        Processes.freeze(owner.process(0));
        origin.on(
                0,
                rank -> assertThat(rank.kept("handle", Handle.class).fetchAndAdd(0, 1))
                        .isOne());
        Processes.thaw(owner.process(0));
    }

    /** As two containers of one pod, or two ranks under unprivileged Apptainer. */
    @ParameterizedTest
    @ValueSource(strings = {OWN_PROCESSES, "unshare --user --map-root-user"})
    void shouldShareMemoryAndSeeAnEndAcrossNamespaces(String wrapper) {
        assumeTrue(
                sandbox.startProgram(Map.of(), words(wrapper + " true"))
                                .awaitExit()
                                .exitCode()
                        == 0,
                "needs the right to run " + wrapper);
        try (Job job = Job.startBy(
                2,
                (own, program) -> own.startProgram(
                        Map.of(),
                        Programs.sideBySide(own.rankEnvironments(2).stream()
                                .map(place -> join(
                                        words(wrapper),
                                        Programs.env(place),
                                        List.of(YONDER, "exec", "--set", "job.quorum=strict"),
                                        program))
                                .toList())))) {
            job.onAll(rank -> {
                assertThat(rank.communicator().transportTo(rank.next())).isEqualTo("shm");
                Window shared = rank.keep("shared", Window.shared(rank.communicator(), Long.BYTES));
                shared.memoryOf(rank.next()).set(JAVA_LONG, 0, 7 + rank.id());
                rank.barrier();
                assertThat(longAt(shared.memory(), 0)).isEqualTo(7 + rank.previous());
            });
            job.crash(0);
            // Under the strict quorum only a pidfd shows this, and rank 1 alone has no quorum.
            job.on(1, rank -> assertPeerFailed(0, rank::barrier));
        }
    }

    @Test
    void shouldOpenTheDirectLaneBetweenProcessNamespaces() {
        Job owner = member(words(OWN_PROCESSES));
        checkDirectLane(owner, member(words(OWN_PROCESSES)), counterOf(owner));
    }

    @Test
    void shouldReachAnotherNetworkOnlyThroughTheSocketFolder() throws IOException {
        List<String> alone =
                join(words(OWN_PROCESSES + " --net sh -c"), List.of("ip link set lo up && exec \"$0\" \"$@\""));
        Path folder = Files.createDirectory(sandbox.directory().resolve("s"));
        String shared = "--set=core.socketDir=" + folder;
        Job owner = member(alone, shared);
        Job origin = member(alone, shared);
        byte[] counter = counterOf(owner);
        checkDirectLane(owner, origin, counter);
        byte[] file = owner.ask(
                0,
                rank -> Registration.ofFile(
                                rank.yonder(),
                                Files.writeString(rank.directory().resolve("file"), "hello"))
                        .handle()
                        .toBytes());
        origin.on(
                0,
                rank -> assertThat(UTF_8.decode(Handle.fromBytes(rank.yonder(), file)
                                        .fetchAsync(0, Handle.ALL)
                                        .await()
                                        .asByteBuffer())
                                .toString())
                        .isEqualTo("hello"));

        member(alone)
                .on(
                        0,
                        rank -> assertThat(assertFails(
                                        PEER_FAILED,
                                        () -> Handle.fromBytes(rank.yonder(), counter)
                                                .fetchAndAdd(0, 1)))
                                .hasMessageContainingAll("loopback", "job.interface", "core.socketDir"));

        owner.crash(0);
        origin.on(0, rank -> {
            assertFails(
                    PEER_FAILED,
                    () -> Handle.fromBytes(rank.yonder(), file).fetchAsync(0, 1).await());
            assertFails(
                    PEER_FAILED,
                    () -> rank.kept("handle", Handle.class).withNotice(0).fetchAndAdd(0, 1));
        });
        origin.finish().succeeded();
        assertThat(folder).as("what the killed member has left").isNotEmptyDirectory();
        member(alone, shared).finish().succeeded();
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void shouldServeOtherHostsUnderTlsOnItsOwnPorts() {
        try (Hosts hosts = new Hosts()) {
            Job owner =
                    member(hosts.enter(0), "--set=job.interface=eth0", "--set=core.ports=7100-7109", Sandbox.OPTIMISED);
            byte[] counter = counterOf(owner);
            // The second listens on loopback alone, so the owner cannot dial it.
            List<Job> origins = List.of(
                    member(hosts.enter(1), "--set=job.interface=eth0", Sandbox.OPTIMISED),
                    member(hosts.enter(2), Sandbox.OPTIMISED));
            hosts.filter("ip daddr 10.77.0.1 tcp flags syn tcp dport != 7100-7109 drop");
            for (Job origin : origins) {
                origin.on(0, rank -> {
                    Handle handle = rank.keep(
                            "handle", Handle.fromBytes(rank.yonder(), counter).withNotice(1));
                    handle.fetchAndAdd(0, 1);
                    assertThat(handle.peer().transport()).isEqualTo("tcp");
                });
            }
            assertThat(hosts.yonder(sandbox, 0, Map.of(), words("ctl test update transport-tcp"))
                            .awaitExit()
                            .exitCode())
                    .isZero();
            origins.forEach(origin ->
                    origin.on(0, rank -> rank.kept("handle", Handle.class).fetchAndAdd(0, 1)));

            owner.on(
                    0,
                    rank -> assertThat(longAt(
                                    rank.kept("counter", Registration.class).memory(), 0))
                            .isEqualTo(4));
            assertThat(hosts.yonder(sandbox, 0, Map.of(), words("ctl test peers"))
                            .awaitExit()
                            .succeeded()
                            .out()
                            .lines())
                    .filteredOn(row -> row.matches(" *0 +-1 .* tcp +TLS_.*"))
                    .hasSize(2);
        }
    }

    /** Sums over all ranks until a file appears. It regroups after a failure, and joins again when it is out. */
    static final class Returner {
        static void main(String[] arguments) {
            for (boolean done = false; !done; ) {
                try (Yonder yonder = Yonder.join()) {
                    done = work(yonder, Path.of(arguments[0]));
                } catch (YonderException e) {
                    IO.println(e.code());
                    assertThat(e.code()).isEqualTo(NO_QUORUM);
                }
            }
        }

        private static boolean work(Yonder yonder, Path stop) {
            for (boolean fresh = true; ; ) {
                try {
                    long stopping = yonder.world().allreduce(Files.exists(stop) ? 1L : 0L, ReduceOp.MAX);
                    if (fresh) {
                        IO.println("summing");
                    }
                    fresh = false;
                    if (stopping == 1) {
                        return true;
                    }
                    LockSupport.parkNanos(5_000_000);
                } catch (YonderException e) {
                    if (e.code() != PEER_FAILED) {
                        throw e;
                    }
                    IO.println("regrouping");
                    yonder.regroup(Hosts.COUNT, Await.DEADLINE);
                    fresh = true;
                }
            }
        }
    }

    @Test
    void shouldTakeBackARankThatWasVotedOutEvenIfItHadTheRoot() throws IOException {
        Path stop = sandbox.directory().resolve("stop");
        String timeout = "--set=core.timeout=" + 2 * Long.getLong("yonder.test.silence", 3) + "s";
        try (Hosts hosts = new Hosts()) {
            List<Command> ranks = new ArrayList<>();
            for (int rank = 0; rank < Hosts.COUNT; rank++) {
                ranks.add(hosts.yonder(
                        sandbox,
                        rank,
                        Programs.place(sandbox, rank, Hosts.COUNT, "10.77.0.1:7000"),
                        join(List.of("exec", timeout), sandbox.program(Returner.class), List.of(stop.toString()))));
            }
            ranks.forEach(rank -> rank.awaitLine("summing"::equals));

            hosts.plug(0, false);
            ranks.get(0).awaitLine("NO_QUORUM"::equals);
            ranks.get(1).awaitLine("regrouping"::equals);
            hosts.plug(0, true);
            Files.createFile(stop);

            assertThat(ranks.stream().map(rank -> rank.awaitExit().succeeded().out()))
                    .containsExactly(
                            "summing\nNO_QUORUM\nsumming\n",
                            "summing\nregrouping\nsumming\n",
                            "summing\nregrouping\nsumming\n");
        }
    }
}
