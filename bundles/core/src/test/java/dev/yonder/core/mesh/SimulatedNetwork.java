package dev.yonder.core.mesh;

import dev.yonder.core.link.MemoryTransport.Reach;
import dev.yonder.core.link.StatusReply;
import dev.yonder.core.link.StatusReply.Status;
import dev.yonder.core.link.StatusRequest;
import dev.yonder.core.mesh.Simulation.Node;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;

/** The cuts between the nodes of a {@link Simulation}, and the status requests that are on their way. */
final class SimulatedNetwork {
    /** When false, no status request gets an answer. */
    boolean controlPortsAnswer = true;

    /** How many ballots have reached a voter or come back. */
    int ballots;

    private final Map<Integer, Reach> cuts = new HashMap<>();
    private final List<Exchange> exchanges = new ArrayList<>();

    /** A request and its reply travel one after the other, so either can be lost. */
    private static final class Exchange {
        final Node asker;
        final Node asked;
        final StatusRequest request;
        final long deadlineNs;
        final Consumer<StatusReply> onReply;
        StatusReply reply;

        Exchange(Node asker, Node asked, StatusRequest request, long deadlineNs, Consumer<StatusReply> onReply) {
            this.asker = asker;
            this.asked = asked;
            this.request = request;
            this.deadlineNs = deadlineNs;
            this.onReply = onReply;
        }
    }

    /** Sets what happens to the packets from one node to another, by their order of starting. */
    void cut(int from, int to, Reach reach) {
        cuts.put(from << 8 | to, reach);
    }

    void heal() {
        cuts.clear();
    }

    Reach reach(int from, int to) {
        return cuts.isEmpty() ? Reach.OPEN : cuts.getOrDefault(from << 8 | to, Reach.OPEN);
    }

    void send(Node asker, Node asked, StatusRequest request, long deadlineNs, Consumer<StatusReply> onReply) {
        exchanges.add(new Exchange(asker, asked, request, deadlineNs, onReply));
    }

    /** Moves one request or reply, and says whether any could move. */
    boolean step(Random random, long nowNs) {
        int first = exchanges.isEmpty() ? 0 : random.nextInt(exchanges.size());
        for (int i = 0; i < exchanges.size(); i++) {
            if (advance(exchanges.get((first + i) % exchanges.size()), nowNs)) {
                return true;
            }
        }
        return false;
    }

    private boolean advance(Exchange exchange, long nowNs) {
        Reach there = reach(exchange.asker.index, exchange.asked.index);
        boolean open = there == Reach.OPEN && reach(exchange.asked.index, exchange.asker.index) == Reach.OPEN;
        if (exchange.asker.exited || nowNs >= exchange.deadlineNs) {
            return end(exchange, new StatusReply(Status.UNKNOWN));
        } else if (exchange.reply != null) {
            return open && end(exchange, exchange.reply);
        } else if (exchange.asker.paused) {
            return false;
        } else if (there == Reach.REFUSES || (open && exchange.asked.exited)) {
            return end(exchange, new StatusReply(Status.REFUSED));
        } else if (!open || exchange.asked.paused || !controlPortsAnswer) {
            return false;
        }
        ballots += exchange.request.ballot().cutOff().isEmpty() ? 0 : 1;
        exchange.reply = exchange.asked.responder.apply(exchange.request);
        return true;
    }

    private boolean end(Exchange exchange, StatusReply reply) {
        exchanges.remove(exchange);
        ballots += reply.ballot().cutOff().isEmpty() ? 0 : 1;
        exchange.onReply.accept(reply);
        return true;
    }
}
