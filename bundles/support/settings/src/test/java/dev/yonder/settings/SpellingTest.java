package dev.yonder.settings;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class SpellingTest {
    private static final List<String> BUNDLES =
            List.of("dpu-soft", "dpu-upmem", "storage-uring", "transport-shm", "transport-tcp", "transport-verbs");

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            transport-smh | 'transport-shm'
            Transport_TCP | 'transport-tcp'
            storage-urnig | 'storage-uring'
            shm           | 'transport-shm'
            dpu           | 'dpu-soft' or 'dpu-upmem'
            """)
    void shouldGuessTheNearestName(String given, String guess) {
        assertThat(Spelling.hint(given, BUNDLES)).isEqualTo(" (did you mean " + guess + "?)");
    }

    @ParameterizedTest
    @CsvSource({"''", "t", "core", "something-else"})
    void shouldNotGuessWildly(String given) {
        assertThat(Spelling.hint(given, BUNDLES)).isEmpty();
    }
}
