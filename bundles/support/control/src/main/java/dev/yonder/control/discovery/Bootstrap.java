package dev.yonder.control.discovery;

import dev.yonder.settings.Settings;
import java.io.IOException;
import java.util.List;

/** An OSGi service through which ranks wire up without a root address: another launcher's or framework's allgather. */
public interface Bootstrap {

    /** Returns the value of {@code job.bootstrap} that chooses it. */
    String name();

    /** Learns this process's place. May block. */
    Session open(Settings settings) throws IOException;

    /** One rank's part in one wire-up. One thread at a time. */
    interface Session extends AutoCloseable {
        int rank();

        int size();

        /** Collective: returns every rank's text, in rank order. No text has a NUL. */
        List<String> allgather(String mine) throws IOException;

        @Override
        void close();
    }
}
