package dev.yonder.itests.structure;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.classfile.ClassModel;
import java.lang.classfile.constantpool.MemberRefEntry;
import java.lang.reflect.AccessFlag;
import java.util.List;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The core has one exported package, and jobs, worker connections and domains share one mesh, detector and handshake. */
final class OneMeshTest {
    private static List<Part> parts;

    @BeforeAll
    static void readProduct() throws IOException {
        parts = Part.readAll();
    }

    @Test
    void shouldExportOneSmallCorePackage() throws IOException {
        assertThat(LayoutTest.packages("yonder-core", "Export-Package")).containsExactly("dev.yonder.core");
        assertThat(classes()
                        .filter(type -> type.flags().has(AccessFlag.PUBLIC))
                        .map(OneMeshTest::nameOf)
                        .filter(name -> name.matches("dev/yonder/core/\\w+")))
                .contains("dev/yonder/core/Mesh")
                .hasSizeLessThanOrEqualTo(16);
    }

    @Test
    void shouldAssembleRoutesAndProgressInOnePlace() {
        assertThat(usersOf("dev/yonder/core/route/Routes", "<init>")).containsExactly("LocalMesh");
        assertThat(usersOf("dev/yonder/core/progress/ProgressEngine", "start")).containsExactly("Rank");
    }

    @Test
    void shouldHaveOneFailureDetector() {
        assertThat(usersOf("dev/yonder/core/member/PeerTable", "mark(Failed|Ended)"))
                .containsExactly("FailureDetector");
        assertThat(usersOf("dev/yonder/core/failure/FailureDetector", "<init>")).containsExactly("LocalMesh");
        assertThat(usersOf("dev/yonder/.*/ProcessWatch", "open")).containsExactly("PidfdProcesses");
    }

    @Test
    void shouldHaveOneHandshake() {
        assertThat(usersOf("javax/crypto/Mac", ".*")).containsExactly("JobKey");
        assertThat(usersOf("dev/yonder/control/JobKey", "sign")).containsExactly("Handshake");
    }

    @Test
    void shouldGiveTheDetectorAndTheLinkProtocolNoClockOrSocketOfTheirOwn() {
        List<String> simulated = classes()
                .map(OneMeshTest::nameOf)
                .filter(name -> name.matches("dev/yonder/core/(failure|link)/.*"))
                .map(OneMeshTest::simpleName)
                .toList();

        assertThat(usersOf("java/lang/System", "nanoTime|currentTimeMillis")).doesNotContainAnyElementsOf(simulated);
        assertThat(usersOf(
                        "java/net/.*Socket|java/nio/channels/.*|dev/yonder/linux/.*|dev/yonder/control/ControlChannel",
                        ".*"))
                .doesNotContainAnyElementsOf(simulated);
    }

    /** Returns the simple names of the classes that use a member of another class. Both arguments are patterns. */
    private static List<String> usersOf(String owner, String member) {
        return classes()
                .filter(type -> !nameOf(type).matches(owner))
                .filter(type -> StreamSupport.stream(type.constantPool().spliterator(), false)
                        .anyMatch(entry -> entry instanceof MemberRefEntry used
                                && used.owner().asInternalName().matches(owner)
                                && used.name().stringValue().matches(member)))
                .map(type -> simpleName(nameOf(type)))
                .distinct()
                .toList();
    }

    private static Stream<ClassModel> classes() {
        return parts.stream().flatMap(part -> part.classes().stream());
    }

    private static String nameOf(ClassModel type) {
        return type.thisClass().asInternalName();
    }

    private static String simpleName(String name) {
        return name.replaceAll(".*/|\\$.*", "");
    }
}
