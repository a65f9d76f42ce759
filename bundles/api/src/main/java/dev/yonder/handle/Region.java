package dev.yonder.handle;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;

/**
 * Some elements of a {@link CollectiveHandle}: {@code first}, {@code first + stride} and so on, below {@code end}.
 *
 * @param first not negative
 * @param end not below {@code first}
 * @param stride 1 or more
 */
public record Region(long first, long end, long stride) {
    /**
     * Checks the values.
     *
     * @param first not negative
     * @param end not below {@code first}
     * @param stride 1 or more
     * @throws YonderException {@code INVALID_ARGUMENT} for values outside those ranges
     */
    public Region {
        if (first < 0 || end < first || stride < 1) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    "a region needs 0 <= first <= end and a stride of 1 or more, but has first %d, end %d and stride %d"
                            .formatted(first, end, stride));
        }
    }

    /**
     * {@return every element from {@code first} up to, but not including, {@code end}, with a stride of 1}
     *
     * @param first not negative
     * @param end not below {@code first}
     */
    public static Region of(long first, long end) {
        return new Region(first, end, 1);
    }

    /** {@return the number of elements} */
    public long count() {
        return Math.ceilDiv(end - first, stride);
    }
}
