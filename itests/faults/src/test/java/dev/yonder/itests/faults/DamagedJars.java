package dev.yonder.itests.faults;

import static java.lang.constant.ConstantDescs.CD_String;
import static java.lang.constant.ConstantDescs.CD_void;
import static java.lang.constant.ConstantDescs.INIT_NAME;

import dev.yonder.harness.Checkout;
import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeModel;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;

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
        return rewrite(
                whole("transport-tcp"),
                "TcpEndpoint$TcpLink",
                "write",
                code -> code.new_(failure)
                        .dup()
                        .ldc(text)
                        .invokespecial(failure, INIT_NAME, MethodTypeDesc.of(CD_void, CD_String))
                        .athrow());
    }

    /** Gives the transport in a TCP jar another name. */
    static Path rename(Path jar, String name) throws IOException {
        return rewrite(jar, "TcpTransport", "name", code -> code.ldc(name).areturn());
    }

    private static Path rewrite(Path jar, String className, String methodName, Consumer<CodeBuilder> body)
            throws IOException {
        ClassTransform change = ClassTransform.transformingMethods(
                method -> method.methodName().equalsString(methodName), (method, part) -> {
                    if (part instanceof CodeModel) {
                        method.withCode(body);
                    } else {
                        method.with(part);
                    }
                });
        try (FileSystem entries = FileSystems.newFileSystem(jar)) {
            Path file = entries.getPath("dev/yonder/transport/tcp/" + className + ".class");
            Files.write(file, ClassFile.of().transformClass(ClassFile.of().parse(file), change));
        }
        return jar;
    }
}
