package dev.yonder.itests.verbs;

import static dev.yonder.ErrorCode.BACKEND_GONE;
import static dev.yonder.ErrorCode.NO_RESOURCES;
import static dev.yonder.harness.Failures.assertFails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.control.management.CtlRequest.Action;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.spi.transport.Transport;
import dev.yonder.window.Window;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.osgi.framework.BundleException;

/** Jobs on the real transport. It needs a device, so {@link VerbsTest} runs it. */
class VerbsJobSuite extends RdmaJobContract {
    @Override
    void start(int rank) throws BundleException {
        job.bundle(rank, "verbs").start();
        assertThat(job.monitor(rank).backends())
                .filteredOn(backend -> backend.name().equals("verbs"))
                .isNotEmpty()
                .allSatisfy(backend -> assertThat(backend.problem()).isEmpty());
    }

    @Override
    void stop(int rank) throws BundleException {
        job.bundle(rank, "verbs").stop();
    }

    @Override
    Transport transport(int rank) {
        return job.service(rank, "verbs");
    }

    /** The command ends only once every process has closed the adapter. */
    @Override
    void removeAdapter() throws Exception {
        run("rdma", "link", "delete", "rxe0");
    }

    @Override
    void restoreAdapter() throws Exception {
        run("rdma", "link", "add", "rxe0", "type", "rxe", "netdev", "dummy0");
    }

    /** A real adapter is left where it is. */
    @Override
    boolean mayRemoveAdapter() {
        return System.getenv("SOFT_ROCE_GUEST") != null;
    }

    /** Those that an emulated guest has time for. */
    @Override
    List<String> scenarios() {
        return List.of(System.getProperty(
                        "yonder.test.scenarios",
                        String.join(
                                ",",
                                "TransferTest.shouldPutFromAReadOnlyMappedFile",
                                "TransferTest.shouldTakeWindowMemoryAsSourceAndDestination",
                                "TransferTest.shouldBeDoneWithConfinedBuffersWhenTheCallReturns",
                                "TransferTest.shouldFreeBuffersAtALocalFlush",
                                "TransferTest.shouldMakeAPutVisibleToThirdRanksWhenItsRequestEnds",
                                "TransferTest.shouldFlushWhatOtherThreadsIssued",
                                "NotificationTest.shouldNotifyOnlyOnceTheBytesAreVisible",
                                "AtomicsTest.shouldGiveTheOldValueFromFetchAndAddAndCompareAndSwap",
                                "AtomicityTest",
                                "ActiveTargetTest",
                                "LockTest.shouldConflictOnlyWhereALockIsExclusive",
                                "ProgressTest.shouldDeliverAPutThatNobodyFlushes",
                                "ProgressTest.shouldWakeBothSidesAfterAnyIdleGap",
                                "ArenaTest.shouldFailTheOriginWhenTheMemoryUnderAWindowIsClosed",
                                "DynamicWindowTest.shouldRefuseADetachedOffsetAtTheCallAndNeverReuseIt"))
                .split(",", -1));
    }

    @Override
    int repeats() {
        return Integer.getInteger("yonder.test.rounds", 2);
    }

    @Test
    void shouldCountAWindowOfNicAtomicsAsDeviceState() throws IOException {
        try (Open open = withNicAtomics()) {
            open.of(0).fetchAndAdd(1, 0, 3);

            assertThatThrownBy(() -> job.control().stop("transport-verbs"))
                    .hasMessageContaining("holds 1 window with NIC atomics");
            job.control().rank(1).update("transport-verbs");
            assertThat(open.of(0).fetchAndAdd(1, 0, 1)).isEqualTo(3);

            job.control().rank(1).change(Action.FORCE_STOP, List.of("transport-verbs"));
            assertFails(BACKEND_GONE, () -> open.of(0).fetchAndAdd(1, 0, 1));
        }
        job.control().rank(0).stop("transport-verbs");
    }

    @Test
    void shouldCommandWorkersAndLetThemReachEveryBuffer() {
        OffloadCheck.run(job);
    }

    @Test
    void shouldSayWhatToRaiseWhenTooLittleMemoryMayBeLocked() throws Exception {
        String before = prlimit("--memlock", "--output=SOFT", "--noheadings", "--raw");
        prlimit("--memlock=65536:");
        try {
            job.onAll(rank -> assertThat(assertFails(
                            NO_RESOURCES, () -> Window.allocateWithNicAtomics(rank.communicator(), 100_000)))
                    .hasMessageContainingAll(
                            "cannot register 100000 bytes", "the locked-memory limit is 64 KiB", "ulimit -l"));

            // Any other window still works, by messages.
            try (Open open = allocated(100_000);
                    Arena arena = job.rank(0).yonder().newArena()) {
                assertThat(bytesMovedBy(() -> putAndGetBack(open.of(0), arena.allocate(100_000), 0)))
                        .containsExactly(200_000L, 0L, 0L);
                Bytes.assertZero(open.of(2).memory(), "a third rank's memory");
            }
        } finally {
            prlimit("--memlock=" + before + ":");
        }
    }

    private static String prlimit(String... arguments) throws IOException, InterruptedException {
        List<String> line = new ArrayList<>(
                List.of("prlimit", "--pid=" + ProcessHandle.current().pid()));
        line.addAll(List.of(arguments));
        return run(line.toArray(String[]::new));
    }

    private static String run(String... line) throws IOException, InterruptedException {
        Process process = new ProcessBuilder(line).redirectErrorStream(true).start();
        assertThat(process.waitFor(Await.DEADLINE)).as("%s ends", List.of(line)).isTrue();
        String output = String.join("\n", process.inputReader().readAllLines());
        assertThat(process.exitValue()).as(output).isZero();
        return output.strip();
    }

    @Nested
    class Device extends DeviceContract {
        @Override
        Transport transport() {
            return VerbsJobSuite.this.transport(0);
        }
    }
}
