package dev.yonder.promise;

import static org.junit.jupiter.api.Assertions.assertTrue;

import aQute.bnd.osgi.Jar;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Run by {@code bundles/baseline}, which builds the release and names its folder. */
class ReleaseComparison {
    @ParameterizedTest
    @EnumSource
    void keepsWhatWasReleased(PublicBundles bundle) throws Exception {
        Path classes = Path.of(
                Objects.requireNonNull(System.getProperty("yonder.released"), "run bundles/baseline COMMIT"),
                "bundles",
                bundle.name().toLowerCase(Locale.ROOT),
                "target/classes");
        try (Jar newer = bundle.open();
                Jar released = new Jar(classes.toFile())) {
            List<String> complaints =
                    Baselines.complaints(newer, released, Files.readString(Path.of("../../CHANGELOG.md")));
            assertTrue(complaints.isEmpty(), () -> String.join("\n", complaints) + "\n");
        }
    }
}
