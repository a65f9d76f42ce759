package dev.yonder.plugin.collectives;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.offload.internal.CollectiveCall;
import dev.yonder.spi.offload.Command;
import dev.yonder.spi.offload.Member;
import dev.yonder.spi.offload.Membership;
import dev.yonder.spi.offload.PluginContext;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One domain's collectives, by the numbers that the hosts gave them. Each takes three steps. A member tells all what its host
 * called. Once it has heard from all, it moves its share of the data straight between the hosts' buffers. Then it tells all
 * how that went, and ends its host's command when all have.
 */
final class Schedule {
    private final PluginContext context;
    private final Membership domain;
    private final NavigableMap<Long, Round> rounds = new TreeMap<>();

    /** Each member's latest entry, which shows the collectives that it has given up. */
    private final Map<Long, Report> latest = new HashMap<>();

    /** What has come for one collective, by member. */
    private static final class Round {
        final Map<Long, Report> entered = new TreeMap<>();
        final Map<Long, Report> moved = new TreeMap<>();

        @Nullable
        Command own;

        boolean isOpen() {
            return own != null && !own.isDone();
        }
    }

    Schedule(PluginContext context, Membership domain) {
        this.context = context;
        this.domain = domain;
    }

    Stream<Command> commands() {
        Stream<Report> reports = rounds.values().stream()
                .flatMap(round -> Stream.concat(round.entered.values().stream(), round.moved.values().stream()));
        return Stream.concat(
                rounds.values().stream().flatMap(round -> Stream.ofNullable(round.own)),
                Stream.concat(reports, latest.values().stream()).map(Report::command));
    }

    /** Puts a host's command or a member's report with its collective. */
    Round file(Command command) {
        if (command.sender().isEmpty()) {
            Round round = rounds.computeIfAbsent(command.number(), _ -> new Round());
            round.own = command;
            return round;
        }
        Report report = new Report(command);
        Round round = rounds.computeIfAbsent(report.number(), _ -> new Round());
        (report.isEntry() ? round.entered : round.moved).put(report.sender().id(), report);
        if (report.isEntry()) {
            latest.merge(report.sender().id(), report, (old, next) -> old.number() > next.number() ? old : next);
        }
        return round;
    }

    void enter(Command own) {
        CollectiveCall _ = CollectiveCall.decode(ByteBuffer.wrap(own.bytes()));
        Round round = file(own);
        own.keep();
        tellAll(own, Report.ENTERED, own.bytes());
        latest.values().forEach(entry -> failIfGivenUp(own.number(), round, entry));
    }

    private void tellAll(Command own, byte step, byte[] rest) {
        long oldestOpen = rounds.entrySet().stream()
                .filter(round -> round.getValue().isOpen())
                .map(Map.Entry::getKey)
                .findFirst()
                .orElse(0L);
        byte[] report = Report.encode(step, own.number(), oldestOpen, rest);
        domain.members().forEach(member -> own.tell(member, report));
    }

    private static void failIfGivenUp(long number, Round round, Report entry) {
        long member = entry.sender().id();
        boolean skipped = entry.number() > number && !round.entered.containsKey(member);
        boolean dropped = entry.oldestOpen() > number && !round.moved.containsKey(member);
        if (round.own != null && (skipped || dropped)) {
            round.own.fail(ErrorCode.PEER_FAILED, "the collective has failed on " + entry.sender());
        }
    }

    void hear(Command command) {
        // Answered first, so that no member is left with a question to one that has finished and gone.
        command.complete();
        Report report = new Report(command);
        Round round = file(command);
        Command own = round.own;
        boolean all = (report.isEntry() ? round.entered : round.moved).size()
                == domain.members().size();
        if (report.isEntry()) {
            rounds.headMap(report.number()).forEach((number, earlier) -> failIfGivenUp(number, earlier, report));
            if (all && own != null) {
                tellAll(own, Report.MOVED, move(round));
            }
        } else if (all && own != null) {
            rounds.remove(report.number());
            round.moved.values().stream()
                    .filter(Report::hasFailure).findFirst().ifPresentOrElse(failed -> failed.passFailureTo(own), own::complete);
        }
    }

    /** Moves this worker's share of the data, and returns the body of its {@link Report#MOVED}. */
    private byte[] move(Round round) {
        if (!round.isOpen()) {
            return Report.encodeFailure(ErrorCode.PEER_FAILED, "the collective has failed on " + domain.self());
        }
        try {
            new Share(
                            context,
                            domain,
                            round.entered.values().stream().map(Report::call).toList())
                    .move();
            return new byte[0];
        } catch (YonderException e) {
            return Report.encodeFailure(e.code(), e.getMessage());
        } catch (RuntimeException e) {
            return Report.encodeFailure(ErrorCode.HANDLER_FAILED, domain.self() + " could not do its share: " + e);
        }
    }

    void lose(Member member) {
        for (Round round : rounds.values()) {
            if (round.own != null && !round.moved.containsKey(member.id())) {
                round.own.fail(ErrorCode.PEER_FAILED, member + " has died or left");
            }
        }
    }
}
