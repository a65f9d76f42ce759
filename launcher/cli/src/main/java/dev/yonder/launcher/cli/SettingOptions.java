package dev.yonder.launcher.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.launcher.job.Usage;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Option;

/** The options that give settings. A line of a file is read as {@code --set} reads its value. */
public final class SettingOptions {
    private static final int MAX_FILE_BYTES = 1 << 20;

    @Option(names = "--set", paramLabel = "KEY=VALUE", description = "A setting, such as core.timeout=10s. Repeatable.")
    List<String> settings = new ArrayList<>();

    @Option(
            names = "--settings",
            paramLabel = "FILE",
            description = "A file with a KEY=VALUE on each line, which --set overrides. Repeatable.")
    List<Path> files = new ArrayList<>();

    /** Returns the last value of each key, or throws {@link IllegalArgumentException}. Values are not checked yet. */
    public Map<String, String> read() {
        Map<String, String> values = new LinkedHashMap<>();
        files.forEach(file -> values.putAll(settingsIn(file)));
        for (String setting : settings) {
            Map.Entry<String, String> entry = parse(setting, "--set takes");
            values.put(entry.getKey(), entry.getValue());
        }
        return values;
    }

    /** Refuses two values for one key, since one of the lines would have no effect. */
    private static Map<String, String> settingsIn(Path file) {
        Map<String, String> values = new LinkedHashMap<>();
        List<String> lines = textOf(file).lines().map(Settings::trim).toList();
        for (int at = 0; at < lines.size(); at++) {
            if (lines.get(at).isEmpty() || lines.get(at).startsWith("#")) {
                continue;
            }
            String where = "line " + (at + 1) + " of " + file;
            Map.Entry<String, String> entry = parse(unquoted(lines.get(at)), where + " must be");
            String earlier = values.put(entry.getKey(), entry.getValue());
            if (earlier != null && !earlier.equals(entry.getValue())) {
                throw new IllegalArgumentException(where + " sets " + entry.getKey() + " to '" + entry.getValue()
                        + "', but an earlier line sets it to '" + earlier + "'; keep one of them");
            }
        }
        return values;
    }

    /** Takes off the quotes that a shell would have taken off the value. */
    private static String unquoted(String line) {
        return line.replaceFirst("^([^=]*=)\\h*([\"'])(.*)\\2$", "$1$3");
    }

    private static Map.Entry<String, String> parse(String setting, String source) {
        int equals = setting.indexOf('=');
        String key = Settings.trim(setting.substring(0, Math.max(equals, 0)));
        boolean isName = key.chars().noneMatch(letter -> letter <= ' ' || letter == '"' || letter == '\'');
        Usage.require(isName && !key.isEmpty(), "%s KEY=VALUE, not '%s'", source, setting);
        return Map.entry(key, Settings.trim(setting.substring(equals + 1)));
    }

    private static String textOf(Path file) {
        String problem;
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(MAX_FILE_BYTES + 1);
            if (bytes.length <= MAX_FILE_BYTES) {
                return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
            }
            problem = "it is past the limit of " + MAX_FILE_BYTES + " bytes";
        } catch (CharacterCodingException _) {
            problem = "it is not UTF-8 text; save it as that";
        } catch (IOException _) {
            problem = Usage.whyUnreadable(file);
        }
        throw new IllegalArgumentException("cannot read the settings in " + file + ": " + problem);
    }
}
