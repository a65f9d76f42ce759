package dev.yonder.core.collective;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.mesh.LocalMesh;
import dev.yonder.settings.Settings;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Gives every rank of a job a member. The survivors take these steps, of which the first three end in a {@link ShrinkAgreement}:
 *
 * <ol>
 *   <li>They find out who is left, and that all ask for the same size.
 *   <li>The lowest finds a newcomer for each empty rank. If a survivor fails meanwhile, they repeat this step.
 *   <li>Each adds the newcomers to its table, in the same order, so that none of them meets a rank that does not know it.
 *   <li>The lowest welcomes the newcomers. All members of the new world then shrink a context of their own, which connects them and
 *       makes them the voters.
 * </ol>
 *
 * <p>Nothing but the first step has happened when it throws. Thread-safe: one call runs at a time.
 */
public final class Regroup {
    private static final String NAME = "regroup";
    private static final String REFUSAL = "!";
    private static final int NAMED_RANKS = 20;

    private final Contexts contexts;
    private final LocalMesh mesh;
    private final PeerTable peers;
    private final Newcomers newcomers;
    private final Lock lock = new ReentrantLock();

    /** The members that wait at the job's root. Only the lowest survivor calls it, without the progress lock. */
    public interface Newcomers {
        /** Waits for about a second at most, and returns the contacts of those that wait for these ranks. */
        SortedMap<Integer, String> find(List<Integer> ranks);

        /** Tells each that it has been chosen, and says whether all have accepted. One that has not is never found again. */
        boolean offer(Collection<String> contacts);

        /** Tells each that it is a member, and tells the root the contact of every rank. It gives up on those that do not answer. */
        void welcome(Collection<String> contacts, Welcome welcome, List<String> world);

        /** Says why the root was not reached at the last try; empty if it was. */
        String problem();
    }

    public Regroup(LocalMesh mesh, Contexts contexts, Newcomers newcomers) {
        this.contexts = contexts;
        this.mesh = mesh;
        this.peers = mesh.peers;
        this.newcomers = newcomers;
    }

    /** For a newcomer whose mesh has not started: fills its table, and returns its contexts. {@link #confirm} follows the start. */
    public static Contexts enter(LocalMesh mesh, Welcome welcome, Settings settings) throws ProtocolException {
        for (String member : welcome.table()) {
            int _ = add(mesh, member);
        }
        BitSet gone = new BitSet();
        gone.set(0, mesh.peers.size());
        welcome.world().forEach(gone::clear);
        mesh.setTimeout(welcome.timeout());
        mesh.engine.lock();
        try {
            mesh.detector.inherit(welcome.bequest(), gone);
        } finally {
            mesh.engine.unlock(false);
        }
        mesh.peers.reported.markShrunkAway(gone.stream().boxed().toList());
        int[] world = welcome.world().stream().mapToInt(Integer::intValue).toArray();
        return new Contexts(mesh, settings, welcome.firstSize(), welcome.worldId(), world);
    }

    /** Takes a rank, a space and a contact. */
    private static int add(LocalMesh mesh, String member) throws ProtocolException {
        String[] fields = member.split(" ", 2);
        return mesh.addNewcomer(fields[1], Integer.parseInt(fields[0]));
    }

    /** The last step, for survivors and newcomers alike. A member that fails in it stays in the world, as failed. */
    public static void confirm(Contexts contexts, long checkId) {
        LocalContext check = contexts.create(checkId, contexts.world().serials(), null);
        ShrinkAgreement.Result _ = ShrinkAgreement.run(check, NAME, "", _ -> "");
    }

    /** Collective over the world's live ranks. When it returns, the contexts have the new world. */
    public void run(int size, Duration timeout) {
        long startNs = System.nanoTime();
        lock.lock();
        try {
            LocalContext survivors = findSurvivors(size);
            while (true) {
                String own = survivors.rank() == 0 ? recruit(survivors, size, timeout, startNs) : "";
                ShrinkAgreement.Result agreed =
                        ShrinkAgreement.run(survivors, NAME, own, inputs -> inputs.getOrDefault(0, ""));
                String proposal = unlessRefused(agreed.value());
                if (!proposal.isEmpty() && agreed.survivors().size() == survivors.size()) {
                    admit(agreed.survivors(), size, List.of(proposal.split("\n", -1)));
                    return;
                }
                survivors = keep(agreed.survivors());
            }
        } finally {
            lock.unlock();
        }
    }

    private LocalContext findSurvivors(int size) {
        LocalContext world = contexts.world();
        ShrinkAgreement.Result agreed = ShrinkAgreement.run(
                world, NAME, Integer.toString(size), inputs -> checkSizes(inputs, size, world.size()));
        if (unlessRefused(agreed.value()).isEmpty()) {
            throw new YonderException(
                    ErrorCode.COLLECTIVE_MISMATCH, "another rank called shrink, while this one called regroup");
        }
        return keep(agreed.survivors());
    }

    /** A rank that is closing Yonder waits for the others no longer, so that it ends and can be replaced. */
    private LocalContext keep(LocalContext survivors) {
        contexts.leaveWith(survivors);
        return survivors;
    }

    private static String checkSizes(Map<Integer, String> inputs, int size, int worldSize) {
        for (Map.Entry<Integer, String> input : inputs.entrySet()) {
            if (!input.getValue().equals(Integer.toString(size))) {
                String call = input.getValue().isEmpty() ? "shrink" : "regroup for " + input.getValue() + " ranks";
                return refusal(
                        ErrorCode.COLLECTIVE_MISMATCH,
                        "rank " + input.getKey() + " called " + call + ", while another called regroup for " + size);
            }
        }
        return size < worldSize || size > Settings.MAX_RANKS
                ? refusal(
                        ErrorCode.INVALID_ARGUMENT,
                        "regroup needs a size from the world's %d to %d, but was given %d"
                                .formatted(worldSize, Settings.MAX_RANKS, size))
                : Integer.toString(size);
    }

    private static String refusal(ErrorCode code, String text) {
        return REFUSAL + code + " " + text;
    }

    private static String unlessRefused(String value) {
        if (value.startsWith(REFUSAL)) {
            throw Fault.decode(value.substring(REFUSAL.length()).getBytes(UTF_8), -1)
                    .exception();
        }
        return value;
    }

    /** Returns two new ids and the newcomers, a line each; a refusal; or nothing if a survivor has failed or left. */
    private String recruit(LocalContext survivors, int size, Duration timeout, long startNs) {
        BitSet held = new BitSet();
        IntStream.range(0, survivors.size()).map(survivors::worldRank).forEach(held::set);
        List<Integer> empty =
                IntStream.range(0, size).filter(rank -> !held.get(rank)).boxed().toList();
        while (isIntact(survivors)) {
            SortedMap<Integer, String> found = empty.isEmpty() ? new TreeMap<>() : newcomers.find(empty);
            boolean vacant = contexts.engine.await(() -> haveOthersFailed(survivors), DeadlockProbes.PERIOD_NS, false);
            if (vacant && found.size() == empty.size() && newcomers.offer(found.values())) {
                return Stream.concat(
                                Stream.of("" + peers.newId(), "" + peers.newId()),
                                found.entrySet().stream()
                                        .map(newcomer -> newcomer.getKey() + " " + newcomer.getValue()))
                        .collect(Collectors.joining("\n"));
            } else if (System.nanoTime() - startNs >= TimeUnit.NANOSECONDS.convert(timeout)) {
                List<Integer> missing =
                        empty.stream().filter(rank -> !found.containsKey(rank)).toList();
                return refusal(ErrorCode.TIMEOUT, describeEmpty(missing.isEmpty() ? empty : missing, timeout));
            }
        }
        return "";
    }

    private boolean isIntact(LocalContext survivors) {
        return survivors.isSound()
                && IntStream.of(survivors.serials())
                        .noneMatch(serial ->
                                peers.isLeaving(serial) || mesh.target(serial).refusal() != null);
    }

    /** A rank that was closing has been left out before it has ended. */
    private boolean haveOthersFailed(LocalContext survivors) {
        return peers.isOut()
                || IntStream.of(contexts.world().serials())
                        .allMatch(serial -> survivors.rankOf(serial) >= 0 || peers.hasFailed(serial));
    }

    private String describeEmpty(List<Integer> ranks, Duration timeout) {
        String more = ranks.size() > NAMED_RANKS ? " and " + (ranks.size() - NAMED_RANKS) + " more" : "";
        String problem = newcomers.problem();
        return "ranks %s%s got no member within %s%s"
                .formatted(
                        ranks.subList(0, Math.min(ranks.size(), NAMED_RANKS)),
                        more,
                        timeout,
                        problem.isEmpty() ? "" : "; " + problem);
    }

    private void admit(LocalContext survivors, int size, List<String> proposal) {
        contexts.engine.await(() -> haveOthersFailed(survivors));
        int[] members = new int[size];
        IntStream.range(0, survivors.size())
                .forEach(member -> members[survivors.worldRank(member)] = survivors.serialOf(member));
        List<String> contacts = new ArrayList<>();
        for (String newcomer : proposal.subList(2, proposal.size())) {
            int serial = addAgreed(newcomer);
            members[peers.rank(serial)] = serial;
            contacts.add(peers.contact(serial));
        }
        LocalContext world = contexts.create(Long.parseLong(proposal.get(0)), members, null);
        long checkId = Long.parseLong(proposal.get(1));
        contexts.leaveWith(world);

        LocalContext ready = ShrinkAgreement.run(survivors, NAME, "", _ -> "").survivors();
        contexts.replaceWorld(world);
        if (ready.rank() == 0 && !contacts.isEmpty()) {
            newcomers.welcome(
                    contacts,
                    welcome(world, checkId),
                    IntStream.of(members).mapToObj(peers::contact).toList());
        }
        mesh.engine.run(mesh.detector::watchNextRank);
        confirm(contexts, checkId);
        contexts.mailboxes.retire(serial -> world.rankOf(serial) < 0);
    }

    private int addAgreed(String newcomer) {
        try {
            return add(mesh, newcomer);
        } catch (ProtocolException e) {
            throw new IllegalStateException("it was read when it was offered its rank", e);
        }
    }

    private Welcome welcome(LocalContext world, long checkId) {
        return new Welcome(
                Duration.ofNanos(mesh.routes.links.timeoutNs()),
                contexts.firstSize,
                world.id,
                checkId,
                IntStream.of(world.serials()).boxed().toList(),
                mesh.engine.call(mesh.detector::bequest),
                IntStream.range(0, peers.size())
                        .mapToObj(serial -> peers.rank(serial) + " " + peers.contact(serial))
                        .toList());
    }
}
