package dev.yonder.itests.faults;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.yonder.harness.Await;
import dev.yonder.harness.Job;
import dev.yonder.harness.Processes;
import dev.yonder.harness.Rank;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/**
 * Kills and freezes ranks under load at seeded moments. {@code -Dyonder.test.rounds} says how many, and {@code
 * -Dyonder.test.seed} which. Eight rounds cover each moment on both transports, and sixteen with both signals.
 */
class SeededLossTest {
    private static final int ROUNDS = Integer.getInteger("yonder.test.rounds", 8);
    private static final long SEED = Long.getLong("yonder.test.seed", 1);
    private static final List<Round.Moment> MOMENTS = List.of(Round.Moment.values());
    private static final int ROUNDS_IN_A_JOB = MOMENTS.size();
    private static final String LOAD = "load";

    @TestFactory
    Stream<DynamicTest> shouldLoseNothingButTheVictim() {
        return IntStream.range(0, Math.ceilDiv(ROUNDS, ROUNDS_IN_A_JOB)).mapToObj(index -> {
            List<Round> rounds = draw(index).subList(0, Math.min(ROUNDS_IN_A_JOB, ROUNDS - index * ROUNDS_IN_A_JOB));
            return DynamicTest.dynamicTest("seed " + SEED + ", job " + index, () -> play(rounds));
        });
    }

    private static List<Round> draw(int job) {
        Random random = new Random(new SplittableRandom(SEED * 1000 + job).nextLong());
        List<Round.Moment> moments = new ArrayList<>(MOMENTS);
        Collections.shuffle(moments, random);
        List<Integer> members = IntStream.range(0, ROUNDS_IN_A_JOB + 2).boxed().toList();
        int lastRoundOfRankZero = random.nextInt(ROUNDS_IN_A_JOB);
        List<Round> rounds = new ArrayList<>();
        for (Round.Moment moment : moments) {
            int victim = rounds.size() == lastRoundOfRankZero ? 0 : random.nextInt(members.size());
            Round round = new Round(
                    job % 2 == 0 ? "shm" : "tcp",
                    members,
                    victim,
                    (victim + 1 + random.nextInt(members.size() - 1)) % members.size(),
                    moment,
                    (MOMENTS.indexOf(moment) + job + job / 2 + SEED) % 2 == 0,
                    Duration.ofNanos(random.nextLong(40_000_000)));
            rounds.add(round);
            members = round.survivors();
        }
        return rounds;
    }

    private static void play(List<Round> rounds) {
        Round first = rounds.getFirst();
        // On TCP no rank maps another's memory, so none is killed, and the others vote.
        try (Job job = Jobs.start(first.members().size(), first.transport(), "--set", "core.onSilence=kill")) {
            for (Round round : rounds) {
                try {
                    play(job, round);
                } catch (AssertionError e) {
                    throw new AssertionError("seed " + SEED + ", " + round + ": " + e.getMessage(), e);
                }
            }
            Jobs.finishAfterLoss(job);
        }
    }

    private static void play(Job job, Round round) {
        ProcessHandle victim = job.process(round.victimInWorld());
        job.on(round.members(), rank -> rank.keep(LOAD, new RoundLoad(rank, round)));
        job.on(round.members(), rank -> load(rank).approachMoment());
        LockSupport.parkNanos(round.delay().toNanos());
        if (round.frozen()) {
            Processes.freeze(victim);
        } else {
            victim.destroyForcibly();
        }
        job.on(round.survivors(), rank -> load(rank).outliveVictim());

        if (round.frozen() && round.transport().equals("tcp")) {
            assertStaysCutOff(job, round);
            victim.destroyForcibly();
        }
        // A frozen rank that maps its peers' memory is killed by them.
        Await.until("the victim has ended", () -> Processes.hasEnded(victim));
        Jobs.shrink(job, round.survivors());
        job.on(round.survivors(), rank -> load(rank).checkAndClose());
    }

    private static void assertStaysCutOff(Job job, Round round) {
        List<Integer> before = job.ask(round.survivors(), rank -> load(rank).digest());
        Processes.thaw(job.process(round.victimInWorld()));
        job.on(round.victimInWorld(), rank -> load(rank).findItselfAlone());
        assertEquals(before, job.ask(round.survivors(), rank -> load(rank).digest()), "the survivors' memory");
    }

    private static RoundLoad load(Rank rank) {
        return rank.kept(LOAD, RoundLoad.class);
    }
}
