/* Leads each trampoline to its function in the core, libptxemu.so, at its first call.
 *
 * There is no constructor, since a program's own may run before it, and no lock, since a first call may come from
 * inside dlopen. Threads that race here store the same values. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(hidden)

#define NO_DEVICE 100 /* The driver and the runtime give it the same number. */
#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)

struct slot {
    void *target;
    const char *name;
};

/* Passes the slot to ptxemu_refuse. */
void ptxemu_lacking(void);

static void *(*core_function)(int library, const char *name);
static int (*core_unsupported)(const char *name);
static char why_no_core[512] = "this program is linked to ptxemu's CUDA runtime: run it with `ptxemu exec -- PROGRAM`";

/* The environment comes first, so that a process has one core even if its libraries come from different builds. */
static void *open_core(void) {
    const char *named = getenv("PTXEMU_CORE");
#ifndef STATIC
    char beside[PATH_MAX];
    Dl_info self;
    if (!named && dladdr(why_no_core, &self)) {
        const char *slash = strrchr(self.dli_fname, '/');
        snprintf(beside, sizeof beside, "%.*slibptxemu.so", slash ? (int)(slash + 1 - self.dli_fname) : 0, self.dli_fname);
        named = beside;
    }
#endif
    void *core = named ? dlopen(named, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE) : NULL;
    if (named && !core) snprintf(why_no_core, sizeof why_no_core, "can't load the emulator: %s", dlerror());
    return core;
}

static int starts_with(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }

static const char *no_device_name(void) { return "cudaErrorNoDevice"; }
static const char *no_device_text(void) { return why_no_core; }

static void *without_core(const char *name) {
    if (!strcmp(name, "cudaGetErrorName")) return (void *)no_device_name;
    if (!strcmp(name, "cudaGetErrorString")) return (void *)no_device_text;
    return NULL;
}

void ptxemu_bind(struct slot *slot) {
    void *core = LOAD(core_function) ? NULL : open_core();
    if (core) {
        STORE(core_unsupported, (int (*)(const char *))dlsym(core, "ptxemu_unsupported"));
        STORE(core_function, (void *(*)(int, const char *))dlsym(core, "ptxemu_function"));
    }
    void *target = LOAD(core_function) ? LOAD(core_function)(LIBRARY, slot->name) : without_core(slot->name);
    STORE(slot->target, target ? target : (void *)ptxemu_lacking);
}

int ptxemu_refuse(const struct slot *slot) {
    static char said;
    if (LOAD(core_unsupported)) return LOAD(core_unsupported)(slot->name);
    /* Every program registers its kernels as it starts, whether or not it will use them. */
    int is_routine = starts_with(slot->name, "__cudaRegister") || starts_with(slot->name, "__cudaUnregister");
    if (!is_routine && !__atomic_test_and_set(&said, __ATOMIC_RELAXED)) fprintf(stderr, "ptxemu: %s\n", why_no_core);
    return NO_DEVICE;
}
