package dev.yonder.backend.upmem;

import static dev.yonder.backend.upmem.Abi.SET;
import static dev.yonder.backend.upmem.Abi.SYMBOL;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemoryLayout;
import java.util.Locale;

/** The functions of libdpu that are bound. */
enum Call {
    ALLOC(status(JAVA_INT, ADDRESS, ADDRESS)),
    ALLOC_RANKS(status(JAVA_INT, ADDRESS, ADDRESS)),
    FREE(status(SET)),
    SET_RANK_ITERATOR_FROM(FunctionDescriptor.of(Abi.RANK_ITERATOR, ADDRESS)),
    SET_RANK_ITERATOR_NEXT(FunctionDescriptor.ofVoid(ADDRESS)),
    SET_DPU_ITERATOR_FROM(FunctionDescriptor.of(Abi.DPU_ITERATOR, ADDRESS)),
    SET_DPU_ITERATOR_NEXT(FunctionDescriptor.ofVoid(ADDRESS)),
    LOAD(status(SET, ADDRESS, ADDRESS)),
    LOAD_FROM_MEMORY(status(SET, ADDRESS, JAVA_LONG, ADDRESS)),
    GET_SYMBOL(status(ADDRESS, ADDRESS, ADDRESS)),
    COPY_TO_SYMBOL(status(SET, SYMBOL, JAVA_INT, ADDRESS, JAVA_LONG)),
    COPY_FROM_SYMBOL(status(SET, SYMBOL, JAVA_INT, ADDRESS, JAVA_LONG)),
    BROADCAST_TO_SYMBOL(status(SET, SYMBOL, JAVA_INT, ADDRESS, JAVA_LONG, JAVA_INT)),
    PREPARE_XFER(status(SET, ADDRESS)),
    PUSH_XFER_SYMBOL(status(SET, JAVA_INT, SYMBOL, JAVA_INT, JAVA_LONG, JAVA_INT)),
    PUSH_SG_XFER_SYMBOL(status(SET, JAVA_INT, SYMBOL, JAVA_INT, JAVA_LONG, ADDRESS, JAVA_INT)),
    LAUNCH(status(SET, JAVA_INT)),
    SYNC(status(SET)),
    STATUS(status(SET, ADDRESS, ADDRESS)),
    /** Unlike {@code dpu_status}, it does not wait for the DPU. */
    STATUS_DPU(status(ADDRESS, ADDRESS, ADDRESS)),
    LOG_READ(status(SET, ADDRESS)),
    ERROR_TO_STRING(FunctionDescriptor.of(ADDRESS, JAVA_INT));

    @SuppressWarnings("ImmutableEnumChecker") // Descriptors are immutable.
    final FunctionDescriptor descriptor;

    Call(FunctionDescriptor descriptor) {
        this.descriptor = descriptor;
    }

    private static FunctionDescriptor status(MemoryLayout... parameters) {
        return FunctionDescriptor.of(JAVA_INT, parameters);
    }

    String symbol() {
        return "dpu_" + name().toLowerCase(Locale.ROOT);
    }
}
