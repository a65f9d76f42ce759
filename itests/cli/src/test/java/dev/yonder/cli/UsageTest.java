package dev.yonder.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class UsageTest extends SandboxTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            launch                                | there is no command 'launch'
            run Empty.java                        | '-n=N'
            run -n 0 Empty.java                   | cannot start 0 ranks
            run -n 1 Missing.java                 | Missing.java: there is no such file
            run -n 1 notes.txt                    | neither a .java file nor a jar
            run -n 1 --transport smh Empty.java   | no transport 'smh' (did you mean 'shm'?); there are shm, tcp
            run -n 1 --set core.timeout=5 Empty.java | core.timeout is '5'
            run -n 2 --set job.rank=1 Empty.java  | sets job.rank itself
            exec --set job.size=2 Empty.java      | YONDER_ROOT
            ctl job halt                          | no action 'halt'
            ctl job stop                          | takes NAME
            """)
    void shouldExitWithTwoAndOneLine(String line, String cause) throws IOException {
        write("Empty.java", "void main() {}");
        write("notes.txt", "not a program");

        Result result = sandbox.yonder(line.split(" ", -1));

        assertThat(result.exitCode()).isEqualTo(2);
        assertThat(result.err()).hasLineCount(1).startsWith("yonder: ").contains(cause);
        assertThat(result.out()).isEmpty();
        assertThat(sandbox.runtimeDirectory()).isEmptyDirectory();
    }

    @Test
    void shouldGiveEachCommandAnExampleAndAPlaceInTheManual() throws IOException {
        String manual = Files.readString(Checkout.root().resolve("docs/commands.md"));
        List<String> commands = sandbox.yonder("--help")
                .succeeded()
                .out()
                .lines()
                .dropWhile(line -> !line.equals("Commands:"))
                .takeWhile(line -> !line.isEmpty())
                .filter(line -> line.matches(" {2}\\S.*"))
                .map(line -> line.strip().split(" ", -1)[0])
                .toList();

        assertThat(commands).contains("run", "ctl").allSatisfy(command -> {
            assertThat(sandbox.yonder(command, "--help").succeeded().out())
                    .containsPattern("(?s)Example.*yonder " + command);
            assertThat(manual).contains("`yonder " + command);
        });
    }

    @Test
    void shouldListTheBackendsThatRunHere() {
        Result result = sandbox.yonder("info", "--json").succeeded();

        List<JsonObject> backends =
                Json.rows(JsonParser.parseString(result.out()).getAsJsonObject().get("backends"));
        assertThat(backends)
                .filteredOn(backend -> backend.get("available").getAsBoolean())
                .extracting(backend -> backend.get("name").getAsString())
                .containsSubsequence("shm", "tcp");
        assertThat(result.err()).isEmpty();
    }
}
