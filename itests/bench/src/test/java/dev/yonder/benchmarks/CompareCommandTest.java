package dev.yonder.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.yonder.harness.Await;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command.Result;
import dev.yonder.harness.Sandbox;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The short form runs every row and part, and its checks of the data. No time is asserted. */
class CompareCommandTest {
    private static final Path OPEN_MPI =
            Path.of(System.getProperty("yonder.test.openmpi", "" + Checkout.installed("openmpi")));
    private static final Path VALKEY = Checkout.installed("valkey");
    private static final List<String> CASES = Stream.of(
                    "put", "get", "fetch-add", "compare-swap", "put-64x8B", "put-64x1MiB", "accumulate")
            .flatMap(name -> Stream.of("shm", "shm-ring", "tcp").map(route -> name + " " + route))
            .toList();

    @AutoClose
    private final Sandbox sandbox = new Sandbox();

    @Test
    void shouldRunTheRowsAndWriteTheirPages() throws Exception {
        Path page = sandbox.directory().resolve("my page.md");
        Path front = Files.writeString(sandbox.directory().resolve("front.md"), "<!-- table targets --><!-- end -->");

        JsonObject report = compare(
                "short sizes words updates lock sync bulk start --route=shm", "--write=" + page, "--write=" + front);

        assertThat(String.join(" ", report.keySet())).isEqualTo("machine programs steps start targets");
        assertThat(column(report, "programs", "case")).containsExactly("cg", "sort", "stencil", "hash-table");
        assertThat(column(report, "targets", "row"))
                .containsExactly("short", "sizes", "words", "updates", "lock", "sync", "bulk", "start");
        rows(report, "programs").forEach(row -> assertConsistent(row, "yonderNs"));
        assertThat(rows(report, "steps")).hasSize(23).allSatisfy(row -> {
            assertConsistent(row, "yonderNs");
            assertThat(row.get("plainNs").getAsDouble()).isPositive();
        });
        assertThat(Files.readString(page))
                .contains(report.keySet().stream()
                        .map("<!-- table %s -->"::formatted)
                        .toList());
        assertThat(Files.readString(front)).contains("| Lock, put, unlock | ").doesNotContain("table steps");
    }

    @Test
    void shouldRunOnlyTheChosenCasesOnTheChosenRoutes() {
        JsonObject report = compare("long crowd ring --route=tcp,shm-ring --case=sort,barrier,burst --no-plain");

        assertThat(column(report, "targets", "row")).containsExactly("long", "crowd", "ring");
        assertThat(column(report, "programs", "route")).containsExactly("tcp");
        assertThat(column(report, "steps", "case")).containsExactly("burst", "burst", "barrier");
        assertThat(column(report, "steps", "ranks")).containsExactly("2", "2", "3");
    }

    @Test
    void shouldRunTheOtherParts() {
        // Beside the build, since temporary files may be where there is no direct I/O.
        JsonObject report = compare(
                "rma busy threads aged idle demo storage",
                "--dir=" + Path.of("target").toAbsolutePath());

        assertThat(String.join(" ", report.keySet()))
                .isEqualTo("machine rma allocation busy threads aged idle demo storage");
        for (String table : List.of("rma", "allocation")) {
            assertThat(rows(report, table))
                    .map(row -> row.get("case").getAsString() + " "
                            + row.get("route").getAsString())
                    .containsExactlyInAnyOrderElementsOf(CASES);
        }
        assertThat(rows(report, "aged")).hasSize(14);
        assertThat(rows(report, "rma")).allSatisfy(row -> {
            assertConsistent(row, "medianNs");
            assertThat(List.of("meanNs", "p99Ns", "floorNs", "openMpiMeanNs", "openMpiP99Ns"))
                    .allSatisfy(key -> assertThat(row.get(key).getAsDouble()).isPositive());
        });
        assertThat(column(report, "demo", "bytes")).containsExactly("1000000");
        assertThat(rows(report, "demo").getLast().get("distinctWords").getAsInt())
                .isGreaterThan(10_000);
        assertThat(rows(report, "storage")).hasSize(4);
    }

    @Test
    void shouldRunOpenHandlesBesideTheirPeers() {
        assumeTrue(Files.isDirectory(OPEN_MPI.resolve("include/ucp")), "needs UCX in " + OPEN_MPI);
        assumeTrue(Files.isExecutable(VALKEY.resolve("bin/valkey-server")), "needs Valkey in " + VALKEY);

        JsonObject report = compare("handles", "--valkey=" + VALKEY);

        assertThat(String.join(" ", report.keySet())).isEqualTo("machine handles contact");
        assertThat(column(report, "handles", "case")).containsExactly("get", "get", "scatter", "scatter", "hit", "hit");
        assertThat(column(report, "handles", "route")).containsExactly("shm", "tcp", "shm", "tcp", "shm", "tcp");
        rows(report, "handles").forEach(row -> assertConsistent(row, "yonderNs", "peerNs"));
        assertThat(column(report, "contact", "route")).containsExactly("shm", "tcp");
        assertThat(rows(report, "contact"))
                .allSatisfy(row -> assertThat(List.of("coldNs", "freshNs", "warmNs", "slowestWarmNs"))
                        .allSatisfy(
                                key -> assertThat(row.get(key).getAsDouble()).isPositive()));
    }

    @Test
    void shouldCompareSmallOperationsWithAndWithoutCounters() {
        JsonObject report = compare("counters --route=shm");

        assertThat(column(report, "counters", "case")).containsExactly("put", "get", "fetch-add", "barrier");
        rows(report, "counters").forEach(row -> assertConsistent(row, "countedNs", "uncountedNs"));
    }

    @Test
    void shouldKeepIdleOutsidersConnectedOnBothTransports() {
        JsonObject report = compare("outsiders --outsiders=3");

        assertThat(column(report, "outsiders", "route")).containsExactly("shm", "tcp");
        assertThat(column(report, "outsiders", "outsiders")).containsExactly("3", "3");
        rows(report, "outsiders").forEach(row -> assertConsistent(row, "crowdedNs", "aloneNs"));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "--case=hit --valkey=nowhere | --valkey is nowhere, which has no bin/valkey-server",
                "--case=scatter --open-mpi=nowhere | --open-mpi is nowhere, which has no bin/ucx_info and include/ucp",
                "--case=put | --case leaves nothing to measure in handles",
                "--route=shm-ring | handles and outsiders need --route shm or tcp"
            })
    void shouldRefuseHandlesBeforeItMeasures(String options, String message) {
        assertThat(sandbox.yonder(("bench compare handles " + options).split(" ", -1)))
                .isEqualTo(new Result(2, "", "yonder: " + message + "\n"));
    }

    /** Takes arguments that are separated by spaces, and then those that may hold one. */
    private JsonObject compare(String words, String... more) {
        assumeTrue(Files.isExecutable(OPEN_MPI.resolve("bin/mpicc")), "there is no Open MPI in " + OPEN_MPI);
        List<String> arguments =
                new ArrayList<>(List.of("bench", "compare", "--quick", "--json", "--open-mpi=" + OPEN_MPI));
        arguments.addAll(List.of(words.split(" ", -1)));
        arguments.addAll(List.of(more));
        Result result = sandbox.start(arguments).awaitExit(Await.DEADLINE.multipliedBy(2));
        return JsonParser.parseString(result.succeeded().out()).getAsJsonObject();
    }

    private static void assertConsistent(JsonObject row, String ownTime) {
        assertConsistent(row, ownTime, "openMpiNs");
    }

    private static void assertConsistent(JsonObject row, String ownTime, String peerTime) {
        double ratio = row.get(ownTime).getAsDouble() / row.get(peerTime).getAsDouble();
        assertThat(ratio).isPositive().isFinite();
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
                "--rounds=0 | --rounds is 0, but must be from 1 to 1000",
                "--outsiders=0 | --outsiders is 0, but must be from 1 to 4095",
                "--case=put-64x1MiB | --route and --case leave nothing to measure in these rows",
                "--scale=NaN | --scale is NaN, but must be from 0.01 to 100",
                "--open-mpi=nowhere | --open-mpi is nowhere, which has no bin/mpirun and bin/mpicc",
                "--write=no/page.md | --write is no/page.md, which is not a file that can be written"
            })
    void shouldRefuseBeforeItMeasures(String option, String message) {
        assertThat(sandbox.yonder("bench", "compare", option))
                .isEqualTo(new Result(2, "", "yonder: " + message + "\n"));
    }

    private static List<String> column(JsonObject report, String table, String key) {
        return rows(report, table).stream()
                .map(row -> row.get(key).getAsString())
                .toList();
    }

    private static List<JsonObject> rows(JsonObject report, String table) {
        return report.getAsJsonArray(table).asList().stream()
                .map(JsonElement::getAsJsonObject)
                .toList();
    }
}
