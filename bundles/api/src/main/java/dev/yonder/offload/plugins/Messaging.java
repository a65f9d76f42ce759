package dev.yonder.offload.plugins;

import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.offload.BufferRange;
import dev.yonder.offload.Domain;
import dev.yonder.offload.PluginClient;
import dev.yonder.offload.internal.MessagingCommand;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/**
 * The client of {@code messaging}: tagged messages between members, matched by their workers. A receive takes the oldest
 * message that matches, and one sender's messages keep their order.
 */
public final class Messaging {
    /** The mask that matches one tag. */
    public static final long EXACT = -1;

    /** The mask that matches every tag. */
    public static final long ANY = 0;

    /** The most that a message holds, unless both its ends are in buffers of the domain. */
    public static final int MAX_INLINE_BYTES = 8 << 20;

    private final Domain domain;
    private final PluginClient client;

    /**
     * A message that has been received.
     *
     * @param sender the member that sent it
     * @param tag the sender's whole tag
     * @param data its bytes: the start of the destination, if the receive had one
     */
    public record Message(long sender, long tag, MemorySegment data) {}

    private Messaging(Domain domain, PluginClient client) {
        this.domain = domain;
        this.client = client;
    }

    /**
     * {@return a client that sends and receives as this participant's only member}
     *
     * @param domain a running domain whose members have the plugin
     * @throws YonderException {@code INVALID_ARGUMENT} unless that names one member of this participant;
     *     {@code NOT_FOUND} if its worker lacks the plugin
     */
    public static Messaging of(Domain domain) {
        return of(domain, Arguments.onlyOwnMember(domain));
    }

    /**
     * {@return a client that sends and receives as one of this participant's members}
     *
     * @param domain a running domain whose members have the plugin
     * @param member the id of one of this participant's members
     * @throws YonderException {@code INVALID_ARGUMENT} unless that names one member of this participant;
     *     {@code NOT_FOUND} if its worker lacks the plugin
     */
    public static Messaging of(Domain domain, long member) {
        return new Messaging(domain, Arguments.ownPlugin(domain, member, "messaging"));
    }

    /**
     * Sends a message. Data in a buffer of the domain is read from there once a receive matches, and the request ends
     * then. Other data is copied now, and the request ends when the addressee's worker has it, or, if that holds 65,536
     * messages or 64 MiB already, when a receive matches.
     *
     * @param member the addressee's id
     * @param tag any number
     * @param data if it is in a buffer of the domain, to be left alone until the request ends
     * @return the request, which fails with {@code NOT_FOUND} if there is no such member
     * @throws YonderException {@code LIMIT_EXCEEDED} for data past {@link #MAX_INLINE_BYTES} that is in no buffer of
     *     the domain
     */
    public Request<Void> sendAsync(long member, long tag, MemorySegment data) {
        Optional<BufferRange> range = domain.locate(data);
        if (range.isPresent()) {
            return Arguments.submit(client, MessagingCommand.encodeSend(member, tag, range.get()));
        }
        Arguments.checkInline(data, MAX_INLINE_BYTES);
        return Arguments.submit(client, MessagingCommand.encodeSend(member, tag, data));
    }

    /**
     * Receives a message whose tag equals this one in the bits that the mask has set. Its bytes come with the answer.
     *
     * @param tag any number
     * @param mask the bits of the tag that must match, such as {@link #EXACT} or {@link #ANY}
     * @return the request for the message
     */
    public Request<Message> receiveAsync(long tag, long mask) {
        return client.submit(
                MessagingCommand.encodeReceive(tag, mask, null),
                answer -> message(answer, MessagingCommand.Answer.inlineData(answer)));
    }

    /**
     * Receives into a buffer of the domain. If the matching message is longer, the request fails with
     * {@code OUT_OF_BOUNDS} and the message stays for a later receive.
     *
     * @param tag any number
     * @param mask the bits of the tag that must match, such as {@link #EXACT} or {@link #ANY}
     * @param destination not to be read until the request ends
     * @return the request for the message
     * @throws YonderException {@code INVALID_ARGUMENT} if the destination is read-only, or in no buffer of the domain
     */
    public Request<Message> receiveAsync(long tag, long mask, MemorySegment destination) {
        BufferRange range = Arguments.writableRange(domain, destination, "destination");
        return client.submit(MessagingCommand.encodeReceive(tag, mask, range), answer -> message(answer, destination));
    }

    private static Message message(byte[] bytes, MemorySegment data) {
        MessagingCommand.Answer answer = MessagingCommand.Answer.decode(bytes);
        return new Message(answer.sender(), answer.tag(), data.asSlice(0, answer.length()));
    }
}
