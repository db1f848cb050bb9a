#include "vision/neural/lane.h"

#include <string.h>

extern const char cvcl_source_neural_paint[], cvcl_source_neural_decode[];

#define FIRST_ROOM 4096
#define MIN_FETCHED 64
/* Scratch memory for one run. A CPU gains only on small canvases, which stay in its cache. */
#define GPU_SCRATCH (1024 << 20)
#define CPU_SCRATCH (8 << 20)
#define MAX_DECODE_ARGS 20
#define PAINT_ARGS 8 /* before the further frames */

struct CvclLane {
  CvclBatch *batch;
  CvclNetModel *model;
  CvclModelLayout layout;
  CvclNet *net;
  CvclProgram *paint, *decode;
  CvclMem *pixels, *results;
  guint room, expected; /* hits: in the results, and for each sheet */
  guint n_cells, fetched; /* of the run */
};

void
cvcl_lane_free (CvclLane *self)
{
  if (!self)
    return;
  cvcl_net_free (self->net);
  cvcl_net_model_unref (self->model);
  cvcl_program_free (self->paint);
  cvcl_program_free (self->decode);
  cvcl_mem_unref (self->pixels);
  cvcl_mem_unref (self->results);
  cvcl_batch_free (self->batch);
  g_free (self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CvclLane, cvcl_lane_free)

CvclLane *
cvcl_lane_new (GstCvclContext *context, const gchar *path, CvclLayoutKind layout,
    CvclNetPrecision precision, GError **error)
{
  g_autoptr (CvclLane) self = g_new0 (CvclLane, 1);

  self->room = FIRST_ROOM;
  self->model = cvcl_net_model_load (path, error);
  self->batch = self->model ? cvcl_batch_new (context, error) : NULL;
  if (!self->batch)
    return NULL;

  /* These two are compiled while the network's own program is. */
  g_autoptr (CvclPrebuild) ends = cvcl_prebuild_new (context);
  cvcl_prebuild_order (ends, &self->paint, cvcl_source_neural_paint, NULL);
  cvcl_prebuild_order (ends, &self->decode, cvcl_source_neural_decode, NULL);
  cvcl_prebuild_hurry (ends);
  self->net =
      cvcl_layout_open (&self->layout, self->batch, self->model, path, layout, precision, error);
  return self->net && cvcl_prebuild_deliver (ends, error) && cvcl_batch_flush (self->batch, error)
      ? g_steal_pointer (&self)
      : NULL;
}

const CvclModelLayout *
cvcl_lane_get_layout (const CvclLane *self)
{
  return &self->layout;
}

const CvclNetModel *
cvcl_lane_get_model (const CvclLane *self)
{
  return self->model;
}

/* The network works in the queue of whoever runs it, which saves that stream a wait between its
 * upload and the first kernel. A second call undoes the first. */
static void
trade_queues (CvclLane *self, CvclBatch *batch)
{
  CvclBatch own = *self->batch;

  self->batch->queue = batch->queue;
  self->batch->profiling = batch->profiling;
  batch->queue = own.queue;
  batch->profiling = own.profiling;
}

static gsize
results_size (guint hits)
{
  return sizeof (NeuralTally) + hits * sizeof (NeuralHit);
}

static void
decode (CvclLane *self, CvclSheet **sheets, guint n_sheets)
{
  const NeuralCanvas *canvas = &sheets[0]->canvas;
  gfloat threshold = 1;
  CvclDecodeArgs room;

  if (!cvcl_batch_ok (self->batch))
    return;
  for (guint i = 0; i < n_sheets; i++)
    threshold = MIN (threshold, sheets[i]->threshold);

  CvclArg args[MAX_DECODE_ARGS] = { CVCL_INT (self->n_cells), CVCL_INT (canvas->width),
    CVCL_INT (canvas->height), CVCL_FLOAT (threshold), CVCL_MEM (self->results),
    CVCL_UINT (self->room) };
  cvcl_layout_get_args (&self->layout, self->net, &room, args + 6);
  cvcl_batch_run_args (self->batch, self->decode, self->layout.layout->kernel,
      CVCL_GRID_2D (self->n_cells, n_sheets, 64, 1), args);
  self->fetched = (guint) MIN ((guint64) n_sheets * (2 * self->expected + MIN_FETCHED), self->room);
  cvcl_batch_download (self->batch, self->results, results_size (self->fetched));
}

/* A kernel takes its arguments as bytes, so equal bytes give the same picture. */
static gboolean
same_argument (CvclArg a, CvclArg b)
{
  return memcmp (a.value, b.value, a.size) == 0;
}

static gboolean
can_share_launch (const CvclSheet *first, const CvclSheet *other)
{
  CvclMem *const *planes = other->color.mems;

  return planes[0] == planes[1] && planes[0] == planes[2] &&
      same_argument (CVCL_VALUE (first->canvas), CVCL_VALUE (other->canvas)) &&
      same_argument (CVCL_VALUE (first->color.layout), CVCL_VALUE (other->color.layout));
}

/* Paints the first sheets that one launch can take, from `item` on, and returns their number. */
static guint
paint (CvclLane *self, CvclSheet **sheets, guint n_sheets, guint item)
{
  const CvclSheet *first = sheets[0];
  CvclArg args[PAINT_ARGS + NEURAL_PAINTED] = { CVCL_COLOR_ARGS (first->color),
    CVCL_VALUE (first->canvas), CVCL_MEM (self->pixels), CVCL_INT (item),
    CVCL_MEM (self->results) };
  guint count = 1;

  while (count < MIN (n_sheets, NEURAL_PAINTED) && can_share_launch (first, sheets[count]))
    count++;
  for (guint i = 1; i < NEURAL_PAINTED; i++)
    args[PAINT_ARGS + i - 1] = CVCL_MEM (i < count ? sheets[i]->color.mems[0] : NULL);

  gsize rows = (gsize) count * first->canvas.height;
  cvcl_batch_run_args (self->batch, self->paint, "neural_paint",
      self->batch->device->gpu_shapes
          ? CVCL_GRID_2D (first->canvas.width / NEURAL_GPU_RUN, rows, 32, 4)
          : CVCL_GRID_2D (1, rows, 1, 1),
      args);
  return count;
}

static guint
start (CvclLane *self, CvclSheet **sheets, guint n_sheets)
{
  CvclBatch *batch = self->batch;
  gint width = sheets[0]->canvas.width, height = sheets[0]->canvas.height;
  gboolean gpu = batch->device->gpu_shapes;
  gsize canvas_size = (gsize) 4 * width * height;

  self->n_cells = cvcl_layout_prepare (&self->layout, self->net, width, height, &batch->error);
  if (self->n_cells == 0)
    return 1;

  guint64 scratch = gpu ? MIN (GPU_SCRATCH, batch->device->max_allocation / 2) : CPU_SCRATCH;
  n_sheets =
      (guint) CLAMP (scratch / (cvcl_net_get_item_bytes (self->net) + canvas_size), 1, n_sheets);
  cvcl_batch_reserve (
      batch, &self->pixels, CVCL_MEM_DEVICE, canvas_size << (g_bit_storage (2 * n_sheets - 1) - 1));
  cvcl_batch_reserve (batch, &self->results, CVCL_MEM_MIRRORED, results_size (self->room));
  for (guint i = 0; i < n_sheets;)
    i += paint (self, sheets + i, n_sheets - i, i);
  if (cvcl_batch_ok (batch))
    cvcl_net_run (self->net, self->pixels, n_sheets);
  decode (self, sheets, n_sheets);
  return n_sheets;
}

guint
cvcl_lane_start (CvclLane *self, CvclBatch *batch, CvclSheet **sheets, guint n_sheets)
{
  trade_queues (self, batch);
  /* The queue may hold an upload, which the wait must cover even if nothing more is queued. */
  self->batch->busy = TRUE;
  return start (self, sheets, n_sheets);
}

static guint
hit_count (const CvclLane *self)
{
  return ((const NeuralTally *) self->results->host)->count;
}

/* A list that turns out too short is grown, and the decoding redone. */
static gboolean
fetch_hits (CvclLane *self, CvclSheet **sheets, guint n_sheets, GError **error)
{
  CvclBatch *batch = self->batch;

  while (cvcl_batch_wait (batch) && hit_count (self) > self->room) {
    self->room = 1U << g_bit_storage (hit_count (self));
    cvcl_batch_reserve (batch, &self->results, CVCL_MEM_MIRRORED, results_size (self->room));
    cvcl_batch_zero (batch, self->results, 0, sizeof (NeuralTally));
    decode (self, sheets, n_sheets);
  }
  if (cvcl_batch_ok (batch) && hit_count (self) > self->fetched)
    cvcl_batch_download (batch, self->results, results_size (hit_count (self)));
  if (!cvcl_batch_flush (batch, error))
    return FALSE;

  const NeuralHit *hits = (const NeuralHit *) ((const NeuralTally *) self->results->host + 1);
  self->expected = hit_count (self) / n_sheets;
  for (guint i = 0; i < hit_count (self); i++)
    if (hits[i].score >= sheets[hits[i].item]->threshold)
      g_array_append_vals (sheets[hits[i].item]->hits, &hits[i], 1);
  return TRUE;
}

void
cvcl_lane_finish (CvclLane *self, CvclBatch *batch, CvclSheet **sheets, guint n_sheets)
{
  /* Company must not cost a stream its frame, so after a failure each sheet is tried alone. */
  if (!fetch_hits (self, sheets, n_sheets, n_sheets == 1 ? &sheets[0]->error : NULL) &&
      n_sheets > 1)
    for (guint i = 0; i < n_sheets; i++)
      fetch_hits (self, &sheets[i], start (self, &sheets[i], 1), &sheets[i]->error);
  trade_queues (self, batch);
}
