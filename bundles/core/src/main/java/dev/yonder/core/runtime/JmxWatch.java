package dev.yonder.core.runtime;

import dev.yonder.core.Progress;
import dev.yonder.core.progress.DeferredLog;
import dev.yonder.counters.JmxExport;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Registers a member's MBeans as soon as anything in the JVM uses JMX. Starting JMX itself would slow every rank's start, and would
 * initialise the program's {@code java.util.logging}.
 */
final class JmxWatch implements Progress.Task {
    private static final DeferredLog LOG = new DeferredLog(JmxWatch.class);

    private final JmxExport export;
    private final AtomicBoolean begun = new AtomicBoolean();

    private JmxWatch(JmxExport export) {
        this.export = export;
    }

    /** Without the progress lock: starts to watch, and returns what removes the MBeans. */
    static Runnable start(Progress engine, Settings settings) {
        if (ModuleLayer.boot().findModule("java.management").isEmpty()) {
            return () -> {};
        }
        JmxWatch watch = new JmxWatch(new JmxExport(engine.counters(), settings.jobName(), settings.rank()));
        if (watch.isDue()) {
            watch.register();
        } else {
            engine.add(watch);
        }
        return watch.export::close;
    }

    private boolean isDue() {
        return !begun.get() && JmxExport.isJmxInUse() && !begun.getAndSet(true);
    }

    @Override
    public void tick(long elapsedNs) {
        if (isDue()) {
            Thread.startVirtualThread(this::register);
        }
    }

    private void register() {
        try {
            export.register();
        } catch (IOException e) {
            LOG.warn("cannot register the MBeans: {}", e.getMessage());
        }
    }
}
