// What the driver programs share: a context, and a small module.
#include <cuda.h>
#include "show.h"

#define PTX_HEADER ".version 8.0\n.target sm_80\n.address_size 64\n"

// append(log, digit) sets *log to *log * 10 + digit.
static const char ptx[] = PTX_HEADER
    ".visible .global .u32 counter = 5;\n"
    ".visible .const .u32 table[3] = {1, 2, 3};\n"
    ".visible .global .attribute(.managed) .u32 both = 6;\n"
    ".visible .entry append(.param .u64 log, .param .u32 digit) {\n"
    "  .reg .u32 v, d;\n  .reg .u64 p;\n"
    "  ld.param.u64 p, [log];\n  ld.param.u32 d, [digit];\n"
    "  ld.u32 v, [p];\n  mad.lo.u32 v, v, 10, d;\n  st.u32 [p], v;\n  ret;\n}\n"
    ".visible .entry exact() .reqntid 64 { ret; }\n";

static CUcontext context;

static void start(void) {
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
}

static int word_at(CUdeviceptr p) {
    int word = -1;
    OK(cuCtxSynchronize());
    OK(cuMemcpyDtoH(&word, p, 4));
    return word;
}
