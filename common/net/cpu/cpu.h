/* What the files of the CPU's backend share. */
#pragma once

#include "kernels/net/cpu/job.h"
#include "net/graph/backend.h"

CvclNetBackend *cvcl_net_cpu_new (CvclNetPrograms *programs, CvclNetPrecision precision);

/* Whether the kernel runs this chain as one job. */
gboolean cvcl_net_cpu_takes (const CvclNetStep *chain);

/* The job of such a chain, not yet tiled. Appends its weights to an array of floats, which must
 * clear new elements. */
CpuJob cvcl_net_cpu_pack (const CvclNetStep *chain, GArray *weights);

/* What one tile takes, roughly in time and exactly in a worker's memory. */
typedef struct {
  gdouble cycles;
  gsize vectors;
} CvclNetTileCost;

/* Chooses the tiles of a job that is to keep `n_cores` busy, and lays out a worker's memory. */
CvclNetTileCost cvcl_net_cpu_tile (CpuJob *job, guint n_cores);

/* Likewise for a dense layer on its own. */
CvclNetTileCost cvcl_net_cpu_tile_lone (CpuJob *job, guint n_cores);

/* The same three for a product of computed matrices, or attention. */
gboolean cvcl_net_cpu_takes_product (const CvclNetStep *step);
CpuJob cvcl_net_cpu_pack_product (const CvclNetStep *step);
CvclNetTileCost cvcl_net_cpu_tile_product (CpuJob *job, guint n_cores);

/* A step is one job, unless it is a grouped convolution, and perhaps a sum. Each part of that gets
 * new `weights` to free, unless that is NULL. */
guint cvcl_net_cpu_count_parts (const CvclNetStep *step);
CvclNetStep cvcl_net_cpu_get_part (const CvclNetStep *step, guint index, gfloat **weights);

/* Whether it may get one of Winograd's forms, at some height and width. */
gboolean cvcl_net_cpu_suits_winograd (const CvclNetLayer *layer);

/* The form that a dense layer is quickest in. Forms round differently, so only its shape counts. */
CpuForm cvcl_net_cpu_choose_form (const CvclNetLayer *layer);

/* Appends the layer's weights for the job's form, one of Winograd's, and points the job at them. */
void cvcl_net_cpu_pack_winograd (const CvclNetLayer *layer, CpuJob *job, GArray *weights);

/* The length of each of `parts` nearly equal parts, in whole units. */
static inline gint
cvcl_net_cpu_part (gint whole, gint parts, gint unit)
{
  return CVCL_DIV_UP (whole, parts * unit) * unit;
}
