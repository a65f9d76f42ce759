/*
 * A test double of a GPU file library and its GPU runtime, with two GPUs of 3 GiB.
 *
 *   by default       hipFile 0.5 on HIP: batches work, and host memory is refused
 *   -DNO_BATCHES     hipFile 0.4: Submit succeeds and does nothing, and GetStatus fails
 *   -DCUDA           cuFile on the CUDA driver
 *   -DHANG           opening the driver never returns
 *
 * A GPU address is no valid host address, so host code that follows one crashes. Tests read and set the exported longs.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef CUDA
#define API(name) cuFile##name
#else
#define API(name) hipFile##name
#endif

enum { GPUS = 2, MAX_BATCH = 128, MAX_BLOCKS = 256, MAX_FD = 4096 };
enum { BAD_MEMORY_TYPE = 5013, BAD_RANGE = 5014, WRONG_GPU = 5015, BAD_FLAG = 5019, INVALID = 5022, ALREADY = 5028, INTERNAL = 5030, FULL = 5037 };
enum { COMPLETE = 16, FAILED = 64 };
static const long GPU_BIT = 1L << 60, GPU_BYTES = 3L << 30;

/* What has happened. */
_Atomic long single_calls, submits, largest_submit, misuses, stalled;
/* What is open. */
_Atomic long drivers, handles, batches, blocks, registered_blocks;
/* Faults: how many more Submits are refused or lose their events, and whether reads wait or files are refused. */
_Atomic long refuse_submits, lose_events, stall, refuse_files;

typedef struct { int code, driver_code; } error;
typedef struct { int type; union { int fd; void *other; } handle; void *operations; } description;
typedef struct { int mode; long base, file_offset, base_offset; size_t size; void *file; int opcode; void *cookie; } entry;
typedef struct { void *cookie; int status; long result; } event;
typedef struct { unsigned capacity, size; entry entries[MAX_BATCH]; } batch;
typedef struct { long address, size; int gpu, registered; } block;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static block table[MAX_BLOCKS];
static _Atomic char is_registered[MAX_FD];
static _Thread_local int current_gpu = -1;

static error misuse(int code) { misuses++; return (error){code, 0}; }
static void *host_of(long address) { return (void *)(address - GPU_BIT); }
static int take_one(_Atomic long *budget) { return *budget > 0 && (*budget)-- > 0; }

/* Finds the allocation that has a range, on this thread's GPU. */
static block *block_of(long address, long size) {
    block *found = NULL;
    pthread_mutex_lock(&lock);
    for (block *b = table; b < table + MAX_BLOCKS; b++) {
        if (b->size && address >= b->address && address + size <= b->address + b->size && b->gpu == current_gpu) found = b;
    }
    pthread_mutex_unlock(&lock);
    misuses += !found;
    return found;
}

static int allocate(long *address, long size) {
    if (current_gpu < 0) return misuse(201).code;
    if (size > GPU_BYTES) return 2;
    *address = (long)mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) + GPU_BIT;
    pthread_mutex_lock(&lock);
    block *b = table;
    while (b->size) b++;
    *b = (block){*address, size, current_gpu, 0};
    pthread_mutex_unlock(&lock);
    blocks++;
    return 0;
}

static int release(long address) {
    block *b = block_of(address, 1);
    if (!b || b->address != address || b->registered) return misuse(1).code;
    pthread_mutex_lock(&lock);
    munmap(host_of(address), b->size);
    b->size = 0;
    pthread_mutex_unlock(&lock);
    blocks--;
    return 0;
}

static int to_gpu(long to, void *from, size_t size) { return block_of(to, size) ? !memcpy(host_of(to), from, size) : 1; }
static int to_host(void *to, long from, size_t size) { return block_of(from, size) ? !memcpy(to, host_of(from), size) : 1; }

#ifdef CUDA
int cuInit(unsigned flags) { return flags != 0; }
int cuDeviceGetCount(int *count) { *count = GPUS; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = 70 + ordinal; return 0; }
int cuDevicePrimaryCtxRetain(long *context, int device) { *context = GPU_BIT + device; return 0; }
int cuCtxSetCurrent(long context) { current_gpu = context - GPU_BIT - 70; return 0; }
int cuCtxSynchronize(void) { return 0; }
int cuMemAlloc_v2(long *address, size_t size) { return allocate(address, size); }
int cuMemFree_v2(long address) { return release(address); }
int cuMemcpyHtoD_v2(long to, void *from, size_t size) { return to_gpu(to, from, size); }
int cuMemcpyDtoH_v2(void *to, long from, size_t size) { return to_host(to, from, size); }
error cuFileGetVersion(int *version) { *version = 1150; return (error){0, 0}; }
#else
int hipInit(unsigned flags) { return flags != 0; }
int hipGetDeviceCount(int *count) { *count = GPUS; return 0; }
int hipSetDevice(int gpu) { current_gpu = gpu; return 0; }
int hipDeviceSynchronize(void) { return 0; }
int hipMalloc(long *address, size_t size) { return allocate(address, size); }
int hipFree(long address) { return release(address); }
int hipMemcpy(long to, long from, size_t size, int kind) {
    return kind == 1 ? to_gpu(to, (void *)from, size) : kind == 2 ? to_host((void *)to, from, size) : misuse(1).code;
}
#endif

error API(DriverOpen)(void) {
#ifdef HANG
    for (;;) pause();
#endif
#ifdef CUDA
    /* As libcufile does, it makes a log in the working folder unless a variable names another place. */
    fclose(fopen(getenv("CUFILE_LOGFILE_PATH") ? getenv("CUFILE_LOGFILE_PATH") : "cufile.log", "a"));
#endif
    drivers++;
    return (error){0, 0};
}

error API(DriverClose)(void) { return --drivers < 0 || (!drivers && (handles || batches)) ? misuse(INVALID) : (error){0, 0}; }

/* Returns the error for a descriptor's flags. hipFile opens the file again with O_DIRECT turned over; cuFile has a list. */
static int check_flags(int fd) {
    int flags = fcntl(fd, F_GETFL);
#ifdef CUDA
    return flags & (O_APPEND | O_NONBLOCK | O_NOFOLLOW | O_NOATIME) ? BAD_FLAG : 0;
#else
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
    int second = open(name, flags ^ O_DIRECT);
    if (second < 0) return errno == EINVAL && !(flags & O_DIRECT) ? 0 : INTERNAL;
    close(second);
    return 0;
#endif
}

error API(HandleRegister)(void **file, description *given) {
    if (given->type != 1 || given->operations || !drivers) return misuse(INVALID);
    if (refuse_files) return (error){5027, 0};
    int refusal = check_flags(given->handle.fd);
    if (refusal) return (error){refusal, 0};
    if (is_registered[given->handle.fd]++) return misuse(ALREADY);
    *file = (void *)&is_registered[given->handle.fd];
    handles++;
    return (error){0, 0};
}

void API(HandleDeregister)(_Atomic char *file) { misuses += (*file)-- != 1; handles--; }

static error set_registered(long base, long size, int registered) {
    block *b = block_of(base, size);
    if (!b || b->address != base || b->registered == registered) return misuse(BAD_RANGE);
    b->registered = registered;
    registered_blocks += registered ? 1 : -1;
    return (error){0, 0};
}

error API(BufRegister)(long base, size_t size, int flags) { return flags ? misuse(INVALID) : set_registered(base, size, 1); }
error API(BufDeregister)(long base) { return set_registered(base, 1, 0); }

static long transfer(int write, _Atomic char *file, long base, size_t size, long file_offset, long base_offset) {
    if (base < GPU_BIT) return -BAD_MEMORY_TYPE;
    block *b = block_of(base + base_offset, size);
    if (!b || b->address != base || !*file) return -misuse(BAD_RANGE).code;
    for (stalled += stall != 0; stall;) usleep(1000);
    int fd = file - is_registered;
    void *memory = host_of(base + base_offset);
    return write ? pwrite(fd, memory, size, file_offset) : pread(fd, memory, size, file_offset);
}

ssize_t API(Read)(void *file, long base, size_t size, long file_offset, long base_offset) {
    single_calls++;
    return transfer(0, file, base, size, file_offset, base_offset);
}

ssize_t API(Write)(void *file, long base, size_t size, long file_offset, long base_offset) {
    single_calls++;
    return transfer(1, file, base, size, file_offset, base_offset);
}

error API(BatchIOSetUp)(batch **made, unsigned capacity) {
    if (capacity < 1 || capacity > MAX_BATCH) return misuse(INVALID);
    *made = calloc(1, sizeof(batch));
    (*made)->capacity = capacity;
    batches++;
    return (error){0, 0};
}

void API(BatchIODestroy)(batch *b) { free(b); batches--; }

error API(BatchIOSubmit)(batch *b, unsigned count, entry *entries, unsigned flags) {
    submits++;
    if (count == 0 || flags) return misuse(INVALID);
    if (b->size + count > b->capacity) return misuse(FULL);
    for (entry *e = entries; e < entries + count; e++) {
        if (e->mode != 1 || e->opcode < 0 || e->opcode > 1 || e->size == 0 || e->file_offset < 0) return misuse(INVALID);
        if (e->base < GPU_BIT) return (error){INVALID, 0};
    }
    if (take_one(&refuse_submits)) return (error){5035, 0};
    if (count > largest_submit) largest_submit = count;
#ifndef NO_BATCHES
    count -= take_one(&lose_events);
    memcpy(b->entries + b->size, entries, count * sizeof(entry));
    b->size += count;
#endif
    return (error){0, 0};
}

/* Does the I/O: the newest entry first, and a few at a time. */
error API(BatchIOGetStatus)(batch *b, unsigned least, unsigned *count, event *events, struct timespec *timeout) {
    (void)timeout;
#ifdef NO_BATCHES
    return (error){INTERNAL, 0};
#endif
    if (*count == 0 || least > *count) return misuse(INVALID);
    unsigned given = 0;
    for (; b->size > 0 && given < *count && given < least + 7; given++) {
        entry *e = &b->entries[--b->size];
        long result = transfer(e->opcode, e->file, e->base, e->size, e->file_offset, e->base_offset);
        events[given] = (event){e->cookie, result < 0 ? FAILED : COMPLETE, result == -1 ? -errno : result};
    }
    *count = given;
    return (error){0, 0};
}
