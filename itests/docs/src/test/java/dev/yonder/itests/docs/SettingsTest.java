package dev.yonder.itests.docs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Checkout;
import dev.yonder.settings.SettingKeys;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

final class SettingsTest {
    private static final String KEY =
            "(core|deploy|dpu|job|log|metrics|offload|pmix|storage|transport)(\\.[a-z][A-Za-z]{2,})+(?<!\\.cfg|\\.key|\\.jar)";
    private static final Pattern SCRIPT_VARIABLE = Pattern.compile("\\$\\{?(YONDER_[A-Z_]+)");

    /** The names that Yonder's scripts and templates use among themselves. */
    private static final List<String> INTERNAL =
            List.of("YONDER_CHECKOUT", "YONDER_CLASS_PATH", "YONDER_JVM_FLAGS", "YONDER_VERSION");

    private final Page page = Page.named("docs/settings.md");

    @Test
    void shouldListEveryKey() {
        Mismatches.assertListed("the tables of docs/settings.md", firstColumn("Key"), SettingKeys.ALL);
    }

    @Test
    void shouldKnowTheKeysThatTheCodeReads() {
        Mismatches.assertListed(
                "SettingKeys.ALL",
                SettingKeys.ALL,
                readers()
                        .filter(type -> !type.name().equals("Libpmix")) // It has PMIx's own keys.
                        .flatMap(type -> type.texts().stream())
                        .filter(text -> text.matches(KEY))
                        .toList());
    }

    @Test
    void shouldNameNoOtherKeyOnAnyPage() throws IOException {
        Mismatches.assertNone(Page.all().stream()
                .flatMap(other -> Page.codeSpans(String.join("\n", other.prose())).stream()
                        .map(span -> span.replaceFirst("^--set ", "").replaceFirst(" ?=.*", ""))
                        .filter(span -> span.matches(KEY) && !SettingKeys.ALL.contains(span))
                        .map(span -> other.name() + " names " + span + ", which is no setting"))
                .toList());
    }

    /** A default in code type is checked: the core's by its effect, and any other by the class that reads the key. */
    @Test
    void shouldGiveTheDefaultsOfTheCode() {
        List<String> advice = new ArrayList<>();
        List<List<String>> rows = page.rows("Key").stream()
                .filter(row -> row.get(1).matches("`[^`]+`"))
                .toList();
        for (List<String> row : rows) {
            String key = Page.codeSpans(row.getFirst()).getFirst();
            String value = Page.codeSpans(row.get(1)).getFirst();
            boolean holds = key.matches("(core|job)\\..*")
                    ? effects(Map.of(key, value)).equals(effects(Map.of()))
                    : readers().anyMatch(type -> type.texts().containsAll(List.of(key, value)));
            if (!holds) {
                advice.add("docs/settings.md gives " + key + " the default " + value + ", but the code does not");
            }
        }

        assertThat(rows).isNotEmpty();
        Mismatches.assertNone(advice);
    }

    @Test
    void shouldListEveryEnvironmentVariable() throws IOException {
        List<String> read = new ArrayList<>();
        readers()
                .flatMap(type -> type.texts().stream())
                .filter(text -> text.matches("YONDER_[A-Z_]+"))
                .forEach(read::add);
        List<Path> scripts = new ArrayList<>(ProductClass.filesUnder("launcher/dist/src/main"));
        scripts.add(Checkout.root().resolve("yonder"));
        for (Path script : scripts) {
            SCRIPT_VARIABLE.matcher(Files.readString(script)).results().forEach(use -> read.add(use.group(1)));
        }
        read.removeAll(INTERNAL);

        Mismatches.assertListed(
                "the table of variables in docs/settings.md (or to SettingsTest.INTERNAL)",
                firstColumn("Variable").stream()
                        .filter(name -> name.startsWith("YONDER_"))
                        .toList(),
                read);
    }

    private List<String> firstColumn(String heading) {
        return page.rows(heading).stream()
                .flatMap(row -> Page.codeSpans(row.getFirst()).stream())
                .toList();
    }

    private static Stream<ProductClass> readers() {
        return ProductClass.ALL.stream().filter(type -> !type.name().equals("SettingKeys"));
    }

    private static List<Object> effects(Map<String, String> given) {
        Settings settings = new Settings(given);
        return List.of(
                settings.timeout(),
                settings.grace(),
                settings.direct(),
                settings.rank(),
                settings.size(),
                settings.joinTimeout(),
                settings.launched(),
                settings.leaveOnClose());
    }
}
