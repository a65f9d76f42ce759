package dev.yonder.itests.storage;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Command;
import dev.yonder.harness.Command.Result;
import dev.yonder.harness.Processes;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code info --check} on doubles of the vendors' libraries, sound and faulty. */
class CheckTest {
    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    private final Map<String, String> environment = new HashMap<>();

    @TempDir
    Path libraries;

    private Path folder;

    @BeforeEach
    void makeFolder() throws IOException {
        folder = Files.createDirectory(sandbox.directory().resolve("my secret disk"));
    }

    @AfterEach
    void assertNothingIsLeft() {
        assertThat(folder).isEmptyDirectory();
        assertThat(sandbox.runtimeDirectory()).isEmptyDirectory();
        assertThat(sandbox.directory().toFile().list()).containsExactlyInAnyOrder("my secret disk", "run");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "HIP | hipFile 0.5.1, with batches | HIP 7.1.25424",
                "NO_BATCHES | hipFile 0.5.1, whose batches do not work | HIP 7.1.25424",
                "CUDA | cuFile 1.15, with batches | CUDA driver 12.4"
            })
    void shouldCheckAndDescribeEveryGpu(String variant, String library, String runtime) {
        String report = check(faulty(variant), "").awaitExit().succeeded().out();

        assertThat(report)
                .contains("storage hipfile: ok\n", library, runtime)
                .contains("GPU 0: Double A, 3072 MiB", "GPU 1: Double B, 3072 MiB")
                .containsPattern("read into GPU 1 [\\d.]+ MB/s")
                .contains("warning: .../RAM goes by plain system calls")
                .doesNotContain(".../GPU-", "secret", libraries.toString());
    }

    @Test
    void shouldCheckALibraryThatGivesNoVersions() {
        assertThat(check(Tools.vendorDouble(libraries, "HIP"), "")
                        .awaitExit()
                        .succeeded()
                        .out())
                .contains("storage hipfile: ok\n", "hipFile of unknown version", "GPU 1: unknown model");
    }

    @ParameterizedTest
    @CsvSource({"refuse, warning: .../GPU-0 goes by plain system calls", "no-gpu, finds no GPU (error 100)"})
    void shouldSayWhenTheLibraryOrTheGpuWasNotUsed(String fault, String line) {
        assertThat(check(faulty("HIP"), fault).awaitExit().succeeded().out()).contains(line);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "read | cached reads into GPU 0: wrong data in the buffer: byte 40 of a transfer of 77 bytes is 0x",
                "write | cached writes from GPU 0: wrong data in the file: byte 40 of a transfer of 77 bytes is 0x",
                "overrun | cached reads into GPU 0: wrong data in the buffer: byte \\d+, which is outside every transfer",
                "crash | cached reads into GPU 0: its JVM crashed: SIGSEGV in C .faulty-vendor.*faulty_read",
                "exit | cached reads into GPU 0: its process exited with status 0"
            })
    void shouldReportAFaultAndGoOn(String fault, String cause) {
        Result result = check(faulty("HIP"), fault, "--backend", "soft").awaitExit();

        assertThat(result.exitCode()).isOne();
        assertThat(result.out())
                .containsPattern("storage hipfile: FAILED: " + cause)
                .contains("GPU 0: Double A", "dpu soft: ok\n")
                .endsWith("\n1 FAILED, 1 ok\n");
    }

    @Test
    void shouldKeepTheLogOfACrashWhereTheUserSays() {
        Path log = libraries.resolve("crash.log");
        environment.put("YONDER_JVM_OPTIONS", "-XX:-CreateCoredumpOnCrash -XX:ErrorFile=" + log);

        assertThat(check(faulty("HIP"), "crash").awaitExit().out()).contains("its JVM crashed");
        assertThat(log).content().contains("faulty_read");
    }

    @Test
    void shouldKillABackendThatHangsAndGoOn() {
        Result result = hang("--timeout", "15s", "--backend", "soft").awaitExit();

        assertThat(result.exitCode()).isOne();
        assertThat(result.out())
                .contains("storage hipfile: FAILED: opening it: it hung, and was killed after 15 s", "dpu soft: ok\n");
    }

    @Test
    void shouldLeaveNothingWhenItIsTerminated() {
        Command command = hang();
        command.awaitWhileRunning(
                "the rank runs",
                () -> command.family().stream()
                        .anyMatch(process ->
                                process.info().commandLine().orElse("").contains("dev.yonder.jobFolder")));
        List<ProcessHandle> family = command.family();
        assertThat(folder).isNotEmptyDirectory();

        command.process().toHandle().destroy();

        Result result = command.awaitExit();
        assertThat(result.exitCode()).isNotZero();
        assertThat(family).allMatch(Processes::hasEnded);
    }

    private Command hang(String... more) {
        List<String> options = new ArrayList<>(List.of("--set", "storage.hipfile.openTimeout=1h"));
        options.addAll(List.of(more));
        return check(Tools.vendorDouble(libraries, "HANG"), "", options.toArray(String[]::new));
    }

    private Path faulty(String variant) {
        return Tools.compile(libraries, "faulty-vendor.c", "-shared", "-fPIC", "-pthread", "-D" + variant);
    }

    private Command check(Path library, String fault, String... more) {
        List<String> line = new ArrayList<>(List.of("info", "--check", "--backend", "hipfile"));
        line.addAll(List.of("--dir", folder.toString(), "--set", "storage.hipfile.library=" + library));
        line.addAll(List.of(more));
        environment.put("FAULT", fault);
        return sandbox.start(environment, line);
    }
}
