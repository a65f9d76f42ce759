package dev.yonder.services.window;

import dev.yonder.Communicator;
import dev.yonder.control.management.DeviceState;
import dev.yonder.control.management.Monitor;
import dev.yonder.internal.Model;
import dev.yonder.internal.WindowFactory;
import dev.yonder.window.Window;
import dev.yonder.window.WindowKind;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.osgi.service.component.annotations.Component;

/** Makes windows. Those with NIC atomics are device state of the transport that applies them. */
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
        return count == 0
                ? Optional.empty()
                : Optional.of(count + (count == 1 ? " window" : " windows") + " with NIC atomics");
    }

    @Override
    public Window allocate(Communicator communicator, long byteSize) {
        return new WindowMaker(communicator, WindowKind.ALLOCATED, false).make(byteSize, null);
    }

    @Override
    public Window allocateWithNicAtomics(Communicator communicator, long byteSize) {
        RankWindow window = new WindowMaker(communicator, WindowKind.ALLOCATED, true).make(byteSize, null);
        withNicAtomics.add(window);
        window.whenFreed(() -> withNicAtomics.remove(window));
        return window;
    }

    @Override
    public Window shared(Communicator communicator, long byteSize) {
        return new WindowMaker(communicator, WindowKind.SHARED, false).make(byteSize, null);
    }

    @Override
    public Window over(Communicator communicator, MemorySegment memory) {
        return new WindowMaker(communicator, WindowKind.OVER, false).make(memory.byteSize(), memory);
    }

    @Override
    public Window dynamic(Communicator communicator) {
        return new WindowMaker(communicator, WindowKind.DYNAMIC, false).make(0, null);
    }
}
