package dev.yonder.benchmarks.rma;

import dev.yonder.Yonder;

/** A rank that joins and leaves. With an argument, it waits in a barrier, prints a line, and sleeps until it is ended. */
public final class JoinProgram {
    private JoinProgram() {}

    public static void main(String[] args) throws InterruptedException {
        try (Yonder yonder = Yonder.join()) {
            if (args.length > 0) {
                yonder.world().barrier();
                System.out.println("idle");
                Thread.sleep(Long.MAX_VALUE);
            }
        }
    }
}
