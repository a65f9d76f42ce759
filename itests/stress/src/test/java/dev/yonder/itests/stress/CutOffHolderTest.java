package dev.yonder.itests.stress;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.core.mesh.LocalMesh;
import dev.yonder.core.runtime.LocalJob;
import dev.yonder.transport.shm.ShmTransport;
import dev.yonder.window.LockType;
import dev.yonder.window.Window;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A stream is lost for good only by a fault that no program can cause at will, so this test reaches into the core. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
final class CutOffHolderTest {
    @Test
    void shouldNotGiveAwayTheLockOfAFailedNeighbourThatCanStillWrite() {
        LocalJob job = LocalJob.ofTwo(new ShmTransport(), "3s");
        try {
            List<Window> windows = job.allocate(Long.BYTES);
            var _ = windows.get(1).lock(LockType.EXCLUSIVE, 0);
            LocalMesh mesh = (LocalMesh) Lease.of(job.rank(0)).mesh();

            mesh.engine.run(() -> mesh.routes.to(1).failStream(new Fault(ErrorCode.PROTOCOL_ERROR, "a bad frame", 1)));

            assertThatThrownBy(() -> windows.getFirst().lock(LockType.EXCLUSIVE, 0))
                    .isInstanceOfSatisfying(
                            YonderException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.PEER_FAILED));
        } finally {
            job.rank(0).abandon();
            job.rank(1).abandon();
        }
    }
}
