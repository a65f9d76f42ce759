package dev.yonder.itests.handles;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.yonder.Yonder;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

/** A way between two outsiders in this JVM. Its members are started once, and last as long as the JVM. */
enum Route {
    SHM("shm"),
    /** Shared memory with the direct lane off. */
    SHM_RING("shm", "core.direct", "false"),
    TCP("tcp", "transport.only", "tcp");

    static final byte[] KEY = UUID.randomUUID().toString().getBytes(UTF_8);

    private static final Map<String, Yonder> MEMBERS = new ConcurrentHashMap<>();

    final String transport;

    @SuppressWarnings("ImmutableEnumChecker")
    private final List<String> setting;

    Route(String transport, String... setting) {
        this.transport = transport;
        this.setting = List.of(setting);
    }

    static Yonder.Builder builder() {
        return Yonder.builder().key(KEY);
    }

    /** Returns a member with every transport. */
    static Yonder owner() {
        return MEMBERS.computeIfAbsent("owner", _ -> builder().start());
    }

    /** Returns a member that reaches any other by this route. */
    Yonder origin() {
        return MEMBERS.computeIfAbsent(name(), _ -> start());
    }

    /** As {@link #origin()}, for a new member that the caller closes. */
    Yonder start() {
        return (setting.isEmpty() ? builder() : builder().set(setting.get(0), setting.get(1))).start();
    }

    /** Returns the origin's handle, once it is connected. */
    Handle reach(Registration registration) {
        Handle handle = Handle.fromBytes(origin(), registration.handle().toBytes());
        assertEquals(transport, handle.peer().transport());
        return handle;
    }
}
