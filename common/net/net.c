/* Plans a model for each input shape that it meets, and runs the plan. */
#include "net/net.h"

#include "net/cpu/cpu.h"
#include "net/fit.h"
#include "net/gpu/gpu.h"
#include "net/ops/lower.h"
#include "net/passes/passes.h"
#include "net/plain/plain.h"

#define MAX_ITEM_BYTES ((gsize) G_MAXINT32)

/* Each plan has its own packed weights, so fewer of a large model's are remembered. */
#define MAX_PLANS 16
#define MAX_REMEMBERED_WEIGHTS (8 << 20)

/* Consecutive steps, for the backend or for the plain kernels. */
typedef struct {
  gpointer packed;
  CvclNetPlain *plain;
  CvclNetWork work; /* if it is watched */
} Part;

typedef struct {
  CvclNetShape *shapes;
  guint n_shapes;
  gsize scratch_bytes, input_bytes, n_weights;
  gfloat byte_scale;
  GArray *parts, *outputs;
} Plan;

struct CvclNet {
  CvclBatch *batch;
  CvclNetModel *model;
  CvclNetInput input;
  CvclNetBackend *backend;
  CvclNetPrograms programs;
  CvclPrebuild *others; /* during a prepare */
  CvclMem *scratch;
  CvclNetWatcher watcher;
  gpointer watcher_data;
  GQueue plans; /* the latest first */
  Plan *plan; /* NULL unless the last prepare succeeded */
};

CvclNetModel *
cvcl_net_model_load (const gchar *path, GError **error)
{
  return cvcl_net_onnx_load (path, cvcl_net_find_operator, FALSE, error);
}

CvclNetModel *
cvcl_net_model_load_dense (const gchar *path, GError **error)
{
  return cvcl_net_onnx_load (path, cvcl_net_find_operator, TRUE, error);
}

static void
free_plan (CvclNet *self, Plan *plan)
{
  cvcl_batch_wait (self->batch);
  for (guint i = 0; i < plan->parts->len; i++) {
    Part *part = &g_array_index (plan->parts, Part, i);

    g_clear_pointer (&part->plain, cvcl_net_plain_free);
    if (part->packed)
      self->backend->free_packed (part->packed);
  }
  g_array_unref (plan->parts);
  g_array_unref (plan->outputs);
  g_free (plan->shapes);
  g_free (plan);
}

CvclNet *
cvcl_net_new (CvclBatch *batch, CvclNetModel *model, CvclNetInput input, CvclNetPrecision precision,
    GError **error)
{
  CvclNet *self = g_new0 (CvclNet, 1);

  self->batch = batch;
  self->model = cvcl_net_model_ref (model);
  self->input = input;
  cvcl_net_programs_init (&self->programs, batch);
  self->backend = (batch->device->gpu_shapes ? cvcl_net_gpu_new : cvcl_net_cpu_new) (
      &self->programs, precision);
  return self;
}

void
cvcl_net_free (CvclNet *self)
{
  if (!self)
    return;
  while (self->plans.length)
    free_plan (self, g_queue_pop_head (&self->plans));
  self->backend->free (self->backend);
  cvcl_net_programs_clear (&self->programs);
  cvcl_mem_unref (self->scratch);
  cvcl_net_model_unref (self->model);
  g_free (self);
}

static void
describe_work (CvclNetStep *step, gboolean taken, CvclNetWork *work)
{
  static const gchar *const layers[] = { "dense", "depthwise", "grouped", "pool", "add", "repeat" };

  g_autoptr (GString) text = g_string_new (step->kernel ? step->kernel->name
          : step->n_layers                              ? "chain"
          : step->kind == CVCL_NET_ATTENTION            ? "attention"
                                                        : "map");
  for (guint i = 0; i < step->input.rank; i++)
    g_string_append_printf (text, "%c%" G_GINT64_FORMAT, i ? 'x' : ' ', step->input.dims[i]);
  for (const CvclNetLayer *layer = step->layers; layer < step->layers + step->n_layers; layer++)
    g_string_append_printf (text, ", %s %dx%d/%d to %d", layers[layer->kind], layer->y.size,
        layer->x.size, layer->x.stride, layer->out.channels);
  g_snprintf (work->name, sizeof work->name, "level %u, %s: %s", step->level,
      taken || cvcl_net_plain_is_tuned (step) ? "tuned" : "plain", text->str);
  cvcl_net_step_cost (step, &work->operations, &work->bytes, &work->weights);
}

static void
log_step (CvclNetStep *step, gboolean taken)
{
  CvclNetWork work;

  if (gst_debug_category_get_threshold (GST_CAT_DEFAULT) < GST_LEVEL_DEBUG)
    return;
  describe_work (step, taken, &work);
  GST_DEBUG ("%s", work.name);
}

void
cvcl_net_watch (CvclNet *self, CvclNetWatcher watcher, gpointer data)
{
  self->watcher = watcher;
  self->watcher_data = data;
}

static void
expect_programs (CvclNet *self, const CvclNetGraph *graph, const gboolean *taken)
{
  g_autoptr (GArray) tuned = g_array_new (FALSE, FALSE, sizeof (CvclNetStep));

  for (guint i = 0; i < graph->steps->len; i++)
    if (taken[i])
      g_array_append_vals (tuned, graph->steps->pdata[i], 1);
  if (self->backend->foresee)
    self->backend->foresee (self->backend, (const CvclNetStep *) tuned->data, tuned->len);
  if (self->others)
    cvcl_prebuild_hurry (self->others);
}

static void
pack_steps (CvclNet *self, const CvclNetGraph *graph, Plan *plan)
{
  guint n = graph->steps->len;
  g_autofree CvclNetStep *steps = g_new (CvclNetStep, n);
  g_autofree gboolean *taken = g_new (gboolean, n);

  for (guint i = 0; i < n; i++) {
    steps[i] = *(CvclNetStep *) graph->steps->pdata[i];
    taken[i] = cvcl_net_backend_takes (self->backend, &steps[i]);
    /* The plain kernels would run its first layer alone. */
    g_assert (taken[i] || steps[i].n_layers <= 1);
    log_step (&steps[i], taken[i]);
    if (taken[i])
      self->programs.rare |= cvcl_net_step_rare_functions (&steps[i]);
    for (guint k = 0; k < steps[i].n_layers; k++)
      plan->n_weights += cvcl_net_layer_n_weights (&steps[i].layers[k]);
  }
  expect_programs (self, graph, taken);
  for (guint first = 0, end = 0; first < n && cvcl_batch_ok (self->batch); first = end) {
    Part part = { 0 };

    while (end < n && taken[end] == taken[first] && !(self->watcher && end > first))
      end++;
    if (taken[first])
      part.packed = self->backend->pack (self->backend, steps + first, end - first);
    else
      part.plain = cvcl_net_plain_new (&self->programs, graph, steps + first, end - first);
    if (self->watcher)
      describe_work (steps + first, taken[first], &part.work);
    g_array_append_val (plan->parts, part);
  }
  cvcl_net_programs_deliver (&self->programs);
  if (self->backend->ready)
    self->backend->ready (self->backend);
}

static Plan *
make_plan (CvclNet *self, const CvclNetShape *shapes, guint n_shapes, GError **error)
{
  CvclNetShape fed;
  g_autoptr (CvclNetModel) model = cvcl_net_fit (self->model, shapes, n_shapes, &fed, error);
  g_autoptr (CvclNetGraph) graph = model ? cvcl_net_lower (model, &fed, &self->input, error) : NULL;

  if (!graph)
    return NULL;
  if (self->backend->survey)
    self->backend->survey (self->backend, graph);
  cvcl_net_fuse (graph, self->backend);
  cvcl_net_schedule (graph, self->backend->halves);
  if (graph->scratch_bytes > MAX_ITEM_BYTES) {
    (void) cvcl_fail (error, LIMIT,
        "The model %s needs %.0f MB for an input of this size; the limit is %.0f MB. Use a smaller "
        "size.",
        self->model->name, (gdouble) graph->scratch_bytes / 1e6, MAX_ITEM_BYTES / 1e6);
    return NULL;
  }

  Plan *plan = g_new0 (Plan, 1);
  plan->shapes = g_memdup2 (shapes, n_shapes * sizeof *shapes);
  plan->n_shapes = n_shapes;
  plan->scratch_bytes = graph->scratch_bytes;
  plan->byte_scale = graph->byte_scale;
  plan->input_bytes = 4 * cvcl_net_count (fed.rank, fed.dims);
  if (self->input.pictures)
    plan->input_bytes /= fed.dims[self->input.channels_last ? 3 : 1];
  plan->outputs = g_array_ref (graph->outputs);
  plan->parts = g_array_new (FALSE, FALSE, sizeof (Part));
  if (cvcl_batch_require (self->batch, plan->scratch_bytes + plan->input_bytes, plan->scratch_bytes,
          "The model %s", self->model->name))
    pack_steps (self, graph, plan);
  if (cvcl_batch_flush (self->batch, error))
    return plan;
  free_plan (self, plan);
  return NULL;
}

static gint
compare_shapes (gconstpointer first, gconstpointer second)
{
  const Plan *a = first, *b = second;
  gboolean same = a->n_shapes == b->n_shapes;

  for (guint i = 0; same && i < a->n_shapes; i++)
    same = a->shapes[i].rank == b->shapes[i].rank &&
        memcmp (a->shapes[i].dims, b->shapes[i].dims, a->shapes[i].rank * sizeof (gint64)) == 0;
  return !same;
}

gboolean
cvcl_net_prepare (CvclNet *self, const CvclNetShape *input, GError **error)
{
  g_return_val_if_fail (input->rank <= CVCL_NET_MAX_RANK, FALSE);

  return cvcl_net_prepare_all (self, input, 1, error);
}

gboolean
cvcl_net_prepare_beside (
    CvclNet *self, const CvclNetShape *input, CvclPrebuild *others, GError **error)
{
  self->others = others;

  gboolean prepared = cvcl_net_prepare (self, input, error);
  self->others = NULL;
  return prepared;
}

gboolean
cvcl_net_prepare_all (CvclNet *self, const CvclNetShape *inputs, guint n_inputs, GError **error)
{
  Plan wanted = { .shapes = (CvclNetShape *) inputs, .n_shapes = n_inputs };
  GList *known = g_queue_find_custom (&self->plans, &wanted, compare_shapes);

  if (known) {
    g_queue_unlink (&self->plans, known);
    g_queue_push_head_link (&self->plans, known);
    self->plan = known->data;
    return TRUE;
  }

  self->plan = make_plan (self, inputs, n_inputs, error);
  if (!self->plan)
    return FALSE;
  g_queue_push_head (&self->plans, self->plan);
  while (self->plans.length >
      CLAMP (MAX_REMEMBERED_WEIGHTS / (self->plan->n_weights + 1), 2, MAX_PLANS))
    free_plan (self, g_queue_pop_tail (&self->plans));
  return TRUE;
}

gsize
cvcl_net_get_item_bytes (const CvclNet *self)
{
  g_return_val_if_fail (self->plan, 0);

  return self->plan->scratch_bytes;
}

void
cvcl_net_run (CvclNet *self, CvclMem *input, guint n_items)
{
  const Plan *plan = self->plan;

  if (!cvcl_batch_ok (self->batch) || n_items == 0)
    return;
  g_return_if_fail (plan && input->size >= n_items * plan->input_bytes);

  gsize bytes = n_items * plan->scratch_bytes;
  if (!cvcl_batch_require (
          self->batch, bytes, bytes, "The model %s on %u inputs", self->model->name, n_items) ||
      !cvcl_batch_reserve (self->batch, &self->scratch, CVCL_MEM_DEVICE, bytes))
    return;

  CvclNetMemory memory = { self->scratch, input, plan->scratch_bytes, plan->input_bytes,
    plan->byte_scale, n_items };
  for (guint i = 0; i < plan->parts->len; i++) {
    const Part *part = &g_array_index (plan->parts, Part, i);

    if (part->plain)
      cvcl_net_plain_run (part->plain, &memory);
    else
      self->backend->run (self->backend, part->packed, &memory);
    if (self->watcher)
      self->watcher (i, &part->work, self->watcher_data);
  }
}

static CvclNetOutput
describe_output (const GArray *outputs, guint index)
{
  const CvclNetTensor *tensor = &g_array_index (outputs, CvclNetTensor, index);
  CvclNetOutput output = { .shape.rank = tensor->rank, .offset = tensor->offset };

  memcpy (output.shape.dims, tensor->dims, tensor->rank * sizeof *tensor->dims);
  memcpy (output.strides, tensor->strides, tensor->rank * sizeof *tensor->strides);
  return output;
}

CvclNetOutput
cvcl_net_get_output (const CvclNet *self, guint index)
{
  g_return_val_if_fail (self->plan && index < self->plan->outputs->len, (CvclNetOutput){ 0 });

  CvclNetOutput output = describe_output (self->plan->outputs, index);
  output.mem = self->scratch;
  output.item_stride = (gint64) (self->plan->scratch_bytes / sizeof (gfloat));
  return output;
}

CvclNetOutput *
cvcl_net_model_foresee_outputs (const CvclNetModel *self, const CvclNetShape *input, GError **error)
{
  CvclNetShape fed;
  g_autoptr (CvclNetModel) model = cvcl_net_fit (self, input, 1, &fed, error);
  g_autoptr (CvclNetGraph) graph =
      model ? cvcl_net_lower (model, &fed, &(CvclNetInput){ 0 }, error) : NULL;
  CvclNetOutput *outputs = graph ? g_new (CvclNetOutput, graph->outputs->len) : NULL;

  for (guint i = 0; graph && i < graph->outputs->len; i++)
    outputs[i] = describe_output (graph->outputs, i);
  return outputs;
}
