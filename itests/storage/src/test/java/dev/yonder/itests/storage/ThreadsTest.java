package dev.yonder.itests.storage;

import java.nio.file.Path;

class ThreadsTest extends StorageContract {
    @Override
    Setup setup(Path scratch) {
        return new Setup("threads", "", false, false);
    }
}
