/*
 * For LD_PRELOAD: a network that harms one send of 512 KiB or more in each process. With -DCORRUPT the send has a wrong
 * byte, and otherwise its connection breaks. The JVM finds the C library's syscall by dlsym, so that is replaced.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_flag harmed = ATOMIC_FLAG_INIT;

static long faulty_syscall(long number, long socket, char *bytes, long length, long d, long e, long f) {
    if (number == SYS_sendto && length >= 512 << 10 && !atomic_flag_test_and_set(&harmed)) {
#ifdef CORRUPT
        bytes[length / 2] ^= 1;
#else
        shutdown(socket, SHUT_RDWR);
#endif
    }
    return syscall(number, socket, bytes, length, d, e, f);
}

void *dlsym(void *library, const char *name) {
    if (strcmp(name, "syscall") == 0) return faulty_syscall;
    return ((void *(*)(void *, const char *))dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34"))(library, name);
}
