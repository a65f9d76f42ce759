package dev.yonder.backend.soft;

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One conversion of C's {@code printf}, with glibc's results in the C locale. {@link java.util.Formatter} rounds otherwise,
 * and lacks precisions for integers.
 *
 * @param precision negative if there is none
 */
record Conversion(String flags, int width, int precision, boolean isLong, char letter) {
    /** Widths and precisions have at most four digits. */
    private static final Pattern FORM =
            Pattern.compile("([-+ #0']{0,8}+)(\\d{0,4})(?:\\.(\\d{0,4}))?(l{0,2})([diuxXopbcsfeEgG])");

    private static final int DEFAULT_PRECISION = 6;

    /** Takes what follows the percent sign. Returns null if that is not supported. */
    static @Nullable Conversion parse(String specification) {
        Matcher parts = FORM.matcher(specification);
        if (!parts.matches()) {
            return null;
        }
        int width = Integer.parseInt("0" + parts.group(2));
        int precision = parts.group(3) == null ? -1 : Integer.parseInt("0" + parts.group(3));
        return new Conversion(
                parts.group(1),
                width,
                precision,
                !parts.group(4).isEmpty(),
                parts.group(5).charAt(0));
    }

    String format(String value) {
        boolean cut = letter == 's' && precision >= 0 && precision < value.length();
        return pad("", cut ? value.substring(0, precision) : value, false);
    }

    /** Takes a 32-bit value sign-extended. */
    String format(long value) {
        long unsigned = isLong ? value : Integer.toUnsignedLong((int) value);
        return switch (letter) {
            // UPMEM's own conversion: 32 bits, the lowest first.
            case 'b' -> zerosBefore(Integer.toBinaryString(Integer.reverse((int) value)), Integer.SIZE);
            case 'd', 'i' -> integer(sign(value < 0), Long.toUnsignedString(Math.abs(value)));
            case 'u' -> integer("", Long.toUnsignedString(unsigned));
            case 'o' -> integer("", Long.toOctalString(unsigned));
            case 'p' -> value == 0 ? pad("", "(nil)", false) : integer(sign(false) + "0x", Long.toHexString(unsigned));
            default -> inCase(integer(has('#') && value != 0 ? "0x" : "", Long.toHexString(unsigned)));
        };
    }

    private String integer(String prefix, String digits) {
        String shown = precision == 0 && digits.equals("0") ? "" : zerosBefore(digits, precision);
        boolean marksOctal = letter == 'o' && has('#') && !shown.startsWith("0");
        return pad(prefix, marksOctal ? "0" + shown : shown, precision < 0);
    }

    String format(double value) {
        String sign = sign(Double.doubleToRawLongBits(value) < 0);
        if (!Double.isFinite(value)) {
            return inCase(pad(sign, Double.isNaN(value) ? "nan" : "inf", false));
        }
        BigDecimal exact = new BigDecimal(Math.abs(value));
        int digits = precision < 0 ? DEFAULT_PRECISION : precision;
        String number =
                switch (letter) {
                    case 'f' -> fixed(exact, digits);
                    case 'e', 'E' -> scientific(exact, digits);
                    default -> shortest(exact, Math.max(digits, 1));
                };
        return inCase(pad(sign, number, true));
    }

    private String fixed(BigDecimal exact, int decimals) {
        return exact.setScale(decimals, RoundingMode.HALF_EVEN).toPlainString()
                + (decimals == 0 && has('#') ? "." : "");
    }

    private String scientific(BigDecimal exact, int decimals) {
        int exponent = exponent(exact, decimals + 1);
        return fixed(exact.scaleByPowerOfTen(-exponent), decimals)
                + (exponent < 0 ? "e-" : "e+")
                + zerosBefore(Integer.toString(Math.abs(exponent)), 2);
    }

    private String shortest(BigDecimal exact, int digits) {
        int exponent = exponent(exact, digits);
        String number = exponent >= -4 && exponent < digits
                ? fixed(exact, digits - 1 - exponent)
                : scientific(exact, digits - 1);
        return has('#') || !number.contains(".") ? number : number.replaceFirst("\\.?0*+(e|$)", "$1");
    }

    /** Returns the power of ten of the first digit, once the number is rounded to so many. */
    private static int exponent(BigDecimal exact, int digits) {
        BigDecimal rounded = exact.round(new MathContext(digits, RoundingMode.HALF_EVEN));
        return rounded.signum() == 0 ? 0 : rounded.precision() - rounded.scale() - 1;
    }

    private String sign(boolean negative) {
        return negative ? "-" : has('+') ? "+" : has(' ') ? " " : "";
    }

    private String pad(String prefix, String body, boolean allowsZeros) {
        int missing = Math.max(0, width - prefix.length() - body.length());
        if (has('-')) {
            return prefix + body + " ".repeat(missing);
        }
        return allowsZeros && has('0') ? prefix + "0".repeat(missing) + body : " ".repeat(missing) + prefix + body;
    }

    private String inCase(String text) {
        return Character.isUpperCase(letter) ? text.toUpperCase(Locale.ROOT) : text;
    }

    private static String zerosBefore(String digits, int length) {
        return "0".repeat(Math.max(0, length - digits.length())) + digits;
    }

    private boolean has(char flag) {
        return flags.indexOf(flag) >= 0;
    }
}
