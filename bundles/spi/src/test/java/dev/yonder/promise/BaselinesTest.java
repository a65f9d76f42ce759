package dev.yonder.promise;

import static org.assertj.core.api.Assertions.assertThat;

import aQute.bnd.osgi.EmbeddedResource;
import aQute.bnd.osgi.Jar;
import java.io.InputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.FieldModel;
import java.lang.classfile.MethodModel;
import java.lang.classfile.attribute.ConstantValueAttribute;
import java.util.jar.Attributes;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The baseline check, on copies of the API bundle that lack a method. */
class BaselinesTest {
    private Jar released;
    private Jar newer;

    @BeforeEach
    void open() throws Exception {
        released = PublicBundles.API.open();
        newer = PublicBundles.API.open();
    }

    @AfterEach
    void close() {
        released.close();
        newer.close();
    }

    @Test
    void passesWhenOnlyInternalsChange() throws Exception {
        dropMethod(newer, "internal/WindowFactory", "create");
        assertThat(Baselines.complaints(newer, released)).isEmpty();
    }

    @Test
    void failsOnARemovedMethodWhateverTheVersion() throws Exception {
        dropMethod(newer, "window/Window", "fence");
        setVersion(newer, "dev.yonder.window", "99.0.0");
        assertThat(Baselines.complaints(newer, released))
                .singleElement()
                .asString()
                .contains("dev.yonder.window breaks its users", "REMOVED METHOD dev.yonder.window.Window fence()");
    }

    @Test
    void acceptsOnlyTheBreaksThatTheUnreleasedChangesList() throws Exception {
        dropMethod(newer, "window/Window", "fence");
        dropMethod(newer, "window/Window", "flushAll");
        String both = "`Window.fence` and `Window.flushAll` are gone.\n";
        assertThat(Baselines.complaints(newer, released, "## Unreleased\n" + both))
                .as("with the old version")
                .hasSize(1);

        setVersion(newer, "dev.yonder.window", "99.0.0");
        assertThat(Baselines.complaints(newer, released, "## Unreleased\n" + both))
                .isEmpty();
        assertThat(Baselines.complaints(newer, released, "## Unreleased\n`Window.fence` is gone from `Window`."))
                .hasSize(1);
        assertThat(Baselines.complaints(newer, released, "## Unreleased\n\n## 0.1.0\n" + both))
                .hasSize(1);
    }

    @Test
    void countsAChangedConstantAsABreak() throws Exception {
        transform(released, "handle/Handle", (builder, element) -> {
            if (element instanceof FieldModel field && field.fieldName().equalsString("BYTES")) {
                builder.withField(
                        field.fieldName(),
                        field.fieldType(),
                        copy -> copy.with(field.flags()).with(ConstantValueAttribute.of(1)));
            } else {
                builder.with(element);
            }
        });
        setVersion(newer, "dev.yonder.handle", "99.0.0");

        assertThat(Baselines.complaints(newer, released))
                .singleElement()
                .asString()
                .contains("breaks its users", "BYTES");
        assertThat(Baselines.complaints(newer, released, "## Unreleased\n`Handle.BYTES`"))
                .isEmpty();
    }

    @Test
    void letsAProviderTypeGrowInANewMinorVersion() throws Exception {
        dropMethod(released, "window/Window", "fence");
        setVersion(released, "dev.yonder.window", "1.0.0");
        setVersion(newer, "dev.yonder.window", "1.0.0");
        assertThat(Baselines.complaints(newer, released))
                .singleElement()
                .asString()
                .contains("needs 1.1.0");
        setVersion(newer, "dev.yonder.window", "1.1.0");
        assertThat(Baselines.complaints(newer, released)).isEmpty();
    }

    @Test
    void failsWhenAConsumerTypeGainsAnAbstractMethod() throws Exception {
        dropMethod(released, "offload/Exchange", "index");
        assertThat(Baselines.complaints(newer, released))
                .singleElement()
                .asString()
                .contains("dev.yonder.offload breaks its users", "ADDED METHOD dev.yonder.offload.Exchange index()");
    }

    private static void dropMethod(Jar jar, String type, String method) throws Exception {
        transform(
                jar,
                type,
                ClassTransform.dropping(element -> element instanceof MethodModel model
                        && model.methodName().equalsString(method)));
    }

    private static void transform(Jar jar, String type, ClassTransform change) throws Exception {
        String path = "dev/yonder/" + type + ".class";
        try (InputStream in = jar.getResource(path).openInputStream()) {
            byte[] changed = ClassFile.of().transformClass(ClassFile.of().parse(in.readAllBytes()), change);
            jar.putResource(path, new EmbeddedResource(changed, 0));
        }
    }

    private static void setVersion(Jar jar, String exported, String version) throws Exception {
        Attributes headers = jar.getManifest().getMainAttributes();
        headers.putValue(
                "Export-Package",
                headers.getValue("Export-Package")
                        .replaceFirst(exported + ";version=\"[^\"]*\"", exported + ";version=\"" + version + "\""));
    }
}
