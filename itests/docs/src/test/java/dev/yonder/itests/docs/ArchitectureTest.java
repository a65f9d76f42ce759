package dev.yonder.itests.docs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Checkout;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** A newcomer can find every class and method that architecture.md leads through. */
final class ArchitectureTest {
    private static final Pattern NAME = Pattern.compile("`([A-Z][a-z]\\w*)(?:\\.(\\w+))?`");

    @Test
    void shouldNameOnlyClassesAndMethodsThatExist() throws IOException {
        List<MatchResult> names = NAME.matcher(Files.readString(Checkout.root().resolve("docs/architecture.md")))
                .results()
                .toList();

        assertThat(names)
                .isNotEmpty()
                .filteredOn(name -> !exists(name.group(1), name.group(2)))
                .extracting(MatchResult::group)
                .isEmpty();
    }

    private static boolean exists(String type, String method) {
        return ProductClass.ALL.stream()
                .anyMatch(product -> product.name().equals(type)
                        && (method == null || product.texts().contains(method)));
    }
}
