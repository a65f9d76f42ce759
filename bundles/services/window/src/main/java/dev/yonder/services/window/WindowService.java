package dev.yonder.services.window;

import dev.yonder.Communicator;
import dev.yonder.core.Model;
import dev.yonder.window.Window;
import dev.yonder.window.WindowKind;
import java.lang.foreign.MemorySegment;
import org.osgi.service.component.annotations.Component;

/** Makes windows. */
@Component(service = Model.class, immediate = true)
public final class WindowService implements Model, Window.Provider {
    @Override
    public Window allocate(Communicator communicator, long byteSize) {
        return new WindowMaker(communicator, WindowKind.ALLOCATED).make(byteSize, null);
    }

    @Override
    public Window shared(Communicator communicator, long byteSize) {
        return new WindowMaker(communicator, WindowKind.SHARED).make(byteSize, null);
    }

    @Override
    public Window over(Communicator communicator, MemorySegment memory) {
        return new WindowMaker(communicator, WindowKind.OVER).make(memory.byteSize(), memory);
    }

    @Override
    public Window dynamic(Communicator communicator) {
        return new WindowMaker(communicator, WindowKind.DYNAMIC).make(0, null);
    }
}
