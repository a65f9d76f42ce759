package dev.yonder.control;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class JobKeyTest {
    private static final String PHRASE = "the first line\nand the second, é";

    private final Path folder;

    JobKeyTest(@TempDir Path folder) {
        this.folder = folder;
    }

    @Test
    void shouldTellApartKeysThatAreNotUtf8() throws IOException {
        Charset cyrillic = Charset.forName("windows-1251");

        assertThat(proof(read("а".repeat(20).getBytes(cyrillic))))
                .isNotEqualTo(proof(read("б".repeat(20).getBytes(cyrillic))));
    }

    @Test
    void shouldTellApartKeysThatDifferInTrailingZeros() throws IOException {
        assertThat(proof(read(PHRASE.getBytes(UTF_8)))).isNotEqualTo(proof(read((PHRASE + "\0").getBytes(UTF_8))));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {PHRASE + "\n", "\uFEFFthe first line\r\nand the second, é \r\n", "\n\t" + PHRASE + "\u00A0"})
    void shouldReadAKeyAsEditorsLeaveIt(String text) throws IOException {
        assertThat(proof(read(text.getBytes(UTF_8)))).isEqualTo(proof(read(PHRASE.getBytes(UTF_8))));
    }

    @Test
    void shouldKeepAnyBytesThroughItsTextAndItsFile() throws IOException {
        byte[] noise = new byte[4096];
        new Random(1).nextBytes(noise);
        Path copy = folder.resolve("copy");

        for (JobKey key : List.of(
                JobKey.random(), read(noise), read(" \u00FFsixteen\r\r\nor more\u00E2\u0080\n".getBytes(ISO_8859_1)))) {
            key.write(copy);
            assertThat(proof(JobKey.read(copy))).isEqualTo(proof(key));
            assertThat(proof(JobKey.ofText(key.text()))).isEqualTo(proof(key));
        }
    }

    @Test
    void shouldRefuseAShortKeyAndALongFile() {
        assertThatIOException()
                .isThrownBy(() -> read("  fifteen letters \r\n".getBytes(UTF_8)))
                .withMessageEndingWith("must hold from 16 to 4096 bytes, but its key has 15");
        assertThatIOException().isThrownBy(() -> read(new byte[4097])).withMessageEndingWith("has more");
    }

    @ParameterizedTest
    @ValueSource(strings = {"rw-r--r--", "rw-----w-", "rw-rw----"})
    void shouldRefuseAFileThatOthersCanReadOrChange(String mode) throws IOException {
        Path link = mountedAsSecret(mode);

        assertThatIOException()
                .isThrownBy(() -> JobKey.read(link))
                .withMessageContainingAll(link.toString(), mode, "chmod 600", "defaultMode: 0440");
    }

    @ParameterizedTest
    @ValueSource(strings = {"r--------", "r--r-----", "rw-r-----"})
    void shouldLetItsGroupReadAFile(String mode) throws IOException {
        assertThat(proof(JobKey.read(mountedAsSecret(mode)))).isEqualTo(proof(read(PHRASE.getBytes(UTF_8))));
    }

    /** Kubernetes puts two links, whose own modes are open to all, in front of the file. */
    private Path mountedAsSecret(String mode) throws IOException {
        Path file = Files.createDirectory(folder.resolve("..2026")).resolve("job.key");
        Files.setPosixFilePermissions(Files.writeString(file, PHRASE), PosixFilePermissions.fromString(mode));
        Files.createSymbolicLink(folder.resolve("..data"), Path.of("..2026"));
        return Files.createSymbolicLink(folder.resolve("job.key"), Path.of("..data/job.key"));
    }

    private JobKey read(byte[] bytes) throws IOException {
        return JobKey.read(Files.write(Files.createTempFile(folder, "job", ".key"), bytes));
    }

    private static byte[] proof(JobKey key) {
        return key.sign(new byte[1]);
    }
}
