package dev.yonder.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.yonder.ReduceOp;
import dev.yonder.Yonder;
import dev.yonder.benchmarks.SwapPlan.Swap;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The swap benchmark proves something only if its checks can fail. */
class SwapChecksTest {
    private static final Yonder YONDER = Yonder.join();

    /** Stands between the load and its window. */
    private interface Fault {
        Object apply(String method, List<Object> arguments, Callable<Object> call) throws Exception;
    }

    @AfterAll
    static void leave() {
        YONDER.close();
    }

    @Test
    void shouldPassAFaithfulWindow() {
        assertThat(runLoad((_, _, call) -> call.call())).isEqualTo(3);
    }

    @ParameterizedTest
    @ValueSource(strings = {"put", "accumulate"})
    void shouldNoticeALoss(String lost) {
        assertNoticed((method, _, call) -> method.equals(lost) ? null : call.call());
    }

    @ParameterizedTest
    @ValueSource(strings = {"accumulate", "fetchIntegerAsync"})
    void shouldNoticeARepeat(String repeated) {
        assertNoticed((method, _, call) -> {
            if (method.equals(repeated)) {
                call.call();
            }
            return call.call();
        });
    }

    @Test
    void shouldNoticeAccumulatesOutOfOrder() {
        List<Callable<Object>> late = new ArrayList<>();
        assertNoticed((method, arguments, call) -> {
            if (arguments.contains(ReduceOp.PRODUCT)) {
                late.add(call);
                return null;
            }
            if (method.equals("flush")) {
                late.removeFirst().call();
            }
            return call.call();
        });
    }

    @Test
    void shouldNoticeEachKindOfLeak(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("leaked"), "text");
        CompletableFuture<Void> done = new CompletableFuture<>();
        Census start = Census.take();
        try (URLClassLoader loader = new URLClassLoader(new URL[0]);
                FileChannel channel = FileChannel.open(file);
                Arena arena = Arena.ofConfined()) {
            Object _ = Proxy.newProxyInstance(loader, new Class<?>[] {Runnable.class}, (_, _, _) -> null);
            channel.map(FileChannel.MapMode.READ_ONLY, 0, 4, arena);
            Thread.ofPlatform().name("leaked").start(done::join);

            assertThat(Census.take().growthSince(start))
                    .matches("class loaders grew .*URLClassLoader.*; descriptors grew .*leaked.*"
                            + "; mappings grew .*leaked.*; threads grew .*leaked.*");
        } finally {
            done.complete(null);
        }
    }

    @Test
    void shouldPlanTheSameSwapsForASeedAndRestoreWhatTheyStop() {
        for (int count = 1; count < 200; count++) {
            List<Swap> plan = SwapPlan.of(count, count, 4);
            assertThat(plan).hasSize(count).isEqualTo(SwapPlan.of(count, count, 4));
            assertThat(placesOf("start", plan)).containsExactlyInAnyOrderElementsOf(placesOf("stop", plan));
        }
    }

    private static List<String> placesOf(String action, List<Swap> plan) {
        return plan.stream()
                .filter(swap -> swap.actions().contains(action))
                .map(swap -> swap.bundle() + swap.rank())
                .toList();
    }

    private static void assertNoticed(Fault fault) {
        assertThatIllegalStateException()
                .isThrownBy(() -> runLoad(fault))
                .withMessageContaining("lost, repeated or reordered");
    }

    /** Returns the steps taken. */
    private static long runLoad(Fault fault) {
        try (Arena arena = YONDER.newArena();
                Window data = Window.allocate(YONDER.world(), CheckedLoad.dataBytes(1));
                Window locked = Window.allocate(YONDER.world(), Long.BYTES);
                Epoch _ = data.lockAll()) {
            Window faulty = (Window) Proxy.newProxyInstance(
                    Window.class.getClassLoader(),
                    new Class<?>[] {Window.class},
                    (_, method, arguments) -> fault.apply(
                            method.getName(),
                            arguments == null ? List.of() : Arrays.asList(arguments),
                            () -> method.invoke(data, arguments)));
            CheckedLoad load = new CheckedLoad(faulty, locked, arena, 1);
            for (int i = 0; i < 3; i++) {
                load.step();
            }
            load.checkTotals();
            return load.steps();
        }
    }
}
