package dev.yonder.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.Yonder;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command.Result;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Sandbox;
import dev.yonder.storage.Batch;
import dev.yonder.storage.Entries;
import dev.yonder.storage.StorageFile;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.osgi.framework.Bundle;
import org.osgi.framework.FrameworkUtil;

/** The AOT caches, and the bundles that start at their first use. */
class StartupTest {
    private static final String CORE_FROM_CACHE = "dev.yonder.core.runtime.Rank source: shared objects file";
    private static final String JDK_FROM_ARCHIVE = "java.lang.Object source: shared objects file";

    private final Path distribution = Checkout.root().resolve("launcher/target/dist/yonder");

    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    static final class JoinsAndLeaves {
        static void main() {
            try (Yonder yonder = Yonder.join()) {
                IO.println("size " + yonder.world().size());
            }
        }
    }

    @Test
    void shouldLoadBundlesFromTheCache() throws IOException {
        assertThat(loadedByRank(distribution, Map.of())).contains(CORE_FROM_CACHE);
    }

    @Test
    void shouldLoadTheCommandLineFromItsCacheUnlessAnOptionForbidsOne() throws IOException {
        String fromCache = "dev.yonder.launcher.Main source: shared objects file";

        assertThat(loadedByCommandLine("")).contains(fromCache);
        assertThat(loadedByCommandLine("-Xshare:auto"))
                .contains(JDK_FROM_ARCHIVE)
                .doesNotContain(fromCache);
    }

    @Test
    void shouldStartSilentlyWhenTheCachesAreMovedOrBroken() throws IOException {
        Path moved = sandbox.directory().toRealPath().resolve("moved here");
        sandbox.startProgram(Map.of(), List.of("cp", "-a", distribution.toString(), moved.toString()))
                .awaitExit()
                .succeeded();

        assertThat(loadedByRank(moved, Map.of())).contains(JDK_FROM_ARCHIVE).doesNotContain(CORE_FROM_CACHE);

        Path lib = moved.resolve("lib");
        Files.writeString(lib.resolve("aot.stamp"), System.getProperty("java.version") + " " + lib + "\n");
        Files.writeString(lib.resolve("rank.aot"), "not a cache");
        Files.writeString(lib.resolve("cli.aot"), "");

        assertThat(loadedByRank(moved, Map.of())).doesNotContain(CORE_FROM_CACHE);
    }

    @Test
    void shouldLeaveTheCacheOutBesideARanksOwnSharingOption() throws IOException {
        assertThat(loadedByRank(distribution, Map.of("YONDER_JVM_OPTIONS", "-XX:TieredStopAtLevel=1 -Xshare:auto")))
                .contains(JDK_FROM_ARCHIVE)
                .doesNotContain(CORE_FROM_CACHE);
    }

    @Test
    void shouldStartAModelAtItsFirstUseAndTheRestForACommand() {
        try (Job job = Job.start(1)) {
            assertThat(job.ask(0, StartupTest::bundles))
                    .contains("services.window", "transport.shm")
                    .doesNotContain("services.storage", "storage.threads", "support.console");

            job.on(0, StartupTest::readOnManyThreads);
            assertThat(job.ask(0, StartupTest::bundles))
                    .containsOnlyOnce("services.storage", "storage.threads")
                    .doesNotContain("services.dpu", "support.console");

            assertThat(job.ctl("list")).containsPattern("dpu-soft +ACTIVE").containsPattern("services-handle +ACTIVE");
            assertThat(job.finish()).isEqualTo(new Result(0, "", ""));
        }
    }

    private static List<String> bundles(Rank rank) {
        Bundle core = FrameworkUtil.getBundle(rank.communicator().getClass());
        return Stream.of(core.getBundleContext().getBundles())
                .map(bundle -> bundle.getSymbolicName().replace("dev.yonder.", ""))
                .toList();
    }

    /** Each thread is interrupted, which Felix would not bear if it installed bundles on that thread. */
    private static void readOnManyThreads(Rank rank) throws Exception {
        Path path = Files.writeString(rank.directory().resolve("five"), "12345");
        Callable<Long> read = () -> {
            Thread.currentThread().interrupt();
            try (Batch batch = Batch.create(rank.yonder(), 1)) {
                assertThat(Thread.interrupted()).isTrue();
                try (Arena arena = rank.yonder().newArena();
                        StorageFile file = StorageFile.open(rank.yonder(), path)) {
                    batch.submit(Entries.create().read(file, 0, arena.allocate(8), 0));
                    return batch.awaitEvents(1, 1).getFirst().bytes();
                }
            }
        };
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            assertThat(threads.invokeAll(Collections.nCopies(4, read)))
                    .extracting(Future::get)
                    .containsExactly(5L, 5L, 5L, 5L);
        }
    }

    /** Runs a job of one rank, which must say nothing of its own, and returns the log of the classes that it loaded. */
    private String loadedByRank(Path home, Map<String, String> environment) throws IOException {
        List<String> line = new ArrayList<>(List.of(home + "/bin/yonder", "run", "-n", "1"));
        line.add("--jvm-option=-Xlog:class+load:file=loaded::filecount=0");
        line.addAll(sandbox.program(JoinsAndLeaves.class));

        assertThat(sandbox.startProgram(environment, line).awaitExit()).isEqualTo(new Result(0, "size 1\n", ""));
        return takeLog();
    }

    private String loadedByCommandLine(String option) throws IOException {
        Map<String, String> environment =
                Map.of("_JAVA_OPTIONS", "-Xlog:class+load:file=loaded::filecount=0 " + option);
        sandbox.start(environment, List.of("--version")).awaitExit().succeeded();
        return takeLog();
    }

    private String takeLog() throws IOException {
        Path log = sandbox.directory().resolve("loaded");
        String text = Files.readString(log);
        Files.delete(log);
        return text;
    }
}
