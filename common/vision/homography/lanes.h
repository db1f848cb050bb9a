/* Four links at once, for the two loops in which the host spends most of a fit. */
#pragma once

#include <glib.h>

#define CVCL_LANES 4

typedef gdouble CvclLanes __attribute__ ((vector_size (CVCL_LANES * sizeof (gdouble))));
typedef gint64 CvclLaneMask __attribute__ ((vector_size (CVCL_LANES * sizeof (gint64))));
typedef gfloat CvclFloatLanes __attribute__ ((vector_size (CVCL_LANES * sizeof (gfloat))));

/* One float field of four structs. */
#define CVCL_GATHER(structs, field) \
  __builtin_convertvector((CvclFloatLanes){ (structs)[0].field, (structs)[1].field, \
                              (structs)[2].field, (structs)[3].field }, \
      CvclLanes)

#define CVCL_SUM(lanes) (((lanes)[0] + (lanes)[1]) + ((lanes)[2] + (lanes)[3]))

/* Compiles a function for AVX as well, which gives the same bits. The loader chooses before a
 * thread sanitizer has started. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
    !defined(__SANITIZE_THREAD__)
#define CVCL_WIDE __attribute__ ((target_clones ("avx", "default")))
#else
#define CVCL_WIDE
#endif
