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
 * The regions of a dynamic window: this rank's own, and those of others that it has used. An origin asks about a region
 * once and remembers it; the owner remembers who asked, and has them forget it before a detach returns. Thread-safe.
 */
final class Attachments {
    private static final long ALIGNMENT = 64;
    private static final int LIMIT = 1 << 20;

    private final WindowState site;
    private final ConcurrentNavigableMap<Long, Attachment> byOffset = new ConcurrentSkipListMap<>();
    private final Map<Integer, Known> known = new ConcurrentHashMap<>();
    // Under this object's monitor.
    private final TreeMap<Long, Attachment> byAddress = new TreeMap<>();
    private long nextOffset = 4096;

    private record Attachment(long id, long offset, Region region, Set<Integer> askers) {}

    /** One target's regions, and how often it has withdrawn one. */
    private record Known(ConcurrentNavigableMap<Long, RemoteRegion> regions, AtomicLong withdrawals) {}

    Attachments(WindowState site) {
        this.site = site;
    }

    synchronized long attach(MemorySegment memory) {
        site.checkOpen();
        Buffers.checkExposable(memory, "a window", true);
        Map.Entry<Long, Attachment> before =
                byAddress.floorEntry(memory.address() + Math.max(memory.byteSize(), 1) - 1);
        if (before != null
                && before.getKey() + Math.max(before.getValue().region.memory().byteSize(), 1) > memory.address()) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    "these " + memory.byteSize() + " bytes overlap the attachment at offset "
                            + before.getValue().offset);
        }
        if (byAddress.size() == LIMIT || memory.byteSize() > Long.MAX_VALUE / 2 - nextOffset) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    "a window holds at most " + LIMIT + " attachments, and 2^62 bytes in its life");
        }
        Region region = site.layout.ownRegion().withMemory(memory);
        Attachment attachment = new Attachment(site.mesh.newId(), nextOffset, region, ConcurrentHashMap.newKeySet());
        // A gap follows each, so that running off the end of one never reaches the next.
        nextOffset += (Math.ceilDiv(memory.byteSize(), ALIGNMENT) + 1) * ALIGNMENT;
        site.mesh.memory().expose(attachment.id, attachment.region);
        byAddress.put(memory.address(), attachment);
        byOffset.put(attachment.offset, attachment);
        return attachment.offset;
    }

    void detach(MemorySegment memory) {
        Attachment attachment = take(memory);
        // This rank's own queued operations name the memory itself, and not its id.
        try {
            site.awaitOperations(site.members[site.rank].alone, false);
        } finally {
            withdraw(attachment);
            for (Promise<byte[]> forgotten : attachment.askers.stream()
                    .map(asker -> site.call(asker, WindowPort.encodeForget(attachment.offset)))
                    .toList()) {
                // One that cannot be told has its operations refused here instead.
                site.engine.await(forgotten::hasEnded);
            }
        }
    }

    private synchronized Attachment take(MemorySegment memory) {
        site.checkOpen();
        Attachment attachment = memory.isNative() ? byAddress.get(memory.address()) : null;
        if (attachment == null || attachment.region.memory().byteSize() != memory.byteSize()) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    "no attachment is these " + memory.byteSize() + " bytes at address 0x"
                            + Long.toHexString(memory.address()));
        }
        byAddress.remove(memory.address());
        return attachment;
    }

    /** Hidden under the role, so that no look-up is under way and its asker missed. */
    private void withdraw(Attachment attachment) {
        site.engine.run(() -> byOffset.remove(attachment.offset));
        site.mesh.memory().withdraw(attachment.id);
    }

    void withdrawAll() {
        byOffset.values().forEach(this::withdraw);
    }

    /** Caller holds the progress lock. Describes the local attachment that holds an offset, and records the origin. */
    RemoteRegion.Description onLookUp(int member, long offset) {
        Map.Entry<Long, Attachment> entry = byOffset.floorEntry(offset);
        if (entry == null
                || offset - entry.getKey() > entry.getValue().region.memory().byteSize()) {
            throw new YonderException(
                    ErrorCode.OUT_OF_BOUNDS, "target " + site.rank + " has nothing attached at offset " + offset);
        }
        Attachment attachment = entry.getValue();
        MemorySegment memory = attachment.region.memory();
        attachment.askers.add(member);
        return describe(site.rank, attachment.id, attachment.offset, memory.byteSize(), memory.isReadOnly());
    }

    static RemoteRegion.Description describe(int target, long id, long offset, long byteSize, boolean readOnly) {
        return new RemoteRegion.Description(
                id, offset, byteSize, readOnly, "the attachment at offset " + offset + " of target " + target);
    }

    /** Caller holds the progress lock. Removes a target's detached region from the cache. */
    void onForget(int member, long offset) {
        Known ofMember = knownOf(member);
        ofMember.withdrawals.incrementAndGet();
        ofMember.regions.remove(offset);
    }

    private Known knownOf(int member) {
        return known.computeIfAbsent(member, _ -> new Known(new ConcurrentSkipListMap<>(), new AtomicLong()));
    }

    /** Returns the target's region that holds an offset, asking only the first time. */
    RemoteRegion find(int member, long offset) {
        Known ofMember = knownOf(member);
        Map.Entry<Long, RemoteRegion> entry = ofMember.regions.floorEntry(offset);
        if (entry != null
                && offset - entry.getKey() <= entry.getValue().description().byteSize()) {
            return entry.getValue();
        }
        long withdrawals = ofMember.withdrawals.get();
        byte[] reply = site.awaitReply(site.call(member, WindowPort.encodeLookUp(offset)));
        RemoteRegion.Description found = WindowPort.decodeAttachment(member, reply);
        long base = found.base();
        RemoteRegion region = site.members[member].target().region(found, () -> {
            Attachment local = member == site.rank ? byOffset.get(base) : null;
            return local == null ? null : local.region;
        });
        ofMember.regions.put(base, region);
        // It may have been withdrawn between the answer and now.
        if (ofMember.withdrawals.get() != withdrawals) {
            ofMember.regions.remove(base);
        }
        return region;
    }
}
