package dev.yonder.launcher.embed;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import javax.xml.stream.XMLInputFactory;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamReader;

/** Reads the Karaf feature files and the bundles that are packed in this jar. Bundles are named by their Maven artifact names. */
public final class Features {
    private Features() {}

    /** Returns the bundles of all Yonder's features. */
    static List<String> yonder() throws IOException {
        return read("yonder.xml").values().stream()
                .flatMap(List::stream)
                .distinct()
                .toList();
    }

    /** Returns the names of the shipped backends of a kind, such as {@code storage}. */
    public static List<String> backends(String kind) throws IOException {
        String prefix = backendPrefix(kind);
        return yonder().stream()
                .filter(artifact -> artifact.startsWith(prefix))
                .map(artifact -> artifact.substring(prefix.length()))
                .toList();
    }

    /** Returns what precedes a backend's name in its artifact's. */
    static String backendPrefix(String kind) {
        return "yonder-" + kind + "-";
    }

    /** Returns, by feature, the worker plugins and the bundles that replace Karaf's built-in ones. */
    public static Map<String, List<String>> platform() throws IOException {
        return read("platform.xml");
    }

    public static InputStream open(String artifact) throws IOException {
        return resource(artifact + ".jar");
    }

    private static Map<String, List<String>> read(String file) throws IOException {
        Map<String, List<String>> features = new LinkedHashMap<>();
        List<String> bundles = new ArrayList<>();
        try (InputStream in = resource(file)) {
            for (XMLStreamReader xml = XMLInputFactory.newDefaultFactory().createXMLStreamReader(in); xml.hasNext(); ) {
                String element = xml.next() == XMLStreamReader.START_ELEMENT ? xml.getLocalName() : "";
                if (element.equals("feature") && xml.getAttributeValue(null, "name") != null) {
                    bundles = new ArrayList<>();
                    features.put(xml.getAttributeValue(null, "name"), bundles);
                } else if (element.equals("bundle")) {
                    // mvn:GROUP/ARTIFACT/VERSION
                    bundles.add(xml.getElementText().strip().split("/", -1)[1]);
                }
            }
        } catch (XMLStreamException e) {
            throw new IOException("cannot read " + file + ": " + e.getMessage(), e);
        }
        return features;
    }

    private static InputStream resource(String name) throws FileNotFoundException {
        InputStream in = Features.class.getResourceAsStream("/dev/yonder/features/" + name);
        if (in == null) {
            throw new FileNotFoundException("the launcher was built without " + name);
        }
        return in;
    }
}
