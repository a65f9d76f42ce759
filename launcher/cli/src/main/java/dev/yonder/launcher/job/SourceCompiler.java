package dev.yonder.launcher.job;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.util.JavacTask;
import dev.yonder.launcher.jvm.ClassPath;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.StandardLocation;
import javax.tools.ToolProvider;

/** Compiles a program as {@code java FILE.java} would, with the source files beside it that it uses. */
final class SourceCompiler {
    private SourceCompiler() {}

    /** Returns the main class's name, or throws the compiler's errors. */
    static String compile(Path file, List<Path> libraries, boolean preview, Path classes) throws IOException {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        if (compiler == null) {
            throw new IOException("running " + file + " needs a JDK, and this Java has no compiler");
        }
        List<String> options =
                new ArrayList<>(List.of("-proc:none", "-g", "-d", classes.toString(), "-cp", ClassPath.of(libraries)));
        if (preview) {
            options.addAll(List.of(
                    "--enable-preview", "--source", "" + Runtime.version().feature()));
        }
        List<JavaFileObject> source = List.of(read(file));
        DiagnosticCollector<JavaFileObject> diagnostics = new DiagnosticCollector<>();
        try (StandardJavaFileManager files = compiler.getStandardFileManager(diagnostics, null, UTF_8)) {
            CompilationUnitTree unit = ((JavacTask) compiler.getTask(null, files, _ -> {}, options, null, source))
                    .parse()
                    .iterator()
                    .next();
            String packagePrefix = unit.getPackageName() == null ? "" : unit.getPackageName() + ".";
            files.setLocationFromPaths(StandardLocation.SOURCE_PATH, List.of(sourceRoot(file, packagePrefix)));
            if (!compiler.getTask(null, files, diagnostics, options, null, source)
                    .call()) {
                throw new IOException(file + " does not compile:\n"
                        + diagnostics.getDiagnostics().stream()
                                .filter(diagnostic -> diagnostic.getKind() == Diagnostic.Kind.ERROR)
                                .map(Object::toString)
                                .collect(Collectors.joining("\n")));
            }
            return packagePrefix + mainClass(file, unit);
        }
    }

    private static String mainClass(Path file, CompilationUnitTree unit) {
        List<ClassTree> types = unit.getTypeDecls().stream()
                .filter(ClassTree.class::isInstance)
                .map(ClassTree.class::cast)
                .toList();
        return types.stream()
                .filter(type -> type.getMembers().stream()
                        .anyMatch(member -> member instanceof MethodTree method
                                && method.getName().contentEquals("main")))
                .findFirst()
                .or(() -> types.stream()
                        .filter(type -> type.getExtendsClause() != null)
                        .findFirst())
                .orElseThrow(() -> new IllegalArgumentException("cannot run " + file + ": it has no main method"))
                .getSimpleName()
                .toString();
    }

    private static Path sourceRoot(Path file, String packagePrefix) {
        Path folder = Objects.requireNonNull(file.toAbsolutePath().normalize().getParent());
        String tail = packagePrefix.replace('.', '/');
        String path = folder + "/";
        return path.endsWith("/" + tail) ? Path.of(path.substring(0, path.length() - tail.length())) : folder;
    }

    private static JavaFileObject read(Path file) throws IOException {
        String text;
        try {
            text = Files.readString(file).replaceFirst("^\uFEFF", "");
        } catch (CharacterCodingException e) {
            throw new IOException(file + " is not UTF-8 text; save it as UTF-8", e);
        }
        return new SimpleJavaFileObject(file.toUri(), JavaFileObject.Kind.SOURCE) {
            @Override
            public CharSequence getCharContent(boolean ignoreEncodingErrors) {
                return text;
            }

            @Override
            public boolean isNameCompatible(String simpleName, Kind kind) {
                return !simpleName.endsWith("-info");
            }
        };
    }
}
