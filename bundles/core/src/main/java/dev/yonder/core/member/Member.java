package dev.yonder.core.member;

import dev.yonder.control.process.ProcessId;
import dev.yonder.core.Mesh;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.UUID;

/**
 * A member of a mesh, as the others know it. Its text form is its <i>contact</i>: the fields in order, with commas.
 *
 * @param id 128 random bits, so a process that starts again is another member
 * @param control its control port
 * @param network its network namespace, which has a meaning only on its own host
 * @param address its transports when it made the contact
 */
public record Member(UUID id, ProcessId process, InetSocketAddress control, String network, PeerAddress address) {
    /** Returns a new member in this process, with no transport yet. */
    public static Member create(InetSocketAddress control) throws IOException {
        SecureRandom random = new SecureRandom();
        return new Member(
                new UUID(random.nextLong(), random.nextLong()),
                ProcessId.current(),
                control,
                networkNamespace(),
                PeerAddress.EMPTY);
    }

    /** Returns a name that processes share only if they share a loopback interface. */
    public static String currentNetwork() throws IOException {
        return hostOf(ProcessId.current(), networkNamespace());
    }

    /** Returns this member's {@link #currentNetwork()}. */
    String host() {
        return hostOf(process, network);
    }

    private static String hostOf(ProcessId process, String network) {
        return bootOf(process) + "_" + network;
    }

    private static String bootOf(ProcessId process) {
        return process.space().split("_", -1)[0];
    }

    private static String networkNamespace() throws IOException {
        return Files.readSymbolicLink(Path.of("/proc/self/ns/net")).toString().replaceAll("\\D", "");
    }

    public Mesh.Location location() {
        long boot =
                bootOf(process).chars().asLongStream().reduce(0, (hash, letter) -> hash * 0x100_0000_01b3L + letter);
        return new Mesh.Location(id, boot & 0xffff_ffff_ffffL, network.hashCode(), control);
    }

    public Member withAddress(PeerAddress current) {
        return new Member(id, process, control, network, current);
    }

    public String encode() {
        return id + "," + process + "," + control.getAddress().getHostAddress() + "," + control.getPort() + ","
                + network + "," + address.encode();
    }

    public static Member decode(String contact) throws ProtocolException {
        String[] fields = contact.split(",", 6);
        try {
            return new Member(
                    UUID.fromString(fields[0]),
                    ProcessId.parse(fields[1]),
                    new InetSocketAddress(InetAddress.ofLiteral(fields[2]), Integer.parseInt(fields[3])),
                    fields[4],
                    PeerAddress.decode(fields[5]));
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            throw new ProtocolException("a contact that cannot be read: " + e.getMessage());
        }
    }
}
