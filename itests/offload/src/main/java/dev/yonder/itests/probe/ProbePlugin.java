package dev.yonder.itests.probe;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.offload.PluginClient;
import dev.yonder.spi.offload.Command;
import dev.yonder.spi.offload.HostBuffer;
import dev.yonder.spi.offload.Member;
import dev.yonder.spi.offload.Membership;
import dev.yonder.spi.offload.Plugin;
import dev.yonder.spi.offload.PluginContext;
import java.io.File;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.BundleActivator;
import org.osgi.framework.BundleContext;

/** Does what its commands say in words, and answers in words. The header {@code Probe} makes it fail to start or to open, spoil the state, or forget. */
public final class ProbePlugin implements Plugin, BundleActivator {
    private final List<Command> kept = new ArrayList<>();
    private final List<Long> failedMembers = new ArrayList<>();
    private @Nullable PluginContext context;
    private String release = "";
    private String mode = "";
    private long count;

    /** Containers of many kinds, nested and in a cycle, which are handed over as they are. */
    private Map<String, Object> notes = new TreeMap<>(Map.of(
            "list",
            new ArrayList<>(List.of(new long[] {1, 2}, new ArrayDeque<>(List.of(3, 4)))),
            "fixed",
            List.of(Optional.of(Arrays.asList(5, 6))),
            "keyed",
            new HashSet<>(Set.of(new ArrayList<>(List.of(7)))),
            "cells",
            new Object[] {new AtomicLong(8), null}));

    @Override
    public void start(BundleContext bundleContext) {
        release = bundleContext.getBundle().getVersion().toString();
        mode = String.valueOf(bundleContext.getBundle().getHeaders().get("Probe"));
        bundleContext.registerService(Plugin.class, this, null);
        if (mode.equals("aborts")) {
            throw new IllegalStateException("after registering");
        }
    }

    @Override
    public void stop(BundleContext bundleContext) {}

    @Override
    public void open(PluginContext opened, @Nullable Object state) {
        if (mode.equals("fails")) {
            throw new IllegalStateException("not today");
        }
        context = opened;
        if (state instanceof List<?> parts) {
            count = (Long) parts.getFirst();
            notes = cast(parts.get(1));
            parts.stream().skip(2).forEach(command -> kept.add((Command) command));
        }
        Object[] cells = cast(notes.get("cells"));
        cells[1] = notes;
        if (mode.equals("spoils")) {
            spoil(notes);
            throw new IllegalStateException("too late");
        }
    }

    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
    private static <T> T cast(@Nullable Object part) {
        return (T) Objects.requireNonNull(part);
    }

    private static void spoil(Map<String, Object> notes) {
        List<Object> list = cast(notes.remove("list"));
        ((long[]) list.getFirst())[1] = -1;
        ((Deque<?>) list.removeLast()).pop();
        List<Optional<List<Integer>>> fixed = cast(notes.get("fixed"));
        fixed.getFirst().orElseThrow().set(0, -1);
        Set<List<Integer>> keyed = cast(notes.get("keyed"));
        keyed.iterator().next().add(-1);
        keyed.add(List.of());
        Object[] cells = cast(notes.put("cells", ""));
        ((AtomicLong) cells[0]).set(-1);
        cells[1] = "";
    }

    private String describeNotes() {
        List<?> list = cast(notes.get("list"));
        Set<?> keyed = cast(notes.get("keyed"));
        Object[] cells = cast(notes.get("cells"));
        return "%s %s %s %s %s %s %s"
                .formatted(
                        notes.keySet(),
                        Arrays.deepToString(list.toArray()),
                        notes.get("fixed"),
                        keyed,
                        keyed.contains(List.of(7)),
                        cells[0],
                        cells[1] == notes);
    }

    @Override
    public @Nullable Object handOver() {
        return mode.equals("forgets")
                ? null
                : Stream.concat(Stream.of(count, notes), kept.stream()).toList();
    }

    @Override
    public void onMemberFailed(Membership domain, Member member) {
        failedMembers.add(member.id());
    }

    @Override
    public void close() {
        Objects.requireNonNull(context).setting("probe.closed").ifPresent(file -> new File(file).mkdir());
    }

    @Override
    public void execute(Command command) throws Exception {
        String[] words = new String(command.bytes(), UTF_8).split(" ", -1);
        switch (words[0]) {
            case "count" -> answer(command, release + " " + ++count);
            case "throw" -> throw new StackOverflowError("as asked");
            case "sleep" -> new CountDownLatch(1).await();
            case "hang" -> awaitFile(words[1]);
            case "later" ->
                Thread.ofPlatform().start(() -> {
                    awaitFile(words[1]);
                    answer(command, release);
                });
            case "notes" -> answer(command, describeNotes());
            case "mute" ->
                Thread.ofPlatform().daemon().start(() -> {
                    synchronized (System.err) {
                        answer(command, "");
                        awaitFile(words[1]);
                    }
                });
            case "keep" -> {
                command.keep();
                kept.add(command);
            }
            case "release" -> {
                kept.forEach(waiting -> answer(waiting, release));
                kept.clear();
                answer(command, "");
            }
            case "flood" -> command.complete(new byte[PluginClient.MAX_BYTES + 1]);
            case "variable" -> answer(command, System.getenv(words[1]));
            case "property" -> answer(command, System.getProperty(words[1]));
            case "library" -> {
                try (InputStream in =
                        Objects.requireNonNull(getClass().getResourceAsStream("/org/example/words/version"))) {
                    command.complete(in.readAllBytes());
                }
            }
            case "worker" ->
                answer(command, "" + Objects.requireNonNull(context).workerId());
            case "setting" ->
                answer(
                        command,
                        Objects.requireNonNull(context).setting(words[1]).orElse("none"));
            case "failed" -> answer(command, failedMembers);
            case "members" ->
                answer(
                        command,
                        command.domain().self().id() + " of "
                                + command.domain().members().stream()
                                        .map(Member::id)
                                        .toList());
            default -> reach(command, words, command.domain().member(Long.parseLong(words[1])));
        }
    }

    private static void reach(Command command, String[] words, Member member) {
        if (words[0].equals("find")) {
            HostBuffer found = member.bufferAt(Long.parseLong(words[2]));
            answer(
                    command,
                    found.index() + " " + found.byteSize() + " of "
                            + member.buffers().size());
            return;
        }
        HostBuffer buffer = member.buffer(Integer.parseInt(words[2]));
        long offset = Long.parseLong(words[3]);
        long[] value = {words.length > 4 ? Long.parseLong(words[4]) : 0};
        switch (words[0]) {
            case "put" -> buffer.put(MemorySegment.ofArray(value), offset);
            case "get" -> buffer.get(MemorySegment.ofArray(value), offset);
            case "swap" -> value[0] = buffer.compareAndSwap(offset, value[0], Long.parseLong(words[5]));
            case "add" -> LongStream.range(0, value[0]).forEach(_ -> buffer.fetchAndAdd(offset, 1));
            default -> throw new IllegalArgumentException(words[0]);
        }
        member.flush();
        answer(command, value[0]);
    }

    private static void answer(Command command, @Nullable Object answer) {
        command.complete(String.valueOf(answer).getBytes(UTF_8));
    }

    /** Ignores interrupts. */
    private static void awaitFile(String name) {
        while (!Files.exists(Path.of(name))) {
            Thread.interrupted();
            LockSupport.parkNanos(2_000_000);
        }
    }
}
