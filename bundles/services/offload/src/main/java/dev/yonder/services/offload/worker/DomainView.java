package dev.yonder.services.offload.worker;

import dev.yonder.spi.offload.Member;
import dev.yonder.spi.offload.Membership;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** A domain as the plugins of one name see it. Immutable. */
final class DomainView implements Membership {
    private final CommandInbox inbox;
    private final Map<Integer, Member> bySerial = new LinkedHashMap<>();
    private final List<Member> members;

    DomainView(CommandInbox inbox) {
        this.inbox = inbox;
        inbox.layout.workers().forEach(worker -> bySerial.put(worker.serial(), new DomainMember(inbox, worker)));
        members = List.copyOf(bySerial.values());
    }

    @Override
    public Member self() {
        return member(inbox.self.entry().id());
    }

    @Override
    public List<Member> members() {
        return members;
    }

    @Override
    public Member member(long id) {
        return Objects.requireNonNull(bySerial.get(inbox.layout.worker(id).serial()));
    }
}
