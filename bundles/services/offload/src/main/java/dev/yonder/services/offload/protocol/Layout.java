package dev.yonder.services.offload.protocol;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Mesh;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collection;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The members of a domain's mesh, or of the mesh of one host and one worker. Serials go participant by participant: first the
 * host, and then its workers. Immutable.
 */
public final class Layout {
    private static final String DOMAIN = "domain";
    private static final String WORKER = "worker";

    public final boolean isDomain;
    private final List<Participant> participants;
    private final List<MemberInfo> bySerial = new ArrayList<>();
    private final SortedMap<Long, MemberInfo> workersById = new TreeMap<>();

    /** A host or a worker, with its host's serial and that host's buffers. */
    public record MemberInfo(int serial, Participant.Entry entry, int host, List<Participant.Buffer> buffers) {
        public boolean isHost() {
            return serial == host;
        }
    }

    /** Throws {@code INVALID_ARGUMENT} if two workers have the same id. */
    public Layout(boolean isDomain, List<Participant> participants) {
        this.isDomain = isDomain;
        this.participants = participants;
        for (Participant participant : participants) {
            int host = bySerial.size();
            for (Participant.Entry entry : participant.processes()) {
                MemberInfo member = new MemberInfo(bySerial.size(), entry, host, participant.buffers());
                bySerial.add(member);
                if (!member.isHost() && workersById.put(entry.id(), member) != null) {
                    throw new YonderException(
                            ErrorCode.INVALID_ARGUMENT, "two participants chose the member id " + entry.id());
                }
            }
        }
    }

    /** Returns the second request of the {@link WorkerProtocol}. */
    public List<String> encode() {
        Stream<String> encoded =
                participants.stream().map(Participant::encode).map(Base64.getEncoder()::encodeToString);
        return Stream.concat(Stream.of(isDomain ? DOMAIN : WORKER), encoded).toList();
    }

    public static Layout decode(List<String> words) throws ProtocolException {
        WorkerProtocol.checkCode(words, DOMAIN, WORKER);
        Stream<byte[]> encoded = words.stream().skip(1).map(Base64.getDecoder()::decode);
        return new Layout(
                words.getFirst().equals(DOMAIN),
                encoded.map(Participant::decode).toList());
    }

    public MemberInfo member(int serial) {
        return bySerial.get(serial);
    }

    /** Returns the workers, by rising id. */
    public Collection<MemberInfo> workers() {
        return workersById.values();
    }

    public MemberInfo worker(long id) {
        MemberInfo worker = workersById.get(id);
        if (worker == null) {
            throw new YonderException(ErrorCode.NOT_FOUND, "the domain has no member " + id);
        }
        return worker;
    }

    /** Adds every member to an empty mesh. A host maps no memory but its own, so it is never killed for silence. */
    public void addTo(Mesh mesh) throws ProtocolException {
        boolean mappable = participants.stream()
                .flatMap(participant -> participant.buffers().stream())
                .anyMatch(buffer -> buffer.block() != null);
        for (MemberInfo member : bySerial) {
            mesh.add(member.entry.contact(), name(member), mappable && !member.isHost());
        }
    }

    private String name(MemberInfo member) {
        if (!member.isHost()) {
            return (isDomain ? "member " : "worker ") + member.entry.id();
        }
        if (!isDomain) {
            return "its host";
        }
        int next = member.serial + 1;
        return next < bySerial.size() && !member(next).isHost()
                ? "the host of " + name(member(next))
                : "a host with no member";
    }
}
