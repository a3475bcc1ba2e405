// What the linker and the loader make of PTX that is cut off or wrong.
#include "driver.h"

#define KERNEL PTX_HEADER ".visible .entry k(.param .u64 p) { .reg .u64 r; ld.param.u64 r, [p]; st.u32 [r], 42; ret; }"

static void add(const char *text, size_t size) {
    CUlinkState state;
    CUmodule module;
    CUfunction k;
    void *image;
    start();
    SHOW(cuModuleLoadData(&module, text));
    OK(cuLinkCreate(0, NULL, NULL, &state));
    int added = cuLinkAddData(state, CU_JIT_INPUT_PTX, (void *)text, size, "input", 0, NULL, NULL);
    int completed = cuLinkComplete(state, &image, NULL);
    VALUES(added, completed);
    if (added || completed) return;
    SHOW(cuModuleLoadData(&module, image));
    SHOW(cuModuleGetFunction(&k, module, "k"));
}

static void add_whole(const char *text) { add(text, strlen(text) + 1); }

// The text ends just before `end`.
static void add_up_to(const char *end) {
    char text[] = KERNEL;
    *strstr(text, end) = 0;
    add_whole(text);
}

static void after_an_error(void) {
    char log[256] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log}, *image;
    char cut[] = PTX_HEADER ".entry k(", whole[] = KERNEL;
    CUlinkState state;
    start();
    OK(cuLinkCreate(2, options, values, &state));
    SHOW(cuLinkAddData(state, CU_JIT_INPUT_PTX, cut, sizeof cut, "cut", 0, NULL, NULL));
    VALUES(strstr(log, "line 4") != NULL, (size_t)values[1] == strlen(log));
    SHOW(cuLinkAddData(state, CU_JIT_INPUT_PTX, whole, sizeof whole, "whole", 0, NULL, NULL));
    SHOW(cuLinkComplete(state, &image, NULL));
}

int main(void) {
    SECTION(add(KERNEL, 0));
    SECTION(add(KERNEL, 1));
    SECTION(add(KERNEL, sizeof PTX_HEADER - 1));
    SECTION(add(KERNEL, sizeof KERNEL - 9));
    SECTION(add(KERNEL, sizeof KERNEL - 1));
    SECTION(add(KERNEL " junk", sizeof KERNEL - 1));
    SECTION(add(KERNEL "\0 junk", sizeof KERNEL + 5));
    SECTION(add_up_to(".version"));
    SECTION(add_up_to("sion"));
    SECTION(add_up_to(".target"));
    SECTION(add_up_to("_80"));
    SECTION(add_up_to(".address_size"));
    SECTION(add_up_to(".visible"));
    SECTION(add_up_to(".u64 p"));
    SECTION(add_up_to("{"));
    SECTION(add_up_to("[p]"));
    SECTION(add_up_to("}"));
    SECTION(add_whole("not PTX"));
    SECTION(add_whole(PTX_HEADER ".visible .entry k() { frob; }"));
    SECTION(add_whole(".version 8.7\n.target sm_120\n.address_size 64\n.visible .entry k() { ret; }"));
    SECTION(add_whole(".version 10.0\n.target sm_90\n.address_size 64\n.visible .entry k() { ret; }"));
    SECTION(after_an_error());
}
