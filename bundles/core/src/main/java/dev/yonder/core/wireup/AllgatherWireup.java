package dev.yonder.core.wireup;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.JobKey;
import dev.yonder.control.discovery.Bootstrap;
import dev.yonder.core.member.Member;
import dev.yonder.settings.Interfaces;
import dev.yonder.settings.Settings;
import dev.yonder.settings.Subnet;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Wires a job up through a {@link Bootstrap}, in two allgathers. The first brings each rank's host and addresses, and rank 0's ticket
 * and name for the job; the second brings the entries. A rank that fails sends its reason, so that all fail with it.
 *
 * <p>On loopback the ticket is the job's key. Otherwise the ranks fetch the key with it, in a {@link KeyHandover}.
 */
public final class AllgatherWireup implements Wireup {
    private static final String OK = "+";
    private static final String FAILED = "-";

    private final Bootstrap.Session session;
    private final Settings settings;
    private final JobKey key;
    private final InetAddress address;

    /** Rank 0's, until the second allgather has ended. */
    private final @Nullable KeyHandover handover;

    /**
     * What a rank sends in the first allgather: its fields, with spaces between them.
     *
     * @param named whether its addresses come from {@code job.interface}
     * @param job rank 0's ticket, the port of its handover and the job's name; empty from the others
     */
    private record Offer(String host, List<Subnet> subnets, boolean named, String job) {
        String encode() {
            return String.join(
                    " ",
                    host,
                    subnets.stream().map(Subnet::toString).collect(Collectors.joining(",")),
                    "" + named,
                    job);
        }

        static Offer decode(String text) {
            String[] fields = text.split(" ", 4);
            List<Subnet> subnets = Stream.of(fields[1].split(",", -1))
                    .filter(subnet -> !subnet.isEmpty())
                    .map(Subnet::parse)
                    .toList();
            return new Offer(fields[0], subnets, Boolean.parseBoolean(fields[2]), fields[3]);
        }
    }

    private AllgatherWireup(Settings given, Bootstrap.Session session, @Nullable KeyHandover handover)
            throws IOException {
        this.session = session;
        this.handover = handover;
        Offer own;
        try {
            String job = handover == null ? "" : JobKey.random().text() + " " + handover.port() + " " + given.jobName();
            own = new Offer(
                    Member.currentNetwork(),
                    Interfaces.candidates(given),
                    !given.interfaces().isEmpty(),
                    job);
        } catch (IOException | RuntimeException e) {
            sendFailure(session, String.valueOf(e.getMessage()));
            throw e;
        }
        List<Offer> offers = gather(own.encode()).stream().map(Offer::decode).toList();
        String[] job = offers.getFirst().job.split(" ", 3);
        try {
            settings = given.with(Map.of(
                    Settings.JOB_RANK, Integer.toString(session.rank()),
                    Settings.JOB_SIZE, Integer.toString(session.size()),
                    Settings.JOB_NAME, job[2]));
            address = chooseAddress(own, offers)
                    .orElseThrow(() -> new IllegalArgumentException(
                            "the job spans %d hosts, and this one has no address of its own among %s; set %s"
                                    .formatted(
                                            offers.stream()
                                                    .map(Offer::host)
                                                    .distinct()
                                                    .count(),
                                            own.subnets,
                                            Settings.JOB_INTERFACE)));
            key = obtainKey(JobKey.ofText(job[0]), chooseAddress(offers.getFirst(), offers), Integer.parseInt(job[1]));
        } catch (IOException | IllegalArgumentException e) {
            sendFailure(session, String.valueOf(e.getMessage()));
            throw e;
        }
    }

    /** If rank 0 has no address, the second allgather fails, and any key will do. */
    private JobKey obtainKey(JobKey ticket, Optional<InetAddress> first, int port) throws IOException {
        if (first.isEmpty() || first.get().isLoopbackAddress()) {
            return ticket;
        }
        return handover != null
                ? handover.serve(first.get(), ticket, settings)
                : KeyHandover.fetch(new InetSocketAddress(first.get(), port), ticket, settings);
    }

    /** Collective. */
    public static Wireup open(Settings settings, Bootstrap bootstrap) throws IOException {
        Bootstrap.Session session = bootstrap.open(settings);
        KeyHandover handover = null;
        try {
            handover = session.rank() == 0 ? openHandover(settings, session) : null;
            return new AllgatherWireup(settings, session, handover);
        } catch (IOException | RuntimeException e) {
            try (session;
                    KeyHandover _ = handover) {
                throw e;
            }
        }
    }

    private static KeyHandover openHandover(Settings settings, Bootstrap.Session session) throws IOException {
        try {
            return new KeyHandover(settings);
        } catch (IOException e) {
            sendFailure(session, String.valueOf(e.getMessage()));
            throw e;
        }
    }

    private static Optional<InetAddress> chooseAddress(Offer rank, List<Offer> offers) {
        if (rank.named) {
            return Optional.of(rank.subnets.getFirst().address());
        }
        Map<String, List<Subnet>> hosts = new LinkedHashMap<>();
        offers.forEach(offer -> hosts.putIfAbsent(offer.host, offer.subnets));
        return hosts.size() == 1
                ? Optional.of(InetAddress.getLoopbackAddress())
                : Interfaces.choose(rank.subnets, List.copyOf(hosts.values()));
    }

    private List<String> gather(String mine) throws IOException {
        List<String> all = session.allgather(OK + mine);
        for (int rank = 0; rank < all.size(); rank++) {
            if (!all.get(rank).startsWith(OK)) {
                throw new YonderException(
                        ErrorCode.PEER_FAILED,
                        "rank " + rank + " failed: " + all.get(rank).replaceFirst(FAILED, ""),
                        rank);
            }
        }
        return all.stream().map(text -> text.substring(OK.length())).toList();
    }

    private static void sendFailure(Bootstrap.Session session, String reason) {
        try {
            List<String> _ = session.allgather(FAILED + reason.replace('\0', ' '));
        } catch (IOException | YonderException _) {
            // This rank's own failure is the one to report.
        }
    }

    @Override
    public Local local() {
        return new Local(settings, key, address);
    }

    @Override
    public List<String> exchange(JobEntry entry, Newcomer newcomer) throws IOException {
        try (session;
                KeyHandover _ = handover) {
            return gather(entry.encode());
        }
    }

    @Override
    public void abort() {
        if (handover != null) {
            handover.close();
        }
    }

    @Override
    public void withdraw(String reason) {
        try (session;
                KeyHandover _ = handover) {
            sendFailure(session, reason);
        }
    }
}
