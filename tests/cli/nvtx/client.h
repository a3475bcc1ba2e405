/* Stands in for NVIDIA's headers: loads the tool as they do, and calls it through the tables that it fills. */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

enum { CORE = 1, CUDA = 2, CUDART = 4, CORE2 = 5, MODULES, SLOTS = 16 };
static void *functions[MODULES][SLOTS], **tables[MODULES][SLOTS];

static int module_table(int module, void ****table, unsigned *size) {
    *table = tables[module];
    *size = module == CUDA ? 9 : module == CUDART ? 7 : SLOTS;
    for (unsigned id = 1; id < *size; id++) tables[module][id] = &functions[module][id];
    return 1;
}

static const void *export_table(uint32_t id) {
    static const struct { size_t size; void *module_table; } callbacks = {sizeof callbacks, module_table};
    return id == 1 ? &callbacks : NULL;
}

__attribute__((constructor)) static void load_tool(void) {
    int (*inject)(void *) = dlsym(dlopen(getenv("NVTX_INJECTION64_PATH"), RTLD_LAZY), "InitializeInjectionNvtx2");
    assert(inject(NULL) == 0 && inject(export_table) == 1);
}

/* Every argument and result is an integer or a pointer, so one type of function fits them all. */
#define FIRST_THREE(a, b, c, ...) (long)(a), (long)(b), (long)(c)
#define NVTX(module, id, ...) ((long (*)(long, long, long))functions[module][id])(FIRST_THREE(__VA_ARGS__, 0, 0, 0))
#define mark_ex(event) NVTX(CORE, 1, event)
#define mark(text) NVTX(CORE, 2, text)
#define start(text) NVTX(CORE, 5, text)
#define end(id) NVTX(CORE, 7, id)
#define push(text) (int)NVTX(CORE, 9, text)
#define pop() (int)NVTX(CORE, 11, 0)
#define domain_mark(domain, event) NVTX(CORE2, 1, domain, event)
#define domain_start(domain, event) NVTX(CORE2, 2, domain, event)
#define domain_push(domain, event) (int)NVTX(CORE2, 4, domain, event)
#define domain_pop(domain) (int)NVTX(CORE2, 5, domain)
#define create_resource(domain, resource) NVTX(CORE2, 6, domain, resource)
#define register_string(domain, text) NVTX(CORE2, 10, domain, text)
#define create_domain(name) NVTX(CORE2, 12, name)
#define destroy_domain(domain) NVTX(CORE2, 14, domain)

typedef struct {
    uint16_t version, size;
    uint32_t category, color_type, color, payload_type, reserved;
    union { uint64_t u64; int64_t i64; double f64; uint32_t u32; int32_t i32; float f32; } payload;
    uint32_t message_type;
    const void *message;
} Event;
#define EVENT(text, ...) (&(Event){.version = 3, .size = 48, .message_type = 1, .message = text, __VA_ARGS__})

typedef struct {
    uint16_t version, size;
    uint32_t type;
    const void *identifier;
    uint32_t message_type;
    const void *message;
} Resource;
#define RESOURCE(type, identifier, name) (&(Resource){3, 32, type, (void *)(identifier), 1, name})

int cuInit(int), cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *), cuCtxSynchronize(void),
    cuModuleLoad(void **, const char *), cuModuleGetFunction(void **, void *, const char *),
    cuMemAlloc_v2(void **, size_t), cuMemsetD32_v2(void *, unsigned, size_t), cuMemcpyDtoH_v2(void *, void *, size_t),
    cuMemAllocHost_v2(void **, size_t), cuStreamCreate(void **, int), cuEventCreate(void **, int),
    cuLaunchKernel(void *, int, int, int, int, int, int, int, void *, void **, void **);
#define OK(call) assert((call) == 0)

static void *context, *module, *stream, *buffer;

static void start_cuda(void) {
    OK(cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
    OK(cuModuleLoad(&module, "k.ptx") || cuStreamCreate(&stream, 0) || cuMemAlloc_v2(&buffer, 256));
}

static void launch(const char *name) {
    void *kernel, *arguments[] = {&buffer};
    OK(cuModuleGetFunction(&kernel, module, name));
    OK(cuLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, stream, arguments, NULL));
}

static void on_a_thread(void *work(void *)) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL));
}
