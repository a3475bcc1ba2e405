// The driver's modules, libraries, linker, functions and launches.
#include "driver.h"

static CUdeviceptr digits;
static unsigned digit = 1;
static void *args[] = {&digits, &digit};

static int launch(void *function, int threads, void **arguments, void **extra) {
    return cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, NULL, arguments, extra);
}

static void modules(void) {
    CUmodule module, seen;
    CUfunction append, exact, again;
    size_t bytes, offset;
    unsigned count;
    int n, block;
    const char *name;
    start();
    SHOW(cuModuleLoad(&module, "absent.ptx"));
    SHOW(cuModuleLoadData(&module, NULL));
    SHOW(cuModuleLoadData(&module, ""));
    SHOW(cuModuleLoadData(&module, "not PTX"));
    SHOW(cuModuleLoadData(&module, ".version 8.7\n.target sm_120\n.address_size 64\n.entry k() { ret; }"));
    SHOW(cuModuleLoadData(&module, PTX_HEADER ".extern .func f();\n.entry k() { call f; ret; }"));
    char log[256] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log};
    SHOW(cuModuleLoadDataEx(&module, PTX_HEADER ".entry k() { frob; }", 2, options, values));
    VALUES(strlen(log) > 0, (size_t)values[1] == strlen(log));
    SHOW(cuModuleLoadDataEx(&module, ptx, 0, NULL, NULL));
    SHOW(cuModuleGetFunctionCount(&count, module), count);
    SHOW(cuModuleGetFunction(&append, module, "counter"));
    SHOW(cuModuleGetFunction(&append, NULL, "append"));
    OK(cuModuleGetFunction(&append, module, "append"));
    OK(cuModuleGetFunction(&exact, module, "exact"));
    SHOW(cuModuleGetFunction(&again, module, "append"), again == append);
    SHOW(cuModuleGetGlobal(NULL, &bytes, module, "table"), bytes);
    SHOW(cuModuleGetGlobal(&digits, NULL, module, "both"), *(int *)digits);
    SHOW(cuModuleGetGlobal(&digits, NULL, module, "counter"), word_at(digits));
    SHOW(cuFuncGetModule(&seen, append), seen == module);
    SHOW(cuFuncGetName(&name, append), !strcmp(name, "append"));
    SHOW(cuFuncGetParamInfo(append, 1, &offset, &bytes), offset, bytes);
    SHOW(cuFuncLoad(append));
    for (int i = 0; i < 17; i++)
        if (i != CU_FUNC_ATTRIBUTE_NUM_REGS) SHOW(cuFuncGetAttribute(&n, i, append), i, n);
    SHOW(cuFuncGetAttribute(&n, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, exact), n);
    SHOW(cuFuncSetAttribute(append, CU_FUNC_ATTRIBUTE_NUM_REGS, 8));
    SHOW(cuOccupancyMaxPotentialBlockSize(&n, &block, append, NULL, 0, 0), n, block);
    SHOW(cuOccupancyMaxPotentialBlockSize(&n, &block, append, NULL, 30000, 200), n, block);
    SHOW(launch(append, 1, args, NULL), word_at(digits));
    SHOW(launch(NULL, 1, args, NULL));
    SHOW(launch(exact, 64, NULL, NULL));
    SHOW(launch(exact, 32, NULL, NULL));
    struct { CUdeviceptr log; unsigned digit, spare[8]; } packed = {digits, 2};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
    bytes = 12;
    SHOW(launch(append, 1, args, extra));
    SHOW(launch(append, 1, NULL, extra), word_at(digits));
    bytes = 16;
    SHOW(launch(append, 1, NULL, extra));
    bytes = sizeof packed;
    SHOW(launch(append, 1, NULL, extra));
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1};
    SHOW(cuLaunchKernelEx(&config, append, args, NULL));
    SHOW(cuLaunchCooperativeKernel(append, 1, 1, 1, 1, 1, 1, 0, NULL, args));
    SHOW(cuModuleUnload(module));
    SHOW(cuModuleUnload(NULL));
}

static void libraries(void) {
    CUlibrary library, owner;
    CUkernel kernel, all[2];
    CUfunction function, same;
    CUmodule module;
    CUcontext second;
    unsigned count;
    size_t bytes;
    int n;
    const char *name;
    OK(cuInit(0));
    SHOW(cuLibraryLoadFromFile(&library, "absent.ptx", NULL, NULL, 0, NULL, NULL, 0));
    SHOW(cuLibraryLoadData(&library, ptx, NULL, NULL, 0, NULL, NULL, 0));
    SHOW(cuLibraryGetKernel(&kernel, library, "absent"));
    SHOW(cuLibraryGetKernel(&kernel, library, "append"));
    SHOW(cuKernelGetFunction(&function, kernel));
    SHOW(cuKernelGetAttribute(&n, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel, 0), n);
    start();
    SHOW(cuLibraryGetKernelCount(&count, library), count);
    SHOW(cuLibraryEnumerateKernels(all, 2, library), all[0] == kernel || all[1] == kernel);
    SHOW(cuKernelGetName(&name, kernel), !strcmp(name, "append"));
    SHOW(cuKernelGetLibrary(&owner, kernel), owner == library);
    SHOW(cuKernelGetFunction(&function, kernel));
    OK(cuLibraryGetModule(&module, library));
    SHOW(cuModuleGetFunction(&same, module, "append"), same == function);
    SHOW(cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 70000, kernel, 0));
    SHOW(cuFuncGetAttribute(&n, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function), n);
    SHOW(cuLibraryGetManaged(&digits, &bytes, library, "both"), bytes, *(int *)digits);
    SHOW(cuLibraryGetManaged(&digits, &bytes, library, "counter"));
    SHOW(cuLibraryGetGlobal(&digits, &bytes, library, "counter"), bytes);
    SHOW(launch(kernel, 1, args, NULL), word_at(digits));
    SHOW(launch(function, 1, args, NULL), word_at(digits));
    SHOW(cuModuleUnload(module));
    OK(cuCtxCreate(&second, NULL, 0, 0));
    SHOW(cuLibraryGetGlobal(&digits, &bytes, library, "counter"), word_at(digits));
    SHOW(launch(kernel, 1, args, NULL), word_at(digits));
    SHOW(launch(function, 1, args, NULL));
    SHOW(cuLibraryUnload(library));
}

static void linker(void) {
    static char caller[] = PTX_HEADER ".extern .func set(.param .u64 p);\n"
        ".visible .entry k(.param .u64 out) { .reg .u64 r; .param .u64 p; ld.param.u64 r, [out]; st.param.u64 [p], r; call set, (p); ret; }";
    static char callee[] = PTX_HEADER ".visible .func set(.param .u64 p) { .reg .u64 r; ld.param.u64 r, [p]; st.u32 [r], 42; ret; }";
    CUlinkState state;
    CUmodule module;
    CUfunction k;
    void *image;
    size_t size;
    start();
    OK(cuMemAlloc(&digits, 4));
    OK(cuLinkCreate(0, NULL, NULL, &state));
    SHOW(cuLinkAddData(state, CU_JIT_INPUT_PTX, caller, sizeof caller, "caller", 0, NULL, NULL));
    SHOW(cuLinkAddData(state, CU_JIT_INPUT_PTX, callee, sizeof callee, NULL, 0, NULL, NULL));
    SHOW(cuLinkComplete(state, &image, &size), size > 0);
    SHOW(cuModuleLoadData(&module, image));
    SHOW(cuLinkDestroy(state));
    OK(cuModuleGetFunction(&k, module, "k"));
    SHOW(launch(k, 1, args, NULL), word_at(digits));
    OK(cuLinkCreate(0, NULL, NULL, &state));
    OK(cuLinkAddData(state, CU_JIT_INPUT_PTX, caller, sizeof caller, "caller", 0, NULL, NULL));
    SHOW(cuLinkComplete(state, &image, &size));
    OK(cuLinkCreate(0, NULL, NULL, &state));
    SHOW(cuLinkAddFile(state, CU_JIT_INPUT_PTX, "absent.ptx", 0, NULL, NULL));
}

int main(void) {
    SECTION(modules());
    SECTION(libraries());
    SECTION(linker());
}
