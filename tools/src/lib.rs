//! Run, trace and profile CUDA kernels on a CPU.
