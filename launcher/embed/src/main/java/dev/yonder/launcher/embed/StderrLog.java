package dev.yonder.launcher.embed;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.text.MessageFormat;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.util.Locale;
import java.util.ResourceBundle;
import java.util.ServiceLoader;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;
import org.slf4j.spi.SLF4JServiceProvider;

/** The log of one member or service, for a program that has no SLF4J provider. Each line has the time and the name. Thread-safe. */
public final class StderrLog implements System.Logger {
    private final Level threshold;
    private volatile String name;

    /** Made at the first line, which most ranks never write. */
    private static final class Time {
        static final DateTimeFormatter FORMAT =
                new DateTimeFormatterBuilder().appendInstant(3).toFormatter(Locale.ROOT);
    }

    public StderrLog(String name, Level threshold) {
        this.name = name;
        this.threshold = threshold;
    }

    /** Says whether the program has a provider, without initialising its SLF4J. */
    static boolean programHasProvider() {
        return System.getProperty(LoggerFactory.PROVIDER_PROPERTY_KEY) != null
                || ServiceLoader.load(SLF4JServiceProvider.class, LoggerFactory.class.getClassLoader()).stream()
                        .findAny()
                        .isPresent();
    }

    /** Called after joining, since PMIx gives the rank only then. */
    void rename(String newName) {
        name = newName;
    }

    @Override
    public String getName() {
        return name;
    }

    @Override
    public boolean isLoggable(Level level) {
        return level.getSeverity() >= threshold.getSeverity();
    }

    @Override
    public void log(
            Level level, @Nullable ResourceBundle bundle, @Nullable String message, @Nullable Throwable thrown) {
        if (isLoggable(level)) {
            String word = level == Level.WARNING ? "warn" : level.name().toLowerCase(Locale.ROOT);
            StringWriter text = new StringWriter();
            text.append("%s yonder: %s: %s: %s\n".formatted(Time.FORMAT.format(Instant.now()), name, word, message));
            if (thrown != null) {
                thrown.printStackTrace(new PrintWriter(text));
            }
            System.err.print(text);
        }
    }

    @Override
    public void log(Level level, @Nullable ResourceBundle bundle, String format, Object @Nullable ... arguments) {
        String message = arguments == null || arguments.length == 0 ? format : MessageFormat.format(format, arguments);
        log(level, bundle, message, (Throwable) null);
    }
}
