package dev.yonder.launcher.jvm;

import dev.yonder.launcher.embed.Scratch;
import java.io.BufferedInputStream;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** A rank's standard input is a pipe on which its launcher writes nothing. When the pipe closes, the rank ends. */
final class LauncherWatch {

    private static final int HANGUP_STATUS = 129;

    private LauncherWatch() {}

    static void startIfLaunched() {
        String jobFolder = System.getProperty(RankMain.JOB_FOLDER_PROPERTY);
        if (jobFolder == null) {
            return;
        }
        String rank = System.getenv("YONDER_RANK");
        boolean _ = new File(jobFolder, RankMain.STARTING_FILE + rank).delete();
        FileChannel pipe = new FileInputStream(FileDescriptor.in).getChannel();
        System.setIn("0".equals(rank) ? new BufferedInputStream(new LauncherInput()) : InputStream.nullInputStream());
        Thread watcher =
                Thread.ofPlatform().daemon().name("yonder-launcher-watch").start(() -> watch(pipe, Path.of(jobFolder)));
        // An exiting JVM waits 300 ms for a thread that is in a system call.
        Runtime.getRuntime().addShutdownHook(new Thread(watcher::interrupt));
    }

    private static void watch(FileChannel pipe, Path jobFolder) {
        long launcher = launcherPid();
        try {
            pipe.read(ByteBuffer.allocate(1));
        } catch (IOException _) {
            // The JVM is exiting. A hook of the program's may hang, so go on watching, outside the kernel.
            Thread.interrupted();
            while (launcherPid() == launcher) {
                LockSupport.parkNanos(100_000_000);
            }
        }
        ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
        Scratch.deleteOwn();
        Scratch.delete(jobFolder);
        Runtime.getRuntime().halt(HANGUP_STATUS);
    }

    private static long launcherPid() {
        return ProcessHandle.current().parent().map(ProcessHandle::pid).orElse(0L);
    }

    /** The launcher's standard input, left untouched unless the program reads it. */
    private static final class LauncherInput extends InputStream {
        private @Nullable InputStream in;

        @Override
        public int read() throws IOException {
            return opened().read();
        }

        @Override
        public int read(byte[] bytes, int offset, int length) throws IOException {
            return opened().read(bytes, offset, length);
        }

        private InputStream opened() throws IOException {
            if (in == null) {
                in = new FileInputStream("/proc/" + launcherPid() + "/fd/0");
            }
            return in;
        }
    }
}
