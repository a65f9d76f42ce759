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
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Wires a job up through a {@link Bootstrap}, in two allgathers. The first brings each rank's host and addresses, and rank 0's key
 * and name for the job; the second brings the entries. A rank that fails sends its reason, so that all fail with it.
 */
public final class AllgatherWireup implements Wireup {
    private static final String OK = "+";
    private static final String FAILED = "-";

    private final Bootstrap.Session session;
    private final Settings settings;
    private final JobKey key;
    private final InetAddress address;

    private AllgatherWireup(Settings given, Bootstrap.Session session) throws IOException {
        this.session = session;
        List<Subnet> own;
        String host;
        try {
            own = Interfaces.candidates(given);
            host = Member.currentNetwork();
        } catch (IOException | RuntimeException e) {
            sendFailure(String.valueOf(e.getMessage()));
            throw e;
        }
        String secrets = session.rank() == 0 ? JobKey.random().text() + " " + given.jobName() : " ";
        List<String[]> offers = gather(host + " "
                        + own.stream().map(Subnet::toString).collect(Collectors.joining(",")) + " " + secrets)
                .stream()
                .map(offer -> offer.split(" ", 4))
                .toList();
        key = JobKey.ofText(offers.getFirst()[2]);
        try {
            settings = given.with(Map.of(
                    Settings.JOB_RANK, Integer.toString(session.rank()),
                    Settings.JOB_SIZE, Integer.toString(session.size()),
                    Settings.JOB_NAME, offers.getFirst()[3]));
            address = chooseAddress(given, own, offers);
        } catch (IllegalArgumentException e) {
            sendFailure(String.valueOf(e.getMessage()));
            throw e;
        }
    }

    /** Collective. */
    public static Wireup open(Settings settings, Bootstrap bootstrap) throws IOException {
        Bootstrap.Session session = bootstrap.open(settings);
        try {
            return new AllgatherWireup(settings, session);
        } catch (IOException | RuntimeException e) {
            session.close();
            throw e;
        }
    }

    private static InetAddress chooseAddress(Settings given, List<Subnet> own, List<String[]> offers) {
        if (!given.interfaces().isEmpty()) {
            return own.getFirst().address();
        }
        Map<String, List<Subnet>> hosts = new LinkedHashMap<>();
        for (String[] offer : offers) {
            hosts.computeIfAbsent(
                    offer[0],
                    _ -> Stream.of(offer[1].split(",", -1))
                            .filter(text -> !text.isEmpty())
                            .map(Subnet::parse)
                            .toList());
        }
        return hosts.size() == 1
                ? InetAddress.getLoopbackAddress()
                : Interfaces.choose(own, List.copyOf(hosts.values()))
                        .orElseThrow(() -> new IllegalArgumentException(
                                "the job spans %d hosts, and this one has no address of its own among %s; set %s"
                                        .formatted(hosts.size(), own, Settings.JOB_INTERFACE)));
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

    private void sendFailure(String reason) {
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
    public List<String> exchange(String entry) throws IOException {
        try (session) {
            return gather(entry);
        }
    }

    @Override
    public void withdraw(String reason) {
        try (session) {
            sendFailure(reason);
        }
    }
}
