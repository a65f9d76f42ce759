/*
 * Open MPI's side of `yonder bench compare`, which compiles it. It takes the orders of dev.yonder.launcher.bench.rma.Orders,
 * for one trial at a time, and its loops mirror WindowLoop's. Its answer to `time` ends with one more number: the
 * nanoseconds for which the rank was kept off its core.
 *
 * usage: mpirun -n 2 peer [SOCKET]    With no socket, it only joins and leaves.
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

enum { ORIGIN = 0, TARGET = 1, PAGE = 4096, SAMPLES = 1 << 14 };

static int rank;
static MPI_Win window;
static int64_t *memory, *buffer;
static int bytes, slots;
static int64_t done, samples[SAMPLES];

static void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "Open MPI's benchmark: %s\n", what);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void put(int64_t first, int64_t end) {
    const int64_t size = bytes, mask = slots - 1;
    for (int64_t step = first; step < end; step++) {
        buffer[0] = step;
        MPI_Put(buffer, size, MPI_BYTE, TARGET, (step & mask) * size, size, MPI_BYTE, window);
        MPI_Win_flush(TARGET, window);
    }
}

static void get(int64_t first, int64_t end) {
    const int64_t size = bytes, mask = slots - 1;
    for (int64_t step = first; step < end; step++) {
        int64_t offset = (step & mask) * size;
        MPI_Get(buffer, size, MPI_BYTE, TARGET, offset, size, MPI_BYTE, window);
        MPI_Win_flush(TARGET, window);
        require(buffer[0] == offset, "a get gave the wrong value");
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
        int64_t expected = step, next = step + 1, old;
        MPI_Compare_and_swap(&next, &expected, &old, MPI_INT64_T, TARGET, 0, window);
        MPI_Win_flush(TARGET, window);
        require(old == step, "a compare-and-swap gave the wrong value");
    }
}

static void put_many(int64_t first, int64_t end) {
    const int64_t size = bytes, count = slots;
    for (int64_t step = first; step < end; step++) {
        buffer[0] = step;
        for (int slot = 0; slot < count; slot++) {
            MPI_Put(buffer, size, MPI_BYTE, TARGET, slot * size, size, MPI_BYTE, window);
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

static const struct {
    const char *name;
    void (*run)(int64_t first, int64_t end);
} KINDS[] = {{"PUT", put},           {"GET", get},
             {"FETCH_ADD", fetch_add}, {"COMPARE_SWAP", compare_swap},
             {"PUT_MANY", put_many},   {"ACCUMULATE", accumulate}};

/* The open trial's loop. */
static void (*loop)(int64_t first, int64_t end);

static int64_t bits_of(double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* The 8 bytes that the target holds at an offset after so many steps. */
static int64_t expected(int64_t offset, int64_t steps) {
    if (loop == get) return offset;
    if (loop == fetch_add || loop == compare_swap) return steps;
    if (loop == accumulate) return bits_of((double) ((offset / 8 + 1) * steps));
    int64_t slot = offset / bytes, within = offset % bytes;
    if (loop == put_many) return steps == 0 ? -1 : within == 0 ? steps - 1 : within;
    return slot >= steps ? -1 : within == 0 ? slot + (steps - 1 - slot) / slots * slots : within;
}

static void open_trial(const char *kind) {
    loop = NULL;
    for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS; i++) {
        if (strcmp(kind, KINDS[i].name) == 0) loop = KINDS[i].run;
    }
    require(loop != NULL, "an unknown kind of loop");
    int64_t span = (int64_t) bytes * slots;
    MPI_Aint own = rank == TARGET ? (span + PAGE - 1) / PAGE * PAGE : 0;
    MPI_Win_allocate(own, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    buffer = aligned_alloc(PAGE, (bytes + PAGE - 1) / PAGE * PAGE);
    require(buffer != NULL, "out of memory");
    for (int64_t at = 0; at < bytes; at += 8) {
        buffer[at / 8] = loop == accumulate ? bits_of(at / 8 + 1) : loop == get ? -1 : at;
    }
    for (int64_t at = 0; rank == TARGET && at < span; at += 8) {
        memory[at / 8] = expected(at, 0);
    }
    done = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == ORIGIN) MPI_Win_lock(MPI_LOCK_SHARED, TARGET, 0, window);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void close_trial(void) {
    if (rank == ORIGIN) MPI_Win_unlock(TARGET, window);
    MPI_Bcast(&done, 1, MPI_INT64_T, ORIGIN, MPI_COMM_WORLD);
    for (int64_t at = 0; rank == TARGET && at < (int64_t) bytes * slots; at += 8) {
        require(memory[at / 8] == expected(at, done), "the target's memory is wrong");
    }
    for (int64_t at = 0; rank == ORIGIN && loop == get && at < bytes; at += 8) {
        require(buffer[at / 8] == ((done - 1) & (slots - 1)) * bytes + at, "the last get is wrong");
    }
    MPI_Win_free(&window);
    free(buffer);
}

static int64_t now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* Runs batches of steps for a time, with one reading of the clock for each. Returns how many, and sets the time taken. */
static int64_t run_for(int64_t batch, int64_t nanos, int64_t *taken) {
    int64_t start = now(CLOCK_MONOTONIC), last = start, batches = 0;
    do {
        loop(done, done + batch);
        done += batch;
        int64_t time = now(CLOCK_MONOTONIC);
        samples[batches++ & (SAMPLES - 1)] = time - last;
        last = time;
    } while (last - start < nanos);
    *taken = last - start;
    return batches;
}

/* Only differences mean anything. A rank never sleeps in a turn, so they are the time for which something else had its core. */
static int64_t time_off_core(void) { return now(CLOCK_MONOTONIC) - now(CLOCK_THREAD_CPUTIME_ID); }

static void take_turn(int sampling, int64_t batch, int64_t nanos, FILE *answer) {
    int64_t batches = 0, taken = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    int64_t off_core = time_off_core();
    if (rank == ORIGIN) {
        run_for(batch, nanos / 4, &taken);
        batches = run_for(batch, nanos, &taken);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    off_core = time_off_core() - off_core;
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
    FILE *orders = fdopen(line, "r"), *answer = fdopen(dup(line), "w");
    fprintf(answer, "%d\n", (int) getpid());
    char order[256], word[32];
    int64_t batch, nanos;
    while (fflush(answer) == 0 && fgets(order, sizeof order, orders) != NULL) {
        if (sscanf(order, "open %*d %31s %d %d", word, &bytes, &slots) == 3) {
            open_trial(word);
        } else if (sscanf(order, "time %*d %" SCNd64 " %" SCNd64, &batch, &nanos) == 2) {
            take_turn(0, batch, nanos, answer);
        } else if (sscanf(order, "sample %*d %" SCNd64 " %" SCNd64, &batch, &nanos) == 2) {
            take_turn(1, batch, nanos, answer);
        } else {
            require(strncmp(order, "close ", 6) == 0, "an unknown order");
            close_trial();
        }
        fputc('\n', answer);
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc > 1) serve(argv[1]);
    MPI_Finalize();
    return 0;
}
