/*
 * What the examples' twins share. Each does its example's work by the same algorithm, takes both of its arguments, and
 * prints the same checksum, its time from after the join, and the share of that time which it spent communicating.
 */
#include <inttypes.h>
#include <math.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

static int rank, ranks;
static double started;
static volatile sig_atomic_t communicating, ticks[2];

/* A profiling timer samples this flag, since reading a clock round each call would slow the program. */
#define COMMUNICATE(...) do { communicating = 1; __VA_ARGS__; communicating = 0; } while (0)

static void count_tick(int signal) {
    (void) signal;
    ticks[communicating]++;
}

static void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "Open MPI's program: %s\n", what);
        MPI_Abort(MPI_COMM_WORLD, 1);
        exit(1);
    }
}

static inline void *zeroed(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    require(memory != NULL, "out of memory");
    return memory;
}

static void join(int argc, char **argv, int *size, int *repeats) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(argc == 3 && (*size = atoi(argv[1])) > 0 && (*repeats = atoi(argv[2])) > 0, "give a size and a count");
    sigaction(SIGPROF, &(struct sigaction) {.sa_handler = count_tick, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval) {{0, 4000}, {0, 4000}}, NULL);
    started = MPI_Wtime();
}

static uint64_t sum_of_all(uint64_t value) {
    uint64_t sum;
    COMMUNICATE(MPI_Allreduce(&value, &sum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD));
    return sum;
}

static int leave(uint64_t checksum) {
    double millis = 1000 * (MPI_Wtime() - started);
    setitimer(ITIMER_PROF, &(struct itimerval) {{0, 0}, {0, 0}}, NULL);
    uint64_t inside = sum_of_all(ticks[1]), all = inside + sum_of_all(ticks[0]);
    if (rank == 0) {
        printf("checksum %016" PRIx64 " in %.3f ms, %.0f%% communicating\n", checksum, millis, all ? 100.0 * inside / all : 0);
    }
    MPI_Finalize();
    return 0;
}

static inline int least(int one, int other) { return one < other ? one : other; }

static inline uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline uint64_t next_random(uint64_t last) { return last * 6364136223846793005u + 1442695040888963407u; }

/* Returns a window whose memory is zero on all ranks, as Yonder's is. */
static inline MPI_Win allocate_window(size_t bytes, void *memory) {
    MPI_Win window;
    COMMUNICATE(MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, memory, &window));
    memset(*(void **) memory, 0, bytes);
    COMMUNICATE(MPI_Barrier(MPI_COMM_WORLD));
    return window;
}
