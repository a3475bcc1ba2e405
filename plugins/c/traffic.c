/* An example plugin, which adds up the bytes that each buffer gives and takes.
 *
 *     cc -O2 -shared -fPIC -I trace/include plugins/c/traffic.c -o traffic.so
 *     ptxemu ptx-samples/saxpy.ptx --plugin traffic.so
 */
#define _POSIX_C_SOURCE 200809L
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ptxemu_plugin.h"

typedef struct {
    uint64_t read, written;
} Bytes;

typedef struct {
    const ptxemu_launch *launch;
    Bytes *bytes; /* one for each of the launch's allocations */
    FILE *lines;  /* writes to text; a fork has none */
    char *text;
    size_t length;
} Traffic;

static const char NO_MEMORY[] = "out of memory";

static void destroy(void *state) {
    Traffic *traffic = state;
    if (traffic->lines) fclose(traffic->lines);
    free(traffic->text);
    free(traffic->bytes);
    free(traffic);
}

static ptxemu_error create(const char *arguments, void **state) {
    if (*arguments) return "this plugin takes no arguments";
    Traffic *traffic = calloc(1, sizeof *traffic);
    if (traffic && (traffic->lines = open_memstream(&traffic->text, &traffic->length))) {
        *state = traffic;
        return NULL;
    }
    free(traffic);
    return NO_MEMORY;
}

static ptxemu_error begin_launch(void *state, const ptxemu_launch *launch, uint32_t *needs) {
    Traffic *traffic = state;
    (void)needs;
    free(traffic->bytes);
    traffic->launch = launch;
    traffic->bytes = calloc(launch->allocation_count + 1, sizeof(Bytes));
    return traffic->bytes ? NULL : NO_MEMORY;
}

static ptxemu_error subscribe(void *state, const ptxemu_site *site, uint32_t *events) {
    (void)state;
    *events = strcmp(site->kind, "memory") == 0 ? PTXEMU_BEFORE : 0;
    return NULL;
}

static void count(Traffic *traffic, uint32_t space, uint32_t access, uint64_t address, uint32_t size) {
    if (space != PTXEMU_GLOBAL && space != PTXEMU_GENERIC) return;
    for (uint32_t i = 0; i < traffic->launch->allocation_count; i++) {
        const ptxemu_allocation *each = &traffic->launch->allocations[i];
        if (each->space != PTXEMU_GLOBAL || address - each->address >= each->size) continue;
        if (access != PTXEMU_STORE) traffic->bytes[i].read += size;
        if (access != PTXEMU_LOAD) traffic->bytes[i].written += size;
    }
}

static ptxemu_error on_event(void *state, const ptxemu_event *event) {
    /* Where there are transfers, they say all that the instruction touches. */
    for (uint32_t i = 0; i < event->transfer_count; i++) {
        const ptxemu_transfer *each = &event->transfers[i];
        count(state, each->space, each->access, each->address, each->size);
    }
    for (uint32_t i = 0; i < event->address_count && event->transfer_count == 0; i++)
        count(state, event->space, event->access, event->addresses[i], event->size);
    return NULL;
}

static ptxemu_error on_fork(void *state, void **fork) {
    *fork = calloc(1, sizeof(Traffic));
    return *fork ? begin_launch(*fork, ((Traffic *)state)->launch, NULL) : NO_MEMORY;
}

static ptxemu_error merge(void *state, void *fork) {
    Traffic *traffic = state, *other = fork;
    for (uint32_t i = 0; i < traffic->launch->allocation_count; i++) {
        traffic->bytes[i].read += other->bytes[i].read;
        traffic->bytes[i].written += other->bytes[i].written;
    }
    return NULL;
}

static ptxemu_error end_launch(void *state) {
    Traffic *traffic = state;
    for (uint32_t i = 0; i < traffic->launch->allocation_count; i++) {
        Bytes bytes = traffic->bytes[i];
        if (bytes.read || bytes.written)
            fprintf(traffic->lines, "%s: %s: %" PRIu64 " bytes read, %" PRIu64 " written\n", traffic->launch->kernel,
                    traffic->launch->allocations[i].name, bytes.read, bytes.written);
    }
    return NULL;
}

static ptxemu_error finish(void *state, const char **text) {
    Traffic *traffic = state;
    if (fflush(traffic->lines) != 0) return NO_MEMORY;
    *text = traffic->text;
    return NULL;
}

const ptxemu_plugin *ptxemu_plugin_entry(void) {
    static const ptxemu_plugin plugin = {
        .abi = PTXEMU_ABI,
        .create = create,
        .begin_launch = begin_launch,
        .subscribe = subscribe,
        .event = on_event,
        .end_launch = end_launch,
        .fork = on_fork,
        .merge = merge,
        .finish = finish,
        .destroy = destroy,
    };
    return &plugin;
}
