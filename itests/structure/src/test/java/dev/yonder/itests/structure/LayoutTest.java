package dev.yonder.itests.structure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Checkout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.jar.JarFile;
import java.util.regex.Pattern;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A bundle's folder gives its name, and its feature brings all that it imports. */
final class LayoutTest {
    private static final Path FEATURES = Checkout.root().resolve("features/target/classes/dev/yonder/features");

    /** The JDK, and the packages that docs/containers.md asks of a container. */
    private static final String FROM_CONTAINER =
            "(javax|jdk)\\..*|org\\.osgi\\.(framework.*|service\\.cm)|org\\.slf4j.*";

    static List<String> bundles() throws IOException {
        return Part.bundleFolders();
    }

    @ParameterizedTest
    @MethodSource("bundles")
    void shouldBeNamedAfterItsFolderAndShipInAFeature(String folder) throws IOException {
        String name = folder.replace("plugins/", "plugin/").replace('/', '-');

        assertThat(Files.readString(Part.BUNDLES.resolve(folder).resolve("pom.xml")))
                .contains("</parent>\n  <artifactId>yonder-" + name + "</artifactId>");
        assertThat(Files.readString(
                        FEATURES.resolve(folder.matches("plugins/.*|support/slf4j") ? "platform.xml" : "yonder.xml")))
                .containsPattern("mvn:dev.yonder/yonder-" + name + "[/<]");
    }

    static List<String> features() throws IOException {
        return matches(Files.readString(FEATURES.resolve("yonder.xml")), "<feature name=\"([^\"]+)");
    }

    /** Karaf's test installs the features together, where one could lean on another unseen. */
    @ParameterizedTest
    @MethodSource("features")
    void shouldNeedNoFeatureButThoseThatItNames(String feature) throws IOException {
        Set<String> missing = new TreeSet<>();
        Set<String> exported = new TreeSet<>();
        for (String bundle : bundlesOf(feature)) {
            exported.addAll(packages(bundle, "Export-Package"));
            if (bundle.startsWith("yonder-")) {
                missing.addAll(packages(bundle, "Import-Package"));
            }
        }
        assertThat(missing).contains("dev.yonder");

        missing.removeAll(exported);

        assertThat(missing).allMatch(name -> name.matches(FROM_CONTAINER), "is the container's");
    }

    private static List<String> bundlesOf(String feature) throws IOException {
        String body = matches(
                        Files.readString(FEATURES.resolve("yonder.xml")),
                        "(?s)<feature name=\"" + feature + "\"(.*?)\n  </feature>")
                .getFirst();
        List<String> bundles = new ArrayList<>(matches(body, "mvn:[^/]+/([^/]+)/"));
        for (String needed : matches(body, "<feature>([^<]+)")) {
            bundles.addAll(bundlesOf(needed));
        }
        return bundles;
    }

    /** Returns the packages of a header, but for the optional ones. */
    static List<String> packages(String bundle, String header) throws IOException {
        try (JarFile jar = new JarFile(FEATURES.resolve(bundle + ".jar").toFile())) {
            String clauses = jar.getManifest().getMainAttributes().getValue(header);
            return matches(clauses == null ? "" : clauses, "((?:[^,\"]++|\"[^\"]*\")++)").stream()
                    .filter(clause -> !clause.matches(".*resolution:=\"?optional.*"))
                    .map(clause -> clause.split(";", 2)[0].strip())
                    .toList();
        }
    }

    private static List<String> matches(String text, String pattern) {
        return Pattern.compile(pattern)
                .matcher(text)
                .results()
                .map(match -> match.group(1))
                .toList();
    }
}
