package dev.yonder.launcher.embed;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import javax.xml.parsers.ParserConfigurationException;
import javax.xml.parsers.SAXParserFactory;
import org.xml.sax.Attributes;
import org.xml.sax.SAXException;
import org.xml.sax.helpers.DefaultHandler;

/** Reads the Karaf feature files and the bundles that are packed in this jar. Bundles are named by their Maven artifact names. */
final class Features {
    private Features() {}

    /** Returns the bundles of all Yonder's features. */
    static List<String> yonder() throws IOException {
        return read("yonder.xml").values().stream()
                .flatMap(List::stream)
                .distinct()
                .toList();
    }

    /** Returns, by feature, the bundles that replace Karaf's built-in ones. */
    static Map<String, List<String>> platform() throws IOException {
        return read("platform.xml");
    }

    static InputStream open(String artifact) throws IOException {
        return resource(artifact + ".jar");
    }

    private static Map<String, List<String>> read(String file) throws IOException {
        try (InputStream in = resource(file)) {
            Handler handler = new Handler();
            SAXParserFactory.newDefaultInstance().newSAXParser().parse(in, handler);
            return handler.features;
        } catch (ParserConfigurationException | SAXException e) {
            throw new IOException("cannot read " + file + ": " + e.getMessage(), e);
        }
    }

    private static InputStream resource(String name) throws FileNotFoundException {
        InputStream in = Features.class.getResourceAsStream("/dev/yonder/features/" + name);
        if (in == null) {
            throw new FileNotFoundException("the launcher was built without " + name);
        }
        return in;
    }

    private static final class Handler extends DefaultHandler {
        final Map<String, List<String>> features = new LinkedHashMap<>();
        private final StringBuilder text = new StringBuilder();
        private List<String> bundles = new ArrayList<>();

        @Override
        public void startElement(String uri, String localName, String element, Attributes attributes) {
            text.setLength(0);
            String name = attributes.getValue("name");
            if (element.equals("feature") && name != null) {
                bundles = new ArrayList<>();
                features.put(name, bundles);
            }
        }

        @Override
        public void characters(char[] characters, int start, int length) {
            text.append(characters, start, length);
        }

        @Override
        public void endElement(String uri, String localName, String element) {
            if (element.equals("bundle")) {
                // mvn:GROUP/ARTIFACT/VERSION
                bundles.add(text.toString().strip().split("/", -1)[1]);
            }
        }
    }
}
