package dev.yonder.itests.dpu;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Command.Result;
import dev.yonder.harness.Sandbox;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code info --check} on doubles of libdpu, sound and faulty. */
final class CheckTest {
    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    @ParameterizedTest
    @CsvSource({"2025, 2024.2 or later, 8", "2020, 2020.3 or earlier, 1"})
    void shouldCheckMramWithNoProgram(int sdk, String versions, int dpus) {
        assertThat(check(TestDouble.build(sdk)).succeeded().out())
                .contains("dpu upmem: ok\n", "libdpu-double-" + sdk + ".so, of SDK " + versions)
                .contains("DPUs checked: " + dpus + "\n")
                .containsPattern("to MRAM [\\d.]+ MB/s; from MRAM [\\d.]+ MB/s");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "MIX_UP | pushes to MRAM, and copies back: wrong data in the MRAM of DPU 1: byte 0 of a transfer of 8 bytes",
                "ABORT | opening it: its process ended with status 134 .signal 6.\\s+warning: libdpu: the rank is on fire"
            })
    void shouldReportAFaultAndKeepItFromTheSoftwareDevice(String fault, String cause) {
        Path library = sandbox.directory().resolve("libdpu.so");
        Path source = TestDouble.source().resolveSibling("libdpu-faulty.c");
        TestDouble.gcc("-shared", "-fPIC", "-pthread", "-DSDK=2025", "-D" + fault, "-o", "" + library, "" + source);

        Result result = check(library);

        assertThat(result.exitCode()).isOne();
        assertThat(result.out()).containsPattern("dpu upmem: FAILED: " + cause).contains("dpu soft: ok\n");
    }

    private Result check(Path library) {
        return sandbox.yonder(
                "info",
                "--check",
                "--backend",
                "upmem",
                "--backend",
                "soft",
                "--set",
                TestDouble.SETTING + "=" + library);
    }
}
