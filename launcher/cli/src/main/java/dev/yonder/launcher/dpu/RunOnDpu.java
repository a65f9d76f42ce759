package dev.yonder.launcher.dpu;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuSet;
import java.nio.file.Path;
import java.util.Locale;

/** The rank of {@code yonder dpu run}. It takes the program and the profile, and prints only the log on standard output. */
public final class RunOnDpu {
    private RunOnDpu() {}

    public static void main(String[] arguments) {
        boolean succeeded = false;
        try (Yonder yonder = Yonder.join();
                DpuSet set = DpuSet.allocate(yonder, 1, arguments[1])) {
            set.load(Path.of(arguments[0]));
            succeeded = run(set.dpus().getFirst());
        } catch (YonderException e) {
            succeeded = false;
            report(e);
        }
        System.exit(succeeded ? 0 : 1);
    }

    /** What a DPU printed before its fault often explains it, so the log is printed in any case. */
    private static boolean run(Dpu dpu) {
        DpuException fault = null;
        try {
            dpu.launch();
        } catch (DpuException e) {
            fault = e;
        }
        boolean printed = printLog(dpu);
        dpu.statistics()
                .ifPresent(took -> System.err.printf(
                        Locale.ROOT,
                        "%,d instructions, an estimated %,d cycles%n",
                        took.instructions(),
                        took.estimatedCycles()));
        if (fault != null) {
            report(fault);
        }
        return printed && fault == null;
    }

    private static boolean printLog(Dpu dpu) {
        try {
            System.out.writeBytes(dpu.log().getBytes(UTF_8));
            System.out.flush();
            return true;
        } catch (DpuException e) {
            boolean printsNothing = e.error() == DpuError.LOG_CONTEXT_MISSING;
            if (!printsNothing) {
                report(e);
            }
            return printsNothing;
        }
    }

    private static void report(YonderException failure) {
        System.err.println("yonder: " + failure.getMessage());
    }
}
