package dev.yonder.console;

import java.io.IOException;
import java.io.InputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.constantpool.MemberRefEntry;
import java.lang.classfile.constantpool.PoolEntry;
import java.net.URL;
import java.util.Collections;
import java.util.Enumeration;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.osgi.framework.Bundle;

/**
 * Finds a class that a bundle's code needs from one of the bundle's own packages, and that is not there. The JVM would find
 * out only when that code first runs, which for an idle backend is long after its update. None of the bundle's code runs.
 */
final class MissingClasses {
    private MissingClasses() {}

    static void check(Bundle bundle) throws IOException {
        Set<String> present = new HashSet<>();
        Map<String, String> usersByNeeded = new TreeMap<>();
        Enumeration<URL> files = bundle.findEntries("/", "*.class", true);
        for (URL file : Collections.list(files == null ? Collections.<URL>emptyEnumeration() : files)) {
            try (InputStream in = file.openStream()) {
                ClassModel type = ClassFile.of().parse(in.readAllBytes());
                String name = type.thisClass().asInternalName();
                if (file.getPath().equals("/" + name + ".class")) {
                    present.add(name);
                    neededBy(type).forEach(needed -> usersByNeeded.putIfAbsent(needed, name));
                }
            } catch (IllegalArgumentException _) {
                // It may be meant for a later JDK alone. If it is needed here, it is reported below.
            }
        }
        Set<String> packages = present.stream().map(MissingClasses::packageOf).collect(Collectors.toSet());
        for (Map.Entry<String, String> use : usersByNeeded.entrySet()) {
            String needed = use.getKey();
            if (!present.contains(needed) && packages.contains(packageOf(needed)) && !canLoad(bundle, needed)) {
                throw new IOException(
                        "the jar lacks the class %s, which %s needs".formatted(dotted(needed), dotted(use.getValue())));
            }
        }
    }

    /** Leaves out the classes that it only names, such as the one that it is nested in. */
    private static Set<String> neededBy(ClassModel type) {
        Set<String> needed = new HashSet<>();
        type.superclass().ifPresent(parent -> needed.add(parent.asInternalName()));
        type.interfaces().forEach(parent -> needed.add(parent.asInternalName()));
        for (PoolEntry entry : type.constantPool()) {
            if (entry instanceof MemberRefEntry member
                    && !member.owner().asSymbol().isArray()) {
                needed.add(member.owner().asInternalName());
            }
        }
        return needed;
    }

    /** An import or an embedded jar may hold the rest of a package. */
    private static boolean canLoad(Bundle bundle, String name) {
        try {
            bundle.loadClass(dotted(name));
            return true;
        } catch (ClassNotFoundException | LinkageError _) {
            return false;
        }
    }

    private static String packageOf(String name) {
        return name.substring(0, name.lastIndexOf('/') + 1);
    }

    private static String dotted(String name) {
        return name.replace('/', '.');
    }
}
