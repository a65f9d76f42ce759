package dev.yonder.launcher.job;

import java.util.ArrayList;
import java.util.List;

/**
 * Tells a rank's JIT where the shortest operations end and the longer ways begin. Left to itself, it compiles the TCP path
 * into {@code put} once a program has used it, and then finds {@code put} too big to compile into its caller.
 */
final class InliningHints {
    private static final String WINDOW = "dev.yonder.services.window.RankWindow::";
    private static final String ROUTE = "dev.yonder.core.route.";

    private static final List<String> ALWAYS = List.of(
            WINDOW + "put",
            WINDOW + "get",
            WINDOW + "flush",
            WINDOW + "fetchAndAdd",
            WINDOW + "compareAndSwap",
            ROUTE + "RemoteRegion::put",
            ROUTE + "RemoteRegion::putWord",
            ROUTE + "RemoteRegion::get",
            ROUTE + "RemoteRegion::getWord",
            ROUTE + "RemoteRegion::updateWord");

    private static final List<String> NEVER = List.of(
            ROUTE + "RemoteRegion::putBytes",
            ROUTE + "RemoteRegion::getBytes",
            ROUTE + "RemoteRegion::atomic",
            ROUTE + "RemoteRegion::movePieces",
            ROUTE + "PeerRoute::awaitAll",
            WINDOW + "findRegion");

    private InliningHints() {}

    static List<String> jvmOptions() {
        List<String> options = new ArrayList<>(List.of("-XX:CompileCommand=quiet"));
        for (String method : ALWAYS) {
            options.add("-XX:CompileCommand=inline," + method);
        }
        for (String method : NEVER) {
            options.add("-XX:CompileCommand=dontinline," + method);
        }
        return options;
    }
}
