package dev.yonder.console;

import java.io.File;
import java.io.IOException;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.felix.fileinstall.ArtifactInstaller;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.ConfigurationPolicy;
import org.osgi.service.component.annotations.Reference;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes the jars that File Install finds, whose own update would stop the old bundle first. Only the launcher configures
 * it, so a container's deploy folder stays the container's.
 */
@Component(configurationPid = "dev.yonder.deploy", configurationPolicy = ConfigurationPolicy.REQUIRE)
public final class DeployFolder implements ArtifactInstaller {
    private static final Logger LOG = LoggerFactory.getLogger(DeployFolder.class);

    private final Swapper swapper;
    /** The file that each deployed bundle came from, by the name that uninstalls it. Deleting any other changes nothing. */
    private final Map<String, File> sources = new HashMap<>();

    /** The refused files, which may have come before a library that they need. */
    private final Set<File> refused = new LinkedHashSet<>();

    @Activate
    public DeployFolder(@Reference Swapper swapper) {
        this.swapper = swapper;
    }

    @Override
    public boolean canHandle(File file) {
        return true;
    }

    @Override
    public synchronized void install(File file) {
        sources.values().remove(file);
        refused.remove(file);
        try {
            BackendJar jar = BackendJar.read(file.toPath());
            sources.put(swapper.deploy(jar), file);
            LOG.info("deployed {} from {}", Bundles.shortName(jar.symbolicName()), file.getName());
            if (jar.isLibrary()) {
                List.copyOf(refused).forEach(this::install);
            }
        } catch (IOException e) {
            refused.add(file);
            LOG.warn("refused {} in the deploy folder: {}", file.getName(), e.getMessage());
        }
    }

    @Override
    public void update(File file) {
        install(file);
    }

    @Override
    public synchronized void uninstall(File file) {
        refused.remove(file);
        for (String name : Map.copyOf(sources).keySet()) {
            if (sources.remove(name, file)) {
                try {
                    swapper.uninstall(name, false);
                    LOG.info("uninstalled {}, as {} is gone", Bundles.shortName(name), file.getName());
                } catch (IOException e) {
                    LOG.warn("{} is gone from the deploy folder: {}", file.getName(), e.getMessage());
                }
            }
        }
    }
}
