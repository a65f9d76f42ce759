package dev.yonder.launcher.check;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Takes folders, addresses, host names and the user's name out of text that is to be published. Thread-safe. */
final class Redactor {
    private static final String CUT = "...";
    /** The folders of a path, unless they are the kernel's. */
    private static final Pattern FOLDERS =
            Pattern.compile("(?<![^\\s'\"(\\[=,:])(?!/(?:dev|proc|sys)/)(?:\\.\\.\\.)?/[^\\s'\",]*(?=/)");

    private static final Pattern ADDRESS = Pattern.compile(
            "(?<![\\w.])(?:(?:\\p{XDigit}{0,4}:){2,7}(?:\\d+(?:\\.\\d+){3}|\\p{XDigit}{0,4})(?:%\\w+)?|\\d{1,3}(?:\\.\\d{1,3}){3})(?!\\w)");

    /** The folders that the user has named, the longest first. They may be relative, or have spaces. */
    private final List<String> folders;

    private final List<String> hosts;
    private final String user = System.getProperty("user.name", "");

    Redactor(Map<String, String> settings, Path directory) throws IOException {
        Stream<String> named = settings.values().stream().map(value -> value.replaceFirst("[^/]*$", ""));
        Stream<String> known = Stream.of(
                        directory.toString(), System.getProperty("user.dir"), System.getProperty("user.home"))
                .map(folder -> folder + "/");
        folders = Stream.concat(named, known)
                .filter(folder -> folder.matches(".*\\p{L}.*") && !folder.matches("/(dev|proc|sys)/.*"))
                .sorted(Comparator.comparingInt(String::length).reversed())
                .toList();
        String host = Files.readString(Path.of("/proc/sys/kernel/hostname"), ISO_8859_1)
                .strip();
        hosts = List.of(
                settings.getOrDefault("offload.service", "").replaceFirst(":\\d+$", ""),
                host,
                host.replaceFirst("\\..*", ""));
    }

    String redact(String text) {
        String result = text;
        for (String folder : folders) {
            result = result.replaceAll("(?<![\\w.-])" + Pattern.quote(folder), CUT + "/");
        }
        result = FOLDERS.matcher(result).replaceAll(CUT);
        result = ADDRESS.matcher(result).replaceAll("ADDRESS");
        for (String host : hosts) {
            result = replaceWord(result, host, "HOST");
        }
        return replaceWord(result, user, "USER");
    }

    private static String replaceWord(String text, String word, String replacement) {
        return word.isEmpty() ? text : text.replaceAll("(?<!\\w)" + Pattern.quote(word) + "(?!\\w)", replacement);
    }
}
