package dev.yonder.core.mesh;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** The real failure detector and vote, in seeded {@link Schedule}s. Two properties give their number and the first seed. */
class VoteSimulationTest {
    private static final long SCHEDULES = Long.getLong("yonder.test.schedules", 1500);
    private static final long FIRST_SEED = Long.getLong("yonder.test.seed", 1);

    private static LongStream seeds(long count) {
        return LongStream.range(FIRST_SEED, FIRST_SEED + count).parallel();
    }

    private static Schedule start(long seed, String quorum) {
        try {
            return new Schedule(seed, quorum);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Schedule start(long seed) {
        return start(seed, seed % 4 == 0 ? "strict" : "majority");
    }

    @Test
    void shouldNeverLetTwoSidesGoOn() {
        AtomicLong regroups = new AtomicLong();
        Map<Schedule.Outcome, Long> outcomes = seeds(SCHEDULES)
                .mapToObj(seed -> {
                    try (Schedule schedule = start(seed)) {
                        schedule.runFaults();
                        Schedule.Outcome outcome = schedule.heal();
                        assertThat(schedule.hasSplit()).as(schedule::describe).isFalse();
                        regroups.addAndGet(schedule.regroups());
                        return outcome;
                    }
                })
                .collect(Collectors.groupingBy(outcome -> outcome, Collectors.counting()));

        System.out.println(SCHEDULES + " schedules: " + outcomes + ", with " + regroups + " regroups");
        assertThat(regroups).hasValueGreaterThanOrEqualTo(SCHEDULES / 10);
        assertThat(SCHEDULES < 100 || outcomes.size() == Schedule.Outcome.values().length)
                .isTrue();
    }

    @Test
    void shouldLetACleanlyCutQuorumGoOn() {
        seeds(Math.ceilDiv(SCHEDULES, 5)).forEach(seed -> {
            try (Schedule schedule = start(seed)) {
                schedule.runCleanCut();
                assertThat(schedule.hasSplit()).as(schedule::describe).isFalse();
            }
        });
    }

    @Test
    void shouldFindTheSplitsOfAJobWithNoQuorum() {
        assertThat(LongStream.range(0, 200).anyMatch(seed -> {
                    try (Schedule schedule = start(seed, "none")) {
                        schedule.runFaults();
                        return schedule.hasSplit();
                    }
                }))
                .isTrue();
    }
}
