package dev.yonder.containers;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassHierarchyResolver;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeTransform;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Replaces a jar's calls of {@code Subject.getSubject}, which throws from JDK 24 on, by {@code Subject.current}. */
final class SubjectPatch {
    private static final ClassDesc SUBJECT = ClassDesc.of("javax.security.auth.Subject");

    private static final CodeTransform CURRENT = (code, element) -> {
        if (element instanceof InvokeInstruction call
                && call.owner().asSymbol().equals(SUBJECT)
                && call.name().equalsString("getSubject")) {
            code.pop().invokestatic(SUBJECT, "current", MethodTypeDesc.of(SUBJECT));
        } else {
            code.with(element);
        }
    };

    private SubjectPatch() {}

    static void apply(Path jar) throws IOException {
        // The frames are worked out again, without the classes that they name.
        ClassFile files =
                ClassFile.of(ClassFile.ClassHierarchyResolverOption.of(ClassHierarchyResolver.defaultResolver()
                        .orElse(_ -> ClassHierarchyResolver.ClassHierarchyInfo.ofInterface())));
        try (FileSystem entries = FileSystems.newFileSystem(jar);
                Stream<Path> all = Files.walk(entries.getPath("/org/apache/karaf"))) {
            for (Path file : all.filter(Files::isRegularFile).toList()) {
                byte[] bytes = Files.readAllBytes(file);
                if (new String(bytes, ISO_8859_1).contains("getSubject")) {
                    Files.write(
                            file,
                            files.transformClass(files.parse(bytes), ClassTransform.transformingMethodBodies(CURRENT)));
                }
            }
        }
    }
}
