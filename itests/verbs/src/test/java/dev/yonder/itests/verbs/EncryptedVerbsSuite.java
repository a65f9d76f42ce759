package dev.yonder.itests.verbs;

import org.osgi.framework.BundleException;

/** TLS over the real transport. It needs a device, so {@link VerbsTest} runs it. */
class EncryptedVerbsSuite extends EncryptedRdmaContract {
    @Override
    void start(LocalRanks job, int rank) throws BundleException {
        job.bundle(rank, "verbs").start();
    }
}
