/*
 * The cases of `yonder bench rma` in MPI, by the same method: two ranks, an allocated window, one shared lock held, and
 * the target in a barrier. Prints each case's name and its median nanoseconds per operation.
 *
 * usage: rma [--quick]
 */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ORIGIN = 0, TARGET = 1, ROUNDS = 7, SLOTS = 64, MIB = 1 << 20, DOUBLES = 8192 };

static MPI_Win window;
/* On the origin: the source of puts, and what the target's memory must equal once a case has run. */
static int64_t *expected;
static double addends[DOUBLES];
/* The steps of this case so far. */
static int64_t done;

static void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "rma: %s\n", what);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void put(int64_t steps) {
    for (int64_t i = done; i < done + steps; i++) {
        int slot = i % SLOTS;
        expected[slot] = i;
        MPI_Put(&expected[slot], 8, MPI_BYTE, TARGET, slot * 8, 8, MPI_BYTE, window);
        MPI_Win_flush(TARGET, window);
    }
}

static void get(int64_t steps) {
    for (int64_t i = done; i < done + steps; i++) {
        int slot = i % SLOTS;
        int64_t value;
        MPI_Get(&value, 8, MPI_BYTE, TARGET, slot * 8, 8, MPI_BYTE, window);
        MPI_Win_flush(TARGET, window);
        require(value == slot, "a get gave the wrong value");
    }
}

static void fetch_add(int64_t steps) {
    for (int64_t i = done; i < done + steps; i++) {
        int64_t one = 1, old;
        MPI_Fetch_and_op(&one, &old, MPI_INT64_T, TARGET, 0, MPI_SUM, window);
        MPI_Win_flush(TARGET, window);
        require(old == i, "a fetch-add gave the wrong value");
    }
    expected[0] = done + steps;
}

static void compare_swap(int64_t steps) {
    for (int64_t i = done; i < done + steps; i++) {
        int64_t next = i + 1, old;
        MPI_Compare_and_swap(&next, &i, &old, MPI_INT64_T, TARGET, 0, window);
        MPI_Win_flush(TARGET, window);
        require(old == i, "a compare-and-swap gave the wrong value");
    }
    expected[0] = done + steps;
}

/* One source goes to 64 places side by side. */
static void put_many(int64_t steps, int bytes) {
    for (int64_t i = done; i < done + steps; i++) {
        expected[0] = i;
        for (int slot = 0; slot < SLOTS; slot++) {
            MPI_Put(expected, bytes, MPI_BYTE, TARGET, (MPI_Aint) slot * bytes, bytes, MPI_BYTE, window);
        }
        MPI_Win_flush(TARGET, window);
    }
}

static void put_many_small(int64_t steps) { put_many(steps, 8); }

static void put_many_large(int64_t steps) { put_many(steps, MIB); }

static void accumulate(int64_t steps) {
    for (int64_t i = 0; i < steps; i++) {
        MPI_Accumulate(addends, DOUBLES, MPI_DOUBLE, TARGET, 0, DOUBLES, MPI_DOUBLE, MPI_SUM, window);
        MPI_Win_flush(TARGET, window);
    }
    for (int i = 0; i < DOUBLES; i++) {
        double sum = addends[i] * (done + steps);
        memcpy(&expected[i], &sum, 8);
    }
}

static const struct bench_case {
    const char *name;
    void (*run)(int64_t steps);
    int operations_per_step;
    size_t bytes;
    enum { ZEROS, NUMBERED_SOURCE, NUMBERED_TARGET } start;
} CASES[] = {
    {"put", put, 1, SLOTS * 8, ZEROS},
    {"get", get, 1, SLOTS * 8, NUMBERED_TARGET},
    {"fetch-add", fetch_add, 1, 8, ZEROS},
    {"compare-swap", compare_swap, 1, 8, ZEROS},
    {"put-64x8B", put_many_small, SLOTS, SLOTS * 8, NUMBERED_SOURCE},
    {"put-64x1MiB", put_many_large, SLOTS, (size_t) SLOTS * MIB, NUMBERED_SOURCE},
    {"accumulate", accumulate, 1, DOUBLES * 8, ZEROS},
};

static double seconds_for(const struct bench_case *c, int64_t steps) {
    double start = MPI_Wtime();
    c->run(steps);
    done += steps;
    return MPI_Wtime() - start;
}

static int ascending(const void *a, const void *b) {
    double x = *(const double *) a, y = *(const double *) b;
    return (x > y) - (x < y);
}

/* Warms up for thirty rounds' time while it finds how many steps fill a round, then times the rounds. */
static double median_nanos(const struct bench_case *c, double round_seconds) {
    int64_t steps = 1;
    for (double spent = 0; spent < 30 * round_seconds;) {
        double seconds = seconds_for(c, steps);
        spent += seconds;
        steps = seconds < round_seconds / 2 ? 2 * steps : 1 + (int64_t) (steps * round_seconds / seconds);
    }
    double nanos[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        nanos[round] = 1e9 * seconds_for(c, steps) / (steps * c->operations_per_step);
    }
    qsort(nanos, ROUNDS, sizeof *nanos, ascending);
    return nanos[ROUNDS / 2];
}

static void measure(const struct bench_case *c, int rank, double round_seconds) {
    int64_t *memory;
    MPI_Win_allocate(c->bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    expected = aligned_alloc(4096, (c->bytes + 4095) / 4096 * 4096);
    require(expected != NULL, "out of memory");
    for (size_t i = 0; i < c->bytes / 8; i++) {
        expected[i] = c->start == ZEROS ? 0 : i;
        memory[i] = c->start == NUMBERED_TARGET ? i : 0;
    }
    done = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    double nanos = 0;
    if (rank == ORIGIN) {
        MPI_Win_lock(MPI_LOCK_SHARED, TARGET, 0, window);
        nanos = median_nanos(c, round_seconds);
        MPI_Win_unlock(TARGET, window);
        size_t piece = c->bytes / c->operations_per_step;
        for (int slot = 1; slot < c->operations_per_step; slot++) {
            memcpy((char *) expected + slot * piece, expected, piece);
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Bcast(expected, c->bytes, MPI_BYTE, ORIGIN, MPI_COMM_WORLD);
    require(rank != TARGET || memcmp(memory, expected, c->bytes) == 0, "the target's memory is wrong");
    MPI_Win_free(&window);
    free(expected);
    if (rank == ORIGIN) {
        printf("%s %.1f\n", c->name, nanos);
    }
}

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int quick = argc == 2 && strcmp(argv[1], "--quick") == 0;
    require(size == 2 && (argc == 1 || quick), "usage: mpirun -n 2 rma [--quick]");
    for (int i = 0; i < DOUBLES; i++) {
        addends[i] = i + 1;
    }
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        measure(&CASES[i], rank, quick ? 0.002 : 0.1);
    }
    MPI_Finalize();
    return 0;
}
