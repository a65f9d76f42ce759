package dev.yonder.plugin.collectives;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.offload.internal.CollectiveCall;
import dev.yonder.spi.offload.Command;
import dev.yonder.spi.offload.Member;
import dev.yonder.spi.offload.Membership;
import dev.yonder.spi.offload.Plugin;
import dev.yonder.spi.offload.PluginContext;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.bundle.Header;
import org.osgi.service.component.annotations.Component;

/**
 * Runs a collective in three steps. Each member tells all what its host called. Once it has heard from all, it moves its
 * share of the data straight between the hosts' buffers. Then it tells all how that went, and ends its host's command when
 * all have.
 *
 * <p>A command between members is a step, the collective's number, and the call or a failure. The state is each domain's
 * count of collectives and the commands of the unfinished ones.
 */
@Component
@Header(name = Plugin.HEADER, value = "collectives;version=1")
public final class CollectivesPlugin implements Plugin {
    private static final byte ENTERED = 1;
    private static final byte MOVED = 2;
    private static final int HEADER_BYTES = 1 + Long.BYTES;

    private final Map<Membership, Long> counts = new HashMap<>();
    private final Map<Place, Round> rounds = new HashMap<>();
    private @Nullable PluginContext context;

    private record Place(Membership domain, long number) {}

    /** What has come for one collective. */
    private static final class Round {
        final SortedMap<Long, Command> entered = new TreeMap<>();
        final SortedMap<Long, Command> moved = new TreeMap<>();

        @Nullable
        Command own;

        SortedMap<Long, Command> add(Command command) {
            SortedMap<Long, Command> step = command.bytes()[0] == ENTERED ? entered : moved;
            step.put(command.sender().orElseThrow().id(), command);
            return step;
        }
    }

    @Override
    public void open(PluginContext opened, @Nullable Object state) {
        context = opened;
        if (state instanceof List<?> parts) {
            ((Map<?, ?>) parts.get(0)).forEach((domain, count) -> counts.put((Membership) domain, (Long) count));
            ((Map<?, ?>) parts.get(1)).forEach((command, number) -> {
                Command kept = (Command) command;
                Round round = round(kept.domain(), (Long) number);
                if (kept.sender().isPresent()) {
                    round.add(kept);
                } else {
                    round.own = kept;
                }
            });
        }
    }

    @Override
    public Object handOver() {
        Map<Command, Long> numbers = new HashMap<>();
        rounds.forEach((place, round) -> Stream.of(
                        round.entered.values().stream(), round.moved.values().stream(), Stream.ofNullable(round.own))
                .flatMap(commands -> commands)
                .forEach(command -> numbers.put(command, place.number)));
        return List.of(Map.copyOf(counts), numbers);
    }

    private Round round(Membership domain, long number) {
        return rounds.computeIfAbsent(new Place(domain, number), _ -> new Round());
    }

    @Override
    public void execute(Command command) {
        Membership domain = command.domain();
        if (command.sender().isPresent()) {
            hear(domain, command);
        } else if (command.isFromOwnHost()) {
            long number = counts.merge(domain, 1L, Long::sum);
            round(domain, number).own = command;
            command.keep();
            tellAll(command, ENTERED, number, command.bytes());
        } else {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT, "only a member's own host calls collectives as that member");
        }
    }

    private static void tellAll(Command own, byte step, long number, byte[] rest) {
        byte[] message = ByteBuffer.allocate(HEADER_BYTES + rest.length)
                .put(step)
                .putLong(number)
                .put(rest)
                .array();
        own.domain().members().forEach(member -> own.tell(member, message));
    }

    private void hear(Membership domain, Command command) {
        // Answered first, so that no member is left with a question to one that has finished and gone.
        command.complete();
        long number = ByteBuffer.wrap(command.bytes()).getLong(1);
        Round round = round(domain, number);
        SortedMap<Long, Command> step = round.add(command);
        if (step.size() < domain.members().size()) {
            return;
        }
        Command own = Objects.requireNonNull(round.own);
        if (command.bytes()[0] == ENTERED) {
            tellAll(own, MOVED, number, move(own, round).getBytes(UTF_8));
            return;
        }
        rounds.remove(new Place(domain, number));
        step.values().stream()
                .map(report -> new String(report.bytes(), HEADER_BYTES, report.bytes().length - HEADER_BYTES, UTF_8))
                .filter(failure -> !failure.isEmpty())
                .map(failure -> failure.split(" ", 2))
                .findFirst()
                .ifPresentOrElse(failure -> own.fail(ErrorCode.valueOf(failure[0]), failure[1]), own::complete);
    }

    /** Returns the code and text of a failure, or nothing. */
    private String move(Command own, Round round) {
        Member self = own.domain().self();
        if (own.isDone()) {
            return ErrorCode.PEER_FAILED + " the collective had failed on " + self;
        }
        try {
            List<CollectiveCall> calls = round.entered.values().stream()
                    .map(entry ->
                            CollectiveCall.read(ByteBuffer.wrap(entry.bytes()).position(HEADER_BYTES)))
                    .toList();
            new Share(Objects.requireNonNull(context), own.domain(), calls).move();
            return "";
        } catch (YonderException e) {
            return e.code() + " " + e.getMessage();
        } catch (RuntimeException e) {
            return ErrorCode.HANDLER_FAILED + " " + self + " could not do its share: " + e;
        }
    }

    @Override
    public void onMemberFailed(Membership domain, Member member) {
        rounds.forEach((place, round) -> {
            if (place.domain.equals(domain) && round.own != null && !round.moved.containsKey(member.id())) {
                round.own.fail(ErrorCode.PEER_FAILED, member + " has died or left");
            }
        });
    }

    @Override
    public void onDomainStopped(Membership domain) {
        counts.remove(domain);
        rounds.keySet().removeIf(place -> place.domain.equals(domain));
    }
}
