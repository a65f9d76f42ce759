package dev.yonder.services.window;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Port;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.Target;
import dev.yonder.internal.WireCodes;
import dev.yonder.services.window.LockTable.Answer;
import dev.yonder.window.Notification;
import java.nio.ByteBuffer;

/**
 * A window's port, and the codec of its messages. A message is a one-byte code and then fields of 8 bytes, big-endian.
 * A reply has only fields. A flag is 0 or 1.
 *
 * <pre>
 * message            fields                       reply
 * LOCK               entry, queued, wake          the code of an Answer
 * UNLOCK             entry, used                  whether it was released
 * GRANTED            entry, after a failure
 * HOLDERS                                         the entries that hold the lock
 * HELD_IN_RECOVERY   entry                        whether its thread waits in a close or a shrink
 * POST               count
 * COMPLETE           count, and a LossReport
 * NOTIFY             offset, length, tag
 * WAKE
 * LOOK_UP            offset                       the attachment's id, offset, size, read-only flag
 * FORGET             offset of an attachment      empty
 * </pre>
 */
record WindowPort(
        WindowState window,
        LockWaits waits,
        PostStartSync postStart,
        Notifications notifications,
        Attachments attachments)
        implements Port {
    private static final byte LOCK = 0;
    private static final byte UNLOCK = 1;
    private static final byte GRANTED = 2;
    private static final byte HOLDERS = 3;
    private static final byte HELD_IN_RECOVERY = 4;
    private static final byte POST = 5;
    private static final byte COMPLETE = 6;
    private static final byte NOTIFY = 7;
    private static final byte WAKE = 8;
    private static final byte LOOK_UP = 9;
    private static final byte FORGET = 10;
    private static final WireCodes.Table<Answer> ANSWERS =
            new WireCodes.Table<>(Answer.values(), answer -> answer.code);

    @Override
    public void receive(Target source, long tag, byte[] body) {
        int peer = window.context.rankOf(source.serial());
        window.context.checkRank("sender", peer);
        LockTable table = window.control.lock;
        ByteBuffer in = ByteBuffer.wrap(body);
        switch (in.get()) {
            case LOCK -> source.reply(tag, reply(table.ask(in.getLong(), flag(in), flag(in)).code));
            case UNLOCK -> source.reply(tag, reply(bit(waits.client.wake(table.release(in.getLong(), flag(in))))));
            case GRANTED -> waits.onGrant(in.getLong(), flag(in));
            case HOLDERS -> source.reply(tag, reply(table.holders()));
            case HELD_IN_RECOVERY -> source.reply(tag, reply(bit(waits.isHeldInRecovery(in.getLong()))));
            case POST -> window.control.counter(peer, true).onMessage(in.getLong());
            case COMPLETE -> postStart.onComplete(peer, in.getLong(), LossReport.decode(window.context, peer, in));
            case NOTIFY -> notifications.onMessage(new Notification(peer, in.getLong(), in.getLong(), in.getLong()));
            case WAKE -> {} // After any message, the progress cycle tests the conditions of parked threads.
            case LOOK_UP -> {
                RemoteRegion.Description found = attachments.onLookUp(peer, in.getLong());
                source.reply(tag, reply(found.id(), found.base(), found.byteSize(), bit(found.readOnly())));
            }
            case FORGET -> {
                attachments.onForget(peer, in.getLong());
                source.reply(tag, reply());
            }
            default -> throw new YonderException(ErrorCode.PROTOCOL_ERROR, "no window message has the code " + body[0]);
        }
    }

    static byte[] encodeLock(long entry, boolean queued, boolean wake) {
        return message(LOCK, entry, bit(queued), bit(wake));
    }

    static Answer decodeAnswer(byte[] reply) {
        return ANSWERS.get((int) ByteBuffer.wrap(reply).getLong(), "lock answer");
    }

    static byte[] encodeUnlock(long entry, boolean used) {
        return message(UNLOCK, entry, bit(used));
    }

    static byte[] encodeHeldInRecovery(long entry) {
        return message(HELD_IN_RECOVERY, entry);
    }

    /** Decodes the reply to UNLOCK or HELD_IN_RECOVERY. */
    static boolean decodeFlag(byte[] reply) {
        return flag(ByteBuffer.wrap(reply));
    }

    static byte[] encodeGranted(long entry, boolean afterFailure) {
        return message(GRANTED, entry, bit(afterFailure));
    }

    static byte[] encodeHolders() {
        return message(HOLDERS);
    }

    static long[] decodeHolders(byte[] reply) {
        long[] entries = new long[reply.length / Long.BYTES];
        ByteBuffer.wrap(reply).asLongBuffer().get(entries);
        return entries;
    }

    /** Encodes a post, or a completion with no losses. */
    static byte[] encodeSignal(boolean isPost, long count) {
        return message(isPost ? POST : COMPLETE, count);
    }

    static byte[] encodeComplete(long count, byte[] lossReport) {
        ByteBuffer to = ByteBuffer.allocate(1 + Long.BYTES + lossReport.length);
        return to.put(COMPLETE).putLong(count).put(lossReport).array();
    }

    static byte[] encodeNotify(long offset, long length, long tag) {
        return message(NOTIFY, offset, length, tag);
    }

    static byte[] encodeWake() {
        return message(WAKE);
    }

    static byte[] encodeLookUp(long offset) {
        return message(LOOK_UP, offset);
    }

    static RemoteRegion.Description decodeAttachment(int target, byte[] reply) {
        ByteBuffer in = ByteBuffer.wrap(reply);
        return Attachments.describe(target, in.getLong(), in.getLong(), in.getLong(), flag(in));
    }

    static byte[] encodeForget(long offset) {
        return message(FORGET, offset);
    }

    private static byte[] message(byte code, long... fields) {
        byte[] body = pack(1, fields);
        body[0] = code;
        return body;
    }

    private static byte[] reply(long... fields) {
        return pack(0, fields);
    }

    private static byte[] pack(int from, long[] fields) {
        byte[] body = new byte[from + fields.length * Long.BYTES];
        for (int i = 0; i < body.length - from; i++) {
            body[from + i] = (byte) (fields[i / Long.BYTES] >>> ((Long.BYTES - 1 - i % Long.BYTES) * Byte.SIZE));
        }
        return body;
    }

    private static long bit(boolean flag) {
        return flag ? 1 : 0;
    }

    private static boolean flag(ByteBuffer in) {
        return in.getLong() != 0;
    }
}
