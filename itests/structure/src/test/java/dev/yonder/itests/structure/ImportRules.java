package dev.yonder.itests.structure;

import java.lang.classfile.ClassModel;
import java.lang.classfile.constantpool.ClassEntry;
import java.lang.classfile.constantpool.PoolEntry;
import java.lang.classfile.constantpool.StringEntry;
import java.lang.classfile.constantpool.Utf8Entry;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The import rules of docs/architecture.md, over every class that a class file names. */
final class ImportRules {
    /** Who may use which other parts, and which libraries. The first line that matches a part's folder counts. */
    private static final List<Rule> RULES = List.of(
            new Rule("api", "", ""),
            new Rule("spi", "api", ""),
            new Rule(
                    "core",
                    "api|spi|support/(linux|control|counters|settings)",
                    "com/lmax|org/agrona|org/osgi|org/slf4j"),
            new Rule(
                    "services/.*",
                    "api|spi|core|support/(linux|control|counters|settings)",
                    "org/agrona|org/osgi|org/slf4j"),
            new Rule("(transport|storage|dpu|plugins)/.*", "api|spi|support/linux", "org/slf4j"),
            new Rule(
                    "support/console",
                    "api|spi|support/(control|settings)",
                    "org/apache/(felix|karaf)|org/osgi|org/slf4j"),
            new Rule("support/counters", "", "org/agrona"),
            new Rule("support/prometheus", "support/(counters|settings)", "io/prometheus|org/slf4j"),
            new Rule("support/slf4j", "", "org/osgi|org/slf4j"),
            new Rule("support/pmix", "api|spi|support/(control|settings)", ""),
            new Rule("support/control", "api|spi|support/settings", ""),
            new Rule("support/settings", "api|spi", ""),
            new Rule("support/.*", "", ""),
            new Rule("launcher/embed", "api|spi|support/(control|settings)", "org/apache/felix|org/osgi|org/slf4j"),
            new Rule("launcher/service", "api|spi|support/(control|settings)|launcher/embed", "org/osgi"),
            new Rule(
                    "launcher/cli",
                    "api|spi|support/(control|counters|settings)|launcher/(embed|service)",
                    "org/osgi|picocli|com/google/gson"),
            new Rule(
                    "benchmarks",
                    "api|spi|support/(control|settings)|launcher/(embed|cli)",
                    "org/osgi|picocli|org/HdrHistogram|redis/clients"));

    /** The JDK, and annotations that nothing needs at run time. */
    private static final Pattern FOR_ALL = Pattern.compile(
            "(java|javax|jdk|com/sun|org/xml/sax|org/w3c/dom|org/jspecify|org/osgi/annotation|org/osgi/service/component/annotations)/.*");

    private static final Pattern SERIALISATION = Pattern.compile("java/io/Object(In|Out)putStream");

    /** A class within a descriptor or a generic signature. */
    private static final Pattern NAMED_TYPE = Pattern.compile("L([a-z]\\w*(?:/[\\w$]+)+)[;<]");

    private record Rule(String folder, String parts, String libraries) {}

    private final List<Part> parts;
    private final Map<String, Set<String>> foldersOfClass = new HashMap<>();

    ImportRules(List<Part> parts) {
        this.parts = parts;
        for (Part part : parts) {
            for (ClassModel type : part.classes()) {
                foldersOfClass
                        .computeIfAbsent(nameOf(type), _ -> new TreeSet<>())
                        .add(part.folder());
            }
        }
    }

    /** Returns one line for each way in which the part breaks a rule. */
    List<String> violationsOf(Part part) {
        Optional<Rule> rule = RULES.stream()
                .filter(each -> part.folder().matches(each.folder))
                .findFirst();
        if (rule.isEmpty()) {
            return List.of(part.folder() + " has no rule");
        }
        List<String> violations = new ArrayList<>();
        for (ClassModel type : part.classes()) {
            String user = part.folder() + ": " + nameOf(type);
            for (String used : classesNamedIn(type)) {
                if (!used.equals(nameOf(type)) && !isAllowed(part, rule.get(), used)) {
                    violations.add(user + " uses " + used);
                }
            }
            if (part.folder().matches("core|spi")) {
                backendsNamedIn(type).forEach(text -> violations.add(user + " names the backend " + text));
            }
        }
        return violations;
    }

    private boolean isAllowed(Part user, Rule rule, String used) {
        Set<String> folders = foldersOfClass.get(used);
        if (folders != null) {
            return folders.stream().anyMatch(folder -> folder.equals(user.folder()) || folder.matches(rule.parts));
        }
        return !SERIALISATION.matcher(used).matches()
                && (FOR_ALL.matcher(used).matches() || used.matches("(" + rule.libraries + ")/.*"));
    }

    private static Set<String> classesNamedIn(ClassModel type) {
        Set<String> names = new TreeSet<>();
        for (PoolEntry entry : type.constantPool()) {
            if (entry instanceof ClassEntry named && !named.asInternalName().startsWith("[")) {
                names.add(named.asInternalName());
            } else if (entry instanceof Utf8Entry text) {
                NAMED_TYPE.matcher(text.stringValue()).results().forEach(match -> names.add(match.group(1)));
            }
        }
        return names;
    }

    /** Finds strings such as {@code shm}, {@code transport-shm} and {@code dev.yonder.transport.shm.ShmLink}. */
    private Set<String> backendsNamedIn(ClassModel type) {
        String backends = parts.stream().filter(Part::isBackend).map(Part::name).collect(Collectors.joining("|"));
        Set<String> found = new TreeSet<>();
        for (PoolEntry entry : type.constantPool()) {
            if (entry instanceof StringEntry text
                    && text.stringValue().matches("(\\S*[.-])?(" + backends + ")(\\.\\S*)?")) {
                found.add(text.stringValue());
            }
        }
        return found;
    }

    private static String nameOf(ClassModel type) {
        return type.thisClass().asInternalName();
    }
}
