package dev.yonder.services.window;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Promise;
import dev.yonder.core.Region;
import dev.yonder.core.RemoteRegion;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentNavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The regions of a dynamic window. An origin looks up a target's region once and caches it. The target records those
 * origins, and clears their caches before a detach returns. Thread-safe.
 */
final class Attachments {
    private static final long ALIGNMENT = 64;
    private static final int LIMIT = 1 << 20;

    private final WindowState window;
    private final ConcurrentNavigableMap<Long, Attachment> byOffset = new ConcurrentSkipListMap<>();
    private final Map<Integer, RegionCache> caches = new ConcurrentHashMap<>();
    // Guarded by this.
    private final TreeMap<Long, Attachment> byAddress = new TreeMap<>();
    private long nextOffset = 4096;

    private record Attachment(long id, long offset, Region region, Set<Integer> origins) {}

    /** The cached regions of one target, and the number of its detaches. */
    private record RegionCache(ConcurrentNavigableMap<Long, RemoteRegion> regions, AtomicLong withdrawals) {}

    Attachments(WindowState window) {
        this.window = window;
    }

    synchronized long attach(MemorySegment memory) {
        window.checkOpen();
        Buffers.checkExposable(memory, "a window", true);
        Map.Entry<Long, Attachment> before =
                byAddress.floorEntry(memory.address() + Math.max(memory.byteSize(), 1) - 1);
        if (before != null
                && before.getKey() + Math.max(before.getValue().region.memory().byteSize(), 1) > memory.address()) {
            String text = "these " + memory.byteSize() + " bytes overlap the attachment at offset ";
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, text + before.getValue().offset);
        }
        if (byAddress.size() == LIMIT || memory.byteSize() > Long.MAX_VALUE / 2 - nextOffset) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    "a window holds at most " + LIMIT + " attachments, and 2^62 bytes in its life");
        }
        Region region = window.layout.ownRegion().withMemory(memory);
        Attachment attachment =
                new Attachment(window.mesh.members().newId(), nextOffset, region, ConcurrentHashMap.newKeySet());
        // The gap keeps an access past the end of one attachment from reaching the next.
        nextOffset += (Math.ceilDiv(memory.byteSize(), ALIGNMENT) + 1) * ALIGNMENT;
        window.mesh.memory().expose(attachment.id, attachment.region);
        byAddress.put(memory.address(), attachment);
        byOffset.put(attachment.offset, attachment);
        return attachment.offset;
    }

    void detach(MemorySegment memory) {
        Attachment attachment = take(memory);
        // This rank's queued operations use the memory by address, so they must complete first.
        try {
            window.awaitOperations(window.peers[window.rank].asArray, false);
        } finally {
            withdraw(attachment);
            for (Promise<byte[]> forgotten : attachment.origins.stream()
                    .map(origin -> window.call(origin, WindowPort.encodeForget(attachment.offset)))
                    .toList()) {
                // If the call fails, the core refuses that origin's later operations.
                window.engine.await(forgotten::hasEnded);
            }
        }
    }

    private synchronized Attachment take(MemorySegment memory) {
        window.checkOpen();
        Attachment attachment = memory.isNative() ? byAddress.get(memory.address()) : null;
        if (attachment == null || attachment.region.memory().byteSize() != memory.byteSize()) {
            String text = "no attachment is these " + memory.byteSize() + " bytes at address 0x";
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, text + Long.toHexString(memory.address()));
        }
        byAddress.remove(memory.address());
        return attachment;
    }

    /** The removal holds the progress lock, so a concurrent look-up cannot add an origin that the detach misses. */
    private void withdraw(Attachment attachment) {
        window.engine.run(() -> byOffset.remove(attachment.offset));
        window.mesh.memory().withdraw(attachment.id);
    }

    void withdrawAll() {
        byOffset.values().forEach(this::withdraw);
    }

    /** Caller holds the progress lock. Describes the local attachment that holds an offset, and records the origin. */
    RemoteRegion.Description onLookUp(int peer, long offset) {
        Map.Entry<Long, Attachment> entry = byOffset.floorEntry(offset);
        if (entry == null
                || offset - entry.getKey() > entry.getValue().region.memory().byteSize()) {
            throw new YonderException(
                    ErrorCode.OUT_OF_BOUNDS, "target " + window.rank + " has nothing attached at offset " + offset);
        }
        Attachment attachment = entry.getValue();
        MemorySegment memory = attachment.region.memory();
        attachment.origins.add(peer);
        return describe(window.rank, attachment.id, attachment.offset, memory.byteSize(), memory.isReadOnly());
    }

    static RemoteRegion.Description describe(int target, long id, long offset, long byteSize, boolean readOnly) {
        return new RemoteRegion.Description(
                id, offset, byteSize, readOnly, "the attachment at offset " + offset + " of target " + target);
    }

    /** Caller holds the progress lock. Removes a target's detached region from the cache. */
    void onForget(int peer, long offset) {
        RegionCache cache = cacheOf(peer);
        cache.withdrawals.incrementAndGet();
        cache.regions.remove(offset);
    }

    private RegionCache cacheOf(int peer) {
        return caches.computeIfAbsent(peer, _ -> new RegionCache(new ConcurrentSkipListMap<>(), new AtomicLong()));
    }

    /** Returns the target's region that holds an offset. Only the first call sends a message. */
    RemoteRegion find(int peer, long offset) {
        RegionCache cache = cacheOf(peer);
        Map.Entry<Long, RemoteRegion> entry = cache.regions.floorEntry(offset);
        if (entry != null
                && offset - entry.getKey() <= entry.getValue().description().byteSize()) {
            return entry.getValue();
        }
        long withdrawals = cache.withdrawals.get();
        byte[] reply = window.awaitReply(window.call(peer, WindowPort.encodeLookUp(offset)));
        RemoteRegion.Description found = WindowPort.decodeAttachment(peer, reply);
        long base = found.base();
        RemoteRegion region = window.peers[peer].target().region(found, () -> {
            Attachment local = peer == window.rank ? byOffset.get(base) : null;
            return local == null ? null : local.region;
        });
        cache.regions.put(base, region);
        // The target may have detached the region since it replied.
        if (cache.withdrawals.get() != withdrawals) {
            cache.regions.remove(base);
        }
        return region;
    }
}
