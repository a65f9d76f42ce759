package dev.yonder.itests.structure;

import dev.yonder.harness.Checkout;
import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * A module of the product, as it was compiled.
 *
 * @param folder its place below {@code bundles}, as in {@code transport/shm}; or below the root, as in {@code launcher/cli}
 */
record Part(String folder, List<ClassModel> classes) {
    static final Path BUNDLES = Checkout.root().resolve("bundles");

    /** Returns the bundles' folders. */
    static List<String> bundleFolders() throws IOException {
        try (Stream<Path> poms = Files.find(BUNDLES, 3, (file, _) -> file.endsWith("pom.xml"))) {
            return poms.map(pom -> BUNDLES.relativize(pom.getParent()).toString())
                    .filter(folder -> !folder.isEmpty())
                    .sorted()
                    .toList();
        }
    }

    static List<Part> readAll() throws IOException {
        List<Part> parts = new ArrayList<>();
        for (String folder : bundleFolders()) {
            parts.add(read(folder, BUNDLES.resolve(folder)));
        }
        for (String folder : List.of("launcher/embed", "launcher/service", "launcher/cli", "benchmarks")) {
            parts.add(read(folder, Checkout.root().resolve(folder)));
        }
        return parts;
    }

    private static Part read(String folder, Path module) throws IOException {
        List<ClassModel> classes = new ArrayList<>();
        Path own = module.resolve("target/classes/dev/yonder");
        // A bundle that only wraps a library has no sources.
        if (Files.exists(module.resolve("src/main/java"))) {
            try (Stream<Path> files = Files.walk(own)) {
                for (Path file :
                        files.filter(file -> file.toString().endsWith(".class")).toList()) {
                    classes.add(ClassFile.of().parse(file));
                }
            }
        }
        return new Part(folder, classes);
    }

    boolean isBackend() {
        return folder.matches("(transport|storage|dpu|plugins)/.*");
    }

    /** Returns the last name of its folder, which for a backend is the name that users know. */
    String name() {
        return folder.substring(folder.indexOf('/') + 1);
    }
}
