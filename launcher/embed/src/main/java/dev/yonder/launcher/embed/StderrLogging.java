package dev.yonder.launcher.embed;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Locale;
import java.util.Objects;
import java.util.ServiceLoader;
import org.jspecify.annotations.Nullable;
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

/** The SLF4J provider of a program that has none. It is not declared as a service, so that it never rivals another. */
public final class StderrLogging implements SLF4JServiceProvider {
    private static volatile Level threshold = Level.WARN;
    private static volatile int rank;
    private static volatile @Nullable String processName;

    static void useUnlessProvided(LaunchSettings settings) {
        threshold = settings.logLevel();
        rank = settings.core().rank();
        if (System.getProperty(LoggerFactory.PROVIDER_PROPERTY_KEY) == null
                && ServiceLoader.load(SLF4JServiceProvider.class, LoggerFactory.class.getClassLoader()).stream()
                        .findAny()
                        .isEmpty()) {
            System.setProperty(LoggerFactory.PROVIDER_PROPERTY_KEY, StderrLogging.class.getName());
            System.getProperties().putIfAbsent("slf4j.internal.verbosity", "WARN");
        }
    }

    /** For a process that its user does not know as a rank. */
    public static void nameProcess(String known) {
        processName = known;
    }

    /** For a rank that learns its number by joining. */
    static void noteRank(int joinedAs) {
        rank = joinedAs;
    }

    @Override
    public ILoggerFactory getLoggerFactory() {
        return StderrLogger::new;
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

        StderrLogger(String name) {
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
                            Objects.requireNonNullElse(processName, "rank " + rank),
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

        private static boolean shows(Level level) {
            return level.toInt() >= threshold.toInt();
        }
    }
}
