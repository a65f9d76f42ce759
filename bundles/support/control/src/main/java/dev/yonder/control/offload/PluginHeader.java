package dev.yonder.control.offload;

import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The {@code Yonder-Plugin} header of a bundle's manifest. */
public record PluginHeader(String name, int version) {
    private static final Pattern FORM =
            Pattern.compile("\\s*([A-Za-z0-9.-]{1,64})\\s*;\\s*version\\s*=\\s*(\"?)(\\d{1,9})\\2\\s*");

    /** Throws {@link IllegalArgumentException} if there is none or it is malformed. */
    public static PluginHeader parse(@Nullable String header) {
        Matcher parts = FORM.matcher(Objects.requireNonNullElse(header, ""));
        if (!parts.matches()) {
            throw new IllegalArgumentException(
                    "a plugin's manifest needs a header like 'Yonder-Plugin: counter;version=1',"
                            + " with a name of up to 64 letters, digits, dots and dashes, but has "
                            + (header == null ? "none" : "'" + header + "'"));
        }
        return new PluginHeader(parts.group(1), Integer.parseInt(parts.group(3)));
    }

    /** Returns the header. */
    @Override
    public String toString() {
        return name + ";version=" + version;
    }
}
