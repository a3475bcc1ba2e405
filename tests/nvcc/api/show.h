// What the API programs share. Each line of their output is a call, its error code and the values that it gave.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef SECTION_SECONDS
#define SECTION_SECONDS 300
#endif

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

#ifdef __cplusplus
template <class... T> static void print_numbers(T... numbers) { ((void)printf(" %lld", (long long)numbers), ...); }
#else
#define print_numbers(...) do { long long numbers_[] = {0, __VA_ARGS__}; \
    for (int i_ = 1; i_ < COUNT(numbers_); i_++) printf(" %lld", numbers_[i_]); } while (0)
#endif

// A call that must succeed. It prints nothing when it does.
#define OK(call) do { int code_ = (call); if (code_) printf("FAILED %s: %d\n", #call, code_); } while (0)

// A call and its code; then, if it succeeded, the values that follow.
#define SHOW(call, ...) do { int code_ = (call); printf("%s: %d", #call, code_); \
    if (!code_ && *#__VA_ARGS__) { printf(" ->"); print_numbers(__VA_ARGS__); } puts(""); } while (0)

#define VALUES(...) do { printf("%s =", #__VA_ARGS__); print_numbers(__VA_ARGS__); puts(""); } while (0)

// Runs `statement` in a process of its own, so that no section inherits another's state.
#define SECTION(statement) do { int status_; printf("# %s\n", #statement); fflush(stdout); \
    if (!fork()) { setvbuf(stdout, NULL, _IOLBF, 0); alarm(SECTION_SECONDS); statement; exit(0); } \
    wait(&status_); if (status_) printf("ENDED with status %d\n", status_); } while (0)
