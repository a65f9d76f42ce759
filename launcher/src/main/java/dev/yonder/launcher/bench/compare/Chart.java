package dev.yonder.launcher.bench.compare;

import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.function.DoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Curves over sizes, in panels side by side, as SVG. Both axes are logarithmic. It paints its own background, so it reads
 * on any page.
 *
 * @param fileName without a folder
 * @param title what it shows
 * @param label the text for a power of ten on the vertical axis
 * @param sizes the bytes at each point: rising powers of two
 * @param panels each with its own vertical range
 */
record Chart(String fileName, String title, DoubleFunction<String> label, List<Integer> sizes, List<Panel> panels) {
    private static final int PANEL_WIDTH = 460;
    private static final int HEIGHT = 440;
    private static final int LEFT = 82;
    private static final int PLOT_WIDTH = 350;
    private static final int TOP = 64;
    private static final int BOTTOM = 330;
    private static final String STYLE = """
            <style>
            text { font: 13px sans-serif; fill: #1f2328 } .title { font-size: 16px; font-weight: bold }
            .page { fill: #ffffff; stroke: #d0d7de } .grid { stroke: #d0d7de } .faint { stroke: #eef1f4 }
            polyline { fill: none; stroke-width: 2.2; stroke-linejoin: round }
            .yonder { stroke: #0b6fd6 } .ring { stroke: #12996b } .peer { stroke: #e0620d } .dashed { stroke-dasharray: 6 4 }
            @media (prefers-color-scheme: dark) {
              text { fill: #e6edf3 } .page { fill: #0d1117; stroke: #3d444d } .grid { stroke: #3d444d } .faint { stroke: #1b212a }
              .yonder { stroke: #58a6ff } .ring { stroke: #3fd39b } .peer { stroke: #ff9a4d }
            }
            </style>
            """;

    record Panel(String title, List<Curve> curves) {}

    /** The style is {@code yonder}, {@code ring} or {@code peer}, and perhaps {@code dashed}. Values are above 0. */
    record Curve(String name, String style, List<Double> values) {}

    String toSvg() {
        int width = PANEL_WIDTH * panels.size();
        StringBuilder svg = new StringBuilder();
        add(
                svg,
                "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %1$d %2$d'>",
                width,
                HEIGHT);
        add(svg, "<title>%s</title>", title);
        svg.append(STYLE);
        add(svg, "<rect class='page' x='0.5' y='0.5' width='%d' height='%d' rx='6'/>", width - 1, HEIGHT - 1);
        add(svg, "<text class='title' x='%d' y='26' text-anchor='middle'>%s</text>", width / 2, title);
        for (int i = 0; i < panels.size(); i++) {
            add(svg, "<g transform='translate(%d)'>", i * PANEL_WIDTH + LEFT);
            draw(svg, panels.get(i));
            add(svg, "</g>");
        }
        return svg.append("</svg>\n").toString();
    }

    private void draw(StringBuilder svg, Panel panel) {
        DoubleSummaryStatistics range = panel.curves.stream()
                .flatMap(curve -> curve.values.stream())
                .mapToDouble(Math::log10)
                .summaryStatistics();
        int low = (int) Math.floor(range.getMin());
        int high = Math.max(low + 1, (int) Math.ceil(range.getMax()));
        add(svg, "<text x='%d' y='%d' text-anchor='middle'>%s</text>", PLOT_WIDTH / 2, TOP - 10, panel.title);
        drawAxes(svg, low, high);
        for (int i = 0; i < panel.curves.size(); i++) {
            Curve curve = panel.curves.get(i);
            String points = IntStream.range(0, sizes.size())
                    .mapToObj(at -> String.format(
                            Locale.ROOT, "%.1f,%.1f", x(sizes.get(at)), y(curve.values.get(at), low, high)))
                    .collect(Collectors.joining(" "));
            add(svg, "<polyline class='%s' points='%s'/>", curve.style, points);
            int x = i % 2 * 200 - 40;
            int y = BOTTOM + 58 + i / 2 * 18;
            add(svg, "<polyline class='%s' points='%d,%d %d,%3$d'/>", curve.style, x, y, x + 26);
            add(svg, "<text x='%d' y='%d'>%s</text>", x + 32, y + 4, curve.name);
        }
    }

    private void drawAxes(StringBuilder svg, int low, int high) {
        String horizontal = "<line class='%s' x2='%d' y1='%.1f' y2='%3$.1f'/>";
        for (int power = low; power <= high; power++) {
            double value = Math.pow(10, power);
            for (int times = 2; power < high && times < 10; times++) {
                add(svg, horizontal, "faint", PLOT_WIDTH, y(times * value, low, high));
            }
            double y = y(value, low, high);
            add(svg, horizontal, "grid", PLOT_WIDTH, y);
            add(svg, "<text x='-6' y='%.1f' text-anchor='end'>%s</text>", y + 4, label.apply(value));
        }
        // From the largest size down, so that it has a mark.
        for (int bytes = sizes.getLast(); bytes >= sizes.getFirst(); bytes /= 16) {
            drawSize(svg, bytes);
        }
        drawSize(svg, sizes.getFirst());
        add(svg, "<text x='%d' y='%d' text-anchor='middle'>Size of each operation</text>", PLOT_WIDTH / 2, BOTTOM + 37);
    }

    private void drawSize(StringBuilder svg, int bytes) {
        add(svg, "<line class='grid' x1='%.1f' x2='%1$.1f' y1='%d' y2='%d'/>", x(bytes), TOP, BOTTOM + 4);
        add(
                svg,
                "<text x='%.1f' y='%d' text-anchor='middle'>%s</text>",
                x(bytes),
                BOTTOM + 18,
                Cell.size(bytes).text());
    }

    private double x(int bytes) {
        double first = sizes.getFirst();
        return PLOT_WIDTH * Math.log(bytes / first) / Math.log(sizes.getLast() / first);
    }

    private static double y(double value, int low, int high) {
        return BOTTOM - (BOTTOM - TOP) * (Math.log10(value) - low) / (high - low);
    }

    @SuppressWarnings("AnnotateFormatMethod") // The annotation is Error Prone's own, which is not on the class path.
    private static void add(StringBuilder svg, String format, Object... values) {
        svg.append(String.format(Locale.ROOT, format, values)).append('\n');
    }
}
