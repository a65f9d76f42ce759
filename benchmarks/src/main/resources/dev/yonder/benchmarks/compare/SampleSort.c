/* The twin of examples/SampleSort.java. */
#include "twin.h"

enum { SAMPLES = 8 };

static int key_count, room;
static int *keys, *owners, *outgoing, *pooled, *splitters, *share, *spare;
static int *starts, *sent_counts, *sent_starts, *received_counts, *received_starts;

/* Returns the sum of the counts. */
static int counts_to_starts(const int *counts, int *to, int length) {
    int start = 0;
    for (int i = 0; i < length; i++) {
        int count = counts[i];
        to[i] = start;
        start += count;
    }
    return start;
}

static void choose_splitters(void) {
    for (int i = 1; i < SAMPLES * ranks; i++) {
        int sample = pooled[i], at = i;
        for (; at > 0 && pooled[at - 1] > sample; at--) pooled[at] = pooled[at - 1];
        pooled[at] = sample;
    }
    for (int other = 1; other < ranks; other++) splitters[other] = pooled[other * SAMPLES];
}

static int owner_of(int key) {
    int owner = 0;
    for (int other = 1; other < ranks; other++) owner += (unsigned) (splitters[other] - 1 - key) >> 31;
    return owner;
}

static void group_by_owner(void) {
    memset(sent_counts, 0, ranks * sizeof(int));
    for (int i = 0; i < key_count; i++) {
        owners[i] = owner_of(keys[i]);
        sent_counts[owners[i]]++;
    }
    counts_to_starts(sent_counts, sent_starts, ranks);
    memcpy(starts, sent_starts, ranks * sizeof(int));
    for (int i = 0; i < key_count; i++) outgoing[starts[owners[i]]++] = keys[i];
}

static void sort_by_digit(const int *from, int *to, int count, int shift) {
    int digits[256] = {0};
    for (int i = 0; i < count; i++) digits[(from[i] >> shift) & 255]++;
    counts_to_starts(digits, digits, 256);
    for (int i = 0; i < count; i++) to[digits[(from[i] >> shift) & 255]++] = from[i];
}

static int sort(void) {
    int samples[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) samples[i] = keys[i * key_count / SAMPLES];
    COMMUNICATE(MPI_Allgather(samples, SAMPLES, MPI_INT, pooled, SAMPLES, MPI_INT, MPI_COMM_WORLD));
    choose_splitters();
    group_by_owner();
    COMMUNICATE(MPI_Alltoall(sent_counts, 1, MPI_INT, received_counts, 1, MPI_INT, MPI_COMM_WORLD));
    int count = counts_to_starts(received_counts, received_starts, ranks);
    if (count > room) {
        free(share);
        free(spare);
        room = count;
        share = zeroed(room, sizeof(int));
        spare = zeroed(room, sizeof(int));
    }
    COMMUNICATE(MPI_Alltoallv(
        outgoing, sent_counts, sent_starts, MPI_INT, share, received_counts, received_starts, MPI_INT, MPI_COMM_WORLD));
    for (int shift = 0; shift < 32; shift += 16) {
        sort_by_digit(share, spare, count, shift);
        sort_by_digit(spare, share, count, shift + 8);
    }
    return count;
}

int main(int argc, char **argv) {
    int batches;
    join(argc, argv, &key_count, &batches);
    keys = zeroed(key_count, sizeof(int));
    owners = zeroed(key_count, sizeof(int));
    outgoing = zeroed(key_count, sizeof(int));
    pooled = zeroed(SAMPLES * ranks, sizeof(int));
    int **by_rank[] = {&splitters, &starts, &sent_counts, &sent_starts, &received_counts, &received_starts};
    for (int i = 0; i < 6; i++) *by_rank[i] = zeroed(ranks, sizeof(int));
    uint64_t random = rank + 1, balance = 0, sum = 0;
    for (int batch = 0; batch < batches; batch++) {
        for (int i = 0; i < key_count; i++) {
            random = next_random(random);
            keys[i] = random >> 33;
            balance += (uint64_t) keys[i] * keys[i];
        }
        int count = sort();
        require(count == 0 || (owner_of(share[0]) == rank && owner_of(share[count - 1]) == rank), "a key is on the wrong rank");
        for (int i = 0; i < count; i++) {
            require(i == 0 || share[i] >= share[i - 1], "the keys are out of order");
            balance -= (uint64_t) share[i] * share[i];
            sum += (i + UINT64_C(1)) * share[i];
        }
    }
    require(sum_of_all(balance) == 0, "the sorted keys are not the keys that were made");
    return leave(sum_of_all(sum));
}
