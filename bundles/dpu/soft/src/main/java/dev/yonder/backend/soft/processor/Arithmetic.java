package dev.yonder.backend.soft.processor;

import static dev.yonder.backend.soft.processor.Operation.*;

/** The less frequent operations whose result depends only on their two operands. */
final class Arithmetic {
    private Arithmetic() {}

    static int compute(int operation, int a, int b) {
        return switch (operation) {
            case ANDN -> ~a & b;
            case NAND -> ~(a & b);
            case ORN -> ~a | b;
            case NOR -> ~(a | b);
            case NXOR -> ~(a ^ b);
            case LSL1 -> ~(~a << b);
            case LSR1 -> ~(~a >>> b);
            case LSL1X -> ~shiftedOutLeft(~a, b);
            case LSR1X -> ~shiftedOutRight(~a, b);
            case ROL -> Integer.rotateLeft(a, b);
            case ROR -> Integer.rotateRight(a, b);
            case CAO -> Integer.bitCount(a);
            case CLO -> Integer.numberOfLeadingZeros(~a);
            case CLS -> Integer.numberOfLeadingZeros(a ^ a >> 31) - 1;
            case EXTUB -> a & 0xff;
            case EXTSB -> (byte) a;
            case EXTUH -> a & 0xffff;
            case EXTSH -> (short) a;
            case SATS -> a < 0 ? Integer.MAX_VALUE : Integer.MIN_VALUE;
            case CMPB4 -> equalBytes(a, b);
            case MUL_SL_SL -> (byte) a * (byte) b;
            case MUL_SL_SH -> (byte) a * (byte) (b >> 8);
            case MUL_SH_SL -> (byte) (a >> 8) * (byte) b;
            case MUL_SH_SH -> (byte) (a >> 8) * (byte) (b >> 8);
            case MUL_SL_UL -> (byte) a * (b & 0xff);
            case MUL_SL_UH -> (byte) a * (b >> 8 & 0xff);
            case MUL_SH_UL -> (byte) (a >> 8) * (b & 0xff);
            case MUL_SH_UH -> (byte) (a >> 8) * (b >> 8 & 0xff);
            default -> throw new IllegalArgumentException("operation " + operation);
        };
    }

    /** Returns the bits that a left shift pushes into the next word. */
    static int shiftedOutLeft(int value, int count) {
        return (int) (Integer.toUnsignedLong(value) << (count & 31) >>> 32);
    }

    static int shiftedOutRight(int value, int count) {
        return (int) ((long) value << 32 >>> (count & 31));
    }

    private static int equalBytes(int a, int b) {
        int ones = 0;
        for (int shift = 0; shift < Integer.SIZE; shift += Byte.SIZE) {
            ones |= ((a ^ b) >>> shift & 0xff) == 0 ? 1 << shift : 0;
        }
        return ones;
    }
}
