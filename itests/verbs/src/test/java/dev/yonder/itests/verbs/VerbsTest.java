package dev.yonder.itests.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Job;
import dev.yonder.harness.Sandbox;
import dev.yonder.itests.verbs.SuiteRunner.Outcome;
import java.io.File;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

/** Runs the suites that need an RDMA device, in one JVM: on this machine's device if it has one, and else in the guest. */
class VerbsTest {
    private static final List<String> SUITES = Stream.of(
                    "dev.yonder.itests.transports.TransportContractTest",
                    VerbsJobSuite.class.getName(),
                    EncryptedVerbsSuite.class.getName(),
                    CommandSuite.class.getName())
            .filter(Pattern.compile(System.getProperty("yonder.test.suites", ""))
                    .asPredicate())
            .toList();
    private static final Duration LIMIT = Duration.ofMinutes(30);

    /** For every JVM in the guest. Tiered compilation can crash under QEMU, and other tests verify the same classes. */
    static final List<String> GUEST_OPTIONS = List.of(
            "-XX:TieredStopAtLevel=1",
            "-XX:-UsePerfData",
            "-XX:+UnlockDiagnosticVMOptions",
            "-XX:-BytecodeVerificationRemote");

    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    private static boolean hasDevice() {
        String[] devices = new File("/sys/class/infiniband").list();
        return devices != null && devices.length > 0;
    }

    private Command.Result run(List<String> line) {
        return sandbox.startProgram(Map.of(), line).awaitExit(LIMIT);
    }

    @TestFactory
    Stream<DynamicTest> shouldPassOnADevice() {
        List<String> line = new ArrayList<>();
        if (!hasDevice()) {
            String guest = Checkout.root().resolve("itests/verbs/soft-roce").toString();
            Command.Result check = run(List.of(guest, "--check"));
            assumeTrue(
                    check.exitCode() == 0,
                    "needs an RDMA device or the Soft-RoCE guest; "
                            + check.err().strip());
            line.add(guest);
        }
        if (!hasDevice() || System.getProperty("user.name").equals("root")) {
            // Root may otherwise lock memory past the limit.
            line.addAll(List.of("setpriv", "--bounding-set=-ipc_lock"));
        }
        line.addAll(List.of(
                "env",
                "--chdir=" + Path.of("").toAbsolutePath(),
                "JAVA_TOOL_OPTIONS=" + String.join(" ", GUEST_OPTIONS)));
        line.addAll(javaCommand());

        Command.Result result = run(line);

        List<Outcome> outcomes = result.out()
                .lines()
                .flatMap(text -> Outcome.parse(text).stream())
                .toList();
        outcomes.forEach(outcome -> System.out.printf("%6d ms  %s%n", outcome.millis(), outcome.name()));
        return Stream.concat(
                outcomes.stream()
                        .map(outcome -> dynamicTest(
                                outcome.name(),
                                () -> assertThat(outcome.problem())
                                        .withFailMessage("%s: %s%n%s", outcome.name(), outcome.problem(), result.err())
                                        .isEmpty())),
                Stream.of(dynamicTest("every suite ran to its end", () -> {
                    Command.Result _ = result.succeeded();
                    assertThat(outcomes.stream().map(Outcome::suite).distinct()).containsExactlyElementsOf(SUITES);
                })));
    }

    private static List<String> javaCommand() {
        List<String> line = new ArrayList<>();
        line.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        line.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        line.addAll(List.of("-XX:+UseSerialGC", "-Xms512m"));
        line.addAll(List.of("-Dyonder.test.transports=verbs", "-Dyonder.test.deadline=600"));
        System.getProperties().stringPropertyNames().stream()
                .filter(name -> name.startsWith("yonder.test."))
                .forEach(name -> line.add("-D" + name + "=" + System.getProperty(name)));
        line.addAll(List.of("-cp", System.getProperty("java.class.path"), SuiteRunner.class.getName()));
        line.addAll(SUITES);
        return line;
    }

    @Test
    void shouldSayWhetherItCanRunAndLeaveAJobWithoutItOnTcp() {
        try (Job job = Job.start(2)) {
            job.ctl("stop", "transport-shm");

            String used = job.ask(0, rank -> rank.communicator().transportTo(1));
            String info = sandbox.yonder("info").succeeded().out();

            assertThat(used).isEqualTo(hasDevice() ? "verbs" : "tcp");
            assertThat(info.lines().filter(text -> text.contains("verbs")))
                    .anyMatch(text -> text.contains("this machine has no RDMA device") != hasDevice());
        }
    }
}
