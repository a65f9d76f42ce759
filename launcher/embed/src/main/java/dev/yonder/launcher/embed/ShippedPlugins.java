package dev.yonder.launcher.embed;

import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** The worker plugins that are packed in this jar. */
public final class ShippedPlugins {
    private ShippedPlugins() {}

    /** Returns their jars. */
    public static List<byte[]> read() throws IOException {
        List<byte[]> jars = new ArrayList<>();
        for (String artifact : Objects.requireNonNull(Features.platform().get("plugins"))) {
            try (InputStream in = Features.open(artifact)) {
                jars.add(in.readAllBytes());
            }
        }
        return jars;
    }
}
