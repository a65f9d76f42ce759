package dev.yonder.launcher.cli;

import com.google.gson.GsonBuilder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Rows that print as an aligned table, or as a JSON array of objects whose keys are the column names. */
public final class Listing {
    private final List<String> columns;
    private final List<List<Object>> rows = new ArrayList<>();

    /** Takes names in camel case: {@code ringOperations} is headed {@code RING-OPERATIONS}. */
    public Listing(String... columns) {
        this.columns = List.of(columns);
    }

    public void add(Object... cells) {
        rows.add(List.of(cells));
    }

    public void print(boolean json) {
        System.out.println(json ? toJson(objects()) : toTable());
    }

    /** Writes records, maps, lists and plain values as one line. */
    public static String toJson(Object value) {
        return new GsonBuilder().disableHtmlEscaping().create().toJson(value);
    }

    public List<Map<String, Object>> objects() {
        return rows.stream()
                .map(row -> {
                    Map<String, Object> object = new LinkedHashMap<>();
                    IntStream.range(0, columns.size()).forEach(i -> object.put(columns.get(i), row.get(i)));
                    return object;
                })
                .toList();
    }

    public String toTable() {
        List<List<String>> lines = new ArrayList<>();
        lines.add(columns.stream()
                .map(name -> name.replaceAll("(?=[A-Z])", "-").toUpperCase(Locale.ROOT))
                .toList());
        rows.forEach(row -> lines.add(row.stream().map(Listing::text).toList()));
        String format = IntStream.range(0, columns.size())
                .mapToObj(i -> (!rows.isEmpty() && rows.getFirst().get(i) instanceof Number ? "%" : "%-")
                        + lines.stream().map(line -> line.get(i).length()).reduce(0, Math::max) + "s")
                .collect(Collectors.joining("  "));
        return lines.stream()
                .map(line -> format.formatted(line.toArray()).stripTrailing())
                .collect(Collectors.joining("\n"));
    }

    private static String text(Object cell) {
        return cell instanceof Boolean flag ? (flag ? "yes" : "no") : cell.toString();
    }
}
