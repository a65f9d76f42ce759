/*
 * vendor-double.c, with the calls that give versions and devices, and with the fault that the variable FAULT names:
 *
 *   read, write   a transfer of 77 bytes from or to a file has a wrong byte
 *   overrun       a read of 77 bytes stores one more
 *   crash, exit   the first read follows a null pointer, or exits with status 0
 *   refuse        no file can be registered
 *   no-gpu        the runtime does not start
 */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int has_fault(const char *name) { return getenv("FAULT") && strcmp(getenv("FAULT"), name) == 0; }

static ssize_t faulty_read(int fd, char *memory, size_t size, off_t offset) {
    if (has_fault("crash")) *(volatile int *)0 = 1;
    if (has_fault("exit")) _exit(0);
    ssize_t result = pread(fd, memory, size, offset);
    if (size == 77 && has_fault("read")) memory[40] ^= 1;
    if (size == 77 && has_fault("overrun")) memory[size] = ~memory[size];
    return result;
}

static ssize_t faulty_write(int fd, char *memory, size_t size, off_t offset) {
    if (size == 77 && has_fault("write")) memory[40] ^= 1;
    return pwrite(fd, memory, size, offset);
}

#define pread faulty_read
#define pwrite faulty_write
#define hipInit sound_init
#include "vendor-double.c"
#undef hipInit

__attribute__((constructor)) static void load(void) { refuse_files = has_fault("refuse"); }

static int name_of(char *name, int length, int gpu) { return snprintf(name, length, "Double %c", 'A' + gpu) < 0; }

#ifdef CUDA
int cuDriverGetVersion(int *version) { *version = 12040; return 0; }
int cuDeviceGetName(char *name, int length, int device) { return name_of(name, length, device - 70); }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = GPU_BYTES; return device < 70; }
#else
int hipInit(unsigned flags) { return has_fault("no-gpu") ? 100 : sound_init(flags); }
error hipFileGetVersion(unsigned *major, unsigned *minor, unsigned *patch) { *major = 0, *minor = 5, *patch = 1; return (error){0, 0}; }
int hipRuntimeGetVersion(int *version) { *version = 70125424; return 0; }
int hipDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
int hipDeviceGetName(char *name, int length, int device) { return name_of(name, length, device); }
int hipDeviceTotalMem(size_t *bytes, int device) { *bytes = GPU_BYTES; return device >= GPUS; }
#endif
