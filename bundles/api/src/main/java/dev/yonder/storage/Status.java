package dev.yonder.storage;

/** Where an entry of a {@link Batch} stands. Its one event has one of the last five. */
public enum Status {
    /** The batch has it, and no backend has begun it. */
    WAITING,
    /** A backend has begun it. */
    PENDING,
    /** It could not be carried out as written, and touched nothing. */
    INVALID,
    /** It was canceled before it had moved all its bytes. */
    CANCELED,
    /** It moved all its bytes, or read up to the end of the file. */
    COMPLETE,
    /** Its deadline passed before it had moved all its bytes. */
    TIMEOUT,
    /** The file, the device or the backend failed. */
    FAILED
}
