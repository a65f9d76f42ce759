package dev.yonder.itests.dpu;

import java.math.BigInteger;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * What one computing instruction should do, by exact arithmetic and bit by bit.
 *
 * @param shift the immediate of an instruction that shifts and adds
 * @param zero the flags before it
 */
record InstructionModel(String name, int a, int b, int shift, boolean zero, boolean carry) {
    boolean isSum() {
        return name.matches("addc?|r?subc?");
    }

    /** Returns a sum or a difference without any wrapping. */
    private long exact(boolean signed) {
        long left = signed ? a : Integer.toUnsignedLong(a);
        long right = signed ? b : Integer.toUnsignedLong(b);
        if (name.startsWith("add")) {
            return left + right + (name.endsWith("c") && carry ? 1 : 0);
        }
        return (name.startsWith("r") ? right - left : left - right) - (name.endsWith("c") && !carry ? 1 : 0);
    }

    int result() {
        if (isSum()) {
            return (int) exact(true);
        }
        if (name.startsWith("mul_")) {
            return part(a, name.substring(4, 6)) * part(b, name.substring(7));
        }
        int n = b & 31;
        return switch (name) {
            case "and" -> bits(i -> bit(a, i) && bit(b, i));
            case "andn" -> bits(i -> !bit(a, i) && bit(b, i));
            case "nand" -> bits(i -> !(bit(a, i) && bit(b, i)));
            case "or" -> bits(i -> bit(a, i) || bit(b, i));
            case "orn" -> bits(i -> !bit(a, i) || bit(b, i));
            case "nor" -> bits(i -> !(bit(a, i) || bit(b, i)));
            case "xor" -> bits(i -> bit(a, i) != bit(b, i));
            case "nxor" -> bits(i -> bit(a, i) == bit(b, i));
            case "lsl", "lsl1" -> moved(-n, name.contains("1"));
            case "lslx", "lsl1x" -> moved(32 - n, name.contains("1"));
            case "lsr", "lsr1" -> moved(n, name.contains("1"));
            case "lsrx", "lsr1x" -> moved(n - 32, name.contains("1"));
            case "asr" -> moved(n, a < 0);
            case "rol" -> bits(i -> bit(a, (i + 32 - n) % 32));
            case "ror" -> bits(i -> bit(a, (i + n) % 32));
            case "lsl_add", "lsr_add", "rol_add" -> b + shifted();
            case "lsl_sub" -> b - shifted();
            case "cao" -> (int) IntStream.range(0, 32).filter(i -> bit(a, i)).count();
            case "clo" -> leading(true);
            case "clz" -> leading(false);
            case "cls" -> 31 - BigInteger.valueOf(a).bitLength();
            case "extub", "extsb" -> bits(i -> i < 8 ? bit(a, i) : name.charAt(3) == 's' && bit(a, 7));
            case "extuh", "extsh" -> bits(i -> i < 16 ? bit(a, i) : name.charAt(3) == 's' && bit(a, 15));
            case "sats" -> bits(i -> (i < 31) == (a < 0));
            case "cmpb4" -> bits(i -> i % 8 == 0 && (byte) (a >> i) == (byte) (b >> i));
            default -> throw new IllegalArgumentException(name);
        };
    }

    private int shifted() {
        return new InstructionModel(name.substring(0, 3), a, shift, 0, zero, carry).result();
    }

    boolean zeroAfter() {
        return (name.matches("..._(add|sub)") ? shifted() : result()) == 0;
    }

    boolean carryAfter() {
        return !isSum() ? carry : name.startsWith("add") ? exact(false) >= 1L << 32 : exact(false) >= 0;
    }

    boolean holds(String condition) {
        int x = result();
        if (condition.matches("nc\\d+")) {
            int size = 1 << Integer.parseInt(condition.substring(2));
            return new InstructionModel(name, a & (size - 1), b & (size - 1), 0, zero, carry).result() < size;
        }
        if (condition.matches("x?[lg][te][su]")) {
            long difference = exact(condition.endsWith("s"));
            // An extended comparison also needs equal low halves, which the zero flag records.
            boolean equal = x == 0 && (zero || !condition.startsWith("x"));
            return switch (condition.substring(condition.length() - 3, condition.length() - 1)) {
                case "lt" -> difference < 0;
                case "ge" -> difference >= 0;
                case "le" -> difference < 0 || equal;
                default -> difference >= 0 && !equal;
            };
        }
        return switch (condition) {
            case "true" -> true;
            case "z" -> x == 0;
            case "xz" -> x == 0 && zero;
            case "mi" -> x < 0;
            case "sz" -> a == 0;
            case "smi" -> a < 0;
            case "o" -> bit(x, 0);
            case "so" -> bit(a, 0);
            case "sh32" -> bit(b, 5);
            case "max" -> x == (name.equals("cls") ? 31 : 32);
            case "small" -> part(a, "uh") == 0 && part(b, "uh") == 0;
            case "c" -> carryAfter();
            case "ov" -> exact(true) != x;
            case "pl" -> !holds("mi");
            case "spl" -> !holds("smi");
            case "e" -> !holds("o");
            case "se" -> !holds("so");
            case "large" -> !holds("small");
            default -> !holds(condition.replaceFirst("n", ""));
        };
    }

    /** Gives each bit of the result the one of {@code a} that is so far above it, or the filling if there is none. */
    private int moved(int distance, boolean filling) {
        return bits(i -> (i + distance >= 0 && i + distance < 32) ? bit(a, i + distance) : filling);
    }

    private int leading(boolean value) {
        return (int)
                IntStream.range(0, 32).takeWhile(i -> bit(a, 31 - i) == value).count();
    }

    /** Takes u or s, and then l or h. */
    private static int part(int value, String which) {
        int unsigned = (value >>> (which.endsWith("h") ? 8 : 0)) & 255;
        return which.startsWith("s") && unsigned > 127 ? unsigned - 256 : unsigned;
    }

    private static boolean bit(int value, int index) {
        return (value >>> index & 1) != 0;
    }

    private static int bits(IntPredicate isSet) {
        int value = 0;
        for (int index = 0; index < 32; index++) {
            value |= isSet.test(index) ? 1 << index : 0;
        }
        return value;
    }
}
