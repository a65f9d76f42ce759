package dev.yonder.cli;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.util.List;

/** Reads the listings. */
final class Json {
    private Json() {}

    static List<JsonObject> rows(String array) {
        return rows(JsonParser.parseString(array));
    }

    static List<JsonObject> rows(JsonElement array) {
        return array.getAsJsonArray().asList().stream()
                .map(JsonElement::getAsJsonObject)
                .toList();
    }
}
