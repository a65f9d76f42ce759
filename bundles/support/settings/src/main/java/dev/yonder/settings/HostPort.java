package dev.yonder.settings;

import java.net.InetSocketAddress;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Addresses as {@code HOST:PORT}. An IPv6 address is in brackets, since {@code fd00::1:7000} has two readings. */
public final class HostPort {
    private static final Pattern FORM = Pattern.compile("(?:\\[([^\\[\\]\\s]+)]|([^\\[\\]:\\s]+)):(\\d{1,5})");

    private HostPort() {}

    /** Reads one without looking up its host, or throws {@link IllegalArgumentException}. Its port may be 0. */
    public static InetSocketAddress parse(String name, String text) {
        Matcher parts = FORM.matcher(text.strip());
        if (!parts.matches() || Integer.parseInt(parts.group(3)) > 65_535) {
            throw new IllegalArgumentException(
                    name + " is '" + text + "', but must be HOST:PORT, with an IPv6 address in brackets");
        }
        return InetSocketAddress.createUnresolved(
                Objects.requireNonNullElse(parts.group(1), parts.group(2)), Integer.parseInt(parts.group(3)));
    }

    /** Reads one and looks up its host, or throws {@link IllegalArgumentException}. */
    public static InetSocketAddress resolve(String name, String text) {
        InetSocketAddress parsed = parse(name, text);
        InetSocketAddress address = new InetSocketAddress(parsed.getHostString(), parsed.getPort());
        if (address.isUnresolved()) {
            throw new IllegalArgumentException(name + " is '" + text + "', but that host is unknown");
        }
        return address;
    }

    public static String format(InetSocketAddress address) {
        String host = address.getHostString();
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + address.getPort();
    }
}
