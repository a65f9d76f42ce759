package dev.yonder.core.progress;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.slf4j.Logger;
import org.slf4j.helpers.MessageFormatter;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class DeferredLogTest {
    /** Logs to an appender that takes nothing until the JVM is ending, and exits. */
    static final class Exiting {
        private Exiting() {}

        public static void main(String[] arguments) {
            DeferredLog log = logTo(line -> {
                while (Thread.getAllStackTraces().keySet().stream()
                        .noneMatch(thread -> thread.getName().equals("yonder-log-flush"))) {
                    Thread.yield();
                }
                System.out.println(line);
            });
            log.warn("first");
            log.error("last");
            System.exit(0);
        }
    }

    @Test
    void shouldKeepTheOrderAndCountWhatDoesNotFitWhileTheAppenderBlocks() {
        CompletableFuture<Boolean> blocked = new CompletableFuture<>();
        CompletableFuture<Boolean> opened = new CompletableFuture<>();
        List<String> lines = new CopyOnWriteArrayList<>();
        DeferredLog log = logTo(line -> {
            blocked.complete(true);
            opened.join();
            lines.add(line);
        });
        log.warn("first");
        blocked.join();

        IntStream.range(0, DeferredLog.CAPACITY).forEach(i -> log.debug("detail {}", i));
        IntStream.range(0, DeferredLog.CAPACITY).forEach(i -> log.warn("warning {}", i));
        opened.complete(true);
        DeferredLog.flush();

        List<String> expected = new ArrayList<>(List.of("first"));
        IntStream.range(0, 512).forEach(i -> expected.add("detail " + i));
        expected.add("1025 log lines were dropped while the log took none");
        IntStream.range(0, 511).forEach(i -> expected.add("warning " + i));
        assertThat(lines).isEqualTo(expected);
    }

    @Test
    void shouldGoOnAfterAnAppenderHasThrown() {
        List<String> lines = new CopyOnWriteArrayList<>();
        DeferredLog log = logTo(line -> {
            lines.add(line);
            throw new IllegalStateException("the disk is full");
        });
        log.warn("one");
        log.warn("two");
        DeferredLog.flush();

        assertThat(lines).containsExactly("one", "two");
    }

    @Test
    void shouldWriteWhatWaitsWhenTheProgramExits() throws IOException {
        Process program = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-cp",
                        System.getProperty("java.class.path"),
                        Exiting.class.getName())
                .start();
        try {
            assertThat(new String(program.getInputStream().readAllBytes(), UTF_8))
                    .isEqualTo("first\nlast\n");
        } finally {
            program.destroyForcibly();
        }
    }

    private static DeferredLog logTo(Consumer<String> appender) {
        return new DeferredLog((Logger) Proxy.newProxyInstance(
                Logger.class.getClassLoader(), new Class<?>[] {Logger.class}, (_, _, arguments) -> {
                    if (arguments != null) {
                        appender.accept(MessageFormatter.basicArrayFormat(
                                (String) arguments[0],
                                arguments[1] instanceof Object[] values ? values : new Object[] {arguments[1]}));
                    }
                    return true;
                }));
    }
}
