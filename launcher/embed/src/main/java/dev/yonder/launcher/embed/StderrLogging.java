package dev.yonder.launcher.embed;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Collections;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.ServiceLoader;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.BundleReference;
import org.osgi.framework.Constants;
import org.slf4j.ILoggerFactory;
import org.slf4j.IMarkerFactory;
import org.slf4j.LoggerFactory;
import org.slf4j.Marker;
import org.slf4j.event.Level;
import org.slf4j.helpers.BasicMarkerFactory;
import org.slf4j.helpers.LegacyAbstractLogger;
import org.slf4j.helpers.MessageFormatter;
import org.slf4j.helpers.NOPMDCAdapter;
import org.slf4j.spi.MDCAdapter;
import org.slf4j.spi.SLF4JServiceProvider;

/** The SLF4J provider of a program that has none. It is not declared as a service, so that it never competes with another. */
public final class StderrLogging implements SLF4JServiceProvider {
    /** The source of every logger that is not in a standalone member's bundle. */
    private static final Source PROCESS = new Source();
    /** The sources of standalone members, by their frameworks. */
    private static final Map<Bundle, Source> STANDALONE = Collections.synchronizedMap(new WeakHashMap<>());

    private static volatile @Nullable String processName;

    /** The name and log level of one member. */
    static final class Source {
        private volatile Level threshold = Level.WARN;
        private volatile String name = "process " + ProcessHandle.current().pid();

        /** Called again after joining, since PMIx gives the rank only then. */
        void setRank(int rank) {
            name = "rank " + rank;
        }
    }

    static synchronized void useUnlessProvided() {
        if (System.getProperty(LoggerFactory.PROVIDER_PROPERTY_KEY) == null
                && ServiceLoader.load(SLF4JServiceProvider.class, LoggerFactory.class.getClassLoader()).stream()
                        .findAny()
                        .isEmpty()) {
            System.setProperty(LoggerFactory.PROVIDER_PROPERTY_KEY, StderrLogging.class.getName());
            System.getProperties().putIfAbsent("slf4j.internal.verbosity", "WARN");
        }
        // While one thread initialises SLF4J, it gives other threads substitute loggers, and warns about them.
        ILoggerFactory _ = LoggerFactory.getILoggerFactory();
    }

    /** Returns the source for the loggers of this framework's bundles. */
    static Source sourceFor(Bundle framework, LaunchSettings settings) {
        Source source = settings.isStandalone() ? STANDALONE.computeIfAbsent(framework, _ -> new Source()) : PROCESS;
        source.threshold = settings.logLevel();
        source.setRank(settings.core().rank());
        return source;
    }

    /** Each framework loads its own classes, so the class that creates a logger identifies the member on any thread. */
    private static Source sourceOfCaller() {
        if (STANDALONE.isEmpty()) {
            return PROCESS;
        }
        return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE)
                .walk(frames -> frames.map(StackWalker.StackFrame::getDeclaringClass)
                        .dropWhile(type -> type != LoggerFactory.class)
                        .dropWhile(type -> type == LoggerFactory.class)
                        .findFirst())
                .map(StderrLogging::sourceOf)
                .orElse(PROCESS);
    }

    private static Source sourceOf(Class<?> type) {
        BundleContext context = type.getClassLoader() instanceof BundleReference loader
                ? loader.getBundle().getBundleContext()
                : null;
        try {
            return context == null
                    ? PROCESS
                    : STANDALONE.getOrDefault(context.getBundle(Constants.SYSTEM_BUNDLE_ID), PROCESS);
        } catch (IllegalStateException _) {
            // The bundle has just stopped.
            return PROCESS;
        }
    }

    /** Sets the name in this process's log lines, in place of its rank. */
    public static void nameProcess(String known) {
        processName = known;
    }

    @Override
    public ILoggerFactory getLoggerFactory() {
        return name -> new StderrLogger(name, sourceOfCaller());
    }

    @Override
    public IMarkerFactory getMarkerFactory() {
        return new BasicMarkerFactory();
    }

    @Override
    public MDCAdapter getMDCAdapter() {
        return new NOPMDCAdapter();
    }

    @Override
    public String getRequestedApiVersion() {
        return "2.0";
    }

    @Override
    public void initialize() {}

    private static final class StderrLogger extends LegacyAbstractLogger {
        private static final long serialVersionUID = 1;

        private final transient Source source;

        StderrLogger(String name, Source source) {
            this.source = source;
            this.name = name;
        }

        @Override
        protected void handleNormalizedLoggingCall(
                Level level,
                @Nullable Marker marker,
                String pattern,
                Object @Nullable [] arguments,
                @Nullable Throwable thrown) {
            StringWriter text = new StringWriter();
            text.append("yonder: %s: %s: %s\n"
                    .formatted(
                            Objects.requireNonNullElse(processName, source.name),
                            level.name().toLowerCase(Locale.ROOT),
                            MessageFormatter.basicArrayFormat(pattern, arguments)));
            if (thrown != null) {
                thrown.printStackTrace(new PrintWriter(text));
            }
            System.err.print(text);
        }

        @Override
        protected @Nullable String getFullyQualifiedCallerName() {
            return null;
        }

        @Override
        public boolean isTraceEnabled() {
            return shows(Level.TRACE);
        }

        @Override
        public boolean isDebugEnabled() {
            return shows(Level.DEBUG);
        }

        @Override
        public boolean isInfoEnabled() {
            return shows(Level.INFO);
        }

        @Override
        public boolean isWarnEnabled() {
            return shows(Level.WARN);
        }

        @Override
        public boolean isErrorEnabled() {
            return shows(Level.ERROR);
        }

        private boolean shows(Level level) {
            return level.toInt() >= source.threshold.toInt();
        }
    }
}
