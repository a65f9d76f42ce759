package dev.yonder.benchmarks.compare;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ReportingTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource({"0.5, 0.500 ns", "14.26, 14.3 ns", "19140, 19.1 µs", "6.54e8, 654 ms", "4.2e10, 42.0 s"})
    void shouldWriteATimeWithThreeDigits(double nanos, String text) {
        assertThat(Cell.time(nanos).text()).isEqualTo(text);
    }

    @Test
    void shouldReplaceOneTableAndKeepTheRestOfAPage() throws IOException {
        String other = "<!-- table b -->kept<!-- end -->\n$1 \\ last\n";
        Path file = Files.writeString(folder.resolve("page.md"), "first\n<!-- table a -->old<!-- end -->\n" + other);
        Table table = new Table("a", "A")
                .newRow()
                .put("name", "Name", "x|y")
                .put("hidden", "", Cell.count(1))
                .put("absent", "Absent", Cell.NONE)
                .put("met", "Result", Cell.verdict(false));

        new Page(file).write(table);
        new Page(file).write(table);

        assertThat(file).hasContent("""
                first
                <!-- table a -->

                | Name | Result |
                | --- | --- |
                | x\\|y | **missed** |

                <!-- end -->
                """ + other);
    }

    @Test
    void shouldJudgeARowByItsWorstCaseAndAllowPlainJavaFifteenPercent() {
        Scoreboard scoreboard = new Scoreboard();
        scoreboard.add(new Score(Row.SIZES, "put", Route.SHM, 0.81, false));
        scoreboard.add(new Score(Row.SIZES, "get", Route.SHM, 0.5, false));
        scoreboard.add(new Score(Row.SIZES, "put", Route.TCP, 0.7, false));
        scoreboard.add(new Score(Row.SIZES, "put", Route.SHM, 0.91, true));
        scoreboard.add(new Score(Row.SIZES, "put", Route.TCP, 0.81, true));

        assertThat(scoreboard.table().toMarkdown())
                .endsWith(" | **0.50–0.81** | 0.8 | 0.70 | 0.7 | 0.91 | **0.81** | **2/5** |\n");
    }

    @Test
    void shouldNoticeATwinThatDidOtherWork() throws IOException {
        Outcome own = Outcome.parse("A", "done: checksum 00000000000000ab in 1.500 ms");
        Outcome twin = Outcome.parse("B", "a warning\nchecksum 00000000000000ac in 2.000 ms, 40% communicating");

        assertThat(twin).isEqualTo(new Outcome("00000000000000ac", 2e6, 40));
        assertThatIOException()
                .isThrownBy(() -> own.requireSameWork("A", twin))
                .withMessage("A printed the checksum 00000000000000ab, and its twin 00000000000000ac");
    }

    @Test
    void shouldRefuseAPageWhoseTableHasNoEnd() throws IOException {
        Path file = Files.writeString(folder.resolve("page.md"), "<!-- table a -->text<!-- table b --><!-- end -->");

        assertThatIllegalArgumentException().isThrownBy(() -> new Page(file)).withMessageContaining("<!-- table a -->");
    }

    @Test
    void shouldAcceptTheSameCountsInAnyOrder() throws IOException {
        assertThat(compare("3 b\n2 a\u00ff\n")).isEqualTo(2);
    }

    @ParameterizedTest
    @CsvSource({"3 b, 2 a", "3 b;1 a\u00ff, 1 a", "3 b;3 b;2 a\u00ff, 3 b"})
    void shouldNoticeCountsThatDiffer(String lines, String named) {
        assertThatIOException()
                .isThrownBy(() -> compare(lines.replace(';', '\n')))
                .withMessageContaining(named);
    }

    private int compare(String demo) throws IOException {
        return DemoPart.requireEqualCounts(
                Files.writeString(folder.resolve("ours"), demo, ISO_8859_1),
                Files.writeString(folder.resolve("theirs"), "      1 \n      2 a\u00ff\n      3 b\n", ISO_8859_1));
    }
}
