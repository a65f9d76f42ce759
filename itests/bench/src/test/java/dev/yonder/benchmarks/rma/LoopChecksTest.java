package dev.yonder.benchmarks.rma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatNoException;

import dev.yonder.Communicator;
import dev.yonder.Yonder;
import dev.yonder.benchmarks.rma.Workload.Kind;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Proxy;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** A time means something only if the loop that gave it would notice work that was left out. */
class LoopChecksTest {
    private static final int BYTES = 64;
    private static final int STEPS = 100;

    @AutoClose
    private static final Yonder YONDER = Yonder.join();

    @ParameterizedTest
    @MethodSource("windowKinds")
    void shouldPassAFaithfulWindow(Kind kind) {
        assertThatNoException().isThrownBy(() -> run(kind, window -> window));
    }

    @ParameterizedTest
    @MethodSource("windowKinds")
    void shouldNoticeOneLostOperation(Kind kind) {
        int[] left = {STEPS * workload(kind).operationsPerStep()};
        assertNoticed(kind, window -> (Window) Proxy.newProxyInstance(
                Window.class.getClassLoader(), new Class<?>[] {Window.class}, (_, method, arguments) -> {
                    if (!method.getName().matches("put|get|fetch.*|compare.*|accumulate") || --left[0] != 0) {
                        return method.invoke(window, arguments);
                    }
                    return method.getReturnType() == long.class ? (Object) (STEPS - 1L) : null;
                }));
    }

    @ParameterizedTest
    @EnumSource(names = {"PUT", "GET", "PUT_MIXED", "GET_MIXED", "PUT_MANY", "ACCUMULATE"})
    void shouldNoticeTransfersThatAreCutShort(Kind kind) {
        assertNoticed(kind, window -> (Window) Proxy.newProxyInstance(
                Window.class.getClassLoader(), new Class<?>[] {Window.class}, (_, method, arguments) -> {
                    if (arguments != null && arguments[0] instanceof MemorySegment buffer) {
                        arguments[0] =
                                buffer.asSlice(0, buffer.byteSize() - (kind == Kind.ACCUMULATE ? Double.BYTES : 1));
                    }
                    return method.invoke(window, arguments);
                }));
    }

    @Test
    void shouldCountEveryStepOfATimedRun() {
        Trial floor = new MemoryFloor(workload(Kind.FETCH_ADD));
        Loop loop = floor.loops().getFirst();
        loop.runFor(7, 1, 100_000);

        assertThat(loop.steps()).isEqualTo(7 * loop.lastBatches());
        assertThat(loop.samples().sum()).isEqualTo(loop.lastNanos()).isGreaterThanOrEqualTo(100_000);
        floor.finish();
    }

    @ParameterizedTest
    @EnumSource(names = {"ALLREDUCE", "ALLTOALL"})
    void shouldNoticeACollectiveThatMovesOnlyItsStamp(Kind kind) {
        Communicator idle = (Communicator) Proxy.newProxyInstance(
                Communicator.class.getClassLoader(), new Class<?>[] {Communicator.class}, (_, method, arguments) -> {
                    if (arguments == null) {
                        return method.invoke(YONDER.world());
                    }
                    MemorySegment.copy((MemorySegment) arguments[0], 0, (MemorySegment) arguments[1], 0, Double.BYTES);
                    return null;
                });
        CollectiveLoop loop = new CollectiveLoop(idle, workload(kind));
        loop.runFor(STEPS, 1, 0);

        assertThatIllegalStateException().isThrownBy(loop::finish).withMessageContaining("in place of");
    }

    static Stream<Kind> windowKinds() {
        return Stream.of(Kind.values()).filter(Kind::needsWindow);
    }

    private static void assertNoticed(Kind kind, UnaryOperator<Window> fault) {
        assertThatIllegalStateException().isThrownBy(() -> run(kind, fault)).withMessageContaining("in place of");
    }

    private static Workload workload(Kind kind) {
        return Workload.of(kind, kind == Kind.FETCH_ADD || kind == Kind.COMPARE_SWAP ? Long.BYTES : BYTES);
    }

    private static void run(Kind kind, UnaryOperator<Window> fault) {
        Workload workload = workload(kind);
        try (Arena arena = YONDER.newArena();
                Window window = Window.allocate(YONDER.world(), workload.span());
                Epoch _ = kind.opensOwnEpochs() ? null : window.lockAll()) {
            workload.prepareTarget(window.memory());
            Loop loop = new WindowLoop(workload, fault.apply(window), arena, 0, 0);
            loop.runFor(STEPS, 1, 0);
            loop.check();
            workload.checkTarget(window.memory(), loop.steps());
        }
    }
}
