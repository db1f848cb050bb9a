/* The tuned kernels of one shape of device. A backend belongs to one CvclNet. */
#pragma once

#include "net/graph/programs.h"
#include "net/graph/step.h"

/* Where one run's items lie: item n starts n * stride bytes into each block. */
typedef struct {
  CvclMem *scratch, *input;
  gsize scratch_stride, input_stride;
  gfloat scale; /* of CVCL_NET_BYTE */
  guint n_items;
} CvclNetMemory;

typedef struct CvclNetBackend CvclNetBackend;
typedef struct CvclNetGraph CvclNetGraph;

/* Errors go to the backend's batch. */
struct CvclNetBackend {
  gboolean halves; /* what chains read may be CVCL_NET_HALF */

  /* Whether it runs this step. A chain's N is 1. This steers fusion: two chains are joined, first
   * to last, only if the result is taken. So take each beginning of a chain that you want, down to
   * its first layer. The answer may depend on the layers and on the input's place, but not on
   * offsets, strides or types, which change later. */
  gboolean (*takes) (const CvclNetBackend *self, const CvclNetStep *chain);

  /* Makes ready a run of taken chains, in order of level, at one shape: packs and uploads their
   * weights, and orders programs, which must not depend on heights and widths. The steps and their
   * weights are gone afterwards. May return NULL after an error. */
  gpointer (*pack) (CvclNetBackend *self, const CvclNetStep *chains, guint n_chains);
  void (*run) (CvclNetBackend *self, gpointer packed, const CvclNetMemory *memory);
  GDestroyNotify free_packed; /* called once the batch has been waited for */

  void (*free) (CvclNetBackend *self);

  gboolean spares_products; /* fewer multiplications are worth one more step */

  /* Optional: sees each graph before it is asked about the steps. */
  void (*survey) (CvclNetBackend *self, const CvclNetGraph *graph);
  /* Optional: sees all the steps before the first `pack`, to start its longest programs. */
  void (*foresee) (CvclNetBackend *self, const CvclNetStep *steps, guint n_steps);
  /* Optional: follows the last, once the programs are delivered. */
  void (*ready) (CvclNetBackend *self);
};
