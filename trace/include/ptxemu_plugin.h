/* The interface between ptxemu and a plugin. docs/plugins.md is its manual.
 *
 * All text is UTF-8 and ends in a NUL. What ptxemu passes is valid during the call, except that a launch and
 * all that it points to last until end_launch returns. Bit n of a mask is lane n.
 */
#ifndef PTXEMU_PLUGIN_H
#define PTXEMU_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Raised whenever anything in this file changes its layout or its meaning. */
#define PTXEMU_ABI 1

#ifdef _WIN32
#define PTXEMU_EXPORT __declspec(dllexport)
#else
#define PTXEMU_EXPORT __attribute__((visibility("default")))
#endif

enum { PTXEMU_NO_SPACE, PTXEMU_GLOBAL, PTXEMU_SHARED, PTXEMU_LOCAL, PTXEMU_CONST, PTXEMU_PARAM, PTXEMU_GENERIC };
enum { PTXEMU_NO_ACCESS, PTXEMU_LOAD, PTXEMU_STORE, PTXEMU_ATOMIC };
enum { PTXEMU_DATA, PTXEMU_TENSOR_MAP, PTXEMU_MBARRIER };
/* Bits of what subscribe answers. */
enum { PTXEMU_BEFORE = 1, PTXEMU_AFTER = 2 };
/* Bits of what begin_launch asks for. */
enum { PTXEMU_REGISTER_VALUES = 1 };

/* A register that an instruction names, in an operand or as its guard. */
typedef struct {
    const char *name;
    uint32_t id; /* for read_register; the same wherever the register appears in the launch */
    uint32_t bits;
    uint32_t written; /* 1 for a result */
} ptxemu_register;

/* An instruction. */
typedef struct {
    const char *text;        /* "@%p1 ld.global.f32 %f1, [%rd1]" */
    const char *opcode;      /* "ld.global.f32" */
    const char *kind;        /* "memory", as --trace-class names it */
    const char *function;    /* mangled */
    const char *source_file; /* NULL without .loc; for inlined code, that of the outermost call */
    const ptxemu_register *registers;
    uint32_t register_count;
    uint32_t pc; /* its index in the launch's sites */
    uint32_t ptx_line;
    uint32_t source_line;
} ptxemu_site;

/* A buffer or a variable. */
typedef struct {
    const char *name;
    uint64_t address;
    uint64_t size;
    uint32_t space;
} ptxemu_allocation;

typedef struct {
    const char *kernel; /* mangled */
    const char *ptx;    /* the whole module, printed anew, so its lines aren't the file's */
    const ptxemu_site *sites;
    const ptxemu_allocation *allocations;
    uint64_t code_id;     /* launches with the same one have the same kernel, ptx and sites */
    uint64_t first_block; /* with blocks_run: the whole grid, unless --blocks chose a part */
    uint64_t blocks_run;
    uint32_t site_count;
    uint32_t allocation_count;
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t cluster[3];
    uint32_t shared_bytes;
} ptxemu_launch;

/* A run of bytes that a copy or a matrix instruction touches. */
typedef struct {
    uint64_t address;
    uint32_t size;
    uint32_t lane;
    uint32_t space;
    uint32_t access;
    uint32_t role;
    uint32_t completes; /* the bytes that a PTXEMU_MBARRIER is told of */
} ptxemu_transfer;

/* One instruction, executed by one warp. */
typedef struct ptxemu_event {
    const uint64_t *addresses; /* the nth belongs to the nth lane of active */
    const ptxemu_transfer *transfers;
    /* Stores a lane's value of a register, low half first, and returns 1; or returns 0 if it has none to give.
     * NULL unless register values were asked for. */
    uint32_t (*read_register)(const struct ptxemu_event *event, uint32_t id, uint32_t lane, uint64_t value[2]);
    const void *host; /* ptxemu's own */
    uint32_t block[3];
    uint32_t warp;
    uint32_t pc;
    uint32_t present; /* the lanes that reached the instruction */
    uint32_t active;  /* those of them whose guard holds */
    uint32_t taken;
    uint32_t fallthrough;
    uint32_t address_count;
    uint32_t transfer_count;
    uint32_t size; /* bytes for each lane */
    uint32_t space;
    uint32_t access;
    uint32_t depth; /* of calls: 1 in the kernel */
    uint32_t paths;
    uint32_t split;
    uint32_t merged;
} ptxemu_event;

/* NULL for success, or a message, which stops the run. ptxemu copies it before that thread's next call. */
typedef const char *ptxemu_error;

/* Any function may be NULL. One state is never used by two threads at once, but it may move between them. */
typedef struct {
    uint32_t abi; /* PTXEMU_ABI */
    ptxemu_error (*create)(const char *arguments, void **state);
    ptxemu_error (*begin_launch)(void *state, const ptxemu_launch *launch, uint32_t *needs);
    /* *events starts with the bits of those of event and post_event that aren't NULL. */
    ptxemu_error (*subscribe)(void *state, const ptxemu_site *site, uint32_t *events);
    ptxemu_error (*begin_block)(void *state, const uint32_t block[3]);
    ptxemu_error (*event)(void *state, const ptxemu_event *event);
    ptxemu_error (*post_event)(void *state, const ptxemu_event *event);
    ptxemu_error (*end_block)(void *state, const uint32_t block[3]);
    ptxemu_error (*end_launch)(void *state);
    /* Makes a state for another thread, which gets the block and event calls only. If *fork is left NULL, or
     * there is no merge, the launch runs on one thread. */
    ptxemu_error (*fork)(void *state, void **fork);
    /* Takes in what a fork saw. The fork is destroyed next. */
    ptxemu_error (*merge)(void *state, void *fork);
    /* After the last launch. ptxemu prints *text, which it copies as it does an error. */
    ptxemu_error (*finish)(void *state, const char **text);
    /* The last call for every state and fork, after an error too. */
    void (*destroy)(void *state);
} ptxemu_plugin;

/* The one symbol that a plugin defines. What it points to must last as long as the library. */
PTXEMU_EXPORT const ptxemu_plugin *ptxemu_plugin_entry(void);

#ifdef __cplusplus
}
#endif

#endif
