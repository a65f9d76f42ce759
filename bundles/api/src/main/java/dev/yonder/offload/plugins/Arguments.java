package dev.yonder.offload.plugins;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.offload.BufferRange;
import dev.yonder.offload.Domain;
import dev.yonder.offload.PluginClient;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** The checks that the clients share. */
final class Arguments {
    private Arguments() {}

    static long onlyOwnMember(Domain domain) {
        List<Long> own = domain.ownMembers();
        if (own.size() != 1) {
            throw invalid("this participant has the members " + own + ", so name the one to use");
        }
        return own.getFirst();
    }

    static PluginClient ownPlugin(Domain domain, long member, String plugin) {
        if (!domain.ownMembers().contains(member)) {
            throw invalid("member " + member + " is not one of this participant's, " + domain.ownMembers());
        }
        return domain.plugin(member, plugin, 1);
    }

    static BufferRange range(Domain domain, MemorySegment segment, String what) {
        return domain.locate(segment)
                .orElseThrow(() -> invalid(
                        "the " + what + ", of " + segment.byteSize() + " bytes, lies in none of the domain's buffers"));
    }

    static BufferRange writableRange(Domain domain, MemorySegment segment, String what) {
        if (segment.isReadOnly()) {
            throw invalid("the " + what + " is read-only");
        }
        return range(domain, segment, what);
    }

    /** Throws unless the calling thread can read data that is to be copied into a command, and it is within the limit. */
    static void checkInline(MemorySegment data, int limit) {
        if (!data.scope().isAlive()) {
            throw new YonderException(ErrorCode.CLOSED, "the buffer's arena has been closed");
        }
        if (!data.isAccessibleBy(Thread.currentThread())) {
            throw invalid("the buffer is confined to a thread other than " + Thread.currentThread());
        }
        if (data.byteSize() > limit) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    data.byteSize() + " bytes are past the limit of " + limit + " for data inside a command");
        }
    }

    @SuppressWarnings("NullAway") // Void has no other value.
    static Request<Void> submit(PluginClient client, byte[] command) {
        return client.submit(command, _ -> null);
    }

    static YonderException invalid(String problem) {
        return new YonderException(ErrorCode.INVALID_ARGUMENT, problem);
    }
}
