/* The twin of examples/HashTable.java. */
#include "twin.h"

struct record {
    uint64_t account, payments, total;
};

static int slots;
static MPI_Win window;

static uint64_t hash(uint64_t value) {
    uint64_t mixed = value * 0x9E3779B97F4A7C15u;
    return (mixed ^ (mixed >> 32)) * 0x9E3779B97F4A7C15u;
}

static void pay(int account, uint64_t amount) {
    int owner = account % ranks;
    struct record record;
    COMMUNICATE(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, owner, 0, window));
    int slot = (int) (hash(account) >> 33) % slots;
    for (;; slot = (slot + 1) % slots) {
        COMMUNICATE(
            MPI_Get(&record, sizeof record, MPI_BYTE, owner, slot * sizeof record, sizeof record, MPI_BYTE, window);
            MPI_Win_flush(owner, window));
        if (record.account == (uint64_t) account || record.account == 0) break;
    }
    record.account = account;
    record.payments++;
    record.total += amount;
    COMMUNICATE(
        MPI_Put(&record, sizeof record, MPI_BYTE, owner, slot * sizeof record, sizeof record, MPI_BYTE, window);
        MPI_Win_unlock(owner, window));
}

int main(int argc, char **argv) {
    int accounts, payments;
    join(argc, argv, &accounts, &payments);
    slots = 2 * ((accounts + ranks - 1) / ranks);
    struct record *own;
    window = allocate_window(slots * sizeof *own, &own);
    uint64_t random = rank + 1, paid = 0, held = 0, sum = 0;
    for (int i = 0; i < payments; i++) {
        random = next_random(random);
        int account = 1 + (int) (random >> 33) % accounts;
        uint64_t amount = (random >> 20) & 1023;
        pay(account, amount);
        paid += hash(account) * (amount + 1);
    }
    COMMUNICATE(MPI_Barrier(MPI_COMM_WORLD); MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window));
    for (int slot = 0; slot < slots; slot++) {
        held += hash(own[slot].account) * (own[slot].total + own[slot].payments);
        sum += hash(hash(hash(own[slot].account) + own[slot].payments) + own[slot].total);
    }
    COMMUNICATE(MPI_Win_unlock(rank, window));
    require(sum_of_all(paid - held) == 0, "the table does not hold the payments that were made");
    uint64_t checksum = sum_of_all(sum);
    COMMUNICATE(MPI_Win_free(&window));
    return leave(checksum);
}
