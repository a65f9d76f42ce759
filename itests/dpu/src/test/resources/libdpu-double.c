/*
 * A test double of libdpu: 4 ranks of 8 DPUs, whose one program does what Probe.java does.
 *
 * -DSDK=2025, 2023 or 2020 chooses the functions and the error numbers. With -DSDK_HEADERS the types come from UPMEM's
 * headers, so the compiler holds every function here to its real prototype.
 *
 * It is as strict as the library where a binding can go wrong: dpu_free compares padding, an asynchronous launch starts
 * late, and a call that is not parallel waits for the rank and lets nothing overtake it.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef SDK_HEADERS
#include <dpu.h>
#include <dpu_runner.h>
#else
typedef int dpu_error_t, dpu_launch_policy_t, dpu_xfer_t, dpu_xfer_flags_t, dpu_sg_xfer_flags_t;
struct dpu_set_t {
    int kind;
    union {
        struct { uint32_t nr_ranks; struct dpu_rank_t **ranks; } list;
        struct dpu_t *dpu;
    };
};
struct dpu_symbol_t { uint32_t address, size; };
struct sg_block_info { uint8_t *addr; uint32_t length; };
typedef struct { bool (*f)(struct sg_block_info *, uint32_t, uint32_t, void *); void *args; size_t args_size; } get_block_t;
struct dpu_set_rank_iterator_t { struct dpu_set_t *set; uint32_t count, next_idx; bool has_next; struct dpu_set_t next; };
struct dpu_set_dpu_iterator_t {
    struct dpu_set_rank_iterator_t rank_iterator;
    uint32_t count, next_idx;
    bool has_next;
    struct dpu_set_t next;
};
struct dpu_fifo_link_t;
#endif

#define SINCE_17(number) ((number) - (SDK == 2025 ? 0 : SDK == 2023 ? 2 : 3))
enum {
    OK = 0, BAD_SYSTEM = 2, BAD_COUNT = 4, BAD_SET = 5, BAD_WRAM = 8, BAD_MRAM = 10, BAD_RANGE = 11, BAD_TWICE = 13, BAD_PARALLEL = 14,
    BAD_FAULT = SINCE_17(23), BAD_ELF = SINCE_17(24), BAD_PROFILE = SINCE_17(28), BAD_SYMBOL = SINCE_17(29),
    BAD_SCATTER = SINCE_17(41)
};
enum { RANKS = 4, RANK_SIZE = 8, MRAM_BASE = 0x08000000, MRAM_SIZE = 64 << 20, INPUT_SIZE = 1 << 20, PARALLEL = 4 };
enum { SUM, FAULT, GATE, ECHO };

struct fifo { _Atomic uint64_t read, written; uint32_t data, scratch, capacity_log2, element_size; };
struct wram {
    _Atomic uint64_t mode, length, gate, result;
    uint8_t scratch[256];
    struct fifo in; uint64_t in_data[4][2];
    struct fifo out; uint64_t out_data[8][2];
};
struct dpu_program_t { int unused; };
struct dpu_t {
    struct dpu_rank_t *rank;
    struct wram wram;
    uint8_t *mram;
    void *prepared;
    atomic_bool booting, running, fault;
    char log[64];
};
struct dpu_rank_t {
    pthread_mutex_t queue;
    bool taken, scatter;
    atomic_bool fault_unreported;
    uint32_t size, first_index;
    struct dpu_t dpus[RANK_SIZE];
};

static struct dpu_rank_t ranks[RANKS];
static struct dpu_set_t sets[RANKS];
static pthread_mutex_t allocator = PTHREAD_MUTEX_INITIALIZER;
static struct dpu_program_t the_program;

/* What the tests read. */
atomic_long double_open_sets, double_transfers, double_scatters, double_last_buffer;

static uint32_t count_of(struct dpu_set_t set) {
    uint32_t count = set.kind == 1;
    for (uint32_t i = 0; set.kind == 0 && i < set.list.nr_ranks; i++) count += set.list.ranks[i]->size;
    return count;
}

static struct dpu_t *member(struct dpu_set_t set, uint32_t index) {
    if (set.kind == 1) return set.dpu;
    struct dpu_rank_t **rank = set.list.ranks;
    for (; index >= (*rank)->size; rank++) index -= (*rank)->size;
    return &(*rank)->dpus[index];
}

#define EACH(dpu, set) \
    for (uint32_t i = 0, count = count_of(set); i < count; i++) \
        for (struct dpu_t *dpu = member(set, i); dpu; dpu = NULL)

/* Takes the DPU's place in its rank's queue. */
static void enter(struct dpu_t *dpu, bool parallel) {
    pthread_mutex_lock(&dpu->rank->queue);
    for (struct dpu_t *other = dpu->rank->dpus; other < dpu->rank->dpus + RANK_SIZE; other++) {
        while (other->booting || (other->running && !parallel)) usleep(100);
    }
}

static void leave(struct dpu_t *dpu) { pthread_mutex_unlock(&dpu->rank->queue); }

dpu_error_t dpu_alloc(uint32_t count, const char *profile, struct dpu_set_t *set) {
    if (profile && strstr(profile, "backend=") && !strstr(profile, "backend=simulator")) return (dpu_error_t)BAD_PROFILE;
    if (profile && strstr(profile, "chipId=7")) return (dpu_error_t)BAD_PROFILE;
    pthread_mutex_lock(&allocator);
    uint32_t spare = 0;
    for (int r = 0; r < RANKS; r++) spare += ranks[r].taken ? 0 : RANK_SIZE;
    count = count == UINT32_MAX ? spare : count;
    if (count == 0 || count > spare) {
        pthread_mutex_unlock(&allocator);
        return (dpu_error_t)BAD_COUNT;
    }
    memset(set, 0xA5, sizeof *set);
    set->kind = 0;
    set->list.nr_ranks = 0;
    set->list.ranks = calloc(RANKS, sizeof(void *));
    for (uint32_t r = 0, given = 0; given < count; r++) {
        struct dpu_rank_t *rank = &ranks[r];
        if (rank->taken) continue;
        *rank = (struct dpu_rank_t) { .queue = PTHREAD_MUTEX_INITIALIZER, .taken = true, .first_index = given };
        rank->scatter = profile && strstr(profile, "sgXferEnable=true");
        for (; rank->size < RANK_SIZE && given < count; given++) {
            struct dpu_t *dpu = &rank->dpus[rank->size++];
            dpu->rank = rank;
            dpu->mram = mmap(NULL, MRAM_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        }
        set->list.ranks[set->list.nr_ranks++] = rank;
    }
    memcpy(&sets[set->list.ranks[0] - ranks], set, sizeof *set);
    double_open_sets++;
    pthread_mutex_unlock(&allocator);
    return (dpu_error_t)OK;
}

dpu_error_t dpu_free(struct dpu_set_t set) {
    int result = BAD_SET;
    pthread_mutex_lock(&allocator);
    for (int r = 0; r < RANKS; r++) {
        if (memcmp(&sets[r], &set, sizeof set) != 0) continue;
        EACH(dpu, set) munmap(dpu->mram, MRAM_SIZE);
        EACH(dpu, set) dpu->rank->taken = false;
        free(set.list.ranks);
        memset(&sets[r], 0, sizeof set);
        double_open_sets--;
        result = OK;
    }
    pthread_mutex_unlock(&allocator);
    return (dpu_error_t)result;
}

struct dpu_set_rank_iterator_t dpu_set_rank_iterator_from(struct dpu_set_t *set) {
    struct dpu_set_rank_iterator_t iterator = { .set = set, .has_next = true, .next = *set };
    if (set->kind == 0) iterator.next.list.nr_ranks = 1;
    return iterator;
}

void dpu_set_rank_iterator_next(struct dpu_set_rank_iterator_t *iterator) {
    iterator->has_next = iterator->set->kind == 0 && ++iterator->count < iterator->set->list.nr_ranks;
    iterator->next.list.ranks++;
}

struct dpu_set_dpu_iterator_t dpu_set_dpu_iterator_from(struct dpu_set_t *set) {
    return (struct dpu_set_dpu_iterator_t) {
        .rank_iterator.set = set, .has_next = true, .next = { .kind = 1, .dpu = member(*set, 0) }
    };
}

void dpu_set_dpu_iterator_next(struct dpu_set_dpu_iterator_t *iterator) {
    iterator->has_next = ++iterator->count < count_of(*iterator->rank_iterator.set);
    if (iterator->has_next) iterator->next.dpu = member(*iterator->rank_iterator.set, iterator->count);
}

dpu_error_t dpu_load_from_memory(struct dpu_set_t set, uint8_t *image, size_t size, struct dpu_program_t **program) {
    if (size != 9 || memcmp(image, "\177ELFprobe", size) != 0) return (dpu_error_t)BAD_ELF;
    EACH(dpu, set) {
        enter(dpu, false);
        memset(&dpu->wram, 0, sizeof dpu->wram);
        dpu->wram.in.capacity_log2 = 2;
        dpu->wram.out.capacity_log2 = 3;
        dpu->wram.in.element_size = dpu->wram.out.element_size = 16;
        dpu->log[0] = 0;
        leave(dpu);
    }
    *program = &the_program;
    return (dpu_error_t)OK;
}

dpu_error_t dpu_load(struct dpu_set_t set, const char *path, struct dpu_program_t **program) {
    uint8_t image[64];
    FILE *file = fopen(path, "rb");
    if (!file) return (dpu_error_t)BAD_SYSTEM;
    size_t size = fread(image, 1, sizeof image, file);
    fclose(file);
    return dpu_load_from_memory(set, image, size, program);
}

#define IN_WRAM(name, member) { name, { __builtin_offsetof(struct wram, member), sizeof ranks->dpus->wram.member } }

dpu_error_t dpu_get_symbol(struct dpu_program_t *program, const char *name, struct dpu_symbol_t *symbol) {
    static const struct { const char *name; struct dpu_symbol_t symbol; } table[] = {
        IN_WRAM("mode", mode), IN_WRAM("length", length), IN_WRAM("gate", gate), IN_WRAM("result", result),
        IN_WRAM("scratch", scratch), IN_WRAM("in", in), IN_WRAM("__in_data", in_data), IN_WRAM("out", out),
        IN_WRAM("__out_data", out_data),
        { "input", { MRAM_BASE, INPUT_SIZE } },
        { "__sys_used_mram_end", { MRAM_BASE + INPUT_SIZE, MRAM_SIZE - INPUT_SIZE } },
    };
    for (size_t i = 0; program == &the_program && i < sizeof table / sizeof *table; i++) {
        if (strcmp(table[i].name, name) == 0) {
            *symbol = table[i].symbol;
            return (dpu_error_t)OK;
        }
    }
    return (dpu_error_t)BAD_SYMBOL;
}

static dpu_error_t move(struct dpu_t *dpu, int from_dpu, struct dpu_symbol_t symbol, uint32_t offset, const void *buffer,
                        size_t length, int flags) {
    bool in_mram = symbol.address >= MRAM_BASE;
    uint32_t address = symbol.address + offset;
    double_transfers++;
    double_last_buffer = (long)buffer;
    if (offset + length > symbol.size) return (dpu_error_t)BAD_RANGE;
    if ((address | length) % (in_mram ? 8 : 4) != 0) return (dpu_error_t)(in_mram ? BAD_MRAM : BAD_WRAM);
    if (in_mram && (flags & PARALLEL)) return (dpu_error_t)BAD_PARALLEL;
    uint8_t *memory = in_mram ? dpu->mram + (address - MRAM_BASE) : (uint8_t *)&dpu->wram + address;
    enter(dpu, SDK == 2025 && (flags & PARALLEL));
    memcpy(from_dpu ? (void *)buffer : memory, from_dpu ? memory : buffer, length);
    leave(dpu);
    return (dpu_error_t)OK;
}

dpu_error_t dpu_copy_to_symbol(struct dpu_set_t set, struct dpu_symbol_t symbol, uint32_t offset, const void *source, size_t length) {
    dpu_error_t result = (dpu_error_t)OK;
    EACH(dpu, set) result = result ? result : move(dpu, false, symbol, offset, source, length, 0);
    return result;
}

dpu_error_t dpu_copy_from_symbol(struct dpu_set_t set, struct dpu_symbol_t symbol, uint32_t offset, void *destination, size_t length) {
    return set.kind == 1 ? move(set.dpu, true, symbol, offset, destination, length, 0) : (dpu_error_t)BAD_SET;
}

dpu_error_t dpu_prepare_xfer(struct dpu_set_t set, void *buffer) {
    int result = OK;
    EACH(dpu, set) {
        result = buffer && dpu->prepared ? BAD_TWICE : result;
        dpu->prepared = buffer;
    }
    return (dpu_error_t)result;
}

dpu_error_t dpu_push_xfer_symbol(struct dpu_set_t set, dpu_xfer_t direction, struct dpu_symbol_t symbol, uint32_t offset,
                                 size_t length, dpu_xfer_flags_t flags) {
    EACH(dpu, set) {
        dpu_error_t result = dpu->prepared ? move(dpu, direction, symbol, offset, dpu->prepared, length, flags) : (dpu_error_t)OK;
        if (result) return result;
    }
    return flags & 1 ? (dpu_error_t)OK : dpu_prepare_xfer(set, NULL);
}

static void echo(struct wram *wram) {
    for (;;) {
        uint64_t element[2];
        while (wram->in.read == wram->in.written) usleep(500);
        memcpy(element, wram->in_data[wram->in.read % 4], sizeof element);
        wram->in.read++;
        if (element[0] == 0) return;
        element[0] *= 2;
        while (wram->out.written - wram->out.read == 8) usleep(500);
        memcpy(wram->out_data[wram->out.written % 8], element, sizeof element);
        wram->out.written++;
    }
}

static void *execute(void *argument) {
    struct dpu_t *dpu = argument;
    struct wram *wram = &dpu->wram;
    usleep(1000);
    dpu->fault = false;
    dpu->log[0] = 0;
    dpu->running = true;
    dpu->booting = false;
    if (wram->mode == SUM) {
        uint64_t sum = 0;
        for (uint64_t i = 0, length = wram->length; i < length; i++) sum += dpu->mram[i];
        wram->result = sum;
        snprintf(dpu->log, sizeof dpu->log, "sum %lu\n", sum);
    } else if (wram->mode == FAULT) {
        dpu->fault = dpu->rank->fault_unreported = true;
    } else if (wram->mode == GATE) {
        while (wram->gate == 0) usleep(500);
        wram->result = wram->gate;
    } else {
        echo(wram);
    }
    dpu->running = false;
    return NULL;
}

dpu_error_t dpu_sync(struct dpu_set_t set) {
    bool fault = false;
    EACH(dpu, set) {
        enter(dpu, false);
        fault |= atomic_exchange(&dpu->rank->fault_unreported, false);
        leave(dpu);
    }
    /* The form of a failure that no call was waiting for. */
    return (dpu_error_t)(!fault ? OK : SDK == 2020 ? BAD_FAULT : INT32_MIN | 1 << 16 | BAD_FAULT);
}

dpu_error_t dpu_launch(struct dpu_set_t set, dpu_launch_policy_t synchronous) {
    EACH(dpu, set) {
        pthread_t thread;
        dpu->booting = true;
        if (pthread_create(&thread, NULL, execute, dpu) != 0) abort();
        pthread_detach(thread);
    }
    return (dpu_error_t)(synchronous && dpu_sync(set) ? BAD_FAULT : OK);
}

dpu_error_t dpu_status(struct dpu_set_t set, bool *done, bool *fault) {
    dpu_sync(set);
    *done = true;
    *fault = false;
    EACH(dpu, set) *fault |= dpu->fault;
    return (dpu_error_t)OK;
}

dpu_error_t dpu_log_read(struct dpu_set_t set, FILE *stream) {
    if (set.kind != 1) return (dpu_error_t)BAD_SET;
    fprintf(stream, "=== DPU#0x%x ===\n%s", (unsigned)(set.dpu - set.dpu->rank->dpus), set.dpu->log);
    return (dpu_error_t)OK;
}

char *dpu_error_to_string(dpu_error_t status) {
    (void)status;
    return SDK == 2020 ? "a constant" : strdup("on the heap");
}

#if SDK >= 2023
dpu_error_t dpu_alloc_ranks(uint32_t count, const char *profile, struct dpu_set_t *set) {
    return count > RANKS ? (dpu_error_t)BAD_COUNT : dpu_alloc(count * RANK_SIZE, profile, set);
}

dpu_error_t dpu_broadcast_to_symbol(struct dpu_set_t set, struct dpu_symbol_t symbol, uint32_t offset, const void *source,
                                    size_t length, dpu_xfer_flags_t flags) {
    (void)flags;
    return dpu_copy_to_symbol(set, symbol, offset, source, length);
}

struct scatter { struct dpu_set_t set; int from_dpu; uint32_t address; size_t length; get_block_t blocks; };

/* On a thread that the JVM has not seen, as in the library. */
static void *scatter(void *argument) {
    struct scatter *job = argument;
    EACH(dpu, job->set) {
        uint8_t *memory = dpu->mram + job->address, *end = memory + job->length;
        uint32_t in_set = dpu->rank->first_index + (dpu - dpu->rank->dpus);
        struct sg_block_info block;
        for (uint32_t index = 0; job->blocks.f(&block, in_set, index, job->blocks.args); index++) {
            if (block.length > end - memory) abort();
            memcpy(job->from_dpu ? block.addr : memory, job->from_dpu ? memory : block.addr, block.length);
            memory += block.length;
        }
        if (!job->from_dpu) memset(memory, 0, end - memory);
    }
    return NULL;
}

dpu_error_t dpu_push_sg_xfer_symbol(struct dpu_set_t set, dpu_xfer_t direction, struct dpu_symbol_t symbol, uint32_t offset,
                                    size_t length, get_block_t *blocks, dpu_sg_xfer_flags_t flags) {
    if (set.kind != 0 || flags != 4) return (dpu_error_t)BAD_SET;
    if (!set.list.ranks[0]->scatter) return (dpu_error_t)BAD_SCATTER;
    struct scatter job = { set, direction, symbol.address - MRAM_BASE + offset, length, *blocks };
    job.blocks.args = memcpy(malloc(blocks->args_size), blocks->args, blocks->args_size);
    pthread_t thread;
    if (pthread_create(&thread, NULL, scatter, &job) != 0) abort();
    pthread_join(thread, NULL);
    free(job.blocks.args);
    double_scatters++;
    return (dpu_error_t)OK;
}

/* The binding tells versions apart by this name and by dpu_fifo_push_xfer, and calls neither. */
dpu_error_t dpu_push_sg_xfer(struct dpu_set_t set, dpu_xfer_t direction, const char *name, uint32_t offset, size_t length,
                             get_block_t *blocks, dpu_sg_xfer_flags_t flags) {
    abort();
}
#endif

#if SDK == 2025
dpu_error_t dpu_fifo_push_xfer(struct dpu_set_t set, struct dpu_fifo_link_t *link, dpu_xfer_flags_t flags) { abort(); }

dpu_error_t dpu_status_dpu(struct dpu_t *dpu, bool *done, bool *fault) {
    *done = !dpu->running;
    *fault = dpu->fault;
    return (dpu_error_t)OK;
}
#endif
