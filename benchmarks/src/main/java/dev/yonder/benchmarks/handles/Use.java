package dev.yonder.benchmarks.handles;

/** What a user does with an owner's memory. */
public enum Use {
    /** Gets from memory that Yonder allocated. */
    GET_ALLOCATED,
    /** Gets from the owner's own memory, which on shm crosses the owner's progress loop. */
    GET_OVER,
    /** Puts listed pieces, with one notice. */
    SCATTER,
    /** Reads blocks that the cache of {@code examples/BlockCache.java} holds. */
    HIT
}
