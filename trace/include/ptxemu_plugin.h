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

/* The version of this file. A plugin that was built with it works in later releases of ptxemu too, and an earlier
 * release refuses it. For that, a new version only ever adds:
 *  - fields at the end of ptxemu_plugin, which are read only if its abi has them;
 *  - fields at the end of ptxemu_launch, ptxemu_event and ptxemu_record, which never come in arrays;
 *  - values to the enumerations, and kinds of site. Pass over those that you don't know.
 */
#define PTXEMU_ABI 2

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

/* The kinds of record. */
enum { PTXEMU_LAUNCH = 1, PTXEMU_COPY, PTXEMU_MEMSET, PTXEMU_MARKER, PTXEMU_NAME };
/* Their subkinds: of a copy, of a marker (CUPTI's flags) and of a name. */
enum { PTXEMU_HOST_TO_HOST = 1, PTXEMU_HOST_TO_DEVICE, PTXEMU_DEVICE_TO_HOST, PTXEMU_DEVICE_TO_DEVICE };
enum { PTXEMU_MARKER_INSTANT = 1, PTXEMU_MARKER_START = 2, PTXEMU_MARKER_END = 4 };
enum { PTXEMU_NAMED_OBJECT = 1, PTXEMU_NAMED_EVENT, PTXEMU_NAMED_CATEGORY, PTXEMU_NAMED_RESOURCE,
       PTXEMU_NAMED_DESTROYED_RESOURCE };
/* The kinds of object, numbered as CUPTI's. */
enum { PTXEMU_OBJECT_UNKNOWN, PTXEMU_OBJECT_PROCESS, PTXEMU_OBJECT_THREAD, PTXEMU_OBJECT_DEVICE,
       PTXEMU_OBJECT_CONTEXT, PTXEMU_OBJECT_STREAM };
enum { PTXEMU_STYLE_MARK = 1, PTXEMU_STYLE_PUSH, PTXEMU_STYLE_START };

/* An NVTX mark or range. */
typedef struct {
    const char *message;
    const char *domain;        /* NULL for the default one */
    const char *category_name; /* NULL if it has none */
    uint64_t id;               /* unique in the process */
    uint64_t payload;          /* its bits; those of a 32-bit type are the lower half */
    uint32_t payload_type;     /* an NVTX_PAYLOAD_TYPE_, or 0 */
    uint32_t style;
    uint32_t category;
    uint32_t has_color;
    uint32_t color; /* 0xAARRGGBB */
} ptxemu_annotation;

/* Who asked for a launch, a copy or a memset. All times are nanoseconds since 1970. */
typedef struct {
    const ptxemu_annotation *ranges; /* those that were open then, the oldest first */
    uint64_t time;
    uint32_t range_count;
    uint32_t process;
    uint32_t thread;
    uint32_t context;
    uint32_t stream;
    uint32_t blocking; /* 1 if the thread waits for the work to end */
} ptxemu_caller;

/* Something that the program did. What doesn't apply to its kind is 0 or NULL. Skip a kind that you don't know. */
typedef struct {
    uint32_t kind;
    uint32_t object_kind;
    uint32_t object_id[3]; /* process and thread, or device, context and stream */
    uint32_t process;
    uint64_t start;
    uint64_t end;                 /* the same as start for a marker or a name */
    ptxemu_caller caller;         /* of a launch, a copy or a memset */
    ptxemu_annotation annotation; /* of a marker */
    const char *name;             /* a launch's kernel, mangled, or the name that was given */
    const char *domain;           /* of a named category or resource */
    uint64_t id;                  /* of a launch's grid, or of a named event, category or resource */
    uint64_t parent_grid_id;
    uint64_t warp_instructions;
    uint64_t thread_instructions;
    uint64_t bytes; /* of a copy or a memset */
    uint64_t value; /* a memset's, or a resource's identifier */
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t subkind;
    int32_t identifier_type; /* a resource's NVTX_RESOURCE_TYPE_ */
} ptxemu_record;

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
    uint64_t grid_id;
    uint64_t parent_grid_id; /* 0 if the host launched it */
    ptxemu_caller caller;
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
    /* Between launches, and never for a fork. */
    ptxemu_error (*record)(void *state, const ptxemu_record *record);
} ptxemu_plugin;

/* The one symbol that a plugin defines. What it points to must last as long as the library. */
PTXEMU_EXPORT const ptxemu_plugin *ptxemu_plugin_entry(void);

#ifdef __cplusplus
}
#endif

#endif
