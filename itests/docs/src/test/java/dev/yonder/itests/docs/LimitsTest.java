package dev.yonder.itests.docs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.spi.Units;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** Each figure in docs/limits.md is followed by its constant: {@code 32 MiB<!-- Class.FIELD -->}. */
final class LimitsTest {
    private static final Pattern FIGURE = Pattern.compile("(\\d[\\d,]*(?: [KMG]iB)?)<!-- ([\\w$]+)\\.(\\w+) -->");

    /** Constants that look like limits, and that no program or operator meets. */
    private static final List<String> INTERNAL = List.of(
            "Frame.MAX_STAGED_BYTES",
            "Hello.MAX_BYTES",
            "JobControl.MAX_CONNECTIONS",
            "Messenger.MAX_BODY_BYTES",
            "Sockets.MAX_UNIX_NAME",
            "TlsLink.MAX_RECORD_BYTES",
            "TlsLink.MAX_UNSENT_BYTES");

    private final Page page = Page.named("docs/limits.md");
    private final List<MatchResult> figures =
            FIGURE.matcher(String.join("\n", page.prose())).results().toList();

    @Test
    void shouldGiveTheValuesOfTheCode() {
        List<String> advice = new ArrayList<>();
        for (MatchResult figure : figures) {
            String text = figure.group(1).replace(",", "");
            long listed = text.endsWith("B") ? Units.bytes("a limit", text) : Long.parseLong(text);
            List<Long> values = ProductClass.ALL.stream()
                    .filter(type -> type.name().equals(figure.group(2)))
                    .flatMap(type -> type.numbers().entrySet().stream())
                    .filter(field -> field.getKey().equals(figure.group(3)))
                    .map(Map.Entry::getValue)
                    .toList();
            if (!values.contains(listed)) {
                advice.add("docs/limits.md has " + figure.group() + ", but "
                        + (values.isEmpty() ? "there is no such constant" : "the constant is " + values.getFirst()));
            }
        }

        assertThat(figures).isNotEmpty();
        Mismatches.assertNone(advice);
    }

    @Test
    void shouldTieEveryFigureToAConstant() {
        Mismatches.assertNone(page.rows("What").stream()
                .filter(row -> FIGURE.matcher(row.get(1)).replaceAll("").matches(".*\\d.*"))
                .map(row -> "put <!-- Class.FIELD --> right after each figure of '" + row.getFirst()
                        + "' in docs/limits.md")
                .toList());
    }

    @Test
    void shouldListEveryLimitThatIsPublicOrRefusesSomething() {
        List<String> listed = figures.stream()
                .map(figure -> figure.group(2) + "." + figure.group(3))
                .toList();
        List<String> advice = new ArrayList<>();
        for (ProductClass type : ProductClass.ALL) {
            boolean refuses =
                    type.texts().stream().anyMatch(text -> text.equals("LIMIT_EXCEEDED") || text.contains("the limit"));
            type.numbers().forEach((field, value) -> {
                String name = type.name() + "." + field;
                if ((refuses || type.isPublicApi())
                        && field.matches("MAX_.*|LIMIT")
                        && !listed.contains(name)
                        && !INTERNAL.contains(name)) {
                    advice.add("add a row with %,d<!-- %s --> to docs/limits.md, or the name to LimitsTest.INTERNAL"
                            .formatted(value, name));
                }
            });
        }

        Mismatches.assertNone(advice);
    }
}
