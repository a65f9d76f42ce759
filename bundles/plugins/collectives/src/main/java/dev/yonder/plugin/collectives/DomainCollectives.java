package dev.yonder.plugin.collectives;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.offload.internal.CollectiveCall;
import dev.yonder.spi.offload.Command;
import dev.yonder.spi.offload.Member;
import dev.yonder.spi.offload.Membership;
import dev.yonder.spi.offload.PluginContext;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One domain's collectives, by the numbers that the hosts gave them. Each has three phases. First, a member sends its
 * host's call to all members. When it has every member's call, it moves its share of the data directly between the
 * hosts' buffers. Then it sends its outcome to all, and it completes its host's command when it has every outcome.
 */
final class DomainCollectives {
    private final PluginContext context;
    private final Membership domain;
    private final NavigableMap<Long, Round> rounds = new TreeMap<>();

    /** Each member's latest entry, which shows the collectives that it has abandoned. */
    private final Map<Long, Report> latest = new HashMap<>();

    /** The commands received for one collective, by member. */
    private static final class Round {
        final Map<Long, Report> entered = new TreeMap<>();
        final Map<Long, Report> moved = new TreeMap<>();

        @Nullable
        Command hostCommand;

        boolean isOpen() {
            return hostCommand != null && !hostCommand.isDone();
        }
    }

    DomainCollectives(PluginContext context, Membership domain) {
        this.context = context;
        this.domain = domain;
    }

    Stream<Command> commands() {
        Stream<Report> reports = rounds.values().stream()
                .flatMap(round -> Stream.concat(round.entered.values().stream(), round.moved.values().stream()));
        return Stream.concat(
                rounds.values().stream().flatMap(round -> Stream.ofNullable(round.hostCommand)),
                Stream.concat(reports, latest.values().stream()).map(Report::command));
    }

    /** Stores a host's command or a member's report with its collective. */
    Round store(Command command) {
        if (command.sender().isEmpty()) {
            Round round = rounds.computeIfAbsent(command.number(), _ -> new Round());
            round.hostCommand = command;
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

    void enter(Command hostCommand) {
        CollectiveCall _ = CollectiveCall.decode(ByteBuffer.wrap(hostCommand.bytes()));
        Round round = store(hostCommand);
        hostCommand.keep();
        sendToAll(hostCommand, Report.ENTERED, hostCommand.bytes());
        latest.values().forEach(entry -> failIfAbandoned(hostCommand.number(), round, entry));
    }

    private void sendToAll(Command hostCommand, byte phase, byte[] body) {
        long oldestOpen = rounds.entrySet().stream()
                .filter(round -> round.getValue().isOpen())
                .map(Map.Entry::getKey)
                .findFirst()
                .orElse(0L);
        byte[] report = Report.encode(phase, hostCommand.number(), oldestOpen, body);
        domain.members().forEach(member -> hostCommand.tell(member, report));
    }

    private static void failIfAbandoned(long number, Round round, Report entry) {
        long member = entry.sender().id();
        boolean skipped = entry.number() > number && !round.entered.containsKey(member);
        boolean dropped = entry.oldestOpen() > number && !round.moved.containsKey(member);
        if (round.hostCommand != null && (skipped || dropped)) {
            round.hostCommand.fail(ErrorCode.PEER_FAILED, "the collective has failed on " + entry.sender());
        }
    }

    void onReport(Command command) {
        // Completed first, so that the sender has no command outstanding when this member finishes and leaves.
        command.complete();
        Report report = new Report(command);
        Round round = store(command);
        Command hostCommand = round.hostCommand;
        boolean all = (report.isEntry() ? round.entered : round.moved).size()
                == domain.members().size();
        if (report.isEntry()) {
            rounds.headMap(report.number()).forEach((number, earlier) -> failIfAbandoned(number, earlier, report));
            if (all && hostCommand != null) {
                sendToAll(hostCommand, Report.MOVED, move(round));
            }
        } else if (all && hostCommand != null) {
            rounds.remove(report.number());
            round.moved.values().stream()
                    .filter(Report::hasFailure)
                    .findFirst()
                    .ifPresentOrElse(failed -> failed.passFailureTo(hostCommand), hostCommand::complete);
        }
    }

    /** Moves this worker's share of the data, and returns the body of its {@link Report#MOVED}. */
    private byte[] move(Round round) {
        if (!round.isOpen()) {
            return Report.encodeFailure(ErrorCode.PEER_FAILED, "the collective has failed on " + domain.self());
        }
        try {
            List<CollectiveCall> calls =
                    round.entered.values().stream().map(Report::call).toList();
            new DataMover(context, domain, calls).move();
            return new byte[0];
        } catch (YonderException e) {
            return Report.encodeFailure(e.code(), e.getMessage());
        } catch (RuntimeException e) {
            return Report.encodeFailure(ErrorCode.HANDLER_FAILED, domain.self() + " could not do its share: " + e);
        }
    }

    void onMemberFailed(Member member) {
        for (Round round : rounds.values()) {
            if (round.hostCommand != null && !round.moved.containsKey(member.id())) {
                round.hostCommand.fail(ErrorCode.PEER_FAILED, member + " has died or left");
            }
        }
    }
}
