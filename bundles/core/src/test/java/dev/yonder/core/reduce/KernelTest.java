package dev.yonder.core.reduce;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.core.memory.Elements;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Every vector kernel gives what the plain loop does, which the window tests check against a model. */
class KernelTest {
    private static final double[] SPECIAL = {
        0.0, -0.0, 1.0, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, Float.MIN_VALUE, Float.MAX_VALUE
    };
    private static final int BYTES = 1024;

    private final SplittableRandom random = new SplittableRandom(1);

    @BeforeAll
    static void loadModule() {
        assertThat(VectorModule.load()).isTrue();
    }

    @ParameterizedTest
    @EnumSource
    void shouldMatchThePlainLoopInEveryOperation(DataType type) throws ReflectiveOperationException {
        for (ReduceOp op : ReduceOp.values()) {
            if (type.supports(op)) {
                check(
                        type,
                        op,
                        new KernelLoader(type, op, true).newKernel(),
                        Arena.ofAuto().allocate(BYTES + 8));
                Kernel anySegments = new KernelLoader(type, op, false).newKernel();
                check(type, op, anySegments, MemorySegment.ofArray(new byte[BYTES + 8]));
                check(type, op, anySegments, MemorySegment.ofArray(new double[BYTES / 8 + 1]));
            }
        }
    }

    @Test
    void shouldGiveOutAKernelThatStillMatchesOnceItIsCompiled() {
        DataType type = DataType.UINT16;
        Kernels kernels = new Kernels((_, op) -> (source, from, target, to, length) -> {
            for (long at = 0; at < length; at += type.byteSize()) {
                Elements.reduce(type, op, source, from + at, target, to + at, type.byteSize());
            }
            return length;
        });
        assertThat(kernels.find(type, ReduceOp.MAX, true, BYTES))
                .as("the kernel of a first short reduction")
                .isNull();
        long startNs = System.nanoTime();
        Kernel kernel;
        while ((kernel = kernels.find(type, ReduceOp.MAX, true, 64 << 20)) == null) {
            assertThat(Duration.ofNanos(System.nanoTime() - startNs)).isLessThan(Duration.ofMinutes(1));
            LockSupport.parkNanos(1_000_000);
        }
        check(type, ReduceOp.MAX, kernel, Arena.ofAuto().allocate(BYTES + 8));
    }

    /** The source starts at an odd byte, and the length leaves a tail that must stay as it is. */
    private void check(DataType type, ReduceOp op, Kernel kernel, MemorySegment source) {
        MemorySegment actual = Arena.ofAuto().allocate(BYTES);
        fill(type, source.asSlice(3, BYTES));
        fill(type, actual);
        MemorySegment expected = Arena.ofAuto().allocate(BYTES).copyFrom(actual);
        long length = BYTES - 3 * Long.BYTES;
        long done = kernel.reduce(source, 3, actual, Long.BYTES, length);
        assertThat(done).as("%s of %s", op, type).isBetween(length - 255, length);
        Elements.reduce(type, op, source, 3, expected, Long.BYTES, done);
        assertThat(values(type, actual)).as("%s of %s", op, type).isEqualTo(values(type, expected));
    }

    /** Floating-point values print alike for every NaN, whose bits Java does not promise. */
    private static String values(DataType type, MemorySegment memory) {
        return switch (type) {
            case FLOAT32 -> Arrays.toString(memory.toArray(ValueLayout.JAVA_FLOAT));
            case FLOAT64 -> Arrays.toString(memory.toArray(ValueLayout.JAVA_DOUBLE));
            default -> Arrays.toString(memory.toArray(JAVA_BYTE));
        };
    }

    private void fill(DataType type, MemorySegment memory) {
        for (long at = 0; at < memory.byteSize(); at += type.byteSize()) {
            long bits = random.nextInt(3) > 0
                    ? random.nextLong()
                    : type.isFloatingPoint() ? Elements.toBits(type, SPECIAL[random.nextInt(SPECIAL.length)]) : 0;
            MemorySegment.copy(MemorySegment.ofArray(new long[] {bits}), 0, memory, at, type.byteSize());
        }
    }
}
