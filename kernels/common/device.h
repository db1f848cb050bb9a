/* What every program may assume about its device. The host defines:
 *
 *   CVCL_GPU  1 for kernels shaped for GPUs, 0 for kernels shaped for CPUs
 *   CVCL_PTX  the compute capability (90 for 9.0) where inline PTX may be used, else 0
 *
 * Portable kernels use at most 256 items a group and 32 KB of local memory. They copy no struct in
 * an unrolled loop, which rusticl 25 compiles wrongly. */

#define GROUP_SIZE(x, y) __attribute__ ((reqd_work_group_size (x, y, 1)))

/* Helpers must be inlined for a CPU compiler to vectorise across them. */
#define INLINE static inline __attribute__ ((always_inline))
