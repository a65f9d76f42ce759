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

/** bnd's baseline check, made stricter: no version number excuses a break. Only the changelog does, by naming the member. */
final class Baselines {
    private Baselines() {}

    /** Returns a complaint for each public package that has broken, or has grown without a new version. */
    static List<String> complaints(Jar newer, Jar released) throws Exception {
        return complaints(newer, released, "");
    }

    /** As the other, but lets the members break that the changelog's unreleased part names as {@code `Type.member`}. */
    static List<String> complaints(Jar newer, Jar released, String changelog) throws Exception {
        String unreleased = Stream.of(changelog.split("(?m)^## ", -1))
                .filter(part -> part.startsWith("Unreleased"))
                .findAny()
                .orElse("");
        try (Processor reporter = new Processor()) {
            return new Baseline(reporter, new DiffPluginImpl())
                    .baseline(newer, released, new Instructions("!" + PublicBundles.INTERNAL + ",*")).stream()
                            .filter(info -> breaks(info.packageDiff) ? !isListed(info, unreleased) : info.mismatch)
                            .map(Baselines::complaint)
                            .sorted()
                            .toList();
        }
    }

    /** Says whether the package has a new version, and the text names every member that has broken in it. */
    private static boolean isListed(Baseline.Info info, String text) {
        return info.packageDiff.getDelta() != Delta.REMOVED
                && info.newerVersion.compareTo(info.olderVersion) > 0
                && info.packageDiff.getChildren().stream()
                        .filter(type -> type.getType() != Type.VERSION && type.getType() != Type.ANNOTATED)
                        .flatMap(Baselines::brokenNames)
                        .allMatch(name -> text.contains("`" + name + "`"));
    }

    /** Returns {@code Type.member} for each broken member, and {@code Type} for a constructor or for a break of the type itself. */
    private static Stream<String> brokenNames(Diff type) {
        String name =
                type.getName().substring(type.getName().lastIndexOf('.') + 1).replace('$', '.');
        if (type.getDelta() == Delta.REMOVED) {
            return Stream.of(name);
        }
        return type.getChildren().stream()
                .filter(member -> type.getDelta() != Delta.ADDED
                        && (member.getDelta() == Delta.MAJOR
                                || member.getDelta() == Delta.REMOVED
                                || changesConstant(member)
                                || (member.getDelta() == Delta.ADDED
                                        && member.get("abstract") != null
                                        && burdensImplementers(type))))
                .map(member -> (member.getType() == Type.METHOD || member.getType() == Type.FIELD)
                                && !member.getName().startsWith("<init>")
                        ? name + "." + member.getName().replaceFirst("\\(.*", "")
                        : name);
    }

    private static boolean breaks(Diff diff) {
        return diff.getDelta() == Delta.MAJOR
                || diff.getDelta() == Delta.REMOVED
                || changesConstant(diff)
                || diff.getChildren().stream().anyMatch(Baselines::burdensImplementers);
    }

    /** bnd lets a constant change, although compiled programs keep its old value. */
    private static boolean changesConstant(Diff diff) {
        return (diff.getType() == Type.CONSTANT && diff.getDelta() == Delta.REMOVED)
                || diff.getChildren().stream().anyMatch(Baselines::changesConstant);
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
