/* NVIDIA's exchanges between the 32 lanes of a warp, which its OpenCL offers only as inline PTX.
 * They exist where HAS_WARP is 1. All 32 lanes must make each call together. */

#include "kernels/common/device.h"

#define WARP 32
#define HAS_WARP (CVCL_PTX >= 30)

#if HAS_WARP

#define DEFINE_SHUFFLE(name, mode, clamp) \
  INLINE uint name (uint value, uint lanes) \
  { \
    uint result; \
    __asm__ volatile("shfl.sync." mode ".b32 %0, %1, %2, " clamp ", 0xffffffff;" \
                     : "=r"(result) \
                     : "r"(value), "r"(lanes)); \
    return result; \
  }

/* The value of lane `lanes`, of own lane ^ lanes, and of own lane - lanes. A lane whose source lies
 * outside the warp gets its own value. */
DEFINE_SHUFFLE (warp_from, "idx", "31")
DEFINE_SHUFFLE (warp_xor, "bfly", "31")
DEFINE_SHUFFLE (warp_up, "up", "0")

#endif
