package dev.yonder.benchmarks.compare;

import dev.yonder.launcher.job.Usage;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A Markdown file that holds tables, each between {@code <!-- table NAME -->} and {@code <!-- end -->}. The rest of the file
 * is its author's, and stays as it is.
 */
final class Page {
    private static final String END = "<!-- end -->";

    private final Path file;
    private final boolean hadTables;

    /** Refuses a file that could not be written, before anything is measured. */
    Page(Path file) throws IOException {
        this.file = file.toAbsolutePath();
        Path writable = Files.exists(file) ? file : this.file.resolveSibling(".");
        boolean canWrite = !Files.isDirectory(file) && Files.isWritable(writable);
        Usage.require(canWrite, "--write is %s, which is not a file that can be written", file);
        String text = read();
        hadTables = text.contains(END);
        Matcher open = Pattern.compile("<!-- table \\S+ -->").matcher(text);
        while (open.find()) {
            int end = text.indexOf(END, open.end());
            boolean isClosed = end >= 0 && !text.substring(open.end(), end).contains("<!-- table ");
            Usage.require(isClosed, "%s has %s with no %s after it", file, open.group(), END);
        }
    }

    /** Replaces the table. A page that had no tables at first gets every one; any other, only those that it has. */
    void write(Table table) throws IOException {
        String open = "<!-- table " + table.name + " -->";
        String text = read();
        if (!text.contains(open)) {
            if (hadTables) {
                return;
            }
            text += (text.isEmpty() ? "" : "\n") + "## " + table.title + "\n\n" + open + END + "\n";
        }
        int start = text.indexOf(open) + open.length();
        Files.writeString(
                file,
                text.substring(0, start) + "\n\n" + table.toMarkdown() + "\n"
                        + text.substring(text.indexOf(END, start)));
    }

    private String read() throws IOException {
        try {
            return Files.exists(file) ? Files.readString(file) : "";
        } catch (CharacterCodingException e) {
            throw new IllegalArgumentException(file + " is not UTF-8 text", e);
        }
    }
}
