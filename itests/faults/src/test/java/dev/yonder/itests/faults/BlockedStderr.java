package dev.yonder.itests.faults;

import java.io.OutputStream;
import java.io.PrintStream;
import java.util.concurrent.CompletableFuture;

/** Makes every write to this process's standard error wait, as a full pipe does, until it is closed. */
final class BlockedStderr implements AutoCloseable {
    private final PrintStream real = System.err;
    private final CompletableFuture<Boolean> opened = new CompletableFuture<>();
    private volatile boolean holding;

    BlockedStderr() {
        System.setErr(new PrintStream(new OutputStream() {
            @Override
            public void write(int value) {
                holding = true;
                opened.join();
                real.write(value);
            }
        }));
    }

    boolean holdsAWriter() {
        return holding;
    }

    @Override
    public void close() {
        System.setErr(real);
        opened.complete(true);
    }
}
