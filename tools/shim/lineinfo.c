/* Preloaded, it adds -lineinfo to a program's calls of NVRTC and nvJitLink, so that their cubins keep the PTX. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#define NVRTC_INTERNAL_ERROR 11
#define NVJITLINK_INTERNAL_ERROR 6

/* Both functions take a handle or a place for one, and a list of options. */
typedef int Function(void *handle, int count, const char *const *options);

struct search {
    const char *library;
    char path[4096];
};

static int note_path(struct dl_phdr_info *loaded, size_t size, void *data) {
    struct search *search = data;
    const char *slash = strrchr(loaded->dlpi_name, '/');
    (void)size;
    if (!slash || strncmp(slash + 1, search->library, strlen(search->library))) return 0;
    /* NVRTC's own helper is libnvrtc-builtins. */
    if (strstr(slash, "-builtins")) return 0;
    snprintf(search->path, sizeof search->path, "%s", loaded->dlpi_name);
    return 1;
}

/* Looks in a file that is loaded, and in those that it needs. */
static Function *find_in(const char *path, const char *name) {
    void *file = *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    Function *found = file ? (Function *)dlsym(file, name) : NULL;
    if (file) dlclose(file);
    /* A search from the program itself comes to our own function first. */
    return found == (Function *)dlsym(RTLD_DEFAULT, name) ? NULL : found;
}

/* The function that the caller would have got without us. Python opens libraries privately, out of RTLD_NEXT's reach. */
static Function *find(const char *library, const char *name, void *caller) {
    Function *found = (Function *)dlsym(RTLD_NEXT, name);
    struct search search = {library, ""};
    Dl_info from;
    if (!found && dladdr(caller, &from)) found = find_in(from.dli_fname, name);
    if (!found && dl_iterate_phdr(note_path, &search)) found = find_in(search.path, name);
    if (!found) fprintf(stderr, "ptxemu: %s was called, but %s isn't loaded\n", name, library);
    return found;
}

/* Only a real architecture gives a cubin, and debug information holds the PTX already. */
static int needs_lineinfo(int count, const char *const *options) {
    static const char *const enough[] = {"-lineinfo", "--generate-line-info", "-G", "--device-debug", "-g"};
    int makes_cubin = 0;
    for (int nth = 0; options && nth < count; nth++) {
        if (!options[nth]) return 0;
        for (size_t each = 0; each < sizeof enough / sizeof *enough; each++)
            if (!strcmp(options[nth], enough[each])) return 0;
        makes_cubin |= strstr(options[nth], "sm_") != NULL;
    }
    return makes_cubin;
}

static int call(Function *function, void *handle, int count, const char *const *options) {
    if (!needs_lineinfo(count, options)) return function(handle, count, options);
    const char *more[count + 1];
    memcpy(more, options, count * sizeof *more);
    more[count] = "-lineinfo";
    return function(handle, count + 1, more);
}

#define WRAP(library, name, error)                                              \
    int name(void *handle, int count, const char *const *options) {             \
        Function *function = find(library, #name, __builtin_return_address(0)); \
        return function ? call(function, handle, count, options) : error;       \
    }
#define WRAP_LINKER(name) WRAP("libnvJitLink", name, NVJITLINK_INTERNAL_ERROR)

WRAP("libnvrtc", nvrtcCompileProgram, NVRTC_INTERNAL_ERROR)
WRAP_LINKER(nvJitLinkCreate)

/* nvJitLink.h calls the function by a name with the toolkit's version. */
#define WRAP_VERSION(major, minor) WRAP_LINKER(__nvJitLinkCreate_##major##_##minor)
#define WRAP_VERSIONS(major)                                                                                           \
    WRAP_VERSION(major, 0) WRAP_VERSION(major, 1) WRAP_VERSION(major, 2) WRAP_VERSION(major, 3) WRAP_VERSION(major, 4) \
    WRAP_VERSION(major, 5) WRAP_VERSION(major, 6) WRAP_VERSION(major, 7) WRAP_VERSION(major, 8) WRAP_VERSION(major, 9)
WRAP_VERSIONS(12)
WRAP_VERSIONS(13)
