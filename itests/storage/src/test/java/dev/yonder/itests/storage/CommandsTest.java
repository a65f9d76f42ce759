package dev.yonder.itests.storage;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Command.Result;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@code BatchCopy}, {@code info} and {@code bench storage}, as a user runs them. */
class CommandsTest {
    private static final String YONDER = Checkout.root().resolve("yonder").toString();
    private static final String COPY =
            Checkout.root().resolve("examples/BatchCopy.java").toString();

    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    @Test
    void shouldCopyALargeFileOverALongerOneWithABarOnATerminal() throws IOException {
        Path source = write("a b", (40 << 20) + 1);
        Path target = write("longer", 41 << 20);
        String line = "\"$YONDER\" run -n 1 \"$COPY\" 'a b' longer";

        Result result = sandbox.startProgram(
                        Map.of("YONDER", YONDER, "COPY", COPY), List.of("script", "-qec", line, "/dev/null"))
                .awaitExit();

        assertThat(result.succeeded().out())
                .contains("\r[" + "#".repeat(40) + "] 100% 40.0 MiB", "copied 41943041 bytes");
        assertThat(Files.mismatch(source, target)).isEqualTo(-1);
    }

    @Test
    @Tag("smoke")
    void shouldCopyAnEmptyFileAndOneThatStatesNoSizeIntoAFolder() throws IOException {
        Path folder = Files.createDirectory(sandbox.directory().resolve("folder"));
        for (Path source : List.of(write("empty", 0), Path.of("/proc/version"))) {
            Result result = copy(source.toString(), "folder").awaitExit().succeeded();

            assertThat(folder.resolve(source.getFileName())).hasBinaryContent(Files.readAllBytes(source));
            assertThat(result.err()).matches("copied \\d+ bytes on \\w+\n");
        }
    }

    @Test
    void shouldNotCopyAFileOntoItself() throws IOException {
        Path source = write("data", 100);

        Result result = copy("data", ".").awaitExit();

        assertThat(result.exitCode()).isNotZero();
        assertThat(result.err()).contains("BatchCopy: data and ./data are the same file");
        assertThat(source).hasSize(100);
    }

    @Test
    void shouldCopyOnWhileTheBackendIsSwapped() throws IOException {
        byte[] data = Bytes.random(1, 5_000_000).toArray(JAVA_BYTE);
        Path pipe = Kit.makePipe(sandbox.directory().resolve("pipe"));
        Command copy = copy("pipe", "copy");
        Path target = sandbox.directory().resolve("copy");
        // Open for reading too, so that a copy that fails to start cannot block the test.
        try (var holder = new RandomAccessFile(pipe.toFile(), "rw")) {
            copy.awaitWhileRunning("the copy has opened its files", () -> Files.exists(target));
            try (OutputStream out = Files.newOutputStream(pipe)) {
                holder.close();
                out.write(data, 0, 2_500_000);
                sandbox.yonder("ctl", "copy", "stop", "storage-uring").succeeded();
                out.write(data, 2_500_000, 2_500_000);
            }
        }

        assertThat(copy.awaitExit().succeeded().err()).isEqualTo("copied 5000000 bytes on threads\n");
        assertThat(target).hasBinaryContent(data);
    }

    @Test
    void shouldChooseThreadsAndSayWhyWhereIoUringIsForbidden() throws IOException {
        String forbid = Tools.compile(sandbox.directory(), "forbid-uring.c").toString();
        Path source = write("data", 3_000_000);

        Result info =
                sandbox.startProgram(Map.of(), List.of(forbid, YONDER, "info")).awaitExit();
        Result copy = sandbox.startProgram(Map.of(), List.of(forbid, YONDER, "exec", COPY, "data", "copy"))
                .awaitExit();

        assertThat(info.succeeded().out())
                .containsPattern("storage +uring +100 +no +io_uring is forbidden")
                .containsPattern(
                        "storage +threads +50 +yes +it is chosen, because uring cannot run here: io_uring is forbidden");
        assertThat(copy.succeeded().err()).isEqualTo("copied 3000000 bytes on threads\n");
        assertThat(Files.mismatch(source, sandbox.directory().resolve("copy"))).isEqualTo(-1);
    }

    @Test
    void shouldRefuseAChosenBackendThatDoesNotExist() {
        assertThat(refusal("storage.backend=urnig"))
                .contains(
                        "storage.backend is 'urnig' (did you mean 'uring'?), but must be auto or an active backend: [");
    }

    @Test
    void shouldNotHangOnALibraryThatDoes() {
        Path library = Tools.vendorDouble(sandbox.directory(), "HANG");

        assertThat(refusal(
                        "storage.backend=hipfile",
                        "storage.hipfile.openTimeout=1s",
                        "storage.hipfile.library=" + library))
                .contains("which cannot run here: hipFileDriverOpen of " + library + " did not return within 1 s");
    }

    @Test
    void shouldListLibcufileWithoutHangingWhetherOrNotTheKernelHasModules() {
        Map<String, String> path =
                Map.of("LD_LIBRARY_PATH", Tools.cuFile().getParent().toString());

        String info =
                sandbox.start(path, List.of("info")).awaitExit().succeeded().out();

        assertThat(info)
                .containsPattern(
                        Files.exists(Path.of("/proc/modules"))
                                ? "hipfile +10 +yes"
                                : "hipfile +10 +no +libcufile 1.17 never returns .* without /proc/modules");
    }

    @Test
    void shouldCheckItsDataAndRunFioInEveryBenchmarkCase() {
        assumeTrue(Tools.succeeds(List.of("fio", "--version")), "needs fio");
        Path directory = Checkout.root().resolve("itests/storage/target");

        Result result = sandbox.yonder("bench", "storage", "--quick", "--json", "--dir", directory.toString());

        List<JsonObject> rows = JsonParser.parseString(result.succeeded().out()).getAsJsonArray().asList().stream()
                .map(JsonElement::getAsJsonObject)
                .toList();
        assertThat(rows)
                .map(row -> row.get("case").getAsString() + " "
                        + row.get("fioEngine").getAsString())
                .containsExactly(
                        "direct-4k-random io_uring",
                        "direct-1m io_uring",
                        "cached-4k-random io_uring",
                        "cached-4k-random psync");
        assertThat(rows)
                .allSatisfy(
                        row -> assertThat(row.get("readsPerSecond").getAsLong()).isPositive());
        assertThat(rows.getLast().get("fioReadsPerSecond").getAsLong()).isPositive();
    }

    private String refusal(String... settings) {
        List<String> line = new ArrayList<>(List.of("exec"));
        List.of(settings).forEach(setting -> line.addAll(List.of("--set", setting)));
        line.addAll(List.of(COPY, COPY, "copy"));
        Result result = sandbox.start(line).awaitExit();
        assertThat(result.exitCode()).isEqualTo(1);
        return result.err();
    }

    private Command copy(String source, String target) {
        return sandbox.start(List.of("run", "-n", "1", "--job", "copy", COPY, source, target));
    }

    private Path write(String name, int length) throws IOException {
        return Files.write(
                sandbox.directory().resolve(name), Bytes.random(length, length).toArray(JAVA_BYTE));
    }
}
