package dev.yonder.slf4j;

import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.ILoggerFactory;
import org.slf4j.IMarkerFactory;
import org.slf4j.Logger;
import org.slf4j.Marker;
import org.slf4j.event.Level;
import org.slf4j.helpers.BasicMarkerFactory;
import org.slf4j.helpers.LegacyAbstractLogger;
import org.slf4j.helpers.MessageFormatter;
import org.slf4j.helpers.NOPMDCAdapter;
import org.slf4j.spi.MDCAdapter;
import org.slf4j.spi.SLF4JServiceProvider;

/** The SLF4J provider whose loggers all write to one {@link System.Logger}. */
public final class ForwardingLoggers implements SLF4JServiceProvider, ILoggerFactory {
    private final MDCAdapter mdc = new NOPMDCAdapter();
    private volatile System.@Nullable Logger sink;

    void forwardTo(System.Logger newSink) {
        sink = newSink;
    }

    @Override
    public Logger getLogger(String name) {
        return new ForwardingLogger(name, Objects.requireNonNull(sink));
    }

    @Override
    public ILoggerFactory getLoggerFactory() {
        return this;
    }

    @Override
    public IMarkerFactory getMarkerFactory() {
        return new BasicMarkerFactory();
    }

    @Override
    public MDCAdapter getMDCAdapter() {
        return mdc;
    }

    @Override
    public String getRequestedApiVersion() {
        return "2.0";
    }

    @Override
    public void initialize() {}

    private static final class ForwardingLogger extends LegacyAbstractLogger {
        private static final long serialVersionUID = 1;

        private final transient System.Logger sink;

        ForwardingLogger(String name, System.Logger sink) {
            this.name = name;
            this.sink = sink;
        }

        @Override
        protected void handleNormalizedLoggingCall(
                Level level,
                @Nullable Marker marker,
                String pattern,
                Object @Nullable [] arguments,
                @Nullable Throwable thrown) {
            sink.log(
                    level == Level.WARN ? System.Logger.Level.WARNING : System.Logger.Level.valueOf(level.name()),
                    MessageFormatter.basicArrayFormat(pattern, arguments),
                    thrown);
        }

        @Override
        protected @Nullable String getFullyQualifiedCallerName() {
            return null;
        }

        @Override
        public boolean isTraceEnabled() {
            return sink.isLoggable(System.Logger.Level.TRACE);
        }

        @Override
        public boolean isDebugEnabled() {
            return sink.isLoggable(System.Logger.Level.DEBUG);
        }

        @Override
        public boolean isInfoEnabled() {
            return sink.isLoggable(System.Logger.Level.INFO);
        }

        @Override
        public boolean isWarnEnabled() {
            return sink.isLoggable(System.Logger.Level.WARNING);
        }

        @Override
        public boolean isErrorEnabled() {
            return sink.isLoggable(System.Logger.Level.ERROR);
        }
    }
}
