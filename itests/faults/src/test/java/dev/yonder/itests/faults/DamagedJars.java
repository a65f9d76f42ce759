package dev.yonder.itests.faults;

import static java.lang.constant.ConstantDescs.CD_String;
import static java.lang.constant.ConstantDescs.CD_void;
import static java.lang.constant.ConstantDescs.INIT_NAME;

import dev.yonder.harness.Checkout;
import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeModel;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;

/** Copies of the shipped backends' jars, each with one thing wrong. */
record DamagedJars(Path folder) {
    /** Returns a sound copy of a bundle, such as {@code transport-tcp}. */
    Path whole(String bundle) throws IOException {
        Path launcher = Checkout.root().resolve("launcher/target/dist/yonder/lib/yonder-launcher.jar");
        try (FileSystem shipped = FileSystems.newFileSystem(launcher)) {
            return Files.write(
                    Files.createTempFile(folder, bundle, ".jar"),
                    Files.readAllBytes(shipped.getPath("dev/yonder/features/yonder-" + bundle + ".jar")));
        }
    }

    Path withoutClass(String bundle, String className) throws IOException {
        Path jar = whole(bundle);
        try (FileSystem entries = FileSystems.newFileSystem(jar)) {
            Files.delete(entries.getPath(className.replace('.', '/') + ".class"));
        }
        return jar;
    }

    /** Returns a TCP transport whose every write throws an {@link IOException} with this text. */
    Path tcpThatCannotWrite(String text) throws IOException {
        ClassDesc failure = ClassDesc.of(IOException.class.getName());
        ClassTransform damage = ClassTransform.transformingMethods(
                method -> method.methodName().equalsString("write"), (method, part) -> {
                    if (part instanceof CodeModel) {
                        method.withCode(code -> code.new_(failure)
                                .dup()
                                .ldc(text)
                                .invokespecial(failure, INIT_NAME, MethodTypeDesc.of(CD_void, CD_String))
                                .athrow());
                    } else {
                        method.with(part);
                    }
                });
        Path jar = whole("transport-tcp");
        try (FileSystem entries = FileSystems.newFileSystem(jar)) {
            Path link = entries.getPath("dev/yonder/transport/tcp/TcpEndpoint$TcpLink.class");
            Files.write(link, ClassFile.of().transformClass(ClassFile.of().parse(link), damage));
        }
        return jar;
    }
}
