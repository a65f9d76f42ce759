package dev.yonder.promise;

import static org.assertj.core.api.Assertions.assertThat;

import aQute.bnd.header.Attrs;
import aQute.bnd.osgi.Domain;
import aQute.bnd.osgi.Jar;
import dev.yonder.Request;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.classfile.Attributes;
import java.lang.classfile.ClassFile;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The rules of docs/api.md that the shape of the exported types can show. */
class ExportsTest {
    private static final Pattern TYPE_NAME = Pattern.compile("(?<![\\w.])((?:[a-z]\\w*\\.)+)[A-Z]");
    private static final Map<String, Attrs> PACKAGES = new TreeMap<>();
    private static final List<Class<?>> TYPES = new ArrayList<>();

    @BeforeAll
    static void read() throws Exception {
        for (PublicBundles bundle : PublicBundles.values()) {
            try (Jar jar = bundle.open()) {
                PACKAGES.putAll(Domain.domain(jar.getManifest()).getExportPackage());
                for (String path : jar.getResources().keySet()) {
                    if (path.endsWith(".class")) {
                        addIfPromised(Class.forName(path.replace(".class", "").replace('/', '.')));
                    }
                }
            }
        }
        assertThat(TYPES).contains(Request.class, dev.yonder.spi.JobBackend.Runner.class);
    }

    private static void addIfPromised(Class<?> type) {
        if (isPromised(type.getPackageName()) && isVisible(type.getModifiers())) {
            TYPES.add(type);
        }
    }

    private static boolean isPromised(String packageName) {
        return PACKAGES.containsKey(packageName) && !packageName.equals(PublicBundles.INTERNAL);
    }

    private static boolean isVisible(int modifiers) {
        return Modifier.isPublic(modifiers) || Modifier.isProtected(modifiers);
    }

    private static Stream<Method> methods() {
        return TYPES.stream()
                .flatMap(type -> Stream.of(type.getDeclaredMethods()))
                .filter(method -> isVisible(method.getModifiers()));
    }

    @Test
    void publicPackagesHaveVersionsThatBndChecks() {
        assertThat(PACKAGES).allSatisfy((name, attributes) -> {
            assertThat(attributes.containsKey("x-internal:")).as(name).isEqualTo(!isPromised(name));
            assertThat(attributes.getVersion()).as(name).matches(isPromised(name) ? "1\\.\\d+\\.\\d+" : ".+");
        });
    }

    @Test
    void whatCanBeImplementedSaysByWhom() {
        assertThat(TYPES)
                .filteredOn(type -> !Modifier.isFinal(type.getModifiers()) && !type.isSealed() && !type.isEnum())
                .allSatisfy(type -> assertThat(annotationsOf(type))
                        .as(type.getName())
                        .filteredOn(name -> name.matches("ProviderType|ConsumerType"))
                        .hasSize(1));
    }

    /** Reads the class file, since OSGi's annotations are not kept at run time. */
    private static List<String> annotationsOf(Class<?> type) {
        try (InputStream in = type.getResourceAsStream("/" + type.getName().replace('.', '/') + ".class")) {
            return ClassFile.of()
                    .parse(in.readAllBytes())
                    .findAttribute(Attributes.runtimeInvisibleAnnotations())
                    .stream()
                    .flatMap(attribute -> attribute.annotations().stream())
                    .map(annotation -> annotation.classSymbol().displayName())
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Test
    void signaturesNameOnlyTheJdkAndPublicPackages() {
        List<String> signatures =
                new ArrayList<>(methods().map(Method::toGenericString).toList());
        for (Class<?> type : TYPES) {
            Stream.of(type.getGenericInterfaces()).forEach(parent -> signatures.add(type + " implements " + parent));
            signatures.add(type + " extends " + type.getGenericSuperclass());
            Stream.of(type.getFields()).forEach(field -> signatures.add(field.toGenericString()));
            Stream.of(type.getDeclaredConstructors())
                    .filter(constructor -> isVisible(constructor.getModifiers()))
                    .forEach(constructor -> signatures.add(constructor.toGenericString()));
        }
        assertThat(signatures)
                .filteredOn(signature -> TYPE_NAME
                        .matcher(signature)
                        .results()
                        .map(found -> found.group(1).replaceFirst("\\.$", ""))
                        .anyMatch(name -> !name.startsWith("java.") && !isPromised(name)))
                .isEmpty();
    }

    @Test
    void namesSayWhichCallsGiveARequest() {
        assertThat(methods().filter(method -> method.getReturnType() == Request.class))
                .isNotEmpty()
                .allMatch(method -> method.getName().matches(".*Async|submit"));
        assertThat(methods().filter(method -> method.getName().endsWith("Async")))
                .allMatch(method -> method.getReturnType() == Request.class);
    }

    @Test
    void closingThrowsNothingChecked() {
        assertThat(TYPES)
                .filteredOn(AutoCloseable.class::isAssignableFrom)
                .isNotEmpty()
                .allSatisfy(type -> assertThat(type.getMethod("close").getExceptionTypes())
                        .as(type.getName())
                        .isEmpty());
    }
}
