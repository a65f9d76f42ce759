package dev.yonder.services.dpu;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.spi.dpu.ProgramImage;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;

/** Reads program files. A jar is loaded as a kernel here, and any other file is passed to the backend. */
final class ProgramFiles {
    /** Room for all of MRAM as initial data, and the rest of an executable. */
    static final int MAX_BYTES = 128 << 20;

    private ProgramFiles() {}

    static ProgramImage read(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            checkSize(Files.size(file));
            return image(in.readNBytes(MAX_BYTES + 1), Optional.of(file.toAbsolutePath()));
        } catch (IOException e) {
            throw new DpuException(
                    DpuError.SYSTEM,
                    "cannot read " + file + ": " + (e instanceof NoSuchFileException ? "there is no such file" : e));
        }
    }

    static ProgramImage read(Class<?> anchor, String name) {
        try (InputStream in = anchor.getResourceAsStream(name)) {
            if (in == null) {
                throw new DpuException(DpuError.ELF_NO_SUCH_FILE, anchor.getName() + " has no resource " + name);
            }
            return image(in.readNBytes(MAX_BYTES + 1), Optional.empty());
        } catch (IOException e) {
            throw new DpuException(DpuError.SYSTEM, "cannot read the resource " + name + ": " + e);
        }
    }

    static ProgramImage read(MemorySegment bytes) {
        Buffers.checkSource(bytes);
        checkSize(bytes.byteSize());
        return image(bytes.toArray(JAVA_BYTE), Optional.empty());
    }

    static void checkSize(long bytes) {
        if (bytes > MAX_BYTES) {
            throw new YonderException(ErrorCode.LIMIT_EXCEEDED, "a DPU program has at most " + MAX_BYTES + " bytes");
        }
    }

    private static ProgramImage image(byte[] bytes, Optional<Path> file) {
        checkSize(bytes.length);
        return bytes.length > 2 && bytes[0] == 'P' && bytes[1] == 'K'
                ? new ProgramImage.Kernel(KernelJar.packed(bytes))
                : new ProgramImage.Executable(MemorySegment.ofArray(bytes), file);
    }
}
