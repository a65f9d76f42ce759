package dev.yonder.core.route;

import dev.yonder.control.JobKey;
import dev.yonder.control.process.ProcessId;
import dev.yonder.core.link.Links;
import dev.yonder.core.member.PeerAddress;
import dev.yonder.core.link.Transports;
import dev.yonder.core.member.Member;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.settings.Settings;
import dev.yonder.spi.BackendContext;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Rank 0 of two, wired as the core wires it, with no transport. Its links and routes take no cycles unless a test gives them. */
public final class LoneRank implements AutoCloseable {
    public final Settings settings = new Settings(Map.of(Settings.CORE_GRACE, "300ms"));
    public final JobKey key = JobKey.random();
    public final ProgressEngine engine = new ProgressEngine(10_000_000);
    public final BackendContext context = new BackendContext() {
        @Override
        public int rank() {
            return 0;
        }

        @Override
        public InetAddress bindAddress() {
            return InetAddress.getLoopbackAddress();
        }

        @Override
        public Optional<String> setting(String name) {
            return settings.get(name);
        }

        @Override
        public void wake() {
            engine.wake();
        }
    };
    public final Transports transports = new Transports(engine, context, 0);
    public final PeerTable peers;
    public final Routes routes;
    /** Stands in for rank 1's control port, and answers nothing. */
    private final ServerSocket control = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());

    public LoneRank() throws IOException {
        Member identity = new Member(
                ProcessId.current(), new InetSocketAddress(control.getInetAddress(), control.getLocalPort()));
        peers = new PeerTable(0, List.of(identity, identity));
        routes = new Routes(
                engine,
                peers,
                true,
                opener -> new Links(
                        engine,
                        transports,
                        peers,
                        key,
                        settings,
                        List.of(PeerAddress.EMPTY, PeerAddress.EMPTY),
                        opener));
        engine.add(routes.ring);
    }

    @Override
    public void close() throws IOException {
        routes.memory.copier.close();
        engine.close();
        control.close();
    }
}
