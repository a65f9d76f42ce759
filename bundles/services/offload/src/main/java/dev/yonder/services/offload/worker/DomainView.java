package dev.yonder.services.offload.worker;

import dev.yonder.services.offload.circle.Circle;
import dev.yonder.spi.offload.Member;
import dev.yonder.spi.offload.Membership;
import java.lang.foreign.Arena;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** A domain as one lane's plugins see it. Immutable. */
final class DomainView implements Membership {
    private final Circle.Seated circle;
    private final Map<Integer, Member> bySeat = new LinkedHashMap<>();
    private final List<Member> members;

    DomainView(Circle.Seated circle, Arena mappings) {
        this.circle = circle;
        circle.layout().members().forEach(seat -> bySeat.put(seat.number(), new DomainMember(circle, seat, mappings)));
        members = List.copyOf(bySeat.values());
    }

    @Override
    public Member self() {
        return member(circle.self().entry().id());
    }

    @Override
    public List<Member> members() {
        return members;
    }

    @Override
    public Member member(long id) {
        return Objects.requireNonNull(bySeat.get(circle.layout().member(id).number()));
    }
}
