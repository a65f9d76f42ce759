package dev.yonder.promise;

import aQute.bnd.osgi.Jar;
import dev.yonder.Yonder;
import dev.yonder.spi.Backend;
import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;

/** The API and SPI bundles of this build. */
enum PublicBundles {
    API(Yonder.class),
    SPI(Backend.class);

    /** The one export of the two that is no promise. */
    static final String INTERNAL = "dev.yonder.internal";

    private final Class<?> member;

    PublicBundles(Class<?> member) {
        this.member = member;
    }

    Jar open() throws IOException, URISyntaxException {
        return new Jar(new File(
                member.getProtectionDomain().getCodeSource().getLocation().toURI()));
    }
}
