/*
 * Open MPI's side of `yonder bench compare`, which compiles it. It takes the commands of dev.yonder.benchmarks.rma.TrialRunner,
 * for one trial at a time, and its loops mirror WindowLoop's and CollectiveLoop's. Its answer to `time` ends with one more
 * number: the nanoseconds for which the rank was kept off its core, or 0 where ranks share cores.
 *
 * usage: mpirun -n RANKS peer [SOCKET]    With no socket, it only joins and leaves.
 */
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { ORIGIN = 0, TARGET = 1, PAGE = 4096, STRIDE = 64, MOST_SLOTS = 64, SAMPLES = 1 << 14 };

static int rank, ranks, next;
static MPI_Win window;
static MPI_Group previous_group, next_group;
static MPI_Datatype strided;
static int64_t *memory, *buffer;
static double *sent, *received;
static int bytes, slots, lengths[MOST_SLOTS];
static int64_t slot_bytes, masks[MOST_SLOTS];
static int64_t done, samples[SAMPLES];

static void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "Open MPI's benchmark: %s\n", what);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static inline void put_step(int64_t step) {
    int slot = step & (slots - 1);
    buffer[0] = step;
    MPI_Put(buffer, lengths[slot], MPI_BYTE, next, slot * slot_bytes, lengths[slot], MPI_BYTE, window);
}

static void put(int64_t first, int64_t end) {
    for (int64_t step = first; step < end; step++) {
        put_step(step);
        MPI_Win_flush(TARGET, window);
    }
}

static void get(int64_t first, int64_t end) {
    for (int64_t step = first; step < end; step++) {
        int slot = step & (slots - 1);
        int64_t offset = slot * slot_bytes;
        MPI_Get(buffer, lengths[slot], MPI_BYTE, TARGET, offset, lengths[slot], MPI_BYTE, window);
        MPI_Win_flush(TARGET, window);
        require(((buffer[0] ^ offset) & masks[slot]) == 0, "a get gave the wrong value");
    }
}

static void fetch_add(int64_t first, int64_t end) {
    for (int64_t step = first; step < end; step++) {
        int64_t one = 1, old;
        MPI_Fetch_and_op(&one, &old, MPI_INT64_T, TARGET, 0, MPI_SUM, window);
        MPI_Win_flush(TARGET, window);
        require(old == step, "a fetch-add gave the wrong value");
    }
}

static void compare_swap(int64_t first, int64_t end) {
    for (int64_t step = first; step < end; step++) {
        int64_t expected = step, value = step + 1, old;
        MPI_Compare_and_swap(&value, &expected, &old, MPI_INT64_T, TARGET, 0, window);
        MPI_Win_flush(TARGET, window);
        require(old == step, "a compare-and-swap gave the wrong value");
    }
}

static void put_many(int64_t first, int64_t end) {
    const int64_t size = bytes, count = slots;
    for (int64_t step = first; step < end; step++) {
        buffer[0] = step;
        for (int slot = 0; slot < count; slot++) {
            MPI_Put(buffer, size, MPI_BYTE, TARGET, slot * slot_bytes, size, MPI_BYTE, window);
        }
        MPI_Win_flush(TARGET, window);
    }
}

static void accumulate(int64_t first, int64_t end) {
    const int count = bytes / 8;
    for (int64_t step = first; step < end; step++) {
        MPI_Accumulate(buffer, count, MPI_DOUBLE, TARGET, 0, count, MPI_DOUBLE, MPI_SUM, window);
        MPI_Win_flush(TARGET, window);
    }
}

static void put_strided(int64_t first, int64_t end) {
    for (int64_t step = first; step < end; step++) {
        buffer[0] = step;
        MPI_Put(buffer, bytes / 8, MPI_DOUBLE, TARGET, 0, 1, strided, window);
        MPI_Win_flush(TARGET, window);
    }
}

static void lock(int64_t first, int64_t end) {
    for (int64_t step = first; step < end; step++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, TARGET, 0, window);
        put_step(step);
        MPI_Win_unlock(TARGET, window);
    }
}

static void fence(int64_t first, int64_t end) {
    for (int64_t step = first; step < end; step++) {
        put_step(step);
        MPI_Win_fence(0, window);
    }
}

static void post_start(int64_t first, int64_t end) {
    for (int64_t step = first; step < end; step++) {
        MPI_Win_post(previous_group, 0, window);
        MPI_Win_start(next_group, 0, window);
        put_step(step);
        MPI_Win_complete(window);
        MPI_Win_wait(window);
    }
}

static void barrier(int64_t first, int64_t end) {
    for (int64_t step = first; step < end; step++) MPI_Barrier(MPI_COMM_WORLD);
}

static void allreduce_one(int64_t first, int64_t end) {
    for (int64_t step = first; step < end; step++) {
        double own = step + rank, sum;
        MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        require(sum == step * ranks + ranks * (ranks - 1) / 2, "a sum is wrong");
    }
}

static void round_trip(int64_t first, int64_t end) {
    for (int64_t step = first; step < end; step++) {
        sent[0] = step;
        if (rank == 0) MPI_Send(sent, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(received, bytes, MPI_BYTE, next, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1) MPI_Send(sent, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        require(received[0] == step, "a message is wrong");
    }
}

static void allreduce(int64_t first, int64_t end) {
    for (int64_t step = first; step < end; step++) {
        sent[0] = step;
        MPI_Allreduce(sent, received, bytes / 8, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        require(received[0] == step * ranks, "a sum is wrong");
    }
}

static void broadcast(int64_t first, int64_t end) {
    double *values = rank == 0 ? sent : received;
    for (int64_t step = first; step < end; step++) {
        sent[0] = step;
        MPI_Bcast(values, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
        require(values[0] == step, "a broadcast is wrong");
    }
}

static void alltoall(int64_t first, int64_t end) {
    int block = bytes / 8 / ranks;
    for (int64_t step = first; step < end; step++) {
        for (int other = 0; other < ranks; other++) sent[other * block] = step;
        MPI_Alltoall(sent, block, MPI_DOUBLE, received, block, MPI_DOUBLE, MPI_COMM_WORLD);
        for (int other = 0; other < ranks; other++) require(received[other * block] == step, "a block is wrong");
    }
}

enum { WINDOW = 1, HELD_LOCK = 2, MIXED = 4, COLLECTIVE = 8 };

static const struct {
    const char *name;
    void (*run)(int64_t first, int64_t end);
    int traits;
} KINDS[] = {
    {"PUT", put, WINDOW | HELD_LOCK},
    {"GET", get, WINDOW | HELD_LOCK},
    {"PUT_MIXED", put, WINDOW | HELD_LOCK | MIXED},
    {"GET_MIXED", get, WINDOW | HELD_LOCK | MIXED},
    {"FETCH_ADD", fetch_add, WINDOW | HELD_LOCK},
    {"COMPARE_SWAP", compare_swap, WINDOW | HELD_LOCK},
    {"PUT_MANY", put_many, WINDOW | HELD_LOCK},
    {"PUT_STRIDED", put_strided, WINDOW | HELD_LOCK},
    {"ACCUMULATE", accumulate, WINDOW | HELD_LOCK},
    {"LOCK", lock, WINDOW},
    {"FENCE", fence, WINDOW | COLLECTIVE},
    {"POST_START", post_start, WINDOW | COLLECTIVE},
    {"BARRIER", barrier, COLLECTIVE},
    {"ALLREDUCE_ONE", allreduce_one, COLLECTIVE},
    {"ROUND_TRIP", round_trip, COLLECTIVE},
    {"ALLREDUCE", allreduce, COLLECTIVE},
    {"BROADCAST", broadcast, COLLECTIVE},
    {"ALLTOALL", alltoall, COLLECTIVE},
};

/* Of the open trial. */
static void (*loop)(int64_t first, int64_t end);
static int traits, is_origin, is_target;

static int64_t bits_of(double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static int64_t mask_of(int64_t length) { return length >= 8 ? -1 : length <= 0 ? 0 : (INT64_C(1) << 8 * length) - 1; }

/* The 8 bytes that the target holds at an offset after so many steps, as in Workload. */
static int64_t expected(int64_t offset, int64_t steps) {
    if (loop == get) return offset;
    if (loop == fetch_add || loop == compare_swap) return steps;
    if (loop == accumulate) return bits_of((double) ((offset / 8 + 1) * steps));
    if (steps == 0) return -1;
    if (loop == put_strided) return offset % STRIDE != 0 ? -1 : offset == 0 ? steps - 1 : offset / STRIDE * 8;
    int64_t slot = offset / slot_bytes, within = offset % slot_bytes;
    if (loop != put_many && slot >= steps) return -1;
    int64_t step = loop == put_many ? steps - 1 : slot + (steps - 1 - slot) / slots * slots;
    return (within == 0 ? step : within) | ~mask_of(lengths[slot] - within);
}

static void *new_buffer(void) {
    void *start = aligned_alloc(PAGE, (bytes / PAGE + 1) * PAGE);
    require(start != NULL, "out of memory");
    return start;
}

static void open_window(void) {
    slot_bytes = loop == put_strided ? bytes / 8 * STRIDE : (bytes + 7) / 8 * 8;
    for (int slot = 0; slot < slots; slot++) {
        int most = bytes >> (slot * 5 % 13) > 1 ? bytes >> (slot * 5 % 13) : 1;
        lengths[slot] = traits & MIXED ? most - slot * 37 % ((most + 1) / 2) : bytes;
        masks[slot] = mask_of(lengths[slot]);
    }
    MPI_Type_vector(bytes / 8, 1, STRIDE / 8, MPI_DOUBLE, &strided);
    MPI_Type_commit(&strided);
    int64_t span = slot_bytes * slots;
    MPI_Aint own = is_target ? (span + PAGE - 1) / PAGE * PAGE : 0;
    MPI_Win_allocate(own, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    buffer = new_buffer();
    for (int64_t at = 0; at < bytes; at += 8) {
        buffer[at / 8] = loop == accumulate ? bits_of(at / 8 + 1) : loop == get ? -1 : at;
    }
    for (int64_t at = 0; is_target && at < span; at += 8) {
        memory[at / 8] = expected(at, 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (is_origin && traits & HELD_LOCK) MPI_Win_lock(MPI_LOCK_SHARED, TARGET, 0, window);
    if (loop == fence) MPI_Win_fence(0, window);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void close_window(void) {
    if (is_origin && traits & HELD_LOCK) MPI_Win_unlock(TARGET, window);
    MPI_Bcast(&done, 1, MPI_INT64_T, ORIGIN, MPI_COMM_WORLD);
    for (int64_t at = 0; is_target && at < slot_bytes * slots; at += 8) {
        require(memory[at / 8] == expected(at, done), "the target's memory is wrong");
    }
    int slot = (done - 1) & (slots - 1);
    for (int64_t at = 0; is_origin && loop == get && at < lengths[slot]; at += 8) {
        require(((buffer[at / 8] ^ (slot * slot_bytes + at)) & mask_of(lengths[slot] - at)) == 0, "the last get is wrong");
    }
    MPI_Win_free(&window);
    MPI_Type_free(&strided);
    free(buffer);
}

static void open_collective(void) {
    sent = new_buffer();
    received = new_buffer();
    for (int i = 0; i < bytes / 8; i++) {
        sent[i] = i + rank;
        received[i] = -1;
    }
}

static void close_collective(void) {
    int block = bytes / 8 / ranks;
    for (int i = 1; i < bytes / 8; i++) {
        if (loop == allreduce) require(received[i] == i * ranks + ranks * (ranks - 1) / 2, "the last sum is wrong");
        if (loop == broadcast && rank > 0) require(received[i] == i, "the last broadcast is wrong");
        if (loop == alltoall && i % block > 0) require(received[i] == rank * block + i % block + i / block, "a block is wrong");
    }
    free(sent);
    free(received);
}

static void open_trial(const char *kind) {
    loop = NULL;
    for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS; i++) {
        if (strcmp(kind, KINDS[i].name) == 0) {
            loop = KINDS[i].run;
            traits = KINDS[i].traits;
        }
    }
    require(loop != NULL && slots <= MOST_SLOTS, "an unknown kind of loop");
    is_origin = rank == ORIGIN || traits & COLLECTIVE;
    is_target = rank == TARGET || traits & COLLECTIVE;
    done = 0;
    traits & WINDOW ? open_window() : open_collective();
}

static int64_t now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* As Loop.runFor. Returns how many batches it ran, and sets the time taken. */
static int64_t run_for(int64_t batch, int64_t least, int64_t nanos, int64_t *taken) {
    int64_t start = now(CLOCK_MONOTONIC), last = start, batches = 0;
    do {
        loop(done, done + batch);
        done += batch;
        int64_t time = now(CLOCK_MONOTONIC);
        samples[batches++ & (SAMPLES - 1)] = time - last;
        last = time;
    } while (batches < least || last - start < nanos);
    *taken = last - start;
    return batches;
}

/* Only differences mean anything. A rank never sleeps in a round, so they are the time for which something else had its core. */
static int64_t time_off_core(void) { return now(CLOCK_MONOTONIC) - now(CLOCK_THREAD_CPUTIME_ID); }

static void run_round(int sampling, int64_t batch, int64_t least, int64_t nanos, FILE *answer) {
    int64_t batches = 0, taken = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    int64_t off_core = time_off_core();
    if (is_origin) {
        run_for(batch, least / 4, nanos / 4, &taken);
        batches = run_for(batch, least, nanos, &taken);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    off_core = ranks > 2 ? 0 : time_off_core() - off_core;
    if (!sampling) fprintf(answer, "%" PRId64 " %" PRId64 " 0 %" PRId64, batches * batch, taken, off_core);
    for (int i = 0; sampling && i < batches && i < SAMPLES; i++) {
        fprintf(answer, "%" PRId64 " ", samples[i]);
    }
}

static void serve(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strncpy(address.sun_path, path, sizeof address.sun_path - 1);
    int line = socket(AF_UNIX, SOCK_STREAM, 0);
    require(connect(line, (struct sockaddr *) &address, sizeof address) == 0, "cannot reach the command");
    FILE *commands = fdopen(line, "r"), *answer = fdopen(dup(line), "w");
    fprintf(answer, "%d\n", (int) getpid());
    char command[256], word[32];
    int64_t batch, least, nanos;
    while (fflush(answer) == 0 && fgets(command, sizeof command, commands) != NULL) {
        if (sscanf(command, "open %*d %31s %d %d", word, &bytes, &slots) == 3) {
            open_trial(word);
        } else if (sscanf(command, "time %*d %" SCNd64 " %" SCNd64 " %" SCNd64, &batch, &least, &nanos) == 3) {
            run_round(0, batch, least, nanos, answer);
        } else if (sscanf(command, "sample %*d %" SCNd64 " %" SCNd64 " %" SCNd64, &batch, &least, &nanos) == 3) {
            run_round(1, batch, least, nanos, answer);
        } else {
            require(strncmp(command, "close ", 6) == 0, "an unknown command");
            traits & WINDOW ? close_window() : close_collective();
        }
        fputc('\n', answer);
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    next = (rank + 1) % ranks;
    MPI_Group world;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &(int) {(rank + ranks - 1) % ranks}, &previous_group);
    MPI_Group_incl(world, 1, &next, &next_group);
    if (argc > 1) serve(argv[1]);
    MPI_Finalize();
    return 0;
}
