/* libdpu-double.c, whose pushes give the second DPU the buffer of the first. With -DABORT it aborts as it is loaded. */
#define dpu_prepare_xfer sound_prepare_xfer
#include "libdpu-double.c"
#undef dpu_prepare_xfer

dpu_error_t dpu_prepare_xfer(struct dpu_set_t set, void *buffer) {
    bool is_second = set.kind == 1 && set.dpu == &set.dpu->rank->dpus[1];
    return sound_prepare_xfer(set, is_second ? set.dpu->rank->dpus[0].prepared : buffer);
}

#ifdef ABORT
__attribute__((constructor)) static void load(void) {
    fputs("libdpu: the rank is on fire\n", stderr);
    abort();
}
#endif
