package dev.yonder.core.route;

import dev.yonder.control.JobKey;
import dev.yonder.core.link.Transports;
import dev.yonder.core.member.Member;
import dev.yonder.core.mesh.LocalMesh;
import dev.yonder.core.mesh.SettingsContext;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.settings.Settings;
import dev.yonder.spi.BackendContext;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.Map;
import java.util.Optional;

/** Rank 0 of two, with a progress thread and no transport. Its mesh has not started, so only its ring is drained. */
public final class LoneRank implements AutoCloseable {
    public final Settings settings;
    public final JobKey key = JobKey.random();
    public final ProgressEngine engine = ProgressEngine.start(10_000_000);
    public final BackendContext context;
    public final LocalMesh mesh;
    public final Transports transports;
    public final Routes routes;

    /** Stands in for rank 1's control port, and answers nothing. */
    private final ServerSocket control = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());

    public LoneRank() throws IOException {
        this(true);
    }

    public LoneRank(boolean directLane) throws IOException {
        settings =
                new Settings(Map.of(Settings.CORE_GRACE, "300ms", Settings.CORE_DIRECT, Boolean.toString(directLane)));
        context = new SettingsContext(settings, control.getInetAddress(), engine);
        mesh = LocalMesh.open(engine, settings, key, context.bindAddress(), true, _ -> Optional.empty());
        transports = mesh.transports;
        routes = mesh.routes;
        mesh.add(mesh.contact(), null, false);
        mesh.add(
                Member.create(new InetSocketAddress(control.getInetAddress(), control.getLocalPort()))
                        .encode(),
                null,
                false);
        engine.add(routes.ring);
    }

    @Override
    public void close() throws IOException {
        mesh.close("the test has ended");
        engine.close();
        control.close();
    }
}
