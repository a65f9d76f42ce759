package dev.yonder.harness;

import dev.yonder.Communicator;
import dev.yonder.Yonder;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** What a step sees of the rank that runs it. */
public final class Rank {
    private final Yonder yonder;
    private final Communicator communicator;
    private final Path directory;
    private final Map<String, Object> kept;
    private final Supplier<Yonder> leases;

    private Rank(
            Yonder yonder,
            Communicator communicator,
            Path directory,
            Map<String, Object> kept,
            Supplier<Yonder> leases) {
        this.yonder = yonder;
        this.communicator = communicator;
        this.directory = directory;
        this.kept = kept;
        this.leases = leases;
    }

    static Rank ofProcess(Yonder yonder, Path directory) {
        return new Rank(yonder, yonder.world(), directory, new ConcurrentHashMap<>(), Yonder::join);
    }

    /** Returns the rank of a member that has a framework of its own in this JVM. */
    public static Rank inJvm(Yonder yonder, Path directory) {
        return new Rank(
                yonder, yonder.world(), directory, new ConcurrentHashMap<>(), () -> Frameworks.newLease(yonder));
    }

    /** Returns another lease on this rank's member, for the caller to close. */
    public Yonder newLease() {
        return leases.get();
    }

    public Yonder yonder() {
        return yonder;
    }

    /** Returns the world or, in a {@link Scenario}, a new communicator of the first ranks of the world. */
    public Communicator communicator() {
        return communicator;
    }

    public int id() {
        return communicator.rank();
    }

    public int size() {
        return communicator.size();
    }

    /** Returns the rank after this one, in a ring. */
    public int next() {
        return (id() + 1) % size();
    }

    /** Returns the rank before this one, in a ring. */
    public int previous() {
        return (id() + size() - 1) % size();
    }

    public void barrier() {
        communicator.barrier();
    }

    /** Returns a folder that all ranks share, and that goes with the job. */
    public Path directory() {
        return directory;
    }

    /** Keeps a value for later steps of this rank. */
    public <T> T keep(String name, T value) {
        kept.put(name, value);
        return value;
    }

    public <T> T kept(String name, Class<T> type) {
        return type.cast(Objects.requireNonNull(kept.get(name), name));
    }

    /** Returns this rank as a member of another communicator. */
    public Rank on(Communicator other) {
        return new Rank(yonder, other, directory, kept, leases);
    }
}
