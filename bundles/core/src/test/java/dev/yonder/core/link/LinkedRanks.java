package dev.yonder.core.link;

import dev.yonder.core.member.PeerAddress;
import dev.yonder.core.mesh.SettingsContext;
import dev.yonder.control.JobKey;
import dev.yonder.control.process.ProcessId;
import dev.yonder.core.member.Member;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.core.route.Routes;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Two ranks with a link between them. They take only the cycles and the ticks that a test gives them. */
public final class LinkedRanks implements AutoCloseable {
    public final ProgressEngine engine = new ProgressEngine(1_000_000_000);
    public final List<Routes> routes = new ArrayList<>();
    public final List<PeerTable> rosters = new ArrayList<>();
    final List<Transports> transports = new ArrayList<>();
    /** Stands in for both control ports, and answers nothing. */
    private final ServerSocket control = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());

    /** Takes the settings of each. */
    public LinkedRanks(Map<String, String> first, Map<String, String> second) throws IOException {
        List<Settings> settings = List.of(new Settings(first), new Settings(second));
        MemoryTransport transport = new MemoryTransport(MemoryTransport.Defect.NONE);
        for (Settings own : settings) {
            transports.add(new Transports(engine, new SettingsContext(own, control.getInetAddress(), engine), 0));
            transports.getLast().add(transport);
        }
        List<PeerAddress> cards = transports.stream().map(Transports::card).toList();
        JobKey key = JobKey.random();
        Member identity = new Member(
                ProcessId.current(), new InetSocketAddress(control.getInetAddress(), control.getLocalPort()));
        for (int rank : List.of(0, 1)) {
            PeerTable peers = new PeerTable(rank, List.of(identity, identity));
            rosters.add(peers);
            routes.add(new Routes(
                    engine,
                    peers,
                    true,
                    opener -> new Links(engine, transports.get(rank), peers, key, settings.get(rank), cards, opener)));
            engine.run(routes.getLast().links()::start);
        }
        routes.getFirst().target(1);
        engine.run(() -> routes.getFirst().links().tick(1));
        settle();
    }

    /** Gives both ranks cycles until neither has work. */
    public void settle() {
        while (cycle(0) + cycle(1) > 0) {}
    }

    int cycle(int rank) {
        Routes own = routes.get(rank);
        return engine.call(() -> own.ring().work(true) + own.links().work(true) + own.work(true));
    }

    public void tick(int rank, Duration elapsed) {
        engine.run(() -> routes.get(rank).links().tick(elapsed.toNanos()));
    }

    @Override
    public void close() throws IOException {
        routes.forEach(own -> own.copier().close());
        engine.close();
        control.close();
    }
}
