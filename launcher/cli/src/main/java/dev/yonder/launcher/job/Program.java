package dev.yonder.launcher.job;

import dev.yonder.launcher.embed.BundleProgram;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.jar.Manifest;
import java.util.zip.ZipException;

/** A program in the form that a rank starts: a main class, what it adds to the class path, and its first arguments. */
record Program(String mainClass, List<Path> classPath, List<String> arguments) {
    static Program prepare(Path file, List<Path> libraries, boolean preview, Path scratch) throws IOException {
        Usage.requireReadableProgram(file);
        if (file.toString().endsWith(".java")) {
            Path classes = Files.createDirectory(scratch.resolve("classes"));
            return new Program(SourceCompiler.compile(file, libraries, preview, classes), List.of(classes), List.of());
        }
        Attributes headers = headers(file);
        Path jar = file.toAbsolutePath();
        String mainClass = headers.getValue(Attributes.Name.MAIN_CLASS);
        if (mainClass != null) {
            return new Program(mainClass.strip(), List.of(jar), List.of());
        }
        boolean isBundle = headers.getValue("Bundle-SymbolicName") != null;
        Usage.require(isBundle, "cannot run %s: its manifest has neither Main-Class nor Bundle-SymbolicName", file);
        return new Program(BundleProgram.class.getName(), List.of(), List.of(jar.toString()));
    }

    private static Attributes headers(Path file) throws IOException {
        try (JarFile jar = new JarFile(file.toFile())) {
            Manifest manifest = jar.getManifest();
            return manifest == null ? new Attributes() : manifest.getMainAttributes();
        } catch (ZipException e) {
            throw new IllegalArgumentException(
                    "cannot run " + file + ": it is neither a .java file nor a jar (" + e.getMessage() + ")", e);
        }
    }

    /** Splits class paths into entries, and expands {@code FOLDER/*}, which the compiler's API does not. */
    static List<Path> expand(List<String> classPaths) throws IOException {
        List<Path> entries = new ArrayList<>();
        for (String classPath : classPaths) {
            for (String entry : classPath.split(File.pathSeparator, -1)) {
                if (!entry.equals("*") && !entry.endsWith("/*")) {
                    entries.add(Path.of(entry));
                    continue;
                }
                try (var files = Files.list(Path.of(entry.substring(0, entry.length() - 1)))) {
                    files.filter(file -> file.toString().endsWith(".jar"))
                            .sorted()
                            .forEach(entries::add);
                }
            }
        }
        return entries;
    }
}
