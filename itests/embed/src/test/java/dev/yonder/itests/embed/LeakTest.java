package dev.yonder.itests.embed;

import dev.yonder.Yonder;
import dev.yonder.harness.Await;
import dev.yonder.window.Window;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A member that has ended leaves nothing in its JVM. */
class LeakTest {
    @ParameterizedTest
    @CsvSource({"shm, false", "shm, true", "tcp, false", "tcp, true"})
    void shouldGiveBackThreadsDescriptorsAndMappings(String transport, boolean abandon) {
        // The first job loads the JDK's own lasting threads and descriptors.
        runJob(transport, abandon);
        Set<Thread> threads = Thread.getAllStackTraces().keySet();
        List<String> descriptors = descriptors();
        List<String> mappings = sharedMappings();

        runJob(transport, abandon);

        assertBecomesEmpty(
                "threads",
                () -> Thread.getAllStackTraces().keySet().stream()
                        .filter(thread -> !threads.contains(thread) && !isOfAJdkPool(thread))
                        .toList());
        assertBecomesEmpty("descriptors", () -> without(descriptors(), descriptors));
        assertBecomesEmpty("mappings", () -> without(sharedMappings(), mappings));
    }

    private static void runJob(String transport, boolean abandon) {
        CountDownLatch working = new CountDownLatch(2);
        Yonder.builder()
                .set("transport.only", transport)
                .set("log.level", "error")
                .run(2, yonder -> {
                    Window window = Window.allocate(yonder.world(), Long.BYTES);
                    window.fence();
                    window.put(
                            yonder.newArena().allocate(Long.BYTES),
                            1 - yonder.world().rank(),
                            0);
                    window.fence();
                    working.countDown();
                    if (abandon) {
                        Await.until("both ranks have worked", () -> working.getCount() == 0);
                        yonder.abandon();
                    }
                });
    }

    private static void assertBecomesEmpty(String what, Supplier<List<?>> left) {
        if (!Await.within(Await.DEADLINE, () -> left.get().isEmpty())) {
            throw new AssertionError("these " + what + " are left: " + left.get());
        }
    }

    private static boolean isOfAJdkPool(Thread thread) {
        return thread instanceof ForkJoinWorkerThread;
    }

    private static List<String> without(List<String> now, List<String> before) {
        List<String> added = new ArrayList<>(now);
        before.forEach(added::remove);
        return added;
    }

    private static List<String> descriptors() {
        List<String> targets = new ArrayList<>();
        for (File link : new File("/proc/self/fd").listFiles()) {
            try {
                targets.add(Files.readSymbolicLink(link.toPath()).toString());
            } catch (IOException _) {
                // It has been closed since the listing.
            }
        }
        return targets;
    }

    private static List<String> sharedMappings() {
        try (Stream<String> maps = Files.lines(Path.of("/proc/self/maps"))) {
            return maps.filter(line -> line.contains("memfd:")).toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
