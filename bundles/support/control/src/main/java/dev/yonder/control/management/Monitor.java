package dev.yonder.control.management;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The core's state for operators. It is an OSGi service from the moment the core is active. Callers must not hold the
 * progress lock.
 */
public interface Monitor {
    /** The kind of a worker's plugin. */
    String PLUGIN = "plugin";

    int rank();

    int size();

    /** Returns what logs call this member. */
    String name();

    /** Says whether this rank has lost its quorum, and so is out of its job. */
    boolean isOut();

    /** Returns every registered backend, the ones that cannot run here included. */
    List<BackendState> backends();

    /** Returns what a backend says of its libraries, devices and limits; nothing if it cannot run here or has stopped. */
    List<String> details(BackendState backend);

    /** Tests a transport on a link to itself, and returns the reason if that fails. May take some seconds. */
    Optional<String> whyUnproved(BackendState transport);

    /** Returns one row for each peer in use and each transport that has carried its traffic. All outsiders count as one peer. Counts only grow. */
    List<RouteState> routes();

    /** Returns one row for each rank of the job, this one included, and then one for each outsider in session. */
    List<PeerState> peers();

    /** Returns the threads that have been waiting for a while, the longest first. It may ask peers who holds their locks. */
    List<WaitState> waits();

    /** Returns how many operations and messages the rings have handed to peers, workers, and storage and DPU backends. */
    long ringOperations();

    /** Waits until every route in use is on the best transport that it can have, or has none left; false after {@code core.timeout}. */
    boolean awaitSettled();

    /**
     * One backend service.
     *
     * @param bundleId the bundle that registered it
     * @param kind {@code transport}, or the job type's simple name
     * @param problem why it cannot run here; empty if it can
     */
    record BackendState(long bundleId, String kind, String name, int priority, String problem, Role role) {
        /** Returns its kind as the word that starts its bundles' names, such as {@code storage}. */
        public String kindName() {
            return kind.replaceFirst("Job$", "").toLowerCase(Locale.ROOT);
        }
    }

    /** What a backend does now. */
    enum Role {
        /** A route uses it. */
        SERVING,
        READY,
        /** A newer one of its name stands in its place. */
        SUPERSEDED,
        UNAVAILABLE
    }

    /**
     * One thread's wait.
     *
     * @param place the communicator, window or route
     * @param ranks those that it waits for, if they are known
     * @param site the program's innermost frame
     */
    record WaitState(String thread, long waitedMs, String call, String place, List<Integer> ranks, String site) {
        public List<String> encode() {
            String peers = ranks.stream().map(String::valueOf).collect(Collectors.joining(","));
            return List.of(thread, "" + waitedMs, call, place, peers, site);
        }

        public static WaitState decode(List<String> words) {
            List<Integer> ranks = words.get(4).isEmpty()
                    ? List.of()
                    : Stream.of(words.get(4).split(",", -1))
                            .map(Integer::valueOf)
                            .toList();
            return new WaitState(
                    words.get(0), Long.parseLong(words.get(1)), words.get(2), words.get(3), ranks, words.get(5));
        }
    }

    /**
     * What one rank knows of another, or of itself.
     *
     * @param peer its rank, or -1 for an outsider
     * @param state {@code self}, {@code unused}, {@code up}, {@code silent}, {@code leaving}, {@code cut-off} or {@code failed}; or
     *     {@code out} on the rank's own row
     * @param transport that of the link, or empty
     * @param cipher that of the link, or empty if it is not encrypted
     */
    record PeerState(int peer, UUID id, String state, long silenceMs, String transport, String cipher, boolean votes) {
        public List<String> encode() {
            return Stream.of(peer, id, state, silenceMs, transport, cipher, votes)
                    .map(String::valueOf)
                    .toList();
        }

        public static PeerState decode(List<String> words) {
            return new PeerState(
                    Integer.parseInt(words.get(0)),
                    UUID.fromString(words.get(1)),
                    words.get(2),
                    Long.parseLong(words.get(3)),
                    words.get(4),
                    words.get(5),
                    Boolean.parseBoolean(words.get(6)));
        }
    }

    /**
     * What one transport has carried to one peer.
     *
     * @param peer its rank, or -1 for the outsiders
     * @param transport its name; {@code self} on this rank's own route, and {@code none} before a first link
     * @param current whether it carries the route now
     * @param state {@code up}, {@code connecting}, {@code no-backend} or {@code failed}; the route's, on each of its rows
     * @param why why the route is not on this rank's best transport; empty if it is
     * @param fragments those of collectives and messages, whose bytes count too
     * @param queued operations accepted and not yet complete, on the current row
     * @param swaps how often the route has moved to this transport from an earlier link
     */
    record RouteState(
            int peer,
            String transport,
            boolean current,
            String state,
            String why,
            long ringOperations,
            long directOperations,
            long fragments,
            long bytes,
            long queued,
            long errors,
            long swaps) {
        public static final int WORDS = 12;

        public List<String> encode() {
            Object[] cells = {
                peer,
                transport,
                current,
                state,
                ringOperations,
                directOperations,
                fragments,
                bytes,
                queued,
                errors,
                swaps,
                why
            };
            return Stream.of(cells).map(String::valueOf).toList();
        }

        public static RouteState decode(List<String> words) {
            return new RouteState(
                    Integer.parseInt(words.get(0)),
                    words.get(1),
                    Boolean.parseBoolean(words.get(2)),
                    words.get(3),
                    words.get(11),
                    Long.parseLong(words.get(4)),
                    Long.parseLong(words.get(5)),
                    Long.parseLong(words.get(6)),
                    Long.parseLong(words.get(7)),
                    Long.parseLong(words.get(8)),
                    Long.parseLong(words.get(9)),
                    Long.parseLong(words.get(10)));
        }
    }
}
