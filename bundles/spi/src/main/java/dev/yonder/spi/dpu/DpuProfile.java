package dev.yonder.spi.dpu;

import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** The {@code key=value} pairs of an allocation. Bad text and values throw {@link DpuError#INVALID_PROFILE}. Immutable. */
public final class DpuProfile {
    private static final int MAX_LENGTH = 4096;

    private final Map<String, String> values;

    private DpuProfile(Map<String, String> values) {
        this.values = values;
    }

    /**
     * Reads pairs between commas. Of two with one key, the later counts.
     *
     * @param text at most 4,096 characters
     * @return the profile
     */
    public static DpuProfile parse(String text) {
        if (text.length() > MAX_LENGTH || text.indexOf(0) >= 0) {
            throw new DpuException(
                    DpuError.INVALID_PROFILE, "a profile has at most " + MAX_LENGTH + " characters, and no NUL");
        }
        Map<String, String> values = new LinkedHashMap<>();
        for (String pair : text.split(",", -1)) {
            int equals = pair.indexOf('=');
            if (equals > 0) {
                values.put(
                        pair.substring(0, equals).strip(),
                        pair.substring(equals + 1).strip());
            } else if (!pair.isBlank()) {
                throw new DpuException(DpuError.INVALID_PROFILE, "'" + pair + "' in the profile is not key=value");
            }
        }
        return new DpuProfile(values);
    }

    /** {@return the keys} */
    public Set<String> keys() {
        return Collections.unmodifiableSet(values.keySet());
    }

    /**
     * {@return a value's text}
     *
     * @param key a key of the profile
     */
    public Optional<String> get(String key) {
        return Optional.ofNullable(values.get(key));
    }

    /**
     * {@return a value that is {@code true} or {@code false}; false if there is none}
     *
     * @param key a key of the profile
     */
    public boolean flag(String key) {
        return switch (values.getOrDefault(key, "false").toLowerCase(Locale.ROOT)) {
            case "true", "1" -> true;
            case "false", "0" -> false;
            default -> throw refusal(key, "true or false");
        };
    }

    /**
     * {@return a decimal or {@code 0x} value within bounds, or the fallback if there is none}
     *
     * @param key a key of the profile
     * @param fallback the default
     * @param least the lowest value allowed
     * @param most the highest value allowed
     */
    public long number(String key, long fallback, long least, long most) {
        String text = values.get(key);
        if (text == null) {
            return fallback;
        }
        long value = text.matches("0[xX]\\p{XDigit}{1,15}")
                ? Long.decode(text)
                : text.matches("\\d{1,18}") ? Long.parseLong(text) : -1;
        if (value < least || value > most) {
            throw refusal(key, "a whole number from " + least + " to " + most);
        }
        return value;
    }

    /**
     * {@return the refusal of a value}
     *
     * @param key a key of the profile
     * @param wanted what it must be, as in {@code a multiple of 8}
     */
    public DpuException refusal(String key, String wanted) {
        return new DpuException(DpuError.INVALID_PROFILE, key + " is '" + values.get(key) + "', but must be " + wanted);
    }

    /**
     * {@return a profile that lacks the key}
     *
     * @param key a key of the profile
     */
    public DpuProfile without(String key) {
        Map<String, String> rest = new LinkedHashMap<>(values);
        rest.remove(key);
        return new DpuProfile(rest);
    }

    /** {@return the text that {@link #parse} reads} */
    @Override
    public String toString() {
        return values.entrySet().stream()
                .map(pair -> pair.getKey() + "=" + pair.getValue())
                .collect(Collectors.joining(","));
    }
}
