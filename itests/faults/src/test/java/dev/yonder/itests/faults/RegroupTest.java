package dev.yonder.itests.faults;

import static dev.yonder.ErrorCode.COLLECTIVE_MISMATCH;
import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.ErrorCode.IN_USE;
import static dev.yonder.ErrorCode.PEER_FAILED;
import static dev.yonder.ErrorCode.TIMEOUT;
import static dev.yonder.ErrorCode.UNSUPPORTED;
import static dev.yonder.harness.Bytes.longAt;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.harness.Failures.assertPeerFailed;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import dev.yonder.Communicator;
import dev.yonder.ReduceOp;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Sandbox;
import dev.yonder.harness.Task;
import dev.yonder.window.Epoch;
import dev.yonder.window.LockType;
import dev.yonder.window.Window;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Replacing and adding ranks, with every member in this JVM. */
class RegroupTest {
    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    private final String root = sandbox.rankEnvironments(1).getFirst().get("YONDER_ROOT");
    private final byte[] key = UUID.randomUUID().toString().getBytes(UTF_8);
    private final Map<Integer, Yonder> ranks = new ConcurrentSkipListMap<>();
    private final Queue<Yonder> started = new ConcurrentLinkedQueue<>();
    private final Map<String, String> settings = new HashMap<>(Map.of("log.level", "error"));

    @AfterEach
    void abandonAll() {
        started.forEach(Yonder::abandon);
    }

    private Yonder.Builder builder(int rank, int size) {
        Yonder.Builder builder = Yonder.builder()
                .key(key)
                .set("job.root", root)
                .set("job.rank", "" + rank)
                .set("job.size", "" + size);
        settings.forEach(builder::set);
        return builder;
    }

    private Task join(int rank, int size) {
        Yonder.Builder builder = builder(rank, size);
        return Task.start(() -> {
            Yonder member = builder.start();
            started.add(member);
            ranks.put(rank, member);
        });
    }

    private void start(int size) {
        await(IntStream.range(0, size).mapToObj(rank -> join(rank, size)).toList());
    }

    private static void await(List<Task> tasks) {
        Await.until("the ranks are done", () -> tasks.stream().allMatch(Task::isDone));
        tasks.forEach(Task::join);
    }

    private List<Task> begin(Consumer<Yonder> step) {
        return List.copyOf(ranks.values()).stream()
                .map(member -> Task.start(() -> step.accept(member)))
                .toList();
    }

    private void onAll(Consumer<Yonder> step) {
        await(begin(step));
    }

    private void crash(int rank) {
        ranks.remove(rank).abandon();
    }

    /** Starts newcomers that believe in the old size, where their ranks fit that. */
    private void regroup(int size, int... newcomers) {
        int oldSize = ranks.values().iterator().next().world().size();
        List<Task> survivors = begin(member -> {
            Communicator world = member.regroup(size, Await.DEADLINE);
            assertThat(member.world()).isSameAs(world);
        });
        List<Task> joins = IntStream.of(newcomers)
                .mapToObj(rank -> join(rank, rank < oldSize && rank > 0 ? oldSize : size))
                .toList();
        await(survivors);
        await(joins);
    }

    /** Checks that all ranks are one world, in which collectives, messages and windows work. */
    private void checkWorld(int size) {
        assertThat(ranks).hasSize(size);
        ranks.forEach((rank, member) -> assertThat(member.world().rank())
                .isEqualTo(rank)
                .isEqualTo(member.self().rank().orElseThrow()));
        onAll(member -> {
            Communicator world = member.world();
            assertThat(world.size()).isEqualTo(size);
            assertThat(world.failedRanks()).isEmpty();
            long[] large = new long[50_000];
            Arrays.fill(large, 1L << world.rank());
            world.allreduce(large, ReduceOp.SUM);
            assertThat(large).containsOnly((1L << size) - 1);
            world.send(Bytes.longs(world.rank()), (world.rank() + 1) % size, 0);
            assertThat(world.receive(Bytes.longs(0), Communicator.ANY, 0).origin())
                    .isEqualTo((world.rank() + size - 1) % size);
            try (Window counters = Window.allocate(world, Long.BYTES)) {
                try (Epoch _ = counters.lockAll()) {
                    IntStream.range(0, size).forEach(target -> counters.fetchAndAdd(target, 0, 1));
                }
                world.barrier();
                assertThat(longAt(counters.memory(), 0)).isEqualTo(size);
            }
        });
    }

    private static long mappings() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .filter(line -> line.contains("memfd:yonder"))
                .count();
    }

    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp"})
    void shouldReplaceEachRankAndKeepTheSurvivorsHandles(String transport) throws IOException {
        settings.put("transport.only", transport);
        start(3);
        checkWorld(3);
        long mappingsAtFirst = mappings();
        for (int victim : List.of(2, 0, 1, 0, 2)) {
            Yonder survivor = ranks.get((victim + 1) % 3);
            Yonder dying = ranks.get(victim);
            Communicator oldWorld = survivor.world();
            Registration kept = Registration.allocate(survivor, Long.BYTES);
            byte[] lost = Registration.allocate(dying, Long.BYTES).handle().toBytes();
            CountDownLatch told = new CountDownLatch(1);
            survivor.onLoss(dying.self(), told::countDown);

            crash(victim);
            regroup(3, victim);

            checkWorld(3);
            Yonder newcomer = ranks.get(victim);
            Handle handle = Handle.fromBytes(newcomer, kept.handle().toBytes());
            assertThat(handle.withNotice(0).fetchAndAdd(0, 1)).isZero();
            assertThat(handle.owner()).isEqualTo((victim + 1) % 3);
            assertThat(kept.awaitNotice(Duration.ZERO).orElseThrow().origin().rank())
                    .hasValue(victim);
            for (Yonder user : List.of(survivor, newcomer)) {
                assertPeerFailed(victim, () -> Handle.fromBytes(user, lost).fetchAndAdd(0, 1));
            }
            assertThat(oldWorld.failedRanks()).containsExactly(victim);
            assertPeerFailed(victim, oldWorld::barrier);
            Await.until("the loss is told", () -> told.getCount() == 0);
            kept.close();
        }
        Await.until(
                "the replaced ranks' mailboxes are gone",
                () -> assertDoesNotThrow(RegroupTest::mappings) <= mappingsAtFirst + 6);
        onAll(Yonder::close);
    }

    @Test
    void shouldGrowFromTwoToFiveAndNameEachHolderOfARankOnce() {
        start(2);
        Queue<Integer> failures = new ConcurrentLinkedQueue<>();
        ranks.get(0).onPeerFailure(failures::add);
        Communicator pair = ranks.get(0).world();
        regroup(5, 2, 3, 4);
        checkWorld(5);
        assertThat(pair.size()).isEqualTo(2);

        for (int round = 0; round < 2; round++) {
            crash(3);
            onAll(member -> assertPeerFailed(3, member.world()::barrier));
            regroup(5, 3);
        }
        Queue<Integer> newcomersFailures = new ConcurrentLinkedQueue<>();
        ranks.get(3).onPeerFailure(newcomersFailures::add);
        crash(4);
        onAll(member -> assertThat(member.world().shrink().size()).isEqualTo(4));
        Await.until("all are told", () -> failures.size() == 3 && !newcomersFailures.isEmpty());
        assertThat(failures).containsExactlyInAnyOrder(3, 3, 4);
        assertThat(newcomersFailures).containsExactly(4);
        onAll(Yonder::close);
    }

    @Test
    void shouldGrowAJobOfOneRank() {
        start(1);
        regroup(2, 1);
        checkWorld(2);
    }

    @Test
    void shouldThrowOnEverySurvivorAndChangeNothing() {
        start(3);
        Map<Yonder, Communicator> worlds =
                ranks.values().stream().collect(Collectors.toMap(member -> member, Yonder::world));
        onAll(member -> {
            assertThat(assertFails(INVALID_ARGUMENT, () -> member.regroup(2, Await.DEADLINE)))
                    .hasMessageContainingAll("3", "2");
            assertFails(
                    COLLECTIVE_MISMATCH, () -> member.regroup(4 + member.world().rank() % 2, Await.DEADLINE));
            assertThat(assertFails(TIMEOUT, () -> member.regroup(5, Duration.ZERO)))
                    .hasMessageContaining("ranks [3, 4]");
            assertThat(member.world()).isSameAs(worlds.get(member));
        });
        checkWorld(3);

        crash(0);
        onAll(member -> assertThat(assertFails(TIMEOUT, () -> member.regroup(3, Duration.ofMillis(100))))
                .hasMessageContainingAll("ranks [0]", root));
        regroup(3, 0);
        regroup(3);
        checkWorld(3);
    }

    @Test
    void shouldRefuseAJobThatHasNoRoot() {
        try (Yonder alone = Yonder.builder().start()) {
            assertThat(assertFails(UNSUPPORTED, () -> alone.regroup(2, Await.DEADLINE)))
                    .hasMessageContaining("job.root");
        }
    }

    @Test
    void shouldTellANewcomerWhyItIsNotTaken() {
        start(3);
        crash(2);
        settings.put("job.joinTimeout", "1s");
        await(List.of(
                Task.start(() -> assertThat(assertFails(IN_USE, builder(0, 3)::start))
                        .hasMessageContaining("rank 0 still had a member")),
                Task.start(() -> assertThat(assertFails(IN_USE, builder(1, 3)::start))
                        .hasMessageContaining("rank 1 still had a member")),
                Task.start(() -> assertThat(assertFails(TIMEOUT, builder(2, 3)::start))
                        .hasMessageContainingAll("is running", "regroup"))));
        settings.remove("job.joinTimeout");

        List<Task> survivors = begin(member -> member.regroup(3, Await.DEADLINE));
        assertThat(assertFails(INVALID_ARGUMENT, builder(2, 3).set("job.quorum", "none")::start))
                .hasMessageContaining("job.quorum=majority");
        await(List.of(join(2, 3)));
        await(survivors);
        checkWorld(3);
    }

    @Test
    void shouldLetAClosingRankGoAndReplaceIt() {
        start(3);
        Yonder leaver = ranks.remove(1);
        Task closing = Task.start(() -> {
            try {
                leaver.close();
            } catch (YonderException e) {
                assertThat(e.code()).isEqualTo(COLLECTIVE_MISMATCH);
            }
        });
        regroup(3, 1);
        await(List.of(closing));
        checkWorld(3);
        onAll(Yonder::close);
    }

    @Test
    void shouldTakeOverThePredecessorsLockAndNotMistakeItForTheSuccessors() {
        start(3);
        Map<Yonder, Window> old = new ConcurrentHashMap<>();
        onAll(member -> old.put(member, Window.allocate(member.world(), Long.BYTES)));
        old.get(ranks.get(1)).lock(LockType.EXCLUSIVE, 0);
        crash(1);
        regroup(3, 1);

        try (Epoch epoch = old.get(ranks.get(2)).lock(LockType.EXCLUSIVE, 0)) {
            assertThat(epoch.previousHolderFailed()).isTrue();
        }
        Map<Yonder, Window> next = new ConcurrentHashMap<>();
        onAll(member -> next.put(member, Window.allocate(member.world(), Long.BYTES)));
        Epoch held = next.get(ranks.get(1)).lock(LockType.EXCLUSIVE, 0);
        Task waiter = Task.start(() -> {
                    try (Epoch epoch = next.get(ranks.get(2)).lock(LockType.EXCLUSIVE, 0)) {
                        assertThat(epoch.previousHolderFailed()).isTrue();
                    }
                })
                .awaitParked();
        assertThat(held.previousHolderFailed()).isFalse();
        crash(1);
        await(List.of(waiter));
    }

    /**
     * Rank 3 is being replaced when a survivor dies, at the moment when the lowest is in a method. A supervisor starts each rank that is
     * missing, and the program regroups until its world is whole.
     */
    @ParameterizedTest
    @CsvSource({
        "findSurvivors, 0", "findSurvivors, 1", "find, 0", "find, 2", "offer, 0", "offer, 1",
        "admit, 0", "admit, 1", "welcome, 0", "welcome, 2", "confirm, 0", "confirm, 1"
    })
    void shouldOutliveADeathAtEachStep(String method, int victim) {
        settings.put("core.timeout", Long.getLong("yonder.test.silence", 3) + "s");
        start(4);
        crash(3);
        Yonder dying = ranks.get(victim);
        List<Task> survivors = List.copyOf(ranks.values()).stream()
                .map(member -> Task.start(() -> regroupUntilWhole(member, member.equals(dying))))
                .toList();
        Task newcomer = supervise(3);
        Thread lowest = survivors.getFirst().thread();
        while (!survivors.getFirst().isDone()
                && Stream.of(lowest.getStackTrace())
                        .noneMatch(frame -> frame.getMethodName().equals(method)
                                || frame.getMethodName().matches("holdOn|isWhole"))) {
            Thread.onSpinWait();
        }
        crash(victim);
        await(List.of(newcomer, supervise(victim)));
        await(survivors);
        checkWorld(4);
    }

    private Task supervise(int rank) {
        return Task.start(() -> {
            join(rank, 4).join();
            if (!isWhole(ranks.get(rank))) {
                regroupUntilWhole(ranks.get(rank), false);
            }
        });
    }

    private static void regroupUntilWhole(Yonder member, boolean isVictim) {
        try {
            do {
                member.regroup(4, Await.DEADLINE);
            } while (isVictim ? holdOn(member) : !isWhole(member));
        } catch (YonderException e) {
            assertThat(isVictim).as("%s", e).isTrue();
        }
    }

    /** Waits to be abandoned. */
    private static boolean holdOn(Yonder victim) {
        victim.newRequest().await();
        return false;
    }

    /** The victim takes no part, so this holds only for a world without it. */
    private static boolean isWhole(Yonder member) {
        try {
            member.world().barrier();
            return true;
        } catch (YonderException e) {
            assertThat(e.code()).as("%s", e).isEqualTo(PEER_FAILED);
            return false;
        }
    }
}
