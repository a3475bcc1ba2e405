/* The program that the capture and the files named program-* are of. It runs `fill` and `stop` of tests/cli/nvtx. */
int main() {
    void *event, *kernel, *arguments[] = {&buffer};
    long domain = create_domain("io"), host;
    start_cuda();
    OK(cuEventCreate(&event, 0));
    NVTX(CUDA, 5, stream, "queue"), NVTX(CUDA, 7, event, "ready");
    create_resource(domain, RESOURCE(0x10001, 64, "table"));
    NVTX(CORE2, 8, domain, 3, "files");
    domain_mark(domain, EVENT("opened", .category = 3, .color_type = 1, .color = 0xff2080c0, .payload_type = 3, .payload.f64 = 0.5));
    long job = start("job");
    OK(cuMemsetD32_v2(buffer, 9, 64));
    launch("fill");
    OK(cuMemcpyDtoH_v2(&host, buffer, 8));
    end(job), push("unfinished");
    OK(cuModuleGetFunction(&kernel, module, "stop"));
    cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL), cuCtxSynchronize();
}
