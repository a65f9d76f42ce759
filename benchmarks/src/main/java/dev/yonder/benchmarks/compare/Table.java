package dev.yonder.benchmarks.compare;

import dev.yonder.launcher.cli.Listing;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A part's results, as text, Markdown or JSON. A column is added with its first cell. */
final class Table {
    final String name;
    final String title;
    /** Each column's heading, by its key in JSON. */
    private final Map<String, String> headings = new LinkedHashMap<>();

    private final List<Map<String, Cell>> rows = new ArrayList<>();
    private final List<String> footnotes = new ArrayList<>();

    Table(String name, String title) {
        this.name = name;
        this.title = title;
    }

    Table newRow() {
        rows.add(new LinkedHashMap<>());
        return this;
    }

    /** Adds a cell, or an object's text, to the last row. A column with an empty heading is for JSON alone. */
    Table put(String key, String heading, Object value) {
        headings.put(key, heading);
        if (!value.equals(Cell.NONE)) {
            rows.getLast().put(key, value instanceof Cell cell ? cell : new Cell(value.toString(), value.toString()));
        }
        return this;
    }

    /** Adds a ratio, the most that it should be, and the verdict. */
    Table putRatio(Cell ratio, double target, boolean met) {
        return put("ratio", "Ratio", ratio).putTarget("Target", target, met);
    }

    Table putTarget(String heading, double target, boolean met) {
        return put("target", heading, Cell.exact(target)).put("met", "Result", Cell.verdict(met));
    }

    void addFootnote(String sentence) {
        footnotes.add(sentence);
    }

    long count(Cell verdict) {
        return rows.stream()
                .mapToLong(row -> Collections.frequency(row.values(), verdict))
                .sum();
    }

    List<Map<String, Object>> objects() {
        List<Map<String, Object>> objects = new ArrayList<>();
        for (Map<String, Cell> row : rows) {
            objects.add(new LinkedHashMap<>());
            row.forEach((key, cell) -> objects.getLast().put(key, cell.value()));
        }
        return objects;
    }

    String toText() {
        Listing listing = new Listing(shownKeys()
                .map(headings::get)
                .map(heading -> heading.toLowerCase(Locale.ROOT).replaceAll(",? ", "-"))
                .toArray(String[]::new));
        rows.forEach(row -> listing.add(shownCells(row).map(Cell::text).toArray()));
        return Stream.concat(Stream.of(title, listing.toTable()), footnotes.stream())
                .collect(Collectors.joining("\n", "", "\n"));
    }

    String toMarkdown() {
        StringBuilder text = new StringBuilder(line(shownKeys().map(headings::get)));
        text.append(line(shownKeys().map(_ -> "---")));
        for (Map<String, Cell> row : rows) {
            text.append(line(shownCells(row).map(cell -> cell.bold() ? "**" + cell.text() + "**" : cell.text())));
        }
        footnotes.forEach(footnote -> text.append('\n').append(footnote).append('\n'));
        return text.toString();
    }

    /** Leaves out the columns that have no heading or no figure. */
    private Stream<String> shownKeys() {
        return headings.keySet().stream()
                .filter(key -> !"".equals(headings.get(key)) && rows.stream().anyMatch(row -> row.containsKey(key)));
    }

    private Stream<Cell> shownCells(Map<String, Cell> row) {
        return shownKeys().map(key -> row.getOrDefault(key, Cell.NONE));
    }

    private static String line(Stream<String> cells) {
        return cells.map(cell -> cell.replace("|", "\\|")).collect(Collectors.joining(" | ", "| ", " |\n"));
    }
}
