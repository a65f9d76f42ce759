import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.w3c.dom.Element;
import org.w3c.dom.NodeList;

/** Ends {@code ./verify}. Takes the build's status, perhaps {@code --all}, and then the checks that the script skipped. */
public final class Summary {
    /** How a skip's reason says that no machine can be expected to run the test. */
    private static final Pattern EXCUSED = Pattern.compile("needs (hardware|the UPMEM SDK)");

    private final List<String> skips = new ArrayList<>();
    private final List<String> failures = new ArrayList<>();
    private int passed;

    void main(String[] arguments) throws Exception {
        skips.addAll(List.of(arguments).subList(1, arguments.length));
        boolean all = skips.remove("--all");
        try (Stream<Path> files = Files.walk(Path.of("."))) {
            for (Path report : files.filter(Summary::isReport).sorted().toList()) {
                read(report);
            }
        }
        failures.forEach(test -> System.out.println("Failed: " + test));
        if (!arguments[0].equals("0") && failures.isEmpty()) {
            failures.add("the build");
            System.out.println("Failed: the build or the lint; see above");
        }
        skips.forEach(skip -> System.out.println("Skipped: " + skip));
        boolean refused = all && !skips.stream().allMatch(EXCUSED.asPredicate());
        if (refused || skips.isEmpty()) {
            System.out.println(refused ? "With --all, only what needs hardware or the UPMEM SDK may be skipped." : "Nothing was skipped.");
        }
        System.out.printf("%d passed, %d failed, %d skipped%n", passed, failures.size(), skips.size());
        System.exit(refused || passed == 0 || !failures.isEmpty() ? 1 : 0);
    }

    private static boolean isReport(Path file) {
        return file.toString().matches(".*/target/surefire-reports/TEST-[^/]*\\.xml");
    }

    private void read(Path report) throws Exception {
        NodeList tests = DocumentBuilderFactory.newInstance()
                .newDocumentBuilder()
                .parse(report.toFile())
                .getElementsByTagName("testcase");
        for (int i = 0; i < tests.getLength(); i++) {
            Element test = (Element) tests.item(i);
            String name = test.getAttribute("classname") + " " + test.getAttribute("name");
            if (test.getElementsByTagName("skipped").item(0) instanceof Element skip) {
                skips.add(name + ": " + reason(skip));
            } else if (test.getElementsByTagName("failure").getLength() + test.getElementsByTagName("error").getLength() > 0) {
                failures.add(name);
            } else {
                passed++;
            }
        }
    }

    /** A disabled test has a message, and a failed assumption a stack trace. */
    private static String reason(Element skip) {
        return (skip.getAttribute("message") + "\n" + skip.getTextContent())
                .strip()
                .lines()
                .findFirst()
                .orElse("no reason was given")
                .replaceFirst("^(\\S+Exception: )?(Assumption failed: )?", "");
    }
}
