//! Work that runs while the host goes on.

use crate::{Finished, Project};

const PRELUDE: &str = r#"
    #include <fenv.h>
    #include <pthread.h>
    int cuMemAllocHost_v2(void *to, size_t size), cuMemAllocManaged(void *to, size_t size, unsigned flags);
    int cuStreamCreate(void **to, unsigned flags), cuStreamQuery(void *stream), cuStreamSynchronize(void *stream);
    int cuLaunchHostFunc(void *stream, void (*function)(void *), void *argument);
    int cuMemcpyHtoDAsync_v2(uint64_t to, const void *from, size_t size, void *stream);
    int cuCtxGetCurrent(void **to);

    void *module, *context;
    volatile unsigned *words;

    void begin(void) {
        module = start("streams.ptx");
        CHECK(cuCtxGetCurrent(&context));
        CHECK(cuMemAllocHost_v2(&words, 8));
        words[0] = words[1] = 0;
    }
    void *stream(unsigned non_blocking) {
        void *made;
        CHECK(cuStreamCreate(&made, non_blocking));
        return made;
    }
    void queue(void *stream, const char *name, unsigned blocks, const volatile void *pointer, unsigned number) {
        void *function, *arguments[] = {&pointer, &number};
        CHECK(cuModuleGetFunction(&function, module, name));
        CHECK(cuLaunchKernel(function, blocks, 1, 1, 1, 1, 1, 0, stream, arguments, NULL));
    }
    void until_released(void *unused) { while (!words[0]) usleep(100); }
"#;

#[track_caller]
fn run(options: &str, helpers: &str, body: &str) -> Finished {
    let project = Project::new();
    project.write("streams.ptx", include_str!("streams.ptx"));
    let source = format!("{PRELUDE}\n{helpers}\nint main(void) {{ begin();\n{body}\n}}");
    project.build("main", &source, "-lcuda -lm -pthread");
    project.run(&format!("exec {options} ./main"), 0)
}

#[test]
fn a_kernel_runs_with_no_further_call_and_can_wait_for_the_host() {
    let body = r#"
        queue(NULL, "await", 1, words, 0);
        usleep(300000);
        printf("%d ", cuStreamQuery(NULL));
        words[0] = 7;
        while (!words[1]) usleep(100);
        printf("%u %d", words[1], cuCtxSynchronize());"#;
    assert_eq!(run("", "", body).stdout, "600 7 0");
}

#[test]
fn allocations_and_copies_pass_a_kernel_that_waits_for_them() {
    let body = r#"
        unsigned host[2] = {0, 0};
        uint64_t flag = allocate(8);
        CHECK(cuMemcpyHtoD_v2(flag, host, 8));
        queue(stream(1), "await", 1, (void *)flag, 0);
        usleep(50000);
        uint64_t later = allocate(4);
        host[0] = 5;
        CHECK(cuMemcpyHtoD_v2(later, host, 4));
        CHECK(cuMemcpyHtoD_v2(flag, host, 4));
        queue(NULL, "append", 1, (void *)later, 6);
        CHECK(cuCtxSynchronize());
        CHECK(cuMemcpyDtoH_v2(host, later, 4));
        CHECK(cuMemcpyDtoH_v2(host + 1, flag + 4, 4));
        printf("%u %u", host[0], host[1]);"#;
    assert_eq!(run("--check init", "", body).stdout, "56 5");
}

#[test]
fn a_kernel_that_nobody_will_release_is_a_deadlock() {
    let done = run("", "", r#"queue(NULL, "await", 1, words, 0); printf("%d", cuCtxSynchronize());"#);
    assert_eq!(done.says("deadlock").stdout, "719");
}

#[test]
fn a_callback_holds_back_the_streams_that_follow_it_and_no_other() {
    let body = r#"
        void *held = stream(0), *free = stream(1);
        CHECK(cuLaunchHostFunc(held, until_released, NULL));
        queue(held, "append", 1, words + 1, 2);
        queue(NULL, "append", 1, words + 1, 3);
        queue(stream(0), "append", 1, words + 1, 4);
        queue(free, "append", 1, words + 1, 1);
        CHECK(cuStreamSynchronize(free));
        printf("%u ", words[1]);
        words[0] = 1;
        CHECK(cuCtxSynchronize());
        printf("%u", words[1]);"#;
    assert_eq!(run("", "", body).stdout, "1 1234");
}

#[test]
fn a_queued_copy_takes_ordinary_memory_as_it_was_at_the_call() {
    let body = r#"
        unsigned value = 41;
        uint64_t word = allocate(4);
        CHECK(cuLaunchHostFunc(NULL, until_released, NULL));
        CHECK(cuMemcpyHtoDAsync_v2(word, &value, 4, NULL));
        value = words[0] = 1;
        CHECK(cuMemcpyDtoH_v2(&value, word, 4));
        printf("%u", value);"#;
    assert_eq!(run("", "", body).stdout, "41");
}

#[test]
fn host_threads_lose_no_launch_even_when_their_queues_are_full() {
    let worker = r#"
        void *work(void *shared) {
            CHECK(cuCtxSetCurrent(context));
            void *own = shared ? NULL : stream(0);
            for (int nth = 0; nth < 5000; nth++) {
                queue(own, "count", 1, words + 1, 0);
                if (!shared && nth % 100 == 0) CHECK(cuStreamSynchronize(own));
            }
            return NULL;
        }"#;
    let body = r#"
        pthread_t threads[3];
        CHECK(cuLaunchHostFunc(NULL, until_released, NULL));
        for (long nth = 0; nth < 3; nth++) pthread_create(threads + nth, NULL, work, (void *)nth);
        usleep(300000);
        words[0] = 1;
        for (int nth = 0; nth < 3; nth++) pthread_join(threads[nth], NULL);
        CHECK(cuCtxSynchronize());
        printf("%u", words[1]);"#;
    assert_eq!(run("", worker, body).stdout, "15000");
}

#[test]
fn atomics_on_managed_memory_are_atomic_with_the_hosts() {
    let body = r#"
        unsigned *total, own = 0;
        CHECK(cuMemAllocManaged(&total, 4, 1));
        *total = 0;
        queue(NULL, "count", 20000, total, 0);
        for (; cuStreamQuery(NULL); own += 100)
            for (int nth = 0; nth < 100; nth++) __atomic_fetch_add(total, 1, __ATOMIC_RELAXED);
        printf("%u", *total - own);"#;
    assert_eq!(run("--threads 1", "", body).stdout, "20000");
}

#[test]
fn the_programs_rounding_mode_reaches_no_kernel_and_is_kept() {
    let body = r#"
        words[0] = words[1] = 0x3f800001;
        fesetround(FE_UPWARD);
        queue(NULL, "multiply", 1, words, 0);
        CHECK(cuCtxSynchronize());
        printf("%x %d", words[0], fegetround() == FE_UPWARD);"#;
    assert_eq!(run("", "", body).stdout, "3f800002 1");
}

#[test]
fn what_a_kernel_prints_comes_out_at_the_synchronisation() {
    let body = r#"
        queue(NULL, "greet", 1, NULL, 0);
        usleep(100000);
        puts("before");
        CHECK(cuCtxSynchronize());
        puts("after");
        queue(NULL, "greet", 1, NULL, 0);"#;
    assert_eq!(run("", "", body).stdout, "before\ndevice\nafter\ndevice\n");
}

#[test]
fn a_forked_child_is_told_that_it_has_no_device() {
    let body = r#"
        queue(NULL, "count", 1, words, 0);
        if (fork() == 0) printf("%d ", cuCtxSynchronize()), exit(0);
        wait(NULL);
        printf("%d", cuCtxSynchronize());"#;
    assert_eq!(run("", "", body).says("forked").stdout, "3 0");
}
