#include "infer/runner.h"

#include "infer/input/painter.h"
#include "infer/layout.h"
#include "infer/probe.h"

/* Scratch memory for one run. A CPU gains only on small canvases, which stay in its cache. */
#define GPU_SCRATCH (1024 << 20)
#define CPU_SCRATCH (8 << 20)

struct CvclRunner {
  CvclBatch *batch;
  CvclModel *model;
  CvclPainter *painter;
  CvclNet *net;
  CvclNetPrecision precision;
  gpointer reader;
  CvclNetOutput *outputs;
  gint width, height; /* that the network is prepared for, or 0 */
};

/* Frees what depends on the model's head and recipe. */
static void
dismantle (CvclRunner *self)
{
  g_clear_pointer (&self->net, cvcl_net_free);
  g_clear_pointer (&self->painter, cvcl_painter_free);
  if (self->reader)
    self->model->head->reader->free (g_steal_pointer (&self->reader));
  self->width = 0;
}

void
cvcl_runner_free (CvclRunner *self)
{
  if (!self)
    return;
  dismantle (self);
  cvcl_model_free (self->model);
  cvcl_batch_free (self->batch);
  g_free (self->outputs);
  g_free (self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CvclRunner, cvcl_runner_free)

static CvclOutputs
list_outputs (CvclRunner *self, gint width, gint height)
{
  guint count = cvcl_net_model_get_n_outputs (self->model->file);

  for (guint i = 0; i < count; i++)
    self->outputs[i] = cvcl_net_get_output (self->net, i);
  return (CvclOutputs){ self->model->file, width, height, count, self->outputs };
}

static gboolean
prepare (CvclRunner *self, gint width, gint height, CvclPrebuild *ends, GError **error)
{
  CvclNetShape shape = cvcl_model_get_shape (self->model, width, height);

  if (width == self->width && height == self->height)
    return TRUE;
  self->width = 0;
  if (!cvcl_net_prepare_beside (self->net, &shape, ends, error))
    return FALSE;

  CvclOutputs outputs = list_outputs (self, width, height);
  if (!cvcl_model_check_outputs (self->model, &outputs, error))
    return FALSE;
  self->width = width;
  self->height = height;
  return TRUE;
}

static gboolean
assemble (CvclRunner *self, GError **error)
{
  /* These are compiled while the network's own program is. */
  const CvclModel *model = self->model;
  g_autoptr (CvclPrebuild) ends = cvcl_prebuild_new (self->batch->context);
  self->painter = cvcl_painter_new (self->batch, &model->recipe, ends);
  self->reader = model->head->reader->create (self->batch, model, ends);

  gint width = model->recipe.width, height = model->recipe.height;
  self->net =
      cvcl_net_new (self->batch, model->file, cvcl_model_get_input (model), self->precision, error);
  return self->net &&
      prepare (
          self, width ? width : CVCL_USUAL_SIDE, height ? height : CVCL_USUAL_SIDE, ends, error) &&
      cvcl_prebuild_deliver (ends, error) && cvcl_batch_flush (self->batch, error);
}

/* Each layout that the shapes allow is tried on a probe, fed in its own way. */
static gboolean
settle (CvclRunner *self, const CvclCard *card, GError **error)
{
  CvclModel *model = self->model;

  while (assemble (self, error)) {
    g_autofree gfloat *values = NULL;

    if (model->head->survey)
      return TRUE;
    if (model->head->examine &&
        !(values = cvcl_probe_run (self->batch, self->net,
              cvcl_net_model_get_n_outputs (model->file), self->width, self->height, error)))
      break;

    CvclOutputs outputs = list_outputs (self, self->width, self->height);
    if (cvcl_layout_confirm (model, &outputs, values))
      return TRUE;
    dismantle (self);
    if (!cvcl_layout_try_next (model, card, error))
      break;
  }
  return FALSE;
}

CvclRunner *
cvcl_runner_new (GstCvclContext *context, const CvclCard *card, const CvclHead *head,
    CvclNetPrecision precision, GError **error)
{
  g_autoptr (CvclRunner) self = g_new0 (CvclRunner, 1);

  self->precision = precision;
  self->model = cvcl_model_new (card, head, error);
  self->batch = self->model ? cvcl_batch_new (context, error) : NULL;
  if (!self->batch)
    return NULL;
  self->outputs = g_new (CvclNetOutput, cvcl_net_model_get_n_outputs (self->model->file));
  return settle (self, card, error) ? g_steal_pointer (&self) : NULL;
}

const CvclModel *
cvcl_runner_get_model (const CvclRunner *self)
{
  return self->model;
}

/* The network works in the queue of whoever runs it, which saves that stream a wait between its
 * upload and the first kernel. A second call undoes the first. */
static void
trade_queues (CvclRunner *self, CvclBatch *batch)
{
  CvclBatch own = *self->batch;

  self->batch->queue = batch->queue;
  self->batch->profiling = batch->profiling;
  batch->queue = own.queue;
  batch->profiling = own.profiling;
}

static guint
start (CvclRunner *self, CvclItem **items, guint n_items)
{
  CvclBatch *batch = self->batch;
  gint width = items[0]->canvas.width, height = items[0]->canvas.height;
  const CvclCanvas *canvases[INFER_LONGEST_RUN];

  if (!prepare (self, width, height, NULL, &batch->error))
    return 1;

  guint64 scratch = batch->device->gpu_shapes ? MIN (GPU_SCRATCH, batch->device->max_allocation / 2)
                                              : CPU_SCRATCH;
  guint64 fitting = scratch / (cvcl_net_get_item_bytes (self->net) + (gsize) 4 * width * height);
  n_items = (guint) CLAMP (fitting, 1, MIN (n_items, INFER_LONGEST_RUN));
  for (guint i = 0; i < n_items; i++)
    canvases[i] = &items[i]->canvas;
  cvcl_net_run (self->net, cvcl_painter_paint (self->painter, canvases, n_items), n_items);
  if (cvcl_batch_ok (batch)) {
    CvclOutputs outputs = list_outputs (self, width, height);

    self->model->head->reader->queue (self->reader, &outputs, items, n_items);
  }
  return n_items;
}

guint
cvcl_runner_start (CvclRunner *self, CvclBatch *batch, CvclItem **items, guint n_items)
{
  trade_queues (self, batch);
  /* The queue may hold an upload, which the wait must cover even if nothing more is queued. */
  self->batch->busy = TRUE;
  return start (self, items, n_items);
}

static gboolean
fetch (CvclRunner *self, CvclItem **items, guint n_items, GError **error)
{
  self->model->head->reader->fetch (self->reader, items, n_items);
  return cvcl_batch_flush (self->batch, error);
}

void
cvcl_runner_finish (CvclRunner *self, CvclBatch *batch, CvclItem **items, guint n_items)
{
  /* Company must not cost a stream its frame, so after a failure each item is tried alone. */
  if (!fetch (self, items, n_items, n_items == 1 ? &items[0]->error : NULL) && n_items > 1)
    for (guint i = 0; i < n_items; i++)
      fetch (self, &items[i], start (self, &items[i], 1), &items[i]->error);
  trade_queues (self, batch);
}
