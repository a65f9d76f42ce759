package dev.yonder.core.runtime;

import dev.yonder.core.link.Card;
import dev.yonder.core.member.Identity;
import java.net.ProtocolException;
import java.util.AbstractList;
import java.util.List;
import java.util.function.Function;

/** What the ranks told each other when they met. It stays text, which is smaller, and is parsed for the peers in use. */
final class Entries {
    private final List<String> texts;

    /** Refuses entries that cannot be read. */
    Entries(List<String> texts) throws ProtocolException {
        this.texts = List.copyOf(texts);
        for (int rank = 0; rank < texts.size(); rank++) {
            try {
                Identity _ = identities().get(rank);
                Card _ = cards().get(rank);
            } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
                throw new ProtocolException("rank " + rank + " sent an entry that cannot be read: " + e.getMessage());
            }
        }
    }

    static String encode(Identity identity, Card card) {
        return identity.encode() + " " + card.encode();
    }

    List<Identity> identities() {
        return column(0, Identity::parse);
    }

    List<Card> cards() {
        return column(1, text -> {
            try {
                return Card.decode(text);
            } catch (ProtocolException e) {
                throw new IllegalArgumentException(e.getMessage(), e);
            }
        });
    }

    private <T> List<T> column(int index, Function<String, T> parser) {
        return new AbstractList<>() {
            @Override
            public T get(int rank) {
                return parser.apply(texts.get(rank).split(" ", 2)[index]);
            }

            @Override
            public int size() {
                return texts.size();
            }
        };
    }
}
