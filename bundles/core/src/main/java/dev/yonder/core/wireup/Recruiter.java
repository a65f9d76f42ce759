package dev.yonder.core.wireup;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.JobKey;
import dev.yonder.control.discovery.RootClient;
import dev.yonder.core.collective.Regroup;
import dev.yonder.core.collective.Welcome;
import dev.yonder.core.member.Member;
import dev.yonder.core.member.PeerEntry;
import dev.yonder.core.mesh.LocalMesh;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** Finds newcomers at the job's root, and contacts them at their control ports. One thread at a time. */
public final class Recruiter implements Regroup.Newcomers {
    /** The longest wait for one answer, beside which the root may hold a call for a second. */
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    private static final long PAUSE_NS = 50_000_000;

    /** How many members that have not taken an offer are remembered. The root forgets each soon after its last call. */
    private static final int REMEMBERED = 1024;

    private final RootAddress root;
    private final JobKey key;
    private final Settings settings;
    private final LocalMesh mesh;
    private final SequencedSet<String> unwanted = new LinkedHashSet<>();
    private String problem = "";

    Recruiter(RootAddress root, JobKey key, Settings settings, LocalMesh mesh) {
        this.root = root;
        this.key = key;
        this.settings = settings;
        this.mesh = mesh;
    }

    private RootClient client() throws IOException {
        try {
            return new RootClient(root.resolve(), key, settings.encryption());
        } catch (IllegalArgumentException e) {
            // The other survivors wait for this one, so a name that has gone bad is only a root that does not answer.
            throw new IOException(e.getMessage(), e);
        }
    }

    @Override
    public SortedMap<Integer, String> find(List<Integer> ranks) {
        try {
            SortedMap<Integer, String> found = client().fetch(ranks, unwanted, PATIENCE);
            problem = "";
            return found;
        } catch (IOException e) {
            problem = "the root at " + root + " does not answer (" + e.getMessage() + ")";
            boolean _ = mesh.engine.await(() -> false, PAUSE_NS, false);
            return new TreeMap<>();
        }
    }

    @Override
    public String problem() {
        return problem;
    }

    @Override
    public boolean offer(Collection<String> contacts) {
        Duration timeout = Duration.ofNanos(mesh.routes.links.timeoutNs());
        List<String> refusing = tell(contacts, Newcomer.OFFER, List.of(JobEntry.rulesOf(settings), timeout.toString()));
        unwanted.addAll(refusing);
        while (unwanted.size() > REMEMBERED) {
            unwanted.removeFirst();
        }
        return refusing.isEmpty();
    }

    @Override
    public void welcome(Collection<String> contacts, Welcome welcome, List<String> world) {
        List<String> _ = tell(contacts, Newcomer.WELCOME, welcome.encode());
        try {
            client().admitted(world, PATIENCE);
        } catch (IOException _) {
            // The root uses this only to explain itself.
        }
    }

    /** Sends each the same request, side by side, and returns those that did not accept it. */
    private List<String> tell(Collection<String> contacts, String step, List<String> words) {
        Map<String, CompletableFuture<Boolean>> accepted = new HashMap<>();
        contacts.forEach(contact -> accepted.put(
                contact, CompletableFuture.supplyAsync(() -> tell(contact, step, words), Thread::startVirtualThread)));
        return accepted.entrySet().stream()
                .filter(answer -> !answer.getValue().join())
                .map(Map.Entry::getKey)
                .toList();
    }

    private boolean tell(String contact, String step, List<String> words) {
        try {
            Member member = Member.decode(contact);
            if (step.equals(Newcomer.OFFER) && mesh.peers.serialOf(member.id()) != PeerEntry.OUTSIDER) {
                return false;
            }
            try (ControlChannel channel =
                    ControlChannel.connect(member.control(), key, settings.encryption(), PATIENCE)) {
                List<String> _ = channel.ask(
                        Stream.concat(Stream.of(Newcomer.COMMAND, member.id().toString(), step), words.stream())
                                .toList());
                return true;
            }
        } catch (IOException _) {
            return false;
        }
    }
}
