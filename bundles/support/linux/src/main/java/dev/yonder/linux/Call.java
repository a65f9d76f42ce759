package dev.yonder.linux;

/** System call numbers on x86-64 and AArch64. */
enum Call {
    READ(0, 63),
    WRITE(1, 64),
    CLOSE(3, 57),
    FSTAT(5, 80),
    LSEEK(8, 62),
    MMAP(9, 222),
    MUNMAP(11, 215),
    PREAD(17, 67),
    PWRITE(18, 68),
    MADVISE(28, 233),
    GETPID(39, 172),
    SOCKET(41, 198),
    CONNECT(42, 203),
    SENDTO(44, 206),
    RECVFROM(45, 207),
    SENDMSG(46, 211),
    RECVMSG(47, 212),
    BIND(49, 200),
    LISTEN(50, 201),
    GETSOCKNAME(51, 204),
    SETSOCKOPT(54, 208),
    GETSOCKOPT(55, 209),
    FCNTL(72, 25),
    FSYNC(74, 82),
    FTRUNCATE(77, 46),
    GETEUID(107, 175),
    GETTID(186, 178),
    SCHED_SETAFFINITY(203, 122),
    SCHED_GETAFFINITY(204, 123),
    EPOLL_CTL(233, 21),
    OPENAT(257, 56),
    PPOLL(271, 73),
    EPOLL_PWAIT(281, 22),
    FALLOCATE(285, 47),
    ACCEPT4(288, 242),
    EVENTFD2(290, 19),
    EPOLL_CREATE1(291, 20),
    FCHMOD(91, 52),
    GETCPU(309, 168),
    SCHED_SETATTR(314, 274),
    SCHED_GETATTR(315, 275),
    MEMFD_CREATE(319, 279),
    PIDFD_SEND_SIGNAL(424, 424),
    IO_URING_SETUP(425, 425),
    IO_URING_ENTER(426, 426),
    IO_URING_REGISTER(427, 427),
    PIDFD_OPEN(434, 434);

    final long number;

    Call(long x86, long arm) {
        number = Syscalls.X86 ? x86 : arm;
    }
}
