package dev.yonder.services.dpu;

import dev.yonder.YonderException;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.kernel.DpuKernel;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.jar.JarFile;
import java.util.jar.Manifest;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;

/** Loads a kernel from a copy of its classes, so that its file or bundle may be removed. They see the JDK and the API. */
final class KernelJar extends ClassLoader {
    private final Map<String, byte[]> entries = new HashMap<>();
    private long bytes;

    private KernelJar() {
        super("dpu-kernel", DpuKernel.class.getClassLoader());
    }

    static DpuKernel packed(byte[] jar) {
        KernelJar copy = new KernelJar();
        try (ZipInputStream zip = new ZipInputStream(new ByteArrayInputStream(jar))) {
            for (ZipEntry entry; (entry = zip.getNextEntry()) != null; ) {
                copy.keep(entry.getName(), zip);
            }
            Manifest manifest = new Manifest(
                    new ByteArrayInputStream(copy.entries.getOrDefault(JarFile.MANIFEST_NAME, new byte[0])));
            List<String> kernels = kernelsIn(manifest.getMainAttributes().getValue(DpuKernel.HEADER));
            if (kernels.size() != 1) {
                throw invalid("the jar's " + DpuKernel.HEADER + " header must name one class, and names " + kernels);
            }
            return copy.instantiate(kernels.getFirst());
        } catch (IOException | IllegalArgumentException e) {
            throw invalid("the jar is corrupt: " + e);
        }
    }

    static DpuKernel installed(BundleContext context, String kernelClass) {
        while (true) {
            List<Bundle> active = Arrays.stream(context.getBundles())
                    .filter(bundle -> bundle.getState() == Bundle.ACTIVE)
                    .sorted(Comparator.reverseOrder())
                    .toList();
            Bundle newest = active.stream()
                    .filter(bundle -> kernelsIn(bundle).contains(kernelClass))
                    .findFirst()
                    .orElseThrow(() -> new DpuException(
                            DpuError.ELF_NO_SUCH_FILE,
                            "no active bundle has the kernel " + kernelClass + "; there are "
                                    + active.stream()
                                            .flatMap(bundle -> kernelsIn(bundle).stream())
                                            .toList()));
            try {
                KernelJar copy = copyOf(newest);
                if (newest.getState() != Bundle.UNINSTALLED) {
                    return copy.instantiate(kernelClass);
                }
            } catch (IOException | RuntimeException e) {
                // An update may uninstall the bundle at any moment. Its successor is active by then, so try again.
                if (newest.getState() != Bundle.UNINSTALLED) {
                    throw e instanceof YonderException refusal
                            ? refusal
                            : new DpuException(DpuError.SYSTEM, "cannot read " + newest + ": " + e);
                }
            }
        }
    }

    private static KernelJar copyOf(Bundle bundle) throws IOException {
        KernelJar copy = new KernelJar();
        for (URL entry : Collections.list(bundle.findEntries("/", "*", true))) {
            if (!entry.getPath().endsWith("/")) {
                try (InputStream in = entry.openStream()) {
                    copy.keep(entry.getPath().substring(1), in);
                }
            }
        }
        return copy;
    }

    private static List<String> kernelsIn(Bundle bundle) {
        return kernelsIn(bundle.getHeaders("").get(DpuKernel.HEADER));
    }

    private static List<String> kernelsIn(@Nullable String header) {
        return header == null ? List.of() : List.of(header.strip().split("\\s*,\\s*"));
    }

    private void keep(String name, InputStream in) throws IOException {
        byte[] content = in.readNBytes(ProgramFiles.MAX_BYTES + 1);
        bytes += content.length;
        ProgramFiles.checkSize(bytes);
        entries.put(name, content);
    }

    private DpuKernel instantiate(String name) {
        try {
            return findOwn(name).asSubclass(DpuKernel.class).getConstructor().newInstance();
        } catch (InvocationTargetException e) {
            throw invalid("the constructor of " + name + " threw " + e.getCause());
        } catch (ReflectiveOperationException | ClassCastException | LinkageError e) {
            throw invalid(name + " is not a public DpuKernel with a public constructor without parameters: " + e);
        }
    }

    private static DpuException invalid(String detail) {
        return new DpuException(DpuError.ELF_INVALID_FILE, detail);
    }

    /** Prefers the kernel's own classes to an application's classes of the same name. */
    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        boolean own = entries.containsKey(entryOf(name)) && !name.startsWith("dev.yonder.dpu.");
        return own ? findOwn(name) : super.loadClass(name, resolve);
    }

    private synchronized Class<?> findOwn(String name) throws ClassNotFoundException {
        Class<?> loaded = findLoadedClass(name);
        byte[] code = entries.get(entryOf(name));
        if (code == null) {
            throw new ClassNotFoundException(name);
        }
        return loaded != null ? loaded : defineClass(name, code, 0, code.length);
    }

    private static String entryOf(String className) {
        return className.replace('.', '/') + ".class";
    }

    @Override
    public @Nullable InputStream getResourceAsStream(String name) {
        byte[] content = entries.get(name);
        return content == null ? null : new ByteArrayInputStream(content);
    }
}
