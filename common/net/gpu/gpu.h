/* The GPU shape. A step runs in one of three ways, which choose.c decides:
 *
 *   fused.c      chains, in local memory: tiles.c and jobs.c cut them, and weights.c packs them
 *   layers.c     one layer at a time: describe.c makes their jobs, and filters.c packs them
 *   attention.c
 *
 * The headers in kernels/net/gpu describe their tables. */
#pragma once

#include "kernels/net/gpu/layer-types.h"
#include "net/graph/graph.h"

CvclNetBackend *cvcl_net_gpu_new (CvclNetPrograms *programs, CvclNetPrecision precision);

typedef struct {
  CvclNetBackend parent;
  CvclBatch *batch;
  gboolean halves, mma, relay;
  gboolean hopper; /* its own instructions and local memory are worth a try */
  gint tile_bytes, tile_chunks; /* of a chain, in local memory */
  gint compute_units;
  gboolean heavy; /* most of the network's work is in layers too wide for chains */
  gboolean has_layers, loose; /* some plan has a single layer, or a loose one */

  CvclNetPrograms *programs;
  CvclProgram *narrow, *wide; /* of the layers; the second is NULL until a launch needs it */
  CvclMem *counters; /* of a relay */
  guint failures; /* the batch's, when those were last cleared */
} CvclNetGpu;

/* Packs and runs consecutive steps. */
typedef struct {
  gpointer (*pack) (CvclNetGpu *gpu, const CvclNetStep *steps, guint n_steps);
  void (*run) (CvclNetGpu *gpu, gpointer packed, const CvclNetMemory *memory);
  GDestroyNotify free_packed;
} CvclNetWay;

extern const CvclNetWay cvcl_net_gpu_fused, cvcl_net_gpu_layers, cvcl_net_gpu_attention;

void cvcl_net_gpu_upload (CvclNetGpu *self, CvclMem **mem, gconstpointer data, gsize bytes);
CvclMem *cvcl_net_gpu_get_counters (CvclNetGpu *self, guint n_levels, guint n_items);

/* ---- Programs, as net/graph/programs.h has them ---- */

CvclProgram **cvcl_net_gpu_order_chains (CvclNetGpu *gpu);
CvclProgram **cvcl_net_gpu_order_attention (CvclNetGpu *gpu, const CvclNetStep *step);
void cvcl_net_gpu_expect_layers (CvclNetGpu *gpu, gboolean wide);
/* The program of the narrow tiles, or, given that, the wide tile's. */
CvclProgram *cvcl_net_gpu_get_layers (CvclNetGpu *gpu, CvclProgram *narrow);

/* ---- Choices ---- */

void cvcl_net_gpu_survey (CvclNetBackend *backend, const CvclNetGraph *graph);
gboolean cvcl_net_gpu_takes (const CvclNetBackend *backend, const CvclNetStep *step);
/* Of a step that was taken and scheduled. */
const CvclNetWay *cvcl_net_gpu_choose_way (const CvclNetGpu *gpu, const CvclNetStep *step);
/* The tiles that finish the jobs of `n_items` soonest. Their places in launches are left open. */
void cvcl_net_gpu_choose_cuts (
    const CvclNetGpu *gpu, const CvclLayerJob *jobs, guint n, guint n_items, CvclLayerCut *cuts);

/* ---- Single layers ---- */

/* All but where its weights lie. */
CvclLayerJob cvcl_net_gpu_describe_layer (const CvclNetGpu *gpu, const CvclNetStep *chain);
/* Appends to an array of 32-bit words, and completes the job. */
void cvcl_net_gpu_pack_filters (
    const CvclNetGpu *gpu, const CvclNetLayer *layer, CvclLayerJob *job, GArray *words);

/* As cvcl_net_gpu_layers does, or one step with a `forced` cut and a program on trial. */
gpointer cvcl_net_gpu_pack_layers (CvclNetGpu *gpu, const CvclNetStep *steps, guint n_steps,
    const CvclLayerCut *forced, CvclProgram *program);
gboolean cvcl_net_gpu_passes_trial (CvclNetGpu *gpu, CvclProgram *program, CvclProgram *others);

/* ---- Chains ---- */

/* Where a layer's records lie among the weights, in uint4. */
typedef struct {
  gint start, length;
} CvclNetRecords;

/* Whether the chain's first layer reads pictures two pixels at a time. */
gboolean cvcl_net_gpu_reads_pairs (const CvclNetStep *chain);
/* The horizontal window of that layer, counted in pairs. */
CvclNetWindow cvcl_net_gpu_pair_window (CvclNetWindow x);

CvclTileKind cvcl_net_gpu_stage_kind (const CvclNetGpu *gpu, const CvclNetLayer *layer);
/* Of a dense layer. The taps added read the window's start, times zero. */
gint cvcl_net_gpu_pad_taps (const CvclNetGpu *gpu, gint n_taps);

/* Whether it fits in local memory, without repeating too much work. */
gboolean cvcl_net_gpu_can_fuse (const CvclNetGpu *gpu, const CvclNetStep *chain);

/* Chooses the tiles that finish `n_items` soonest. The job's place among others is left open. */
void cvcl_net_gpu_make_job (const CvclNetGpu *gpu, const CvclNetStep *chain,
    const CvclNetRecords *records, guint n_items, CvclTileJob *job);

/* Appends to an array of 32-bit words. */
CvclNetRecords cvcl_net_gpu_pack_weights (
    const CvclNetGpu *gpu, const CvclNetStep *chain, guint index, GArray *words);
