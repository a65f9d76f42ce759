/*
 * For LD_PRELOAD: a file system that reports lost writes late and only once, as NFS does.
 *
 * If there is a file NAME.fail-write, NAME.fail-sync or NAME.fail-close, the next such call on NAME deletes it and fails with
 * EDQUOT. While there is a file NAME.hold, writes to NAME wait.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int sibling(char *path, int fd, const char *suffix) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, PATH_MAX - 16);
    return length > 0 && path[0] == '/' && strcpy(path + length, suffix);
}

static int fails(int fd, const char *suffix) {
    char path[PATH_MAX];
    int before = errno;
    int failed = sibling(path, fd, suffix) && unlink(path) == 0;
    errno = failed ? EDQUOT : before;
    return failed;
}

static long intercept(long number, long a, long b, long c, long d, long e, long f) {
    char path[PATH_MAX];
    while (number == SYS_pwrite64 && sibling(path, a, ".hold") && access(path, F_OK) == 0) usleep(1000);
    if (number == SYS_pwrite64 && fails(a, ".fail-write")) return -1;
    if (number == SYS_fsync && fails(a, ".fail-sync")) return -1;
    if (number == SYS_close && fails(a, ".fail-close")) {
        close(a);
        errno = EDQUOT;
        return -1;
    }
    return syscall(number, a, b, c, d, e, f);
}

ssize_t pwrite(int fd, const void *memory, size_t size, off_t offset) {
    return intercept(SYS_pwrite64, fd, (long)memory, size, offset, 0, 0);
}

/* The JVM asks the C library itself for a function, which passes over a preloaded one. So the asking is intercepted. */
void *dlsym(void *library, const char *name) {
    void *(*real)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
    return strcmp(name, "syscall") == 0 ? (void *)intercept : real(library, name);
}
