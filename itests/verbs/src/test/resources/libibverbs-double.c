/*
 * A test double of libibverbs, for the adapters of one process. Each adapter is set up with double_set(), and can have the habits
 * of real ones that Soft-RoCE lacks. Requests are carried out when they are posted, in the least convenient order that the
 * InfiniBand rules allow. One lock guards everything.
 */
#define _GNU_SOURCE
#include <endian.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#undef ibv_reg_mr
#undef ibv_query_port

enum { ADAPTERS = 8, OBJECTS = 4096, CHAIN = 256, FULL_MEMBER = 0x8000 };

/* What double_set() takes for an adapter. */
#define PROPERTIES(X)                                                                                                 \
    X(present)        /* 0 removes it at once, as the kernel does where the driver allows that */                     \
    X(iwarp)                                                                                                          \
    X(ethernet)                                                                                                       \
    X(fabric)         /* packets stay within one */                                                                   \
    X(prefix)         /* of its InfiniBand subnet */                                                                  \
    X(lid)                                                                                                            \
    X(routed_lid)     /* if set, its second GID has this */                                                           \
    X(pkeys)          /* four entries, the first in the highest bits */                                               \
    X(max_message)                                                                                                    \
    X(max_inline)     /* it grants this much, and says so only in the capabilities */                                 \
    X(max_reads)      /* posted and not yet polled */                                                                 \
    X(no_solicited)   /* it cannot arm for solicited events alone */                                                  \
    X(relaxed_only)   /* it registers memory only with relaxed ordering, and then stores out of order */              \
    X(slow_completion) /* a poll finds nothing while this is set */                                                   \
    X(slow_resolution) /* connecting a queue pair blocks while this is set */

#define FIELD(name) long name;
struct adapter {
    struct ibv_device device;
    PROPERTIES(FIELD)
};

/* A pipe that has one byte for each event. */
struct events {
    int ends[2];
    int count;
    void *item[OBJECTS];
};

struct context {
    struct ibv_context base;
    struct adapter *adapter;
    struct events events;
    bool dead;
};

struct channel {
    struct ibv_comp_channel base;
    struct events events;
};

struct cq {
    struct ibv_cq base;
    struct ibv_wc *entries;
    long added, taken;
    enum { DISARMED, SOLICITED, ANY } armed;
    struct qp *qp;
};

struct mr {
    struct ibv_mr base;
    int access;
};

struct qp {
    struct ibv_qp base;
    struct ibv_qp_cap cap;
    struct ibv_ah_attr path;
    uint32_t peer;
    int pkey_index, access;
    uint64_t receive_id;
    long receives;
    /* Requests and reads that have been posted, and those of them whose completions have been polled. */
    long sends, sends_polled, reads, reads_polled;
    long reads_with[OBJECTS];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct adapter adapters[ADAPTERS];
static struct context *contexts[OBJECTS];
static struct channel *channels[OBJECTS];
static struct qp *qps[OBJECTS];
static struct mr *mrs[OBJECTS];
static long serial, made_qps, resolving, timeouts, abuses, last_lid;

static void unlock(pthread_mutex_t **held) { pthread_mutex_unlock(*held); }
#define LOCKED __attribute__((cleanup(unlock))) pthread_mutex_t *held = (pthread_mutex_lock(&lock), &lock)

static int abuse(const char *what, int error) {
    fprintf(stderr, "libibverbs double: %s\n", what);
    abuses++;
    return error;
}

static void *refuse(int error) {
    errno = error;
    return NULL;
}

/* Returns a number that is never used again, and whose remainder is the object's place. */
static uint32_t enter(void *table, void *object) {
    void **slots = table;
    while (slots[++serial % OBJECTS]) {
    }
    slots[serial % OBJECTS] = object;
    return serial;
}

static struct context *context_of(struct ibv_context *context) { return (struct context *) context; }
static struct adapter *adapter_of(struct qp *qp) { return context_of(qp->base.context)->adapter; }
static int pkey_of(struct adapter *adapter, int index) { return adapter->pkeys >> (48 - 16 * index) & 0xffff; }
static uint64_t guid_of(struct adapter *adapter) { return 0x0002c90300000001 + (adapter - adapters); }

static void open_events(struct events *events) {
    if (pipe2(events->ends, O_CLOEXEC)) {
        abort();
    }
}

static void make_ready(struct events *events) {
    if (write(events->ends[1], "", 1) != 1) {
        abort();
    }
}

static void raise_event(struct events *events, void *item) {
    events->item[events->count++] = item;
    make_ready(events);
}

static void *take_event(struct events *events, int index) {
    char byte;
    if (!(fcntl(events->ends[0], F_GETFL) & O_NONBLOCK)) {
        abuse("a read of events may block", 0);
    }
    if (index >= events->count || read(events->ends[0], &byte, 1) != 1) {
        return refuse(EAGAIN);
    }
    void *item = events->item[index];
    memmove(events->item + index, events->item + index + 1, (--events->count - index) * sizeof item);
    return item;
}

/* ---- For the tests ---- */

/* After a removal the descriptors stay ready for good. */
static void tell_contexts(struct adapter *adapter) {
    for (int i = 0; i < OBJECTS; i++) {
        struct context *context = contexts[i];
        if (context && context->adapter == adapter && !context->dead) {
            context->dead = !adapter->present;
            raise_event(&context->events, (void *) (long) (context->dead ? IBV_EVENT_DEVICE_FATAL : IBV_EVENT_LID_CHANGE));
            for (int j = 0; context->dead && j < OBJECTS; j++) {
                if (channels[j] && channels[j]->base.context == &context->base) {
                    make_ready(&channels[j]->events);
                }
            }
            if (context->dead) {
                make_ready(&context->events);
            }
        }
    }
}

/* Adds the adapter when it is first named. Returns 0 if there is no such property. */
int double_set(const char *name, const char *property, long value) {
    LOCKED;
    struct adapter *adapter = adapters;
    while (adapter->device.name[0] && strcmp(adapter->device.name, name)) {
        adapter++;
    }
    if (!adapter->device.name[0]) {
        *adapter = (struct adapter) {.prefix = 0xfe80L << 48, .lid = 1 + (adapter - adapters), .pkeys = 0xffffL << 48,
                                     .max_message = 1 << 30, .max_inline = 220, .max_reads = OBJECTS};
        strcpy(adapter->device.name, name);
    }
    int known = 0;
#define ASSIGN(field)                \
    if (!strcmp(property, #field)) { \
        adapter->field = value;      \
        known = 1;                   \
    }
    PROPERTIES(ASSIGN)
    adapter->device.transport_type = adapter->iwarp ? IBV_TRANSPORT_IWARP : IBV_TRANSPORT_IB;
    tell_contexts(adapter);
    pthread_cond_broadcast(&changed);
    return known;
}

long double_count(const char *what) {
    LOCKED;
    long open = 0;
    for (int i = 0; i < OBJECTS; i++) {
        struct pollfd writer = {channels[i] ? channels[i]->events.ends[1] : -1, POLLOUT, 0};
        open += (contexts[i] != NULL) + (poll(&writer, 1, 0) == 1 && !(writer.revents & POLLERR));
    }
    return !strcmp(what, "descriptors")   ? open
           : !strcmp(what, "queue pairs") ? made_qps
           : !strcmp(what, "resolving")   ? resolving
           : !strcmp(what, "timeouts")    ? timeouts
           : !strcmp(what, "abuses")      ? abuses
           : !strcmp(what, "last lid")    ? last_lid
                                          : -1;
}

/* ---- Completions ---- */

static void complete(struct ibv_cq *base, struct ibv_wc entry, bool solicited) {
    struct cq *cq = (struct cq *) base;
    if (cq->added - cq->taken == base->cqe) {
        abuse("a completion queue has overrun", 0);
        return;
    }
    cq->entries[cq->added++ % base->cqe] = entry;
    if (cq->armed == ANY || (cq->armed == SOLICITED && (solicited || entry.status))) {
        cq->armed = DISARMED;
        raise_event(&((struct channel *) base->channel)->events, cq);
    }
}

static void fail_qp(struct qp *qp) {
    qp->base.state = IBV_QPS_ERR;
    for (; qp->receives > 0; qp->receives--) {
        complete(qp->base.recv_cq, (struct ibv_wc) {.wr_id = qp->receive_id, .status = IBV_WC_WR_FLUSH_ERR}, false);
    }
}

/* A send's completion has the request's number in src_qp, which a reliable connection does not use. */
static int poll_cq(struct ibv_cq *base, int most, struct ibv_wc *entries) {
    LOCKED;
    struct cq *cq = (struct cq *) base;
    int count = 0;
    bool slow = context_of(base->context)->adapter->slow_completion;
    for (; !slow && count < most && cq->taken < cq->added; count++) {
        struct ibv_wc entry = entries[count] = cq->entries[cq->taken++ % base->cqe];
        if (entry.src_qp) {
            cq->qp->sends_polled = entry.src_qp;
            cq->qp->reads_polled = cq->qp->reads_with[entry.src_qp % OBJECTS];
        }
    }
    return count;
}

static int request_notification(struct ibv_cq *base, int solicited) {
    LOCKED;
    struct cq *cq = (struct cq *) base;
    if (solicited && context_of(base->context)->adapter->no_solicited) {
        return -EOPNOTSUPP;
    }
    cq->armed = solicited && cq->armed != ANY ? SOLICITED : ANY;
    return 0;
}

/* ---- Requests ---- */

static bool is_live(struct qp *qp) { return !context_of(qp->base.context)->dead && qp->base.state != IBV_QPS_ERR; }

static bool reaches(struct qp *from, struct qp *to) {
    struct adapter *a = adapter_of(from), *b = adapter_of(to);
    int own = pkey_of(a, from->pkey_index), theirs = pkey_of(b, to->pkey_index);
    bool addressed = a->ethernet              ? from->path.is_global
                     : a->prefix == b->prefix ? from->path.dlid == b->lid
                                              : from->path.is_global && b->routed_lid && from->path.dlid == b->routed_lid;
    return addressed && a->fabric == b->fabric && (own | FULL_MEMBER) == (theirs | FULL_MEMBER) && ((own | theirs) & FULL_MEMBER);
}

static struct qp *peer_of(struct qp *qp) {
    struct qp *peer = qps[qp->peer % OBJECTS];
    bool joined = peer && peer->base.qp_num == qp->peer && peer->peer == qp->base.qp_num && is_live(peer);
    return joined && reaches(qp, peer) && reaches(peer, qp) ? peer : NULL;
}

static bool allows(struct qp *qp, uint32_t key, uint64_t address, uint64_t length, int access) {
    struct mr *mr = mrs[key % OBJECTS];
    return mr && mr->base.lkey == key && mr->base.pd == qp->base.pd && (mr->access & access) == access
           && address >= (uint64_t) mr->base.addr && address + length <= (uint64_t) mr->base.addr + mr->base.length;
}

static bool is_atomic(struct ibv_send_wr *request) {
    return request->opcode == IBV_WR_ATOMIC_CMP_AND_SWP || request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static bool is_fetch(struct ibv_send_wr *request) { return request->opcode == IBV_WR_RDMA_READ || is_atomic(request); }
static uint32_t length_of(struct ibv_send_wr *request) { return request->num_sge ? request->sg_list->length : 0; }

/* The queue pair's own access flags stop nothing, as on some adapters. It needs them all the same, for the others. */
static enum ibv_wc_status check(struct qp *qp, struct qp *peer, struct ibv_send_wr *request, long receives_taken) {
    uint32_t length = length_of(request);
    int access = is_atomic(request)  ? IBV_ACCESS_REMOTE_ATOMIC
                 : is_fetch(request) ? IBV_ACCESS_REMOTE_READ
                                     : IBV_ACCESS_REMOTE_WRITE;
    if (!peer) {
        timeouts++;
        return IBV_WC_RETRY_EXC_ERR;
    } else if (length > adapter_of(qp)->max_message || !(peer->access & access)) {
        return abuse("a request is too long, or its peer has not allowed it", IBV_WC_REM_INV_REQ_ERR);
    } else if (length && !allows(qp, request->sg_list->lkey, request->sg_list->addr, length, is_fetch(request))) {
        return abuse("a request's own memory is not registered", IBV_WC_LOC_PROT_ERR);
    } else if (!is_fetch(request) && receives_taken == peer->receives) {
        return abuse("the peer has no receive posted", IBV_WC_RNR_RETRY_EXC_ERR);
    } else if (request->opcode == IBV_WR_SEND_WITH_IMM) {
        return length ? abuse("the double sends only empty messages", IBV_WC_LOC_LEN_ERR) : IBV_WC_SUCCESS;
    }
    uint32_t key = is_atomic(request) ? request->wr.atomic.rkey : request->wr.rdma.rkey;
    return allows(peer, key, request->wr.rdma.remote_addr, length, access) ? IBV_WC_SUCCESS : IBV_WC_REM_ACCESS_ERR;
}

static void move_bytes(struct ibv_send_wr *request) {
    uint64_t *remote = (uint64_t *) request->wr.rdma.remote_addr;
    uint64_t *local = request->num_sge ? (uint64_t *) request->sg_list->addr : NULL;
    if (request->opcode == IBV_WR_RDMA_WRITE_WITH_IMM) {
        memmove(remote, local, length_of(request));
    } else if (request->opcode == IBV_WR_RDMA_READ) {
        memmove(local, remote, length_of(request));
    } else if (request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        *local = *remote;
        *remote += request->wr.atomic.compare_add;
    } else if (request->opcode == IBV_WR_ATOMIC_CMP_AND_SWP) {
        *local = *remote;
        *remote = *local == request->wr.atomic.compare_add ? request->wr.atomic.swap : *local;
    }
}

/* Reads and atomics that follow each other with no fence go last first. So do writes, with relaxed ordering. */
static void move_all(struct qp *qp, struct ibv_send_wr **requests, int count) {
    for (int first = 0, end; first < count; first = end) {
        bool fetches = is_fetch(requests[first]);
        for (end = first + 1; end < count && is_fetch(requests[end]) == fetches; end++) {
            if (fetches ? requests[end]->send_flags & IBV_SEND_FENCE : !adapter_of(qp)->relaxed_only) {
                break;
            }
        }
        for (int i = end - 1; i >= first; i--) {
            move_bytes(requests[i]);
        }
    }
}

static int post_send(struct ibv_qp *base, struct ibv_send_wr *chain, struct ibv_send_wr **bad) {
    LOCKED;
    struct qp *qp = (struct qp *) base, *peer = peer_of(qp);
    struct ibv_send_wr *requests[CHAIN];
    int count = 0, good = 0;
    for (; chain; chain = chain->next) {
        requests[count++] = *bad = chain;
        qp->reads += chain->opcode == IBV_WR_RDMA_READ;
        qp->reads_with[++qp->sends % OBJECTS] = qp->reads;
        if (base->state < IBV_QPS_RTS || ((chain->send_flags & IBV_SEND_INLINE) && length_of(chain) > qp->cap.max_inline_data)) {
            return abuse("a request comes too early, or has too much inline", EINVAL);
        } else if (qp->sends - qp->sends_polled > qp->cap.max_send_wr || qp->reads - qp->reads_polled > adapter_of(qp)->max_reads) {
            return abuse("too many requests or reads are posted", ENOMEM);
        }
    }
    if (context_of(base->context)->dead) {
        return 0;
    }
    enum ibv_wc_status status = IBV_WC_WR_FLUSH_ERR;
    for (long taken = 0; is_live(qp) && good < count && !(status = check(qp, peer, requests[good], taken)); good++) {
        taken += !is_fetch(requests[good]);
    }
    move_all(qp, requests, good);
    for (int i = 0; i < count; i++) {
        struct ibv_send_wr *request = requests[i];
        if (i < good && !is_fetch(request)) {
            peer->receives--;
            struct ibv_wc entry = {.wr_id = peer->receive_id, .imm_data = request->imm_data};
            complete(peer->base.recv_cq, entry, request->send_flags & IBV_SEND_SOLICITED);
        }
        if (i >= good || (request->send_flags & IBV_SEND_SIGNALED)) {
            struct ibv_wc entry = {.wr_id = request->wr_id, .src_qp = qp->sends - count + i + 1};
            entry.status = i < good ? IBV_WC_SUCCESS : i == good ? status : IBV_WC_WR_FLUSH_ERR;
            complete(base->send_cq, entry, false);
        }
    }
    if (good < count) {
        fail_qp(qp);
    }
    return 0;
}

/* All receives must have one id. */
static int post_receive(struct ibv_qp *base, struct ibv_recv_wr *chain, struct ibv_recv_wr **bad) {
    LOCKED;
    struct qp *qp = (struct qp *) base;
    for (; chain; chain = chain->next) {
        *bad = chain;
        qp->receive_id = chain->wr_id;
        if (++qp->receives > qp->cap.max_recv_wr) {
            return abuse("too many receives are posted", ENOMEM);
        }
    }
    if (base->state == IBV_QPS_ERR) {
        fail_qp(qp);
    }
    return 0;
}

/* ---- Adapters and ports ---- */

struct ibv_device **ibv_get_device_list(int *count) {
    LOCKED;
    struct ibv_device **list = calloc(ADAPTERS + 1, sizeof *list);
    *count = 0;
    for (int i = ADAPTERS - 1; i >= 0; i--) {
        if (adapters[i].present) {
            list[(*count)++] = &adapters[i].device;
        }
    }
    return list;
}

void ibv_free_device_list(struct ibv_device **list) { free(list); }

struct ibv_context *ibv_open_device(struct ibv_device *device) {
    LOCKED;
    if (!((struct adapter *) device)->present) {
        return refuse(ENODEV);
    }
    struct context *context = calloc(1, sizeof *context);
    context->adapter = (struct adapter *) device;
    open_events(&context->events);
    context->base.async_fd = context->events.ends[0];
    context->base.cmd_fd = enter(contexts, context);
    context->base.ops.poll_cq = poll_cq;
    context->base.ops.req_notify_cq = request_notification;
    context->base.ops.post_send = post_send;
    context->base.ops.post_recv = post_receive;
    return &context->base;
}

/* The context stays allocated, for the objects that a removal has left. */
int ibv_close_device(struct ibv_context *base) {
    LOCKED;
    contexts[base->cmd_fd % OBJECTS] = NULL;
    return close(context_of(base)->events.ends[0]) | close(context_of(base)->events.ends[1]);
}

int ibv_query_device(struct ibv_context *base, struct ibv_device_attr *attributes) {
    LOCKED;
    *attributes = (struct ibv_device_attr) {.fw_ver = "1.2.3", .node_guid = guid_of(context_of(base)->adapter),
                                            .vendor_id = 0xd0b1e, .vendor_part_id = 7, .max_qp_wr = 2048,
                                            .max_qp_rd_atom = 16, .max_qp_init_rd_atom = 16,
                                            .atomic_cap = IBV_ATOMIC_HCA, .phys_port_cnt = 1};
    return context_of(base)->dead ? EIO : 0;
}

int ibv_query_port(struct ibv_context *base, uint8_t port, struct _compat_ibv_port_attr *attributes) {
    LOCKED;
    struct adapter *adapter = context_of(base)->adapter;
    *(struct ibv_port_attr *) attributes = (struct ibv_port_attr) {
        .state = IBV_PORT_ACTIVE, .active_mtu = IBV_MTU_4096, .gid_tbl_len = 8, .pkey_tbl_len = 4,
        .max_msg_sz = adapter->max_message, .lid = adapter->ethernet ? 0 : adapter->lid,
        .link_layer = adapter->ethernet ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND};
    return context_of(base)->dead ? EIO : 0;
}

int _ibv_query_gid_ex(struct ibv_context *base, uint32_t port, uint32_t index, struct ibv_gid_entry *entry, uint32_t flags,
                      size_t size) {
    LOCKED;
    struct adapter *adapter = context_of(base)->adapter;
    uint64_t prefix = adapter->prefix, id = guid_of(adapter);
    if (index > (adapter->routed_lid != 0)) {
        return ENODATA;
    } else if (adapter->ethernet) {
        prefix = 0;
        id = 0xffffc0000201 + (adapter - adapters);
    } else if (index == 1) {
        prefix |= adapter->routed_lid << 16;
        id = 0x001405L << 40 | adapter->lid;
    }
    *entry = (struct ibv_gid_entry) {.gid.global = {htobe64(prefix), htobe64(id)},
                                     .gid_type = adapter->ethernet ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_IB};
    return 0;
}

int ibv_query_pkey(struct ibv_context *base, uint8_t port, int index, __be16 *pkey) {
    LOCKED;
    *pkey = htobe16(pkey_of(context_of(base)->adapter, index));
    return 0;
}

int ibv_get_async_event(struct ibv_context *base, struct ibv_async_event *event) {
    LOCKED;
    event->event_type = (long) take_event(&context_of(base)->events, 0);
    return event->event_type ? 0 : -1;
}

void ibv_ack_async_event(struct ibv_async_event *event) {}

/* ---- Objects. After a removal, destroying one fails and frees nothing. ---- */

struct ibv_pd *ibv_alloc_pd(struct ibv_context *base) {
    struct ibv_pd *pd = calloc(1, sizeof *pd);
    pd->context = base;
    return pd;
}

int ibv_dealloc_pd(struct ibv_pd *pd) {
    LOCKED;
    for (int i = 0; i < OBJECTS; i++) {
        if ((qps[i] && qps[i]->base.pd == pd) || (mrs[i] && mrs[i]->base.pd == pd)) {
            return abuse("a protection domain is freed while it is in use", EBUSY);
        }
    }
    free(pd);
    return 0;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access) {
    LOCKED;
    struct context *context = context_of(pd->context);
    bool relaxed = access & IBV_ACCESS_RELAXED_ORDERING;
    if (context->dead || (context->adapter->relaxed_only && !relaxed)) {
        return refuse(context->dead ? EIO : EOPNOTSUPP);
    } else if (relaxed && !context->adapter->relaxed_only) {
        abuse("relaxed ordering is asked for where it is not needed", 0);
    }
    struct mr *mr = calloc(1, sizeof *mr);
    *mr = (struct mr) {{.context = pd->context, .pd = pd, .addr = address, .length = length}, access};
    mr->base.lkey = mr->base.rkey = enter(mrs, mr);
    return &mr->base;
}

int ibv_dereg_mr(struct ibv_mr *mr) {
    LOCKED;
    bool dead = context_of(mr->context)->dead;
    mrs[mr->lkey % OBJECTS] = NULL;
    free(mr);
    return dead ? EIO : 0;
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *base) {
    LOCKED;
    struct channel *channel = calloc(1, sizeof *channel);
    open_events(&channel->events);
    channel->base = (struct ibv_comp_channel) {.context = base, .fd = channel->events.ends[0]};
    enter(channels, channel);
    return &channel->base;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *base) {
    LOCKED;
    struct channel *channel = (struct channel *) base;
    if (base->refcnt) {
        return context_of(base->context)->dead ? EBUSY : abuse("a channel is destroyed before its queues", EBUSY);
    }
    for (int i = 0; i < OBJECTS; i++) {
        channels[i] = channels[i] == channel ? NULL : channels[i];
    }
    close(channel->events.ends[0]);
    close(channel->events.ends[1]);
    free(channel);
    return 0;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *base, int size, void *own, struct ibv_comp_channel *channel, int vector) {
    LOCKED;
    if (context_of(base)->dead) {
        return refuse(EIO);
    }
    struct cq *cq = calloc(1, sizeof *cq);
    cq->base = (struct ibv_cq) {.context = base, .channel = channel, .cq_context = own, .cqe = size};
    cq->entries = calloc(size, sizeof *cq->entries);
    channel->refcnt++;
    return &cq->base;
}

int ibv_destroy_cq(struct ibv_cq *base) {
    LOCKED;
    struct events *events = &((struct channel *) base->channel)->events;
    if (context_of(base->context)->dead) {
        return EIO;
    }
    for (int i = events->count - 1; i >= 0; i--) {
        if (events->item[i] == base) {
            take_event(events, i);
        }
    }
    base->channel->refcnt--;
    free(((struct cq *) base)->entries);
    free(base);
    return 0;
}

int ibv_get_cq_event(struct ibv_comp_channel *base, struct ibv_cq **cq, void **own) {
    LOCKED;
    *cq = take_event(&((struct channel *) base)->events, 0);
    *own = *cq ? (*cq)->cq_context : NULL;
    return *cq ? 0 : -1;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned int count) {}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *wanted) {
    LOCKED;
    if (context_of(pd->context)->dead) {
        return refuse(EIO);
    }
    struct qp *qp = calloc(1, sizeof *qp);
    qp->base = (struct ibv_qp) {.context = pd->context, .pd = pd, .send_cq = wanted->send_cq, .recv_cq = wanted->recv_cq};
    qp->base.qp_num = enter(qps, qp);
    wanted->cap.max_inline_data = adapter_of(qp)->max_inline;
    qp->cap = wanted->cap;
    ((struct cq *) wanted->send_cq)->qp = qp;
    made_qps++;
    return &qp->base;
}

int ibv_modify_qp(struct ibv_qp *base, struct ibv_qp_attr *attributes, int mask) {
    LOCKED;
    struct qp *qp = (struct qp *) base;
    if (mask & IBV_QP_AV) {
        for (resolving++; adapter_of(qp)->slow_resolution;) {
            pthread_cond_wait(&changed, &lock);
        }
        resolving--;
        qp->path = attributes->ah_attr;
        qp->peer = attributes->dest_qp_num;
        last_lid = adapter_of(qp)->lid;
    }
    if (context_of(base->context)->dead) {
        return EIO;
    }
    qp->pkey_index = mask & IBV_QP_PKEY_INDEX ? attributes->pkey_index : qp->pkey_index;
    qp->access = mask & IBV_QP_ACCESS_FLAGS ? (int) attributes->qp_access_flags : qp->access;
    base->state = attributes->qp_state;
    if (base->state == IBV_QPS_ERR) {
        fail_qp(qp);
    }
    return 0;
}

int ibv_destroy_qp(struct ibv_qp *base) {
    LOCKED;
    bool dead = context_of(base->context)->dead;
    struct cq *cq = (struct cq *) base->send_cq;
    cq->taken = cq->added;
    qps[base->qp_num % OBJECTS] = NULL;
    free(base);
    return dead ? EIO : 0;
}

const char *ibv_wc_status_str(enum ibv_wc_status status) {
    return status == IBV_WC_RETRY_EXC_ERR    ? "transport retry counter exceeded"
           : status == IBV_WC_REM_ACCESS_ERR ? "remote access error"
                                             : "another error";
}
