package dev.yonder.control;

import java.io.IOException;
import java.util.List;

/** An OSGi service through which ranks meet without a root address: another launcher's or framework's allgather. */
public interface Bootstrap {
    /** The name of the one that binds libpmix. */
    String PMIX = "pmix";

    /** The name of the one that a program gives to {@code Yonder.builder()}. */
    String CALLER = "caller";

    /** Returns the value of {@code job.bootstrap} that chooses it. */
    String name();

    /** Learns this process's place. May block. */
    Session open(Settings settings) throws IOException;

    /** One rank's part in one meeting. One thread at a time. */
    interface Session extends AutoCloseable {
        int rank();

        int size();

        /** Collective: returns every rank's text, in rank order. No text has a NUL. */
        List<String> allgather(String mine) throws IOException;

        @Override
        void close();
    }
}
