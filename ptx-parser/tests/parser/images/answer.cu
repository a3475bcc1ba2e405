// The images beside this file were made from it by nvcc 13.0:
//   zstd.fatbin     -fatbin -arch=sm_90a
//   lz4.fatbin      -fatbin --compress-mode=speed -gencode arch=compute_75,code=compute_75
//                   -gencode arch=compute_80,code=compute_80 -gencode arch=compute_100,code=compute_100
//   newer.fatbin    -fatbin --compress-mode=none -gencode arch=compute_120,code=compute_120
//                   -gencode arch=compute_100,code=compute_100
//   machine.fatbin  -fatbin -Xfatbin -compress-all -gencode arch=compute_90,code=sm_90
//   lines.fatbin    the same, with -lineinfo
//   lto.fatbin      -fatbin -rdc=true -gencode arch=compute_90,code=lto_90
//   lines.cubin     -cubin -arch=sm_90 -lineinfo
//   separate.a      -lib -rdc=true -arch=sm_90
extern "C" __global__ void answer(int *out) { *out = 42; }
