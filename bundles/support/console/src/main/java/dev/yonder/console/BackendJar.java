package dev.yonder.console;

import dev.yonder.control.ControlChannel;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Enumeration;
import java.util.UUID;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.jar.Manifest;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import java.util.zip.ZipOutputStream;
import org.osgi.framework.Bundle;
import org.osgi.framework.Constants;

/** The bytes of a jar that is whole and whose headers are a backend's or a library's. */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record BackendJar(byte[] bytes, String symbolicName, boolean isLibrary) {
    private static final long MAX_UNPACKED_BYTES = 512 << 20;
    private static final int MAX_MANIFEST_BYTES = 1 << 20;

    static BackendJar of(byte[] bytes) throws IOException {
        Attributes headers;
        try {
            headers = checkedManifest(bytes).getMainAttributes();
        } catch (IOException | IllegalArgumentException e) {
            throw new IOException("the jar is corrupt: " + e.getMessage(), e);
        }
        String header = headers.getValue(Constants.BUNDLE_SYMBOLICNAME);
        if (header == null) {
            throw new IOException("the jar is not a bundle: it has no " + Constants.BUNDLE_SYMBOLICNAME);
        }
        String symbolicName = header.split(";", -1)[0].strip();
        boolean isLibrary = Bundles.isLibrary(symbolicName, headers::getValue);
        if (!isLibrary && !Bundles.isBackend(symbolicName, headers::getValue)) {
            throw new IOException("the jar holds " + Bundles.shortName(symbolicName)
                    + ", which is not a backend, and only backends can be swapped");
        }
        return new BackendJar(bytes, symbolicName, isLibrary);
    }

    static BackendJar read(Path file) throws IOException {
        if (!Files.isRegularFile(file)) {
            throw new IOException("there is no file " + file.toAbsolutePath());
        }
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(ControlChannel.MAX_JAR_BYTES + 1);
            if (bytes.length > ControlChannel.MAX_JAR_BYTES) {
                throw new IOException("the jar is past the limit of " + ControlChannel.MAX_JAR_BYTES + " bytes");
            }
            return of(bytes);
        }
    }

    /** Packs an installed bundle again, since the file that it came from may be gone. */
    static BackendJar copyOf(Bundle bundle) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ZipOutputStream zip = new ZipOutputStream(bytes)) {
            zip.setLevel(Deflater.NO_COMPRESSION);
            copyEntry(bundle, JarFile.MANIFEST_NAME, zip);
            copyFolder(bundle, "/", zip);
        }
        return new BackendJar(bytes.toByteArray(), Bundles.symbolicName(bundle), false);
    }

    /** Returns a text that is the same for equal bytes. */
    String digest() {
        return UUID.nameUUIDFromBytes(bytes).toString();
    }

    /** Reads every entry, which checks its CRC: a framework would find the damage only when it loads that class. */
    private static Manifest checkedManifest(byte[] bytes) throws IOException {
        Manifest manifest = new Manifest();
        byte[] buffer = new byte[16 << 10];
        long unpacked = 0;
        try (ZipInputStream zip = new ZipInputStream(new ByteArrayInputStream(bytes))) {
            ZipEntry entry = zip.getNextEntry();
            if (entry == null) {
                throw new IOException("it is not a zip file");
            }
            for (; entry != null; entry = zip.getNextEntry()) {
                if (entry.getName().equals(JarFile.MANIFEST_NAME)) {
                    manifest.read(new ByteArrayInputStream(zip.readNBytes(MAX_MANIFEST_BYTES)));
                }
                for (int count; (count = zip.read(buffer)) >= 0; ) {
                    unpacked += count;
                    if (unpacked > MAX_UNPACKED_BYTES) {
                        throw new IOException("it unpacks to more than " + MAX_UNPACKED_BYTES + " bytes");
                    }
                }
            }
        } catch (EOFException e) {
            throw new IOException("it is cut short", e);
        }
        return manifest;
    }

    private static void copyFolder(Bundle bundle, String folder, ZipOutputStream zip) throws IOException {
        Enumeration<String> paths = bundle.getEntryPaths(folder);
        if (paths == null) {
            return;
        }
        for (String path : Collections.list(paths)) {
            if (path.endsWith("/")) {
                zip.putNextEntry(new ZipEntry(path));
                copyFolder(bundle, path, zip);
            } else if (!path.equals(JarFile.MANIFEST_NAME)) {
                copyEntry(bundle, path, zip);
            }
        }
    }

    private static void copyEntry(Bundle bundle, String path, ZipOutputStream zip) throws IOException {
        zip.putNextEntry(new ZipEntry(path));
        try (InputStream in = bundle.getEntry(path).openStream()) {
            in.transferTo(zip);
        }
    }
}
