/* What the files of the CPU's backend share. */
#pragma once

#include "kernels/net/cpu-job.h"
#include "net/plan.h"

/* The layers of a chain by their part in a job; NULL where there is none. */
typedef struct {
  const CvclNetLayer *repeat, *before, *dense, *filter, *pool, *add;
} CvclNetStages;

/* FALSE if the chain is not one that the kernel runs. */
gboolean cvcl_net_cpu_find_stages (const CvclNetStep *chain, CvclNetStages *stages);

/* The job of such a chain, not yet tiled. Appends its weights to an array of floats. */
CpuJob cvcl_net_cpu_pack (const CvclNetStep *chain, GArray *weights);

/* Chooses the tiles of a job that is to keep `n_cores` busy. */
void cvcl_net_cpu_tile (CpuJob *job, guint n_cores);
