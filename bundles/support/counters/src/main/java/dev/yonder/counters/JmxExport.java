package dev.yonder.counters;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import javax.management.JMException;
import javax.management.MBeanServerFactory;
import javax.management.ObjectName;

/** A member's MBeans in the platform's server. It needs the module {@code java.management}. Thread-safe. */
public final class JmxExport {
    private final Counters counters;
    private final String job;
    private final int rank;

    // Guarded by this.
    private final List<ObjectName> registered = new ArrayList<>();
    private boolean closed;

    /** The totals of one model. */
    public interface ModelMXBean {
        long getOperations();

        long getBytes();

        long getQueued();

        long getErrors();
    }

    /** The whole registry. */
    public interface MemberMXBean {
        long getWaitingThreads();

        /** Returns every series by its name and labels. */
        Map<String, Long> getCounters();

        /** Returns a line for each distinct error. */
        List<String> getErrorLog();
    }

    public JmxExport(Counters counters, String job, int rank) {
        this.counters = counters;
        this.job = job;
        this.rank = rank;
    }

    /** Says whether anything in this JVM has made an MBean server. It makes none itself. */
    public static boolean isJmxInUse() {
        return !MBeanServerFactory.findMBeanServer(null).isEmpty();
    }

    /** Registers the MBeans, unless this has been closed. */
    public synchronized void register() throws IOException {
        if (closed) {
            return;
        }
        String keys = "job=" + ObjectName.quote(job) + ",rank=" + rank;
        register(new MemberView(counters), "type=Member," + keys);
        for (ModelKind kind : ModelKind.values()) {
            register(new ModelView(counters, kind), "type=Model," + keys + ",name=" + kind.label());
        }
    }

    private void register(Object bean, String keys) throws IOException {
        try {
            registered.add(ManagementFactory.getPlatformMBeanServer()
                    .registerMBean(bean, new ObjectName("dev.yonder:" + keys))
                    .getObjectName());
        } catch (JMException e) {
            throw new IOException(e.toString(), e);
        }
    }

    public synchronized void close() {
        closed = true;
        for (ObjectName name : registered) {
            try {
                ManagementFactory.getPlatformMBeanServer().unregisterMBean(name);
            } catch (JMException _) {
                // Somebody else has removed it.
            }
        }
        registered.clear();
    }

    private record ModelView(Counters counters, ModelKind kind) implements ModelMXBean {
        @Override
        public long getOperations() {
            return counters.snapshot().get(Metric.OPERATIONS, kind);
        }

        @Override
        public long getBytes() {
            return counters.snapshot().get(Metric.BYTES, kind);
        }

        @Override
        public long getQueued() {
            return counters.snapshot().get(Metric.QUEUED, kind);
        }

        @Override
        public long getErrors() {
            return counters.snapshot().get(Metric.ERRORS, kind);
        }
    }

    private record MemberView(Counters counters) implements MemberMXBean {
        @Override
        public long getWaitingThreads() {
            return counters.snapshot().get(Metric.WAITING_THREADS);
        }

        @Override
        public Map<String, Long> getCounters() {
            Map<String, Long> byName = new TreeMap<>();
            counters.snapshot().values().forEach((series, value) -> byName.put(series.toString(), value));
            return byName;
        }

        @Override
        public List<String> getErrorLog() {
            return counters.snapshot().errors().stream()
                    .map(error -> "%s %s: %s (%s times, last at %s)"
                            .formatted(error.source(), error.code(), error.text(), error.count(), error.last()))
                    .toList();
        }
    }
}
