package dev.yonder.launcher.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.yonder.harness.Await;
import dev.yonder.harness.Command.Result;
import dev.yonder.harness.Sandbox;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The short form runs every part and its checks of the data. No time is asserted. */
class CompareCommandTest {
    private static final Path OPEN_MPI = Path.of(System.getProperty(
            "yonder.test.openmpi",
            System.getenv().getOrDefault("XDG_CACHE_HOME", System.getProperty("user.home") + "/.cache")
                    + "/yonder/openmpi"));
    private static final List<String> CASES = Stream.of(
                    "put", "get", "fetch-add", "compare-swap", "put-64x8B", "put-64x1MiB", "accumulate")
            .flatMap(name -> Stream.of("shm", "shm-ring", "tcp").map(route -> name + " " + route))
            .toList();

    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    @Test
    void shouldRunEveryPartAndWriteItsPage() throws Exception {
        assumeTrue(Files.isExecutable(OPEN_MPI.resolve("bin/mpicc")), "there is no Open MPI in " + OPEN_MPI);
        Path page = sandbox.directory().resolve("my page.md");
        // Beside the build, since temporary files may be where there is no direct I/O.
        String folder = Path.of("target").toAbsolutePath().toString();

        Result result = sandbox.start(List.of(
                        "bench",
                        "compare",
                        "--quick",
                        "--json",
                        "--open-mpi=" + OPEN_MPI,
                        "--dir=" + folder,
                        "--write=" + page))
                .awaitExit(Await.DEADLINE.multipliedBy(2));

        JsonObject report = JsonParser.parseString(result.succeeded().out()).getAsJsonObject();
        assertThat(String.join(" ", report.keySet()))
                .isEqualTo("machine rma allocation busy threads ranks aged sweep idle start demo storage");
        for (String table : List.of("rma", "allocation")) {
            assertThat(rows(report, table))
                    .map(row -> row.get("case").getAsString() + " "
                            + row.get("route").getAsString())
                    .containsExactlyInAnyOrderElementsOf(CASES);
        }
        assertThat(rows(report, "aged")).hasSize(14);
        rows(report, "rma").forEach(CompareCommandTest::assertConsistent);
        assertThat(rows(report, "sweep"))
                .map(row -> row.get("bytes").getAsInt())
                .containsExactly(8, 4096, 4 << 20);
        assertThat(rows(report, "demo")).map(row -> row.get("bytes").getAsInt()).containsExactly(250_000, 1_000_000);
        assertThat(rows(report, "demo").getLast().get("distinctWords").getAsInt())
                .isGreaterThan(10_000);
        assertThat(rows(report, "storage")).hasSize(4);
        assertThat(Files.readString(page))
                .contains(report.keySet().stream()
                        .map("<!-- table %s -->"::formatted)
                        .toList())
                .contains("| put-64x8B | shm-ring | ", "(latency.svg)", "(bandwidth.svg)");
        // Five sides, each with a line in the plot and one in the legend.
        assertThat(linesIn(page.resolveSibling("bandwidth.svg"))).isEqualTo(10);
        assertThat(linesIn(page.resolveSibling("latency.svg"))).isEqualTo(20);
    }

    private static void assertConsistent(JsonObject row) {
        assertThat(List.of("medianNs", "meanNs", "p99Ns", "floorNs", "openMpiNs", "openMpiMeanNs", "openMpiP99Ns"))
                .allSatisfy(key -> assertThat(row.get(key).getAsDouble()).isPositive());
        double ratio = row.get("medianNs").getAsDouble() / row.get("openMpiNs").getAsDouble();
        double target = row.get("target").getAsDouble();
        assertThat(row.get("ratio").getAsDouble()).isCloseTo(ratio, within(0.001 + 0.02 * ratio));
        if (Math.abs(ratio / target - 1) > 0.02) {
            assertThat(row.get("met").getAsBoolean()).isEqualTo(ratio < target);
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "--route=udp | there is no route 'udp'; there are shm, shm-ring, tcp",
                "--scale=NaN | --scale is NaN, but must be from 0.01 to 100",
                "--open-mpi=nowhere | --open-mpi is nowhere, which has no bin/mpirun and bin/mpicc",
                "--write=no/page.md | --write is no/page.md, which is not a file that can be written"
            })
    void shouldRefuseBeforeItMeasures(String option, String message) {
        assertThat(sandbox.yonder("bench", "compare", option))
                .isEqualTo(new Result(2, "", "yonder: " + message + "\n"));
    }

    private static int linesIn(Path svg) throws Exception {
        return DocumentBuilderFactory.newInstance()
                .newDocumentBuilder()
                .parse(svg.toFile())
                .getElementsByTagName("polyline")
                .getLength();
    }

    private static List<JsonObject> rows(JsonObject report, String table) {
        return report.getAsJsonArray(table).asList().stream()
                .map(JsonElement::getAsJsonObject)
                .toList();
    }
}
