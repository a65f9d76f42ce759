package dev.yonder.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.yonder.harness.Command.Result;
import java.io.IOException;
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
            run -n 1 --set core.timout=5s Empty.java | (did you mean 'core.timeout'?)
            run -n 1 --settings notes.txt Empty.java | line 1 of notes.txt must be KEY=VALUE, not 'not a program'
            run -n 1 --settings env.cfg Empty.java | no setting 'YONDER_CORE_TIMEOUT' (did you mean 'core.timeout'?)
            run -n 1 --settings twice.cfg Empty.java | line 3 of twice.cfg sets core.grace to '2s', but an earlier line
            run -n 1 --transprot tcp Empty.java   | no option '--transprot' (did you mean '--transport'?)
            top job --interval 5                  | --interval is '5', but must be a time
            ctl job halt                          | no action 'halt'
            ctl job stop                          | takes NAME
            """)
    void shouldExitWithTwoAndOneLine(String line, String cause) throws IOException {
        write("Empty.java", "void main() {}");
        write("notes.txt", "not a program");
        write("env.cfg", "YONDER_CORE_TIMEOUT=1h");
        write("twice.cfg", "core.grace=1s\ncore.grace=1s\ncore.grace=2s");

        Result result = sandbox.yonder(line.split(" ", -1));

        assertThat(result.exitCode()).isEqualTo(2);
        assertThat(result.err()).hasLineCount(1).startsWith("yonder: ").contains(cause);
        assertThat(result.out()).isEmpty();
        assertThat(sandbox.runtimeDirectory()).isEmptyDirectory();
    }

    @Test
    void shouldTakeSettingsFromAFileSavedOnWindows() throws IOException {
        write(
                "job.cfg",
                "\uFEFFjob.name = \"a=b\" \r\n\r\n  # core.timout\r\ncore.grace=never\r\napp.dir\t=\u00A0C:\\é\r\n");
        write("Show.java", """
                void main() {
                    for (String key : List.of("core.grace", "app.dir")) {
                        IO.println("<" + System.getProperty("yonder." + key) + ">");
                    }
                    IO.println("<" + System.getenv("YONDER_JOB") + ">");
                }
                """);

        Result result =
                sandbox.yonder("run", "-n", "1", "--set", "core.grace=5 s", "--settings", "job.cfg", "Show.java");

        assertThat(result.succeeded().out()).isEqualTo("<5 s>\n<C:\\é>\n<a=b>\n");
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
