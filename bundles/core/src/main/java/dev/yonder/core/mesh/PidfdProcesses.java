package dev.yonder.core.mesh;

import dev.yonder.control.process.ProcessId;
import dev.yonder.core.Mesh;
import dev.yonder.core.failure.Processes;
import dev.yonder.core.member.Member;
import dev.yonder.core.neighbour.NeighbourRequest;
import dev.yonder.core.neighbour.Neighbours;
import dev.yonder.core.progress.DeferredLog;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.linux.Epoll;
import dev.yonder.linux.ProcessWatch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Watches processes by pidfd, which wakes the progress thread. Where there is none, it reads {@code /proc} at each tick. A member in another PID namespace is asked for its pidfd. */
final class PidfdProcesses implements Processes {
    private static final DeferredLog LOG = new DeferredLog(PidfdProcesses.class);

    private final ProgressEngine engine;
    private final ProcessId own;
    private final Neighbours neighbours;
    private final Epoll exits = new Epoll();
    private final Map<Integer, Watched> watched = new HashMap<>();

    /** The members that have been asked for a pidfd. */
    private final Set<Integer> asked = new HashSet<>();

    private boolean closed;

    private record Watched(
            int serial, ProcessId process, @Nullable ProcessWatch pidfd) {}

    PidfdProcesses(ProgressEngine engine, ProcessId own, Neighbours neighbours) throws IOException {
        this.engine = engine;
        this.own = own;
        this.neighbours = neighbours;
        neighbours.serve(NeighbourRequest.Kind.PROCESS, (_, answer) -> handOver(answer));
        engine.lock();
        try {
            engine.watch(exits.descriptor());
        } catch (IOException e) {
            exits.close();
            throw e;
        } finally {
            engine.unlock(false);
        }
    }

    @Override
    public boolean watch(int serial, Member member) {
        ProcessId process = member.process();
        if (watched.containsKey(serial)) {
            return true;
        } else if (!process.space().equals(own.space())) {
            askForPidfd(serial, member);
            return true;
        }
        ProcessWatch pidfd = null;
        try {
            pidfd = ProcessWatch.open(process.pid());
            exits.add(pidfd.descriptor());
        } catch (IOException e) {
            LOG.debug("process {} has no pidfd: {}", process.pid(), e.getMessage());
        }
        Watched entry = new Watched(serial, process, pidfd);
        watched.put(serial, entry);
        // Checked afterwards, so that a pidfd for a process that has taken over the number is never used.
        // Where /proc hides another user's process, the pidfd alone decides.
        if (!process.isRunning() && (pidfd == null || Files.exists(Path.of("/proc/" + process.pid())))) {
            unwatch(entry);
        }
        return watched.containsKey(serial);
    }

    private void handOver(Mesh.Handover answer) {
        try (ProcessWatch pidfd = ProcessWatch.open(own.pid())) {
            answer.give(pidfd.descriptor(), 0);
        } catch (IOException _) {
            answer.refuse();
        }
    }

    /** If none comes, only the member's links and control port show its end. */
    private void askForPidfd(int serial, Member member) {
        if (asked.add(serial)) {
            var _ = neighbours
                    .fetch(
                            member.id(),
                            new NeighbourRequest(NeighbourRequest.Kind.PROCESS, 0),
                            0,
                            () -> true,
                            ProcessWatch::new)
                    .thenAccept(pidfd -> engine.run(() -> adopt(new Watched(serial, member.process(), pidfd), pidfd)));
        }
    }

    private void adopt(Watched entry, ProcessWatch pidfd) {
        try {
            if (closed) {
                throw new IOException("the mesh has closed");
            }
            exits.add(pidfd.descriptor());
            watched.put(entry.serial, entry);
        } catch (IOException _) {
            pidfd.close();
        }
    }

    private void unwatch(Watched entry) {
        watched.remove(entry.serial);
        if (entry.pidfd != null) {
            exits.remove(entry.pidfd.descriptor());
            entry.pidfd.close();
        }
    }

    @Override
    public void pollExits(boolean tick, IntConsumer exited) {
        int ready = watched.isEmpty() ? 0 : exits.await(0);
        if (ready > 0 || tick) {
            for (Watched entry : List.copyOf(watched.values())) {
                if (entry.pidfd == null ? !entry.process.isRunning() : isReady(entry.pidfd, ready)) {
                    unwatch(entry);
                    exited.accept(entry.serial);
                }
            }
        }
    }

    private boolean isReady(ProcessWatch pidfd, int ready) {
        return IntStream.range(0, ready).anyMatch(index -> exits.ready(index) == pidfd.descriptor());
    }

    @Override
    public boolean kill(int serial) {
        Watched entry = watched.get(serial);
        if (entry == null || !entry.process.space().equals(own.space())) {
            return false;
        }
        return entry.pidfd != null
                ? entry.pidfd.kill()
                : entry.process.isRunning()
                        && ProcessHandle.of(entry.process.pid())
                                .map(ProcessHandle::destroyForcibly)
                                .orElse(false);
    }

    @Override
    public void close() {
        closed = true;
        List.copyOf(watched.values()).forEach(this::unwatch);
        engine.unwatch(exits.descriptor());
        exits.close();
    }
}
