package dev.yonder.itests.dpu;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.control.management.CtlRequest.Action;
import dev.yonder.harness.Command;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.launcher.job.JobControl;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.JobBackend;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.osgi.framework.BundleActivator;
import org.osgi.framework.BundleContext;

/** The console's handling of other people's job backends, and of the state that they report themselves. */
class ConsoleTest {
    private static final String HELD = "yonder.test.held";

    /** A backend whose name is its bundle's {@code Backend-Name}, and that holds what a property says. */
    public static final class Sample implements BundleActivator, JobBackend<Runnable>, JobBackend.Runner<Runnable> {
        private String name;

        @Override
        public void start(BundleContext context) {
            name = context.getBundle().getHeaders().get("Backend-Name");
            context.registerService(JobBackend.class.getName(), this, null);
        }

        @Override
        public boolean start(Runnable job, Completion completion) {
            return false;
        }

        @Override
        public void stop(BundleContext context) {}

        @Override
        public String name() {
            return name;
        }

        @Override
        public int priority() {
            return 1;
        }

        @Override
        public Optional<String> heldState() {
            return Optional.ofNullable(System.getProperty(HELD));
        }

        @Override
        public Class<Runnable> jobType() {
            return Runnable.class;
        }

        @Override
        public Runner<Runnable> open(BackendContext context) {
            return this;
        }

        @Override
        public void close() {}
    }

    private static Path jar(Rank rank, String symbolicName, String backendName) throws IOException {
        Map<String, String> headers = Map.of(
                "Bundle-SymbolicName",
                symbolicName,
                "Bundle-Activator",
                Sample.class.getName(),
                "Import-Package",
                "dev.yonder.spi,org.osgi.framework",
                "Backend-Name",
                backendName);
        return Files.write(rank.directory().resolve(backendName + ".jar"), Jars.pack(headers, Map.of(), Sample.class));
    }

    private static void assertRefused(String words, Executable change) {
        Rig.assertSays(assertThrows(IOException.class, change), words);
    }

    @Test
    void swapsJobBackendsAndGuardsTheirState() throws IOException {
        try (Job job = Job.start(1)) {
            job.on(0, rank -> {
                JobControl control = JobControl.of(Job.NAME);
                for (Map.Entry<String, String> bundle : Map.of(
                                "dev.yonder.plugin.sample", "plugin-sample", "com.example.my-gpu", "com.example.my-gpu")
                        .entrySet()) {
                    String name = bundle.getValue();
                    control.change(
                            Action.INSTALL,
                            List.of(jar(rank, bundle.getKey(), "sample").toString()));
                    System.setProperty(HELD, "3 buffers");
                    control.update(name);
                    assertRefused(name + " holds 3 buffers; with --force", () -> control.stop(name));
                    assertRefused(
                            name + " holds 3 buffers; with --force",
                            () -> control.change(Action.UNINSTALL, List.of(name)));
                    assertRefused(
                            "no backend that can take that over",
                            () -> control.change(
                                    Action.UPDATE,
                                    List.of(
                                            name,
                                            jar(rank, bundle.getKey(), "renamed")
                                                    .toString())));
                    control.change(Action.FORCE_STOP, List.of(name));
                    control.start(name);
                    System.clearProperty(HELD);
                    control.change(Action.UNINSTALL, List.of(name));
                    assertRefused("there is no backend named", () -> control.start(name));
                }
                control.change(
                        Action.INSTALL,
                        List.of(jar(rank, "dev.yonder.plugin.sample", "sample").toString()));
                System.setProperty(HELD, "3 buffers");
                // It cannot run here without the SDK, and could not before.
                control.update("dpu-upmem");
            });
            assertTrue(shell(job, "yonder:uninstall plugin-sample").contains("holds 3 buffers"));
            shell(job, "yonder:uninstall --force plugin-sample");
            assertFalse(job.ctl("list").contains("plugin-sample"));
        }
    }

    private static String shell(Job job, String line) throws IOException {
        Command shell = job.sandbox().start(List.of("shell", Job.NAME));
        try (OutputStream in = shell.process().getOutputStream()) {
            in.write((line + "\n").getBytes(UTF_8));
        }
        Command.Result result = shell.awaitExit();
        return result.out() + result.err();
    }
}
