package dev.yonder.services.offload.worker;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Promise;
import dev.yonder.core.Target;
import dev.yonder.services.offload.protocol.CommandEnvelope;
import dev.yonder.services.offload.protocol.Layout;
import dev.yonder.spi.offload.Command;
import dev.yonder.spi.offload.Member;
import dev.yonder.spi.offload.Membership;
import dev.yonder.spi.offload.Plugin;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** A command from its arrival to its end. Thread-safe. */
final class ReceivedCommand implements Command, PluginTask {
    final CommandInbox inbox;
    final Target source;
    /** Whether another member answers it, so that it can end without the plugin. */
    volatile boolean forwarded;

    private final PluginQueue queue;
    private final @Nullable Membership view;
    private final long tag;
    private final int version;
    private final long number;
    private final byte[] bytes;
    private final AtomicBoolean ended = new AtomicBoolean();
    private volatile boolean kept;

    /** Whether it has been added to the queue's unfinished commands. */
    private volatile boolean listed;

    ReceivedCommand(
            PluginQueue queue, CommandInbox inbox, @Nullable Membership view, Target source, long tag, byte[] message) {
        this.queue = queue;
        this.inbox = inbox;
        this.view = view;
        this.source = source;
        this.tag = tag;
        version = CommandEnvelope.versionOf(message);
        number = CommandEnvelope.numberOf(message);
        bytes = CommandEnvelope.commandOf(message);
    }

    @Override
    public void run(Plugin plugin) throws Exception {
        if (version != queue.version) {
            fail(CommandEnvelope.versionMismatch(queue.worker.label, queue.name, queue.version, version));
        } else if (!isDone()) {
            plugin.execute(this);
        }
        if (!isDone()) {
            listed = true;
            queue.unfinished.add(this);
            if (isDone()) {
                queue.unfinished.remove(this);
            }
        }
    }

    boolean isFrom(CommandInbox receiver, int serial) {
        return inbox == receiver && source.serial() == serial;
    }

    /** Returns whether an update of the plugin must wait for this command. */
    boolean isRunning() {
        return !kept && !forwarded && !isDone();
    }

    @Override
    public byte[] bytes() {
        return bytes;
    }

    @Override
    public long number() {
        return number;
    }

    @Override
    public Membership domain() {
        if (view == null) {
            throw new YonderException(
                    ErrorCode.WRONG_STATE, "this command to " + queue.name + " must come through a domain");
        }
        return view;
    }

    @Override
    public Optional<Member> sender() {
        Layout.MemberInfo sender = inbox.layout.member(source.serial());
        return sender.isHost()
                ? Optional.empty()
                : Optional.of(domain().member(sender.entry().id()));
    }

    @Override
    public boolean isFromOwnHost() {
        return source.serial() == inbox.self.host();
    }

    @Override
    public void complete(byte[] answer) {
        CommandEnvelope.checkSize("an answer", answer);
        // The copy comes first, so that the command can still be failed if the heap has no room for it.
        byte[] copy = answer.clone();
        if (end()) {
            queue.worker.counts.end((long) bytes.length + copy.length);
            source.reply(tag, copy);
        }
    }

    @Override
    public void fail(ErrorCode code, String text) {
        fail(new Fault(Objects.requireNonNull(code, "code"), Objects.requireNonNull(text, "text")));
    }

    @Override
    public void fail(Fault fault) {
        if (end()) {
            queue.worker.counts.end(bytes.length);
            queue.worker.counts.fail(fault.code(), queue.label + ": " + fault.text());
            source.refuse(tag, fault);
        }
    }

    private boolean end() {
        boolean first = ended.compareAndSet(false, true);
        if (first && listed) {
            queue.unfinished.remove(this);
        }
        return first;
    }

    @Override
    public boolean isDone() {
        return ended.get();
    }

    @Override
    public void keep() {
        kept = true;
    }

    @Override
    public void forward(Member member, byte[] command) {
        Promise<byte[]> answer = send(member, command);
        forwarded = true;
        answer.onEnd((value, fault) -> {
            if (fault == null) {
                complete(Objects.requireNonNull(value));
            } else {
                fail(fault);
            }
        });
    }

    @Override
    public void tell(Member member, byte[] command) {
        send(member, command).onEnd((_, fault) -> Optional.ofNullable(fault).ifPresent(this::fail));
    }

    private Promise<byte[]> send(Member member, byte[] command) {
        return ((DomainMember) member).call(new CommandEnvelope(queue.name, version).encode(command));
    }
}
