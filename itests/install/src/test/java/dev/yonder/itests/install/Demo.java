package dev.yonder.itests.install;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Command.Result;

/** What {@code yonder demo} prints wherever it is installed. */
final class Demo {
    private Demo() {}

    static void assertRan(Result demo) {
        assertThat(demo.succeeded().out().lines()).hasSize(10).allMatch(line -> line.matches("[1-9]\\d* \\S+"));
        assertThat(demo.err())
                .containsSubsequence("on shm", "on tcp", "on shm", "rounds agreed")
                .doesNotContain("WARNING", "Exception", "denied");
    }
}
