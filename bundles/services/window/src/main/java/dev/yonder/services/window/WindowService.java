package dev.yonder.services.window;

import dev.yonder.Communicator;
import dev.yonder.control.management.DeviceState;
import dev.yonder.control.management.Monitor;
import dev.yonder.core.Context;
import dev.yonder.core.Lease;
import dev.yonder.internal.Model;
import dev.yonder.internal.WindowFactory;
import dev.yonder.window.Window;
import dev.yonder.window.WindowKind;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.osgi.service.component.annotations.Component;

/** Creates windows. One with NIC atomics counts as device state of the transport that applies them. */
@Component(
        service = {Model.class, DeviceState.class},
        immediate = true)
public final class WindowService implements Model, WindowFactory, DeviceState {
    private final Set<RankWindow> withNicAtomics = ConcurrentHashMap.newKeySet();

    @Override
    public Optional<String> heldOn(Monitor.BackendState backend) {
        long count = withNicAtomics.stream()
                .filter(window -> backend.kind().equals("transport") && window.takesAtomicsFrom(backend.name()))
                .count();
        String text = count + (count == 1 ? " window" : " windows") + " with NIC atomics";
        return count == 0 ? Optional.empty() : Optional.of(text);
    }

    /** If a step fails on one rank, every rank throws and frees what it has allocated. */
    @Override
    public Window create(
            Communicator communicator,
            WindowKind kind,
            boolean nicAtomics,
            long byteSize,
            @Nullable MemorySegment userMemory) {
        String method = kind == WindowKind.ALLOCATED ? "allocate" : kind.name().toLowerCase(Locale.ROOT);
        String call = "Window." + method + (nicAtomics ? "WithNicAtomics" : "");
        Context context = Context.of(communicator);
        Lease lease = Lease.of(communicator);
        WindowLayout layout = new WindowLayout(context, lease.mesh(), kind, nicAtomics, userMemory);
        List<RankWindow> created = new ArrayList<>(1);
        try {
            layout.allocate(call, byteSize);
            // No rank returns before every rank serves the window.
            context.allgatherOrFail(call, 0, _ -> {
                layout.mapShared();
                WindowState state = new WindowState(
                        communicator, context.derive(layout.part(0).id()), lease, layout);
                created.add(new RankWindow(state, withNicAtomics));
                created.getFirst().open();
            });
            return created.getFirst();
        } catch (RuntimeException e) {
            created.forEach(RankWindow::release);
            layout.arena.close();
            throw e;
        }
    }
}
