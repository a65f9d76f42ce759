import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.w3c.dom.Element;
import org.w3c.dom.NodeList;
import org.xml.sax.SAXException;

/** Ends {@code ./verify}. Takes the build's status, perhaps {@code --all}, and then the checks that the script skipped. */
public final class Summary {
    /** How a skip's reason says that no machine can be expected to run the test. */
    private static final Pattern EXCUSED = Pattern.compile("needs (hardware|the UPMEM SDK|a kernel with)");

    private static final Pattern OWN_FRAME = Pattern.compile("dev\\.yonder\\.\\S*\\((\\w+\\.java:\\d+)\\)");

    private final List<String> skips = new ArrayList<>();
    private final List<String> failures = new ArrayList<>();
    private final List<String> stacks = new ArrayList<>();
    private int passed;

    void main(String[] arguments) throws Exception {
        skips.addAll(List.of(arguments).subList(1, arguments.length));
        boolean all = skips.remove("--all");
        try (Stream<Path> files = Files.walk(Path.of("."))) {
            List<Path> reports = files.filter(Summary::isReport).sorted().toList();
            for (Path report : reports) {
                if (report.toString().endsWith(".dump")) {
                    readStacks(report);
                } else {
                    readResults(report);
                }
            }
            for (Path folder : reports.stream().map(Path::getParent).distinct().toList()) {
                readSkips(folder.resolve("open-test-report.xml"));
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
            System.out.println(refused ? "With --all, only what needs hardware, the UPMEM SDK or another kernel may be skipped." : "Nothing was skipped.");
        }
        stacks.forEach(System.out::println);
        System.out.printf("%d passed, %d failed, %d skipped%n", passed, failures.size(), skips.size());
        System.exit(refused || passed == 0 || !failures.isEmpty() ? 1 : 0);
    }

    private static boolean isReport(Path file) {
        return file.toString().matches(".*/target/surefire-reports/(TEST-[^/]*\\.xml|[^/]*\\.dump)");
    }

    private void readResults(Path report) throws Exception {
        for (Element test : elements(parse(report), "testcase")) {
            if (!elements(test, "failure").isEmpty() || !elements(test, "error").isEmpty()) {
                failures.add(test.getAttribute("classname") + " " + test.getAttribute("name"));
            } else if (elements(test, "skipped").isEmpty()) {
                passed++;
            }
        }
    }

    /** Shortens the thread dump of a test JVM that Surefire has killed to a line for each different stack in Yonder. */
    private void readStacks(Path dump) throws IOException {
        String text = Files.readString(dump);
        if (!text.contains("Received SHUTDOWN command")) {
            return;
        }
        failures.add("tests ran past yonder.test.limit; see " + dump);
        Map<String, String> threads = new LinkedHashMap<>();
        for (String thread : text.split("\n(?=\")")) {
            List<String> frames =
                    OWN_FRAME.matcher(thread).results().limit(8).map(frame -> frame.group(1)).toList();
            if (!frames.isEmpty()) {
                threads.putIfAbsent(String.join(" < ", frames), thread.lines().findFirst().orElseThrow().strip());
            }
        }
        threads.forEach((stack, name) -> stacks.add("Killed: " + name + " at " + stack));
    }

    /** Reads JUnit's own report, since Surefire's leaves out a class or a factory whose assumption failed. */
    private void readSkips(Path report) throws Exception {
        Element events;
        try {
            events = parse(report);
        } catch (IOException | SAXException e) {
            failures.add("cannot tell what was skipped, since " + report + " is missing or unfinished");
            return;
        }
        // An engine has no parent, and adds nothing to a name.
        Map<String, String> names = new HashMap<>();
        for (Element start : elements(events, "e:started")) {
            String parent = names.get(start.getAttribute("parentId"));
            names.put(start.getAttribute("id"), parent == null ? "" : (parent + " " + start.getAttribute("name")).strip());
        }
        for (Element end : elements(events, "e:finished")) {
            for (Element result : elements(end, "result")) {
                if (result.getAttribute("status").matches("SKIPPED|ABORTED")) {
                    skips.add(names.get(end.getAttribute("id")) + ": " + reason(result));
                }
            }
        }
    }

    /** A disabled test has a message, and a failed assumption a stack trace. */
    private static String reason(Element result) {
        return result.getTextContent()
                .strip()
                .lines()
                .findFirst()
                .orElse("no reason was given")
                .replaceFirst("^(\\S+Exception: )?(Assumption failed: )?", "");
    }

    private static Element parse(Path file) throws Exception {
        return DocumentBuilderFactory.newInstance().newDocumentBuilder().parse(file.toFile()).getDocumentElement();
    }

    private static List<Element> elements(Element parent, String name) {
        NodeList found = parent.getElementsByTagName(name);
        return IntStream.range(0, found.getLength()).mapToObj(i -> (Element) found.item(i)).toList();
    }
}
