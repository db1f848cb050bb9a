/* Runs chains in local memory. A level's share a launch, and on NVIDIA so do all the levels. */
#include "net/gpu/gpu.h"

#define MAX_TILES (1 << 22)

/* Tiles are chosen for each of these numbers of items, and serve up to the next. */
static const guint crowds[] = { 1, 3, 12 };

typedef struct {
  CvclMem *mem;
  guint index;
  GArray *starts; /* each level's first tile, and then the number of tiles */
} Table;

typedef struct {
  guint n_chains;
  CvclNetStep *chains; /* for their shapes; the weights are gone */
  CvclNetRecords (*records)[CVCL_NET_MAX_LAYERS];
  CvclMem *weights;
  Table tables[G_N_ELEMENTS (crowds)];
  CvclProgram **program;
} Packed;

static void
make_table (CvclNetGpu *self, const Packed *packed, guint n_items, Table *table)
{
  g_autofree CvclTileJob *jobs = g_new (CvclTileJob, packed->n_chains);
  g_autoptr (GByteArray) bytes = g_byte_array_new ();
  g_autoptr (GArray) starts = g_array_new (FALSE, FALSE, sizeof (gint));
  gint n_tiles = 0;

  for (guint i = 0; i < packed->n_chains; i++) {
    if (i == 0 || packed->chains[i].level != packed->chains[i - 1].level)
      g_array_append_val (starts, n_tiles);
    cvcl_net_gpu_make_job (self, &packed->chains[i], packed->records[i], n_items, &jobs[i]);
    jobs[i].first_tile = n_tiles;
    jobs[i].level = (gint) starts->len - 1;
    n_tiles += jobs[i].n_tiles;
    if (n_tiles > MAX_TILES && cvcl_batch_ok (self->batch))
      (void) cvcl_fail (&self->batch->error, LIMIT,
          "At this size the model is past the limit of %d tiles. Use a smaller size.", MAX_TILES);
    if (!cvcl_batch_ok (self->batch))
      return;
  }
  g_array_append_val (starts, n_tiles);

  for (CvclTileJob *job = jobs; job < jobs + packed->n_chains; job++) {
    const gint *start = &g_array_index (starts, gint, job->level);

    job->tiles_before = job->level ? start[0] - start[-1] : 0;
    job->last_tiles = start[1] == n_tiles ? start[1] - start[0] : 0;
  }
  g_byte_array_append (bytes, (guint8 *) jobs, packed->n_chains * sizeof *jobs);
  table->index = bytes->len / 16;
  for (guint i = 0; i < packed->n_chains; i++)
    for (gint tile = 0; tile < jobs[i].n_tiles; tile++)
      g_byte_array_append (bytes, (guint8 *) &(guint16){ i }, sizeof (guint16));
  cvcl_net_gpu_upload (self, &table->mem, bytes->data, bytes->len);
  if (cvcl_batch_ok (self->batch))
    table->starts = g_steal_pointer (&starts);
}

static gpointer
pack (CvclNetGpu *self, const CvclNetStep *chains, guint n_chains)
{
  g_autoptr (GArray) words = g_array_new (FALSE, FALSE, sizeof (guint32));
  Packed *packed = g_new0 (Packed, 1);

  packed->program = cvcl_net_gpu_order_chains (self);
  packed->n_chains = n_chains;
  packed->chains = g_memdup2 (chains, n_chains * sizeof *chains);
  packed->records = g_malloc0_n (n_chains, sizeof *packed->records);
  for (guint i = 0; i < n_chains; i++)
    for (guint k = 0; k < chains[i].n_layers; k++)
      packed->records[i][k] = cvcl_net_gpu_pack_weights (self, &chains[i], k, words);
  cvcl_net_gpu_upload (self, &packed->weights, words->data, words->len * sizeof (guint32));
  make_table (self, packed, crowds[0], &packed->tables[0]);
  return packed;
}

static void
run (CvclNetGpu *self, gpointer data, const CvclNetMemory *memory)
{
  Packed *packed = data;
  guint crowd = G_N_ELEMENTS (crowds) - 1;

  while (crowd > 0 && memory->n_items < crowds[crowd])
    crowd--;

  Table *table = &packed->tables[crowd];
  if (!table->starts)
    make_table (self, packed, crowds[crowd], table);
  if (!table->starts)
    return;

  const gint *starts = (const gint *) table->starts->data;
  guint n_levels = table->starts->len - 1, span = self->relay ? n_levels : 1;
  CvclMem *counters = cvcl_net_gpu_get_counters (self, span, memory->n_items);
  for (guint level = 0; level < n_levels; level += span) {
    gsize groups = (gsize) (starts[level + span] - starts[level]) * memory->n_items;

    cvcl_batch_run (self->batch, *packed->program, "net_chains",
        CVCL_GRID_1D (groups * CVCL_TILE_GROUP, CVCL_TILE_GROUP), CVCL_MEM (table->mem),
        CVCL_UINT (table->index), CVCL_UINT (starts[level]), CVCL_MEM (packed->weights),
        CVCL_MEM (memory->input), CVCL_UINT (memory->input_stride / 4), CVCL_FLOAT (memory->scale),
        CVCL_MEM (memory->scratch), CVCL_UINT (memory->scratch_stride / 4),
        CVCL_UINT (memory->n_items), CVCL_UINT (G_MAXUINT32 / memory->n_items), CVCL_MEM (counters),
        CVCL_UINT (span));
  }
}

static void
free_packed (gpointer data)
{
  Packed *packed = data;

  for (guint i = 0; i < G_N_ELEMENTS (packed->tables); i++) {
    cvcl_mem_unref (packed->tables[i].mem);
    g_clear_pointer (&packed->tables[i].starts, g_array_unref);
  }
  cvcl_mem_unref (packed->weights);
  g_free (packed->records);
  g_free (packed->chains);
  g_free (packed);
}

const CvclNetWay cvcl_net_gpu_fused = { pack, run, free_packed };
