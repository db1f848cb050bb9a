/* Runs single layers. Their tiles span items, so they are cut for each number of items. */
#include "net/gpu/gpu.h"

typedef struct {
  CvclLayerTile tile; /* of its first job */
  gsize n_tiles;
  CvclLayerLaunch arguments;
} Launch;

typedef struct {
  guint level;
  CvclLayerJob job;
} Entry;

typedef struct {
  CvclMem *table, *weights;
  GArray *launches[CVCL_LAYER_MAX_ITEMS];
  CvclProgram *on_trial;
} Packed;

/* Within a level, long tiles start first. */
static gint
compare_entries (gconstpointer a, gconstpointer b)
{
  const Entry *p = a, *q = b;

  return p->level != q->level ? (gint) (p->level - q->level)
                              : q->job.taps.depth - p->job.taps.depth;
}

static gboolean
share_kernel (const CvclNetGpu *gpu, CvclLayerTile a, CvclLayerTile b)
{
  return gpu->mma ? (a == CVCL_LAYER_wide) == (b == CVCL_LAYER_wide) : a == b;
}

/* Numbers the levels and tiles of the jobs that one launch can take, from the first on. */
static Launch
make_launch (
    const CvclNetGpu *gpu, const Entry *entries, CvclLayerCut *cuts, guint most, guint n_items)
{
  Launch launch = { cuts->tile, 0, { .n_items = n_items } };
  guint n = 0, level = 0, work = 0, work_before = 0;

  for (; n < MIN (most, CVCL_LAYER_GROUP) && share_kernel (gpu, cuts->tile, cuts[n].tile); n++) {
    if (n > 0 && entries[n].level != entries[n - 1].level) {
      if (!gpu->mma)
        break;
      level++;
      work_before = work;
      work = 0;
    }
    cuts[n].first = launch.n_tiles;
    cuts[n].level = (gint) level;
    cuts[n].work_before = work_before;
    work += entries[n].job.pixels * cuts[n].columns;
    launch.n_tiles +=
        CVCL_DIV_UP ((gsize) entries[n].job.pixels * n_items, cuts[n].rows) * cuts[n].columns;
  }
  for (guint i = 0; i < n; i++)
    cuts[i].last_work = cuts[i].level == (gint) level ? work : 0;
  launch.arguments.n_jobs = n;
  launch.arguments.n_levels = level + 1;
  return launch;
}

/* Appends the cuts for that many items to the table. */
static GArray *
make_launches (const CvclNetGpu *gpu, const Entry *entries, guint n, guint n_items,
    const CvclLayerCut *forced, GByteArray *table)
{
  GArray *launches = g_array_new (FALSE, FALSE, sizeof (Launch));
  g_autofree CvclLayerCut *cuts = g_new (CvclLayerCut, n);
  g_autofree guint32 *firsts = g_new0 (guint32, GST_ROUND_UP_4 (n));

  /* The table starts with the jobs. */
  cvcl_net_gpu_choose_cuts (gpu, (const CvclLayerJob *) table->data, n, n_items, cuts);
  if (forced)
    *cuts = *forced;
  for (guint i = 0; i < n;) {
    Launch launch = make_launch (gpu, entries + i, cuts + i, n - i, n_items);

    launch.arguments.jobs = i * sizeof (CvclLayerJob);
    launch.arguments.cuts = table->len + i * sizeof *cuts;
    launch.arguments.firsts = table->len + n * sizeof *cuts + i * sizeof *firsts;
    g_array_append_val (launches, launch);
    i += launch.arguments.n_jobs;
  }
  for (guint i = 0; i < n; i++)
    firsts[i] = cuts[i].first;
  g_byte_array_append (table, (guint8 *) cuts, n * sizeof *cuts);
  g_byte_array_append (table, (guint8 *) firsts, GST_ROUND_UP_4 (n) * sizeof *firsts);
  return launches;
}

gpointer
cvcl_net_gpu_pack_layers (CvclNetGpu *gpu, const CvclNetStep *steps, guint n,
    const CvclLayerCut *forced, CvclProgram *program)
{
  g_autoptr (GArray) words = g_array_new (FALSE, FALSE, sizeof (guint32));
  g_autoptr (GArray) entries = g_array_new (FALSE, FALSE, sizeof (Entry));
  g_autoptr (GByteArray) table = g_byte_array_new ();
  Packed *packed = g_new0 (Packed, 1);

  packed->on_trial = program;
  for (guint i = 0; i < n; i++) {
    Entry entry = { steps[i].level, cvcl_net_gpu_describe_layer (gpu, &steps[i]) };

    cvcl_net_gpu_pack_filters (gpu, steps[i].layers, &entry.job, words);
    g_array_append_val (entries, entry);
  }
  g_array_sort (entries, compare_entries);
  for (guint i = 0; i < n; i++)
    g_byte_array_append (
        table, (guint8 *) &g_array_index (entries, Entry, i).job, sizeof (CvclLayerJob));
  for (guint i = 0; i < CVCL_LAYER_MAX_ITEMS; i++)
    packed->launches[i] = make_launches (gpu, (Entry *) entries->data, n, i + 1, forced, table);
  cvcl_net_gpu_upload (gpu, &packed->weights, words->data, words->len * sizeof (guint32));
  cvcl_net_gpu_upload (gpu, &packed->table, table->data, table->len);
  return packed;
}

/* Only large maps or batches need the wide program, so only they wait for it. */
static gpointer
pack (CvclNetGpu *gpu, const CvclNetStep *steps, guint n)
{
  Packed *packed = cvcl_net_gpu_pack_layers (gpu, steps, n, NULL, NULL);
  const GArray *launches = packed->launches[0];

  for (guint i = 0; i < launches->len; i++)
    if (g_array_index (launches, Launch, i).tile == CVCL_LAYER_wide)
      cvcl_net_gpu_expect_layers (gpu, TRUE);
  return packed;
}

static CvclProgram *
get_program (CvclNetGpu *gpu, const Packed *packed, const Launch *launch)
{
  if (packed->on_trial)
    return packed->on_trial;
  if (launch->tile != CVCL_LAYER_wide)
    return gpu->narrow;
  if (!gpu->wide)
    gpu->wide = cvcl_net_gpu_get_layers (gpu, gpu->narrow);
  return gpu->wide;
}

static void
run (CvclNetGpu *gpu, gpointer data, const CvclNetMemory *memory)
{
#define KERNEL_NAME(name, ...) [CVCL_LAYER_##name] = "net_product_" #name,
  static const gchar *const portable[] = { [CVCL_LAYER_sliding] = "net_sliding",
    CVCL_PORTABLE_TILES (KERNEL_NAME) };
  Packed *packed = data;

  for (guint first = 0; first < memory->n_items; first += CVCL_LAYER_MAX_ITEMS) {
    GArray *launches = packed->launches[MIN (memory->n_items - first, CVCL_LAYER_MAX_ITEMS) - 1];

    for (guint i = 0; i < launches->len && cvcl_batch_ok (gpu->batch); i++) {
      const Launch *launch = &g_array_index (launches, Launch, i);
      CvclLayerLaunch arguments = launch->arguments;
      CvclProgram *program = get_program (gpu, packed, launch);

      arguments.first_item = first;
      arguments.input_words = memory->input_stride / 4;
      arguments.scratch_words = memory->scratch_stride / 4;
      arguments.scale = memory->scale;
      cvcl_batch_run (gpu->batch, program, gpu->mma ? "net_layers" : portable[launch->tile],
          CVCL_GRID_1D (launch->n_tiles * CVCL_LAYER_GROUP, CVCL_LAYER_GROUP),
          CVCL_MEM (packed->table), CVCL_MEM (packed->weights), CVCL_MEM (memory->input),
          CVCL_MEM (memory->scratch),
          CVCL_MEM (cvcl_net_gpu_get_counters (gpu, arguments.n_levels, arguments.n_items)),
          CVCL_VALUE (arguments));
    }
  }
}

static void
free_packed (gpointer data)
{
  Packed *packed = data;

  for (guint i = 0; i < CVCL_LAYER_MAX_ITEMS; i++)
    g_array_unref (packed->launches[i]);
  cvcl_mem_unref (packed->table);
  cvcl_mem_unref (packed->weights);
  g_free (packed);
}

const CvclNetWay cvcl_net_gpu_layers = { pack, run, free_packed };
