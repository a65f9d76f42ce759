package dev.yonder.promise;

import aQute.bnd.differ.Baseline;
import aQute.bnd.differ.DiffPluginImpl;
import aQute.bnd.osgi.Instructions;
import aQute.bnd.osgi.Jar;
import aQute.bnd.osgi.Processor;
import aQute.bnd.service.diff.Delta;
import aQute.bnd.service.diff.Diff;
import aQute.bnd.service.diff.Type;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.osgi.annotation.versioning.ConsumerType;

/** bnd's baseline check, made stricter: no version number excuses a break. */
final class Baselines {
    private Baselines() {}

    /** Returns a complaint for each public package that has broken, or has grown without a new version. */
    static List<String> complaints(Jar newer, Jar released) throws Exception {
        try (Processor reporter = new Processor()) {
            return new Baseline(reporter, new DiffPluginImpl())
                    .baseline(newer, released, new Instructions("!" + PublicBundles.INTERNAL + ",*")).stream()
                            .filter(info -> info.mismatch || breaks(info.packageDiff))
                            .map(Baselines::complaint)
                            .sorted()
                            .toList();
        }
    }

    private static boolean breaks(Diff diff) {
        return diff.getDelta() == Delta.MAJOR
                || diff.getDelta() == Delta.REMOVED
                || diff.getChildren().stream().anyMatch(Baselines::burdensImplementers);
    }

    /** bnd 7.2 counts a new abstract method as minor in a class, and in an interface if a default or static one comes first. */
    private static boolean burdensImplementers(Diff type) {
        return type.getDelta() != Delta.ADDED
                && type.get(ConsumerType.class.getName()) != null
                && type.getChildren().stream()
                        .anyMatch(member -> member.getDelta() == Delta.ADDED && member.get("abstract") != null);
    }

    private static String complaint(Baseline.Info info) {
        String verdict = breaks(info.packageDiff)
                ? " breaks its users"
                : " has version " + info.newerVersion + ", but needs " + info.suggestedVersion;
        return changes(info.packageDiff, "")
                .collect(Collectors.joining("\n  ", info.packageName + verdict + ":\n  ", ""));
    }

    private static Stream<String> changes(Diff diff, String owner) {
        if (diff.getType() == Type.VERSION || diff.getDelta() == Delta.UNCHANGED || diff.getDelta() == Delta.IGNORED) {
            return Stream.empty();
        }
        if (diff.getDelta() == Delta.ADDED
                || diff.getDelta() == Delta.REMOVED
                || diff.getChildren().isEmpty()) {
            return Stream.of(diff.getDelta() + " " + diff.getType() + " " + owner + diff.getName());
        }
        String path = diff.getType() == Type.PACKAGE ? "" : owner + diff.getName() + " ";
        return diff.getChildren().stream().flatMap(child -> changes(child, path));
    }
}
