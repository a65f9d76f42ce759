package dev.yonder.core.mesh;

import dev.yonder.control.JobKey;
import dev.yonder.control.process.ProcessId;
import dev.yonder.core.Mesh;
import dev.yonder.core.failure.Processes;
import dev.yonder.core.link.ControlPort;
import dev.yonder.core.link.MemoryTransport;
import dev.yonder.core.link.StatusReply;
import dev.yonder.core.link.StatusReply.Status;
import dev.yonder.core.link.StatusRequest;
import dev.yonder.core.member.Member;
import dev.yonder.core.member.PeerAddress;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.neighbour.Neighbours;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntConsumer;

/**
 * Runs the real meshes on one thread, with a simulated clock, transport, control ports and processes. The seed decides the ids,
 * the order of the members' progress cycles, and how many bytes each read and write moves.
 */
public final class Simulation implements AutoCloseable {
    public final Random random;
    public final MemoryTransport transport;
    public final List<Node> nodes = new ArrayList<>();

    final SimulatedNetwork network = new SimulatedNetwork();

    private final JobKey key = JobKey.random();
    private final Map<InetSocketAddress, Node> listeners = new HashMap<>();
    private final List<Node> started = new ArrayList<>();
    private final List<Runnable> actions = new ArrayList<>();
    private long nowNs;

    /** One member, in a process of its own. */
    public final class Node implements ControlPort, Processes {
        public final LocalMesh mesh;

        /** The serials that its failure detector has reported, in order. */
        public final List<Integer> failures = new ArrayList<>();

        /** While true, it runs no cycle and answers no request. */
        public boolean paused;

        /** Its place in the order of starting. */
        final int index = started.size();

        boolean exited;
        private final Set<Integer> watched = new TreeSet<>();
        Function<StatusRequest, StatusReply> responder = _ -> new StatusReply(Status.UNKNOWN);

        private Node(String host, int port, Settings settings, Duration tick) throws IOException {
            Member member = new Member(
                    new UUID(random.nextLong(), random.nextLong()),
                    new ProcessId(host.split("/", -1)[0], started.size(), 0),
                    new InetSocketAddress(InetAddress.getLoopbackAddress(), port),
                    host.replace("/", ""),
                    PeerAddress.EMPTY);
            mesh = new LocalMesh(
                    ProgressEngine.stepped(() -> nowNs, tick.toNanos()),
                    settings,
                    key,
                    new PeerTable(member, true, false),
                    this,
                    new Neighbours(key, null),
                    this);
            mesh.transports.offer(transport);
            mesh.onFailure(failures::add);
            listeners.put(member.control(), this);
            started.add(this);
        }

        /** Ends its process, which closes its links and its control port. */
        public void exit() {
            exited = true;
            mesh.close("its process has ended");
        }

        @Override
        public void serve(Function<StatusRequest, StatusReply> newResponder) {
            responder = newResponder;
        }

        @Override
        public void ask(Mesh.Location peer, StatusRequest request, long timeoutNs, Consumer<StatusReply> onReply) {
            network.send(this, listeners.get(peer.control()), request, nowNs + timeoutNs / 2, onReply);
        }

        @Override
        public boolean watch(int serial, Member member) {
            return !nodes.get(serial).exited && (watched.contains(serial) || watched.add(serial));
        }

        @Override
        public void pollExits(boolean tick, IntConsumer onExit) {
            for (int serial : List.copyOf(watched)) {
                if (nodes.get(serial).exited) {
                    watched.remove(serial);
                    onExit.accept(serial);
                }
            }
        }

        @Override
        public boolean kill(int serial) {
            later(nodes.get(serial)::exit);
            return true;
        }

        @Override
        public void close() {}
    }

    public Simulation(long seed) {
        random = new Random(seed);
        transport = newTransport("first", 1);
        transport.setNetwork(network::reach);
    }

    /** Returns a transport that no member has yet. */
    public MemoryTransport newTransport(String name, int priority) {
        return new MemoryTransport(
                name,
                priority,
                length -> random.nextInt(4) > 0 ? length : 1 + random.nextLong(Math.max(length, 2) - 1));
    }

    /** Starts a member with the next serial, and adds it to all. It ticks at least once in each period. */
    public Node add(String host, Map<String, String> settings, Duration tick) throws IOException {
        Node node = new Node(host, 1 + nodes.size(), new Settings(settings), tick);
        for (Node earlier : nodes) {
            node.mesh.add(earlier.mesh.contact(), null, false);
        }
        nodes.add(node);
        for (Node member : nodes) {
            member.mesh.add(node.mesh.contact(), null, false);
        }
        node.mesh.start();
        return node;
    }

    /** Starts a job. A host is the name of a machine, and perhaps a slash and that of a network namespace. */
    void addAll(List<String> hosts, Map<String, String> settings, Duration tick) throws IOException {
        for (String host : hosts) {
            addUnstarted(host, settings, tick);
        }
        for (Node node : nodes) {
            for (Node member : nodes) {
                node.mesh.add(member.mesh.contact(), null, false);
            }
            node.mesh.start();
        }
    }

    /** Starts a member that is a job of its own, and so an outsider to all others. */
    Node addOutsider(String host, Map<String, String> settings, Duration tick) throws IOException {
        Node node = addUnstarted(host, settings, tick);
        node.mesh.add(node.mesh.contact(), null, false);
        node.mesh.start();
        return node;
    }

    /** Makes a member whose table is empty. */
    Node addUnstarted(String host, Map<String, String> settings, Duration tick) throws IOException {
        nodes.add(new Node(host, 1 + nodes.size(), new Settings(settings), tick));
        return nodes.getLast();
    }

    /** Runs an action in some later step. */
    void later(Runnable action) {
        actions.add(action);
    }

    /** Ends a member, and starts a new one with the same serial and addresses. The other members do not add it. */
    public Node restart(int serial, String host, Map<String, String> settings, Duration tick) throws IOException {
        Node old = nodes.get(serial);
        old.exit();
        Node node = new Node(host, 1 + serial, new Settings(settings), tick);
        for (Node member : nodes) {
            node.mesh.add((member == old ? node : member).mesh.contact(), null, false);
        }
        node.mesh.start();
        return node;
    }

    /** Runs one cycle of one member, moves one status request or reply, or runs one action. */
    public void step() {
        int _ = step(random.nextInt(started.size() + 2));
    }

    private int step(int choice) {
        if (choice < started.size()) {
            return cycle(started.get(choice));
        } else if (choice == started.size()) {
            return network.step(random, nowNs) ? 1 : 0;
        } else if (!actions.isEmpty()) {
            actions.remove(random.nextInt(actions.size())).run();
            return 1;
        }
        return 0;
    }

    private static int cycle(Node node) {
        return node.paused || node.exited ? 0 : node.mesh.engine.step();
    }

    /** Runs until no member has work, with the clock stopped. */
    public void settle() {
        settle(() -> {});
    }

    /** As {@link #settle()}, with a call after each step. */
    void settle(Runnable afterStep) {
        int choices = started.size() + 2;
        for (int idleRounds = 0; idleRounds < 2; ) {
            int work = 0;
            int first = random.nextInt(choices);
            for (int i = 0; i < choices; i++) {
                // One may run ahead of the others.
                for (int done = step((first + i) % choices);
                        done > 0;
                        done = random.nextBoolean() ? step((first + i) % choices) : 0) {
                    work++;
                    afterStep.run();
                }
            }
            idleRounds = work == 0 ? idleRounds + 1 : 0;
        }
    }

    /** Moves the clock on, and runs nothing. */
    public void elapse(Duration time) {
        nowNs += time.toNanos();
    }

    /** Moves the clock on in steps, and settles after each. */
    public void run(int steps, Duration each) {
        for (int i = 0; i < steps; i++) {
            elapse(each);
            settle();
        }
    }

    @Override
    public void close() {
        for (Node node : started) {
            node.exit();
            node.mesh.engine.close();
        }
    }
}
