package dev.yonder.itests.docs;

import dev.yonder.harness.Checkout;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.classfile.Attributes;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.FieldModel;
import java.lang.classfile.constantpool.PoolEntry;
import java.lang.classfile.constantpool.Utf8Entry;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A compiled class of the bundles or the launcher, read without running it. The benchmarks are left out.
 *
 * @param texts its string literals, and the names that it uses
 * @param numbers its numeric constants by name, private ones included
 */
record ProductClass(Path file, String name, Set<String> texts, Map<String, Long> numbers) {
    static final List<ProductClass> ALL = Stream.of("bundles", "launcher")
            .flatMap(folder -> filesUnder(folder).stream())
            .filter(file -> file.toString().matches(".*/target/classes/dev/yonder/.*\\.class"))
            .map(ProductClass::read)
            .toList();

    static List<Path> filesUnder(String folder) {
        try (Stream<Path> files = Files.walk(Checkout.root().resolve(folder))) {
            return files.filter(Files::isRegularFile).toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static ProductClass read(Path file) {
        ClassModel model;
        try {
            model = ClassFile.of().parse(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        Set<String> texts = new HashSet<>();
        for (PoolEntry entry : model.constantPool()) {
            if (entry instanceof Utf8Entry text) {
                texts.add(text.stringValue());
            }
        }
        Map<String, Long> numbers = new HashMap<>();
        for (FieldModel field : model.fields()) {
            field.findAttribute(Attributes.constantValue()).ifPresent(value -> {
                if (value.constant().constantValue() instanceof Number number) {
                    numbers.put(field.fieldName().stringValue(), number.longValue());
                }
            });
        }
        return new ProductClass(file, model.thisClass().asSymbol().displayName(), texts, numbers);
    }

    boolean isPublicApi() {
        return file.startsWith(Checkout.root().resolve("bundles/api"));
    }
}
