package dev.yonder.launcher.service;

import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.control.offload.ServiceRuntime;
import dev.yonder.internal.Factories;
import dev.yonder.internal.OffloadFactory;
import dev.yonder.launcher.embed.Scratch;
import dev.yonder.settings.HostPort;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;

/**
 * The main class of a worker. It takes its id and then its settings as keys and values, and reports one line: its control
 * port, or why it cannot start. It ends when its standard input does, so it never outlives its service.
 */
public final class WorkerMain {
    static final String FAILED = "failed ";
    static final Duration STOP_LIMIT = Duration.ofSeconds(5);

    private WorkerMain() {}

    static String jobName(long id, long pid) {
        return "worker-" + id + "-" + pid;
    }

    public static void main(String[] arguments) throws InterruptedException {
        PrintStream toService = System.out;
        InputStream fromService = System.in;
        // Plugins must not write into the hosts' results, nor read the pipe from the service.
        System.setOut(System.err);
        System.setIn(InputStream.nullInputStream());
        CountDownLatch inputClosed = new CountDownLatch(1);
        Thread.ofPlatform().daemon().name("yonder-service-watch").start(() -> watch(fromService, inputClosed));

        long id = Long.parseLong(arguments[0]);

        Yonder.Builder builder = Yonder.builder();
        for (int at = 1; at < arguments.length; at += 2) {
            builder.set(arguments[at], arguments[at + 1]);
        }
        builder.set(Settings.JOB_RANK, "0")
                .set(Settings.JOB_SIZE, "1")
                .set(Settings.JOB_WORKER, "" + id)
                .set(Settings.JOB_NAME, jobName(id, ProcessHandle.current().pid()));
        try (Yonder yonder = builder.join()) {
            toService.println(ServiceRuntime.REPORT
                    + HostPort.format(
                            Factories.of(yonder).factory(OffloadFactory.class).serveAsWorker(yonder, id)));
            inputClosed.await();
        } catch (YonderException | IllegalArgumentException e) {
            toService.println(ServiceRuntime.REPORT + FAILED + e.getMessage());
        }
        System.exit(0);
    }

    /** Halts the JVM if a plugin keeps it from closing within {@link #STOP_LIMIT}. */
    private static void watch(InputStream fromService, CountDownLatch inputClosed) {
        try {
            int _ = fromService.read();
            inputClosed.countDown();
            Thread.sleep(STOP_LIMIT);
        } catch (IOException | InterruptedException _) {
            // It ends all the same.
        }
        Scratch.deleteOwn();
        Runtime.getRuntime().halt(1);
    }
}
