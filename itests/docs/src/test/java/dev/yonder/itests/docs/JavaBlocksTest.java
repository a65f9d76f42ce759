package dev.yonder.itests.docs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Checkout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Compiles each Java block, as statements or as the members of a class. A block may use {@code yonder}, {@code world},
 * and the variables and methods of a comment on the line above it: {@code <!-- given: int target, void solve() -->}.
 */
final class JavaBlocksTest {
    private static final Pattern GIVEN = Pattern.compile("<!-- given: (.*) -->");
    private static final Pattern DECLARATION = Pattern.compile("(?:<[^()]*?>(?= )|\\([^)]*\\)|[^,])++");
    private static final Pattern IMPORT = Pattern.compile("(?m)^(import|package) .*;$");
    private static final Pattern MEMBER =
            Pattern.compile("(?m)^(@|(public|private|protected|static|final class|class|record|interface|void) )");
    private static final List<String> LIBRARIES = List.of(
            "java.io",
            "java.lang.foreign",
            "java.net",
            "java.nio",
            "java.nio.charset",
            "java.nio.file",
            "java.time",
            "java.util",
            "java.util.concurrent",
            "java.util.function",
            "org.osgi.service.component.annotations");

    @Test
    void shouldCompileEveryJavaBlock(@TempDir Path folder) throws IOException {
        String imports = Stream.concat(LIBRARIES.stream(), publicPackages())
                .map(name -> "import " + name + ".*;")
                .collect(Collectors.joining());
        List<Path> sources = new ArrayList<>();
        for (Page page : Page.all()) {
            for (Page.Block block : page.blocks()) {
                if (block.language().equals("java")) {
                    Path source =
                            folder.resolve("" + sources.size(), page.file().getFileName() + ".java");
                    Files.createDirectory(folder.resolve("" + sources.size()));
                    sources.add(Files.writeString(source, wrap(block, "Block" + sources.size(), imports)));
                }
            }
        }

        assertThat(sources).isNotEmpty();
        Mismatches.assertNone(compile(sources, folder));
    }

    /** Keeps each line at the number that it has in its page. */
    private static String wrap(Page.Block block, String name, String imports) {
        Matcher given = GIVEN.matcher(block.above());
        String members = DECLARATION
                .matcher(given.matches() ? given.group(1) : "")
                .results()
                .map(found -> (found.group().contains("(") ? "static native " : "static ") + found.group() + ";")
                .collect(Collectors.joining());
        String ownImports = IMPORT.matcher(block.text())
                .results()
                .filter(line -> line.group(1).equals("import"))
                .map(line -> line.group())
                .collect(Collectors.joining());
        String body = IMPORT.matcher(block.text()).replaceAll("");
        boolean statements = !MEMBER.matcher(body).find();
        return imports + ownImports + "class " + name + " { static Yonder yonder; static Communicator world;"
                + "static class Given {" + members + "static class Shown {"
                + (statements ? "void run() throws Exception {" : "") + "\n".repeat(block.line() - 1)
                + body + (statements ? "\n}" : "\n") + "}}}";
    }

    private static Stream<String> publicPackages() {
        return Stream.of("api", "spi").flatMap(bundle -> {
            Path root = Checkout.root().resolve("bundles/" + bundle + "/src/main/java");
            return ProductClass.filesUnder(root.toString()).stream()
                    .map(file -> root.relativize(file).toString())
                    .filter(path -> !path.contains("internal") && !path.endsWith("-info.java"))
                    .map(path -> path.substring(0, path.lastIndexOf('/')).replace('/', '.'))
                    .distinct();
        });
    }

    static List<String> compile(List<Path> sources, Path output) throws IOException {
        JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
        DiagnosticCollector<JavaFileObject> problems = new DiagnosticCollector<>();
        String classPath = System.getProperty("surefire.test.class.path", System.getProperty("java.class.path"));
        try (StandardJavaFileManager files = javac.getStandardFileManager(null, Locale.ROOT, null)) {
            List<String> options = List.of("-proc:none", "-cp", classPath, "-d", output.toString());
            boolean _ = javac.getTask(null, files, problems, options, null, files.getJavaFileObjectsFromPaths(sources))
                    .call();
        }
        return problems.getDiagnostics().stream()
                .filter(problem -> problem.getKind() == Diagnostic.Kind.ERROR)
                .map(problem -> "%s:%d: %s%s"
                        .formatted(
                                problem.getSource().getName().replaceAll(".*/|\\.java$", ""),
                                problem.getLineNumber(),
                                problem.getMessage(Locale.ROOT)
                                        .replaceAll("\\s+location:.*", "")
                                        .replaceAll("\\s+", " "),
                                problem.getCode().contains("cant.resolve")
                                        ? " (declare a free name above the block: <!-- given: Type name, void method() -->)"
                                        : ""))
                .toList();
    }
}
