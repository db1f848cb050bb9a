/* The GPU shape: shares the steps among its ways of running them, and keeps what those share. */
#include "net/gpu/gpu.h"

/* Consecutive steps that run in one way. */
typedef struct {
  const CvclNetWay *way;
  gpointer packed;
} Stretch;

void
cvcl_net_gpu_upload (CvclNetGpu *self, CvclMem **mem, gconstpointer data, gsize bytes)
{
  if (cvcl_batch_reserve (self->batch, mem, CVCL_MEM_DEVICE, MAX (bytes, 1)))
    cvcl_batch_write (self->batch, *mem, 0, bytes, data);
  cvcl_batch_wait (self->batch);
}

/* A relay that was cut short has left its counts behind. */
CvclMem *
cvcl_net_gpu_get_counters (CvclNetGpu *self, guint n_levels, guint n_items)
{
  gsize bytes = (1 + (gsize) n_levels * n_items) * CVCL_RELAY_COUNTER_WORDS * sizeof (guint32);

  if ((!self->counters || self->counters->size < bytes ||
          self->failures != self->batch->failures) &&
      cvcl_batch_reserve (self->batch, &self->counters, CVCL_MEM_DEVICE, bytes)) {
    cvcl_batch_zero (self->batch, self->counters, 0, self->counters->size);
    self->failures = self->batch->failures;
  }
  return self->counters;
}

/* Within a level, brings forward the steps that can go on in the way of the one before. */
static void
order_steps (CvclNetStep *steps, const CvclNetWay **ways, guint n)
{
  for (guint i = 1; i < n; i++)
    for (guint k = i + 1; ways[i] != ways[i - 1] && k < n && steps[k].level == steps[i].level; k++)
      if (ways[k] == ways[i - 1]) {
        CvclNetStep step = steps[i];

        steps[i] = steps[k];
        steps[k] = step;
        ways[k] = ways[i];
        ways[i] = ways[i - 1];
      }
}

static void
gpu_foresee (CvclNetBackend *backend, const CvclNetStep *steps, guint n)
{
  CvclNetGpu *self = (CvclNetGpu *) backend;
  gboolean fuses = FALSE;

  for (const CvclNetStep *step = steps; step < steps + n; step++) {
    const CvclNetWay *way = cvcl_net_gpu_choose_way (self, step);

    fuses |= way == &cvcl_net_gpu_fused;
    self->has_layers |= way == &cvcl_net_gpu_layers;
    self->loose |= way == &cvcl_net_gpu_layers && cvcl_net_gpu_describe_layer (self, step).loose;
  }
  if (self->has_layers)
    cvcl_net_gpu_expect_layers (self, FALSE);
  if (fuses)
    cvcl_net_gpu_order_chains (self);
}

/* The programs of a later plan have all that those of the earlier ones had. */
static void
gpu_ready (CvclNetBackend *backend)
{
  CvclNetGpu *self = (CvclNetGpu *) backend;
  CvclProgram *narrow = self->has_layers ? cvcl_net_gpu_get_layers (self, NULL) : NULL;

  if (narrow && narrow != self->narrow) {
    self->narrow = narrow;
    self->wide = NULL;
  }
}

static gpointer
gpu_pack (CvclNetBackend *backend, const CvclNetStep *given, guint n)
{
  CvclNetGpu *self = (CvclNetGpu *) backend;
  g_autofree CvclNetStep *steps = g_memdup2 (given, n * sizeof *given);
  g_autofree const CvclNetWay **ways = g_new (const CvclNetWay *, n);
  GArray *stretches = g_array_new (FALSE, FALSE, sizeof (Stretch));

  for (guint i = 0; i < n; i++)
    ways[i] = cvcl_net_gpu_choose_way (self, &steps[i]);
  order_steps (steps, ways, n);
  for (guint first = 0, end = 0; first < n && cvcl_batch_ok (self->batch); first = end) {
    while (end < n && ways[end] == ways[first])
      end++;

    Stretch stretch = { ways[first], ways[first]->pack (self, steps + first, end - first) };
    g_array_append_val (stretches, stretch);
  }
  return stretches;
}

static void
gpu_run (CvclNetBackend *backend, gpointer data, const CvclNetMemory *memory)
{
  GArray *stretches = data;

  for (guint i = 0; i < stretches->len; i++) {
    const Stretch *stretch = &g_array_index (stretches, Stretch, i);

    stretch->way->run ((CvclNetGpu *) backend, stretch->packed, memory);
  }
}

static void
gpu_free_packed (gpointer data)
{
  g_autoptr (GArray) stretches = data;

  for (guint i = 0; i < stretches->len; i++) {
    const Stretch *stretch = &g_array_index (stretches, Stretch, i);

    stretch->way->free_packed (stretch->packed);
  }
}

static void
gpu_free (CvclNetBackend *backend)
{
  CvclNetGpu *self = (CvclNetGpu *) backend;

  cvcl_mem_unref (self->counters);
  g_free (self);
}

CvclNetBackend *
cvcl_net_gpu_new (CvclNetPrograms *programs, CvclNetPrecision precision)
{
  CvclBatch *batch = programs->batch;
  const CvclDevice *device = batch->device;
  gboolean halves = precision == CVCL_NET_PRECISION_AUTO;
  /* With its job, a tile fills the 48 KB that NVIDIA allows, or the 32 KB that any GPU has, and
   * that Turing has for each of two groups. */
  gint tile_bytes = (device->ptx && device->ptx != 75 ? 43 : 27) << 10;
  CvclNetGpu *self = g_new (CvclNetGpu, 1);

  *self = (CvclNetGpu){ .parent = { .halves = halves,
                            .takes = cvcl_net_gpu_takes,
                            .pack = gpu_pack,
                            .run = gpu_run,
                            .free_packed = gpu_free_packed,
                            .free = gpu_free,
                            .survey = cvcl_net_gpu_survey,
                            .foresee = gpu_foresee,
                            .ready = gpu_ready },
    .batch = batch,
    .halves = halves,
    .mma = halves && device->ptx >= 75,
    .relay = device->ptx >= 70,
    .hopper = device->ptx == 90 && halves,
    .tile_bytes = tile_bytes,
    .tile_chunks = tile_bytes / (halves ? 16 : 32),
    .compute_units = (gint) MAX (device->compute_units, 1),
    .programs = programs };
  return &self->parent;
}
