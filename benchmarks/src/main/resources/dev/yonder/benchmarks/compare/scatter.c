/*
 * UCX's side of the scattered put in `yonder bench compare handles`, which compiles it. It forks into an origin and a target, each
 * bound to a core. Both take the commands `open`, `time` and `close` of dev.yonder.benchmarks.rma.TrialRunner, for one trial, and
 * answer as peer.c does. A step is a put for each block, a flush, and a tagged message that the target polls for. The places and
 * the data are those of dev.yonder.benchmarks.handles.Scatter.
 *
 * usage: scatter SOCKET
 */
#define _GNU_SOURCE
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <ucp/api/ucp.h>
#include <unistd.h>

enum { SOURCE_STRIDE = 101, TARGET_STRIDE = 197, NOTICE = 1, END_OF_ROUND = -1, MOST_PACKET = 1 << 16 };

static int is_origin, partner, blocks, bytes;
static ucp_context_h context;
static ucp_worker_h worker;
static ucp_ep_h endpoint;
static ucp_mem_h registration;
static ucp_rkey_h remote_key;
static uint64_t remote_address;
static char *memory;
static int64_t done;
static const ucp_request_param_t PLAIN;

static void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "UCX's benchmark: %s\n", what);
        exit(1);
    }
}

static void succeed(ucs_status_t status) { require(status == UCS_OK, ucs_status_string(status)); }

static void await(ucs_status_ptr_t request) {
    if (!UCS_PTR_IS_PTR(request)) {
        succeed(UCS_PTR_STATUS(request));
        return;
    }
    ucs_status_t status;
    while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) ucp_worker_progress(worker);
    ucp_request_free(request);
    succeed(status);
}

/* Gives the other process some bytes, and returns its own, which the next call overwrites. */
static void *exchange(const void *mine, size_t length) {
    static uint64_t theirs[MOST_PACKET / sizeof(uint64_t)];
    require(write(partner, mine, length) == (ssize_t) length, "cannot write to the other process");
    require(read(partner, theirs, sizeof theirs) > 0, "the other process has ended");
    return theirs;
}

static void connect_workers(void) {
    ucp_params_t features = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_RMA | UCP_FEATURE_TAG};
    succeed(ucp_init(&features, NULL, &context));
    ucp_worker_params_t one_thread = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE, .thread_mode = UCS_THREAD_MODE_SINGLE};
    succeed(ucp_worker_create(context, &one_thread, &worker));
    ucp_worker_attr_t own = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
    succeed(ucp_worker_query(worker, &own));
    ucp_ep_params_t other = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, .address = exchange(own.address, own.address_length)};
    succeed(ucp_ep_create(worker, &other, &endpoint));
    ucp_worker_release_address(worker, own.address);
    await(ucp_ep_flush_nbx(endpoint, &PLAIN));
}

static int64_t place_of(int block, int stride) { return (int64_t) block * stride % (2 * blocks) * bytes; }

static int64_t *word_at(int64_t offset) { return (int64_t *) (memory + offset); }

/* UCX allocates the memory, so that on shm the origin maps the target's. */
static void open_trial(void) {
    int64_t span = 2 * (int64_t) blocks * bytes;
    ucp_mem_map_params_t wanted = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_FLAGS, .length = span, .flags = UCP_MEM_MAP_ALLOCATE};
    succeed(ucp_mem_map(context, &wanted, &registration));
    ucp_mem_attr_t mapped = {.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS};
    succeed(ucp_mem_query(registration, &mapped));
    memory = mapped.address;
    for (int64_t at = 0; at < span; at += 8) *word_at(at) = is_origin ? at : 0;
    remote_address = *(uint64_t *) exchange(&memory, sizeof memory);
    void *key;
    size_t key_length;
    succeed(ucp_rkey_pack(context, registration, &key, &key_length));
    succeed(ucp_ep_rkey_unpack(endpoint, exchange(key, key_length), &remote_key));
    ucp_rkey_buffer_release(key);
}

static void check_target(void) {
    for (int block = 0; block < 2 * blocks; block++) {
        int64_t from = place_of(block, SOURCE_STRIDE), to = place_of(block, TARGET_STRIDE);
        for (int64_t at = 0; at < bytes; at += 8) {
            require(*word_at(to + at) == (block >= blocks ? 0 : at == 0 ? done - 1 : from + at), "the target holds a wrong value");
        }
    }
}

static void notify(int64_t value) { await(ucp_tag_send_nbx(endpoint, &value, sizeof value, NOTICE, &PLAIN)); }

static void put_step(void) {
    ucp_request_param_t registered = {.op_attr_mask = UCP_OP_ATTR_FIELD_MEMH | UCP_OP_ATTR_FLAG_MULTI_SEND, .memh = registration};
    for (int block = 0; block < blocks; block++) *word_at(place_of(block, SOURCE_STRIDE)) = done;
    for (int block = 0; block < blocks; block++) {
        ucs_status_ptr_t request = ucp_put_nbx(endpoint, memory + place_of(block, SOURCE_STRIDE), bytes,
                                               remote_address + place_of(block, TARGET_STRIDE), remote_key, &registered);
        require(!UCS_PTR_IS_ERR(request), "a put failed");
        if (request != NULL) ucp_request_free(request);
    }
    await(ucp_ep_flush_nbx(endpoint, &PLAIN));
    notify(done++);
}

static void take_notices(void) {
    for (;;) {
        int64_t value;
        await(ucp_tag_recv_nbx(worker, &value, sizeof value, NOTICE, UINT64_MAX, &PLAIN));
        if (value == END_OF_ROUND) return;
        require(value == done++, "a notice came out of order");
    }
}

static int64_t now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* As Loop.runFor. Returns the time taken. */
static int64_t run_for(int64_t batch, int64_t least, int64_t nanos) {
    int64_t start = now(CLOCK_MONOTONIC), batches = 0, taken;
    do {
        for (int64_t step = 0; step < batch; step++) put_step();
        taken = now(CLOCK_MONOTONIC) - start;
    } while (++batches < least || taken < nanos);
    return taken;
}

static int64_t time_off_core(void) { return now(CLOCK_MONOTONIC) - now(CLOCK_THREAD_CPUTIME_ID); }

static void run_round(int64_t batch, int64_t least, int64_t nanos, FILE *answer) {
    int64_t steps = 0, taken = 0, off_core = time_off_core();
    if (is_origin) {
        run_for(batch, least / 4, nanos / 4);
        int64_t first = done;
        taken = run_for(batch, least, nanos);
        steps = done - first;
        notify(END_OF_ROUND);
    } else {
        take_notices();
    }
    fprintf(answer, "%" PRId64 " %" PRId64 " 0 %" PRId64, steps, taken, time_off_core() - off_core);
}

/* The origin takes the first core that it may use, and the target the second. With one core, neither is bound. */
static void bind_to_core(void) {
    cpu_set_t allowed, own;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < 2) return;
    int core = 0;
    for (int skipped = is_origin ? 0 : 1; !CPU_ISSET(core, &allowed) || skipped-- > 0;) core++;
    CPU_ZERO(&own);
    CPU_SET(core, &own);
    require(sched_setaffinity(0, sizeof own, &own) == 0, "cannot bind to a core");
}

static void serve(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strncpy(address.sun_path, path, sizeof address.sun_path - 1);
    int line = socket(AF_UNIX, SOCK_STREAM, 0);
    require(connect(line, (struct sockaddr *) &address, sizeof address) == 0, "cannot reach the command");
    FILE *commands = fdopen(line, "r"), *answer = fdopen(dup(line), "w");
    fprintf(answer, "%d\n", (int) getpid());
    char command[256];
    int64_t batch, least, nanos;
    while (fflush(answer) == 0 && fgets(command, sizeof command, commands) != NULL) {
        if (sscanf(command, "open %*d %*s %d %d", &bytes, &blocks) == 2) {
            open_trial();
        } else if (sscanf(command, "time %*d %" SCNd64 " %" SCNd64 " %" SCNd64, &batch, &least, &nanos) == 3) {
            run_round(batch, least, nanos, answer);
        } else {
            require(strncmp(command, "close ", 6) == 0, "an unknown command");
            if (!is_origin) check_target();
        }
        fputc('\n', answer);
    }
}

/* The origin may be polling for the target, and would never learn that it has failed. */
static void end_with_target(int signal) {
    int status;
    (void) signal;
    if (waitpid(-1, &status, WNOHANG) > 0 && status != 0) _exit(1);
}

int main(int argc, char **argv) {
    int ends[2];
    require(argc == 2, "usage: scatter SOCKET");
    require(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0, "cannot make a socket pair");
    signal(SIGCHLD, end_with_target);
    pid_t child = fork();
    require(child >= 0, "cannot fork");
    is_origin = child > 0;
    if (!is_origin) prctl(PR_SET_PDEATHSIG, SIGKILL);
    partner = ends[is_origin];
    close(ends[!is_origin]);
    bind_to_core();
    connect_workers();
    serve(argv[1]);
    return 0;
}
