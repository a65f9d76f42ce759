package dev.yonder.itests.docs;

import dev.yonder.ErrorCode;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

final class ErrorsTest {
    private static final List<String> CODES =
            Stream.of(ErrorCode.values()).map(ErrorCode::name).toList();

    private final Page page = Page.named("docs/errors.md");

    @Test
    void shouldListEveryCode() {
        Mismatches.assertListed(
                "the table of codes in docs/errors.md",
                page.rows("`ErrorCode`").stream()
                        .flatMap(row -> Page.codeSpans(row.getFirst()).stream())
                        .toList(),
                CODES);
    }

    @Test
    void shouldNameNoOtherCodeInTheReferences() {
        Mismatches.assertNone(Stream.of("docs/errors.md", "docs/limits.md", "docs/failures.md", "docs/commands.md")
                .flatMap(name -> Page.codeSpans(
                                String.join("\n", Page.named(name).prose()))
                        .stream()
                        .filter(span -> span.matches("(?!YONDER_|JAVA_)[A-Z]{2,}_[A-Z_]+") && !CODES.contains(span))
                        .map(span -> name + " names " + span + ", which is no ErrorCode"))
                .toList());
    }
}
