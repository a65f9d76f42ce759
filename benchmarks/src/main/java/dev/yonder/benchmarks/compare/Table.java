package dev.yonder.benchmarks.compare;

import dev.yonder.launcher.cli.Listing;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A part's results, as text, Markdown or JSON. */
final class Table {
    final String name;
    final String title;

    private final List<String> keys = new ArrayList<>();
    private final List<String> headings = new ArrayList<>();
    private final List<List<Cell>> rows = new ArrayList<>();
    private final List<String> notes = new ArrayList<>();

    /** Takes each column as its key in JSON, an equals sign, and its heading. One with no heading is for JSON alone. */
    Table(String name, String title, String... columns) {
        this.name = name;
        this.title = title;
        for (String column : columns) {
            keys.add(column.substring(0, column.indexOf('=')));
            headings.add(column.substring(column.indexOf('=') + 1));
        }
    }

    /** Takes cells, or objects that stand for their text. */
    void add(Object... cells) {
        rows.add(Stream.of(cells)
                .map(cell -> cell instanceof Cell made ? made : new Cell(cell.toString(), cell.toString()))
                .toList());
    }

    /** Adds a sentence that follows the rows. */
    void note(String sentence) {
        notes.add(sentence);
    }

    long count(Cell verdict) {
        return rows.stream().flatMap(List::stream).filter(verdict::equals).count();
    }

    List<Map<String, Object>> objects() {
        List<Map<String, Object>> objects = new ArrayList<>();
        for (List<Cell> row : rows) {
            Map<String, Object> object = new LinkedHashMap<>();
            for (int i = 0; i < keys.size(); i++) {
                if (!row.get(i).equals(Cell.NONE)) {
                    object.put(keys.get(i), row.get(i).value());
                }
            }
            objects.add(object);
        }
        return objects;
    }

    String toText() {
        Listing listing = new Listing(shown(headings)
                .map(heading -> heading.toLowerCase(Locale.ROOT).replaceAll(",? ", "-"))
                .toArray(String[]::new));
        rows.forEach(row -> listing.add(shown(row).map(Cell::text).toArray()));
        return Stream.concat(Stream.of(title, listing.toTable()), notes.stream())
                .collect(Collectors.joining("\n", "", "\n"));
    }

    String toMarkdown() {
        StringBuilder text = new StringBuilder();
        text.append(line(shown(headings))).append(line(shown(headings).map(_ -> "---")));
        for (List<Cell> row : rows) {
            text.append(line(shown(row).map(cell -> cell.bold() ? "**" + cell.text() + "**" : cell.text())));
        }
        notes.forEach(note -> text.append('\n').append(note).append('\n'));
        return text.toString();
    }

    /** Leaves out the columns that have no heading or no figure. */
    private <T> Stream<T> shown(List<T> row) {
        return IntStream.range(0, row.size())
                .filter(i -> !headings.get(i).isEmpty()
                        && rows.stream().anyMatch(cells -> !cells.get(i).equals(Cell.NONE)))
                .mapToObj(row::get);
    }

    private static String line(Stream<String> cells) {
        return cells.map(cell -> cell.replace("|", "\\|")).collect(Collectors.joining(" | ", "| ", " |\n"));
    }
}
