package dev.yonder.itests.docs;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

final class LinksTest {
    private static final Pattern LINK = Pattern.compile("]\\((?![a-z]+:)([^)\\s]+)");

    @Test
    void shouldResolveEveryRelativeLinkAndAnchor() throws IOException {
        List<String> advice = new ArrayList<>();
        int count = 0;
        for (Page page : Page.all()) {
            for (String link : links(String.join("\n", page.prose()))) {
                count++;
                String[] parts = link.split("#", 2);
                Path target = parts[0].isEmpty() ? page.file() : page.file().resolveSibling(parts[0]);
                if (!Files.exists(target)) {
                    advice.add(page.name() + " links to " + link + ", which does not exist");
                } else if (parts.length == 2 && !anchors(target).contains(parts[1])) {
                    advice.add(page.name() + " links to " + link + ", but the anchors there are " + anchors(target));
                }
            }
        }

        assertThat(count).isPositive();
        Mismatches.assertNone(advice);
    }

    @Test
    void shouldIndexEveryPageInTheReadme() throws IOException {
        Mismatches.assertListed(
                "the table of pages in README.md",
                Page.named("README.md").rows("Page").stream()
                        .flatMap(row -> links(row.getFirst()).stream())
                        .toList(),
                Page.all().stream().skip(1).map(Page::name).toList());
    }

    private static List<String> links(String text) {
        return LINK.matcher(text.replaceAll("`[^`\n]*`", ""))
                .results()
                .map(link -> link.group(1))
                .toList();
    }

    /** Names the headings as GitHub does. */
    private static List<String> anchors(Path file) {
        return Page.read(file).prose().stream()
                .filter(line -> line.matches("#+ .*"))
                .map(line -> line.replaceFirst("#+ ", "")
                        .toLowerCase(Locale.ROOT)
                        .replaceAll("[^\\p{L}\\d _-]", "")
                        .replace(' ', '-'))
                .toList();
    }
}
