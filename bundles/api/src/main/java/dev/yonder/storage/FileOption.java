package dev.yonder.storage;

import java.nio.file.OpenOption;

/** What {@link StorageFile#open} takes beside the JDK's options. */
public enum FileOption implements OpenOption {
    /**
     * Bypasses the page cache wherever the file offset and length are multiples of 4,096 and the address is one of 512.
     * The rest of an entry, and a file system without direct I/O, use the cache.
     */
    DIRECT
}
