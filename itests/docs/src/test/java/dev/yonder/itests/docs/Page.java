package dev.yonder.itests.docs;

import dev.yonder.harness.Checkout;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A Markdown page of the manual: the lines outside its fenced blocks, and those blocks. */
record Page(Path file, List<String> prose, List<Block> blocks) {
    private static final Pattern CODE_SPAN = Pattern.compile("`([^`]+)`");

    /** A fenced block, with the number of its first line and the last line of text above it. */
    record Block(String language, int line, String above, String text) {}

    static List<Page> all() throws IOException {
        try (Stream<Path> docs = Files.list(Checkout.root().resolve("docs"))) {
            return Stream.concat(Stream.of(Checkout.root().resolve("README.md")), docs.sorted())
                    .filter(file -> file.toString().endsWith(".md"))
                    .map(Page::read)
                    .toList();
        }
    }

    static Page named(String path) {
        return read(Checkout.root().resolve(path));
    }

    static Page read(Path file) {
        List<String> lines;
        try {
            lines = Files.readAllLines(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        Page page = new Page(file, new ArrayList<>(), new ArrayList<>());
        int fence = -1;
        for (int at = 0; at < lines.size(); at++) {
            String line = lines.get(at).strip();
            if (line.startsWith("```") && fence < 0) {
                fence = at;
            } else if (line.startsWith("```")) {
                page.blocks.add(new Block(
                        lines.get(fence).strip().substring(3),
                        fence + 2,
                        page.prose.isEmpty() ? "" : page.prose.getLast(),
                        String.join("\n", lines.subList(fence + 1, at))));
                fence = -1;
            } else if (fence < 0 && !line.isEmpty()) {
                page.prose.add(line);
            }
        }
        return page;
    }

    String name() {
        return Checkout.root().relativize(file).toString();
    }

    /** Returns the cells of each row of the tables whose first column has this heading. */
    List<List<String>> rows(String heading) {
        List<List<String>> rows = new ArrayList<>();
        boolean inside = false;
        for (String line : prose) {
            if (inside && line.startsWith("| ")) {
                rows.add(Stream.of(line.substring(1).split("(?<!\\\\)\\|", -1))
                        .map(String::strip)
                        .toList());
            }
            inside = line.startsWith("| " + heading + " |") || (inside && line.startsWith("|"));
        }
        return rows;
    }

    static List<String> codeSpans(String text) {
        return CODE_SPAN.matcher(text).results().map(span -> span.group(1)).toList();
    }
}
