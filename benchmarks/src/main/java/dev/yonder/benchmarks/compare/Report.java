package dev.yonder.benchmarks.compare;

import dev.yonder.launcher.cli.Listing;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Prints tables as they come; or at the end, as one JSON object that has each one's rows under its name. */
final class Report {
    private final boolean json;
    private final List<Page> pages;
    private final List<Table> tables = new ArrayList<>();

    /** Takes the pages that also get the tables. */
    Report(boolean json, List<Page> pages) {
        this.json = json;
        this.pages = pages;
    }

    void add(Table table) throws IOException {
        tables.add(table);
        if (!json) {
            System.out.println(table.toText());
        }
        for (Page page : pages) {
            page.write(table);
        }
    }

    void finish() {
        if (json) {
            Map<String, Object> all = new LinkedHashMap<>();
            tables.forEach(table -> all.put(table.name, table.objects()));
            System.out.println(Listing.toJson(all));
            return;
        }
        long met = tables.stream().mapToLong(table -> table.count(Cell.MET)).sum();
        long missed =
                tables.stream().mapToLong(table -> table.count(Cell.MISSED)).sum();
        if (met + missed > 0) {
            System.out.println("Targets: " + met + " met, " + missed + " missed.");
        }
    }
}
