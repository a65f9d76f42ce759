package dev.yonder.transport.verbs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.io.OutputStream;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Has the C compiler check every offset, width, size, constant and function name against the installed {@code verbs.h}. */
class AbiTest {
    @BeforeAll
    static void requireHeader() throws InterruptedException {
        String problem;
        try {
            problem = compile(List.of());
        } catch (IOException e) {
            problem = e.getMessage();
        }
        assumeTrue(problem.isEmpty(), "needs cc and infiniband/verbs.h (Debian's gcc and libibverbs-dev)");
    }

    @Test
    void shouldMatchTheHeader() throws Exception {
        List<String> claims = new ArrayList<>();
        for (Field field : Abi.class.getDeclaredFields()) {
            switch (field.get(null)) {
                case Abi.Member member -> claims.addAll(claimsOf(member));
                case Abi.Element element -> claims.add("sizeof(struct " + element.struct() + ") == " + element.bytes());
                case Integer constant -> claims.add(field.getName() + " == " + constant);
                default -> assertThat(field.getName()).isEqualTo("SCRATCH_BYTES");
            }
        }
        for (Library.Function function : Library.Function.values()) {
            claims.add("sizeof(&" + function.symbol() + ") == 8");
        }

        assertThat(claims).hasSizeGreaterThan(200);
        assertThat(compile(claims)).isEmpty();
    }

    @Test
    void shouldNoticeAWrongOffsetOrWidth() throws Exception {
        assertThat(compile(claimsOf(new Abi.U32("ibv_sge", "lkey", 8))))
                .contains("offsetof(struct ibv_sge, lkey) == 8");
        assertThat(compile(claimsOf(new Abi.U64("ibv_sge", "length", 8)))).contains("->length) == 8");
    }

    private static List<String> claimsOf(Abi.Member member) {
        int width =
                switch (member) {
                    case Abi.U8 _ -> 1;
                    case Abi.U16 _ -> 2;
                    case Abi.U32 _ -> 4;
                    case Abi.U64 _ -> 8;
                    case Abi.Chars chars -> chars.length();
                    case Abi.Gid _ -> Abi.Gid.BYTES;
                };
        String struct = "struct " + member.struct();
        return List.of(
                "offsetof(" + struct + ", " + member.name() + ") == " + member.offset(),
                "sizeof(((" + struct + " *) 0)->" + member.name() + ") == " + width,
                "sizeof(" + struct + ") <= " + Abi.SCRATCH_BYTES);
    }

    /** Returns the compiler's complaints, or nothing if every claim holds. */
    private static String compile(List<String> claims) throws IOException, InterruptedException {
        StringBuilder source = new StringBuilder("#include <stddef.h>\n#include <infiniband/verbs.h>\n");
        claims.forEach(claim -> source.append("_Static_assert(%s, \"%s\");\n".formatted(claim, claim)));
        Process compiler = new ProcessBuilder("cc", "-fsyntax-only", "-fmax-errors=20", "-w", "-x", "c", "-")
                .redirectErrorStream(true)
                .start();
        try (OutputStream input = compiler.getOutputStream()) {
            input.write(source.toString().getBytes(UTF_8));
        }
        String output = new String(compiler.getInputStream().readAllBytes(), UTF_8);
        return compiler.waitFor() == 0 ? "" : "cc failed: " + output;
    }
}
