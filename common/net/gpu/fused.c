/* Runs chains in local memory. A level's share a launch, and on NVIDIA so do many levels. */
#include "net/gpu/gpu.h"

#define MAX_TILES (1 << 22)
#define MAX_EARLY 4096 /* of a job's weights: 64 KB, which a compute unit's cache holds */

/* In a level with this many tiles for each compute unit, a group stays for several, which hides its
 * tickets. That makes each tile slower, so it takes a second program, and only a light network has
 * enough such levels to be worth one. */
#define LONG_LEVEL 6
#define RESIDENT_GROUPS 3 /* of a compute unit, at most */

/* Tiles are chosen for each of these numbers of items, and serve up to the next. */
static const guint crowds[] = { 1, 3, 12 };

typedef struct {
  gint first_tile, n_tiles;
  guint n_levels;
  gboolean stays;
} Launch;

typedef struct {
  CvclMem *mem;
  guint index;
  GArray *launches; /* of Launch */
} Table;

typedef struct {
  guint n_chains;
  CvclNetStep *chains; /* for their shapes; the weights are gone */
  CvclNetRecords (*records)[CVCL_NET_MAX_LAYERS];
  CvclNetRecords *spans; /* of all that each chain has */
  CvclMem *weights;
  Table tables[G_N_ELEMENTS (crowds)];
  CvclProgram **programs[2]; /* by `stays`; the second may be NULL */
} Packed;

/* `starts` has each level's first tile, and then the number of tiles. */
static GArray *
make_launches (const CvclNetGpu *self, const Packed *packed, const gint *starts, CvclTileJob *jobs,
    guint n_items)
{
  GArray *launches = g_array_new (FALSE, FALSE, sizeof (Launch));
  const guint n_jobs = packed->n_chains;
  gint most = packed->programs[TRUE] ? LONG_LEVEL * self->compute_units / (gint) n_items : G_MAXINT;
  gint n_levels = jobs[n_jobs - 1].level + 1;
  CvclTileJob *job = jobs;

  for (gint first = 0, end; first < n_levels; first = end) {
    gboolean stays = starts[first + 1] - starts[first] > most;

    for (end = first + 1;
         self->relay && end < n_levels && (starts[end + 1] - starts[end] > most) == stays;)
      end++;
    for (; job < jobs + n_jobs && job->level < end; job++) {
      const gint *start = starts + job->level;

      job->tiles_before = job->level > first ? start[0] - start[-1] : 0;
      job->last_tiles = job->level == end - 1 ? start[1] - start[0] : 0;
      job->level -= first;
    }
    g_array_append_vals (
        launches, (&(Launch){ starts[first], starts[end] - starts[first], end - first, stays }), 1);
  }
  return launches;
}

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
    jobs[i].first_weight = packed->spans[i].start;
    jobs[i].n_early = MIN (packed->spans[i].length, MAX_EARLY);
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

  g_autoptr (GArray) launches =
      make_launches (self, packed, (const gint *) starts->data, jobs, n_items);
  g_byte_array_append (bytes, (guint8 *) jobs, packed->n_chains * sizeof *jobs);
  table->index = bytes->len / 16;
  for (guint i = 0; i < packed->n_chains; i++)
    for (gint tile = 0; tile < jobs[i].n_tiles; tile++)
      g_byte_array_append (bytes, (guint8 *) &(guint16){ i }, sizeof (guint16));
  cvcl_net_gpu_upload (self, &table->mem, bytes->data, bytes->len);
  if (cvcl_batch_ok (self->batch))
    table->launches = g_steal_pointer (&launches);
}

static gpointer
pack (CvclNetGpu *self, const CvclNetStep *chains, guint n_chains)
{
  g_autoptr (GArray) words = g_array_new (FALSE, FALSE, sizeof (guint32));
  Packed *packed = g_new0 (Packed, 1);

  packed->programs[FALSE] = cvcl_net_gpu_order_chains (self, FALSE);
  if (self->relay && !self->heavy)
    packed->programs[TRUE] = cvcl_net_gpu_order_chains (self, TRUE);
  packed->n_chains = n_chains;
  packed->chains = g_memdup2 (chains, n_chains * sizeof *chains);
  packed->records = g_malloc0_n (n_chains, sizeof *packed->records);
  packed->spans = g_new (CvclNetRecords, n_chains);
  for (guint i = 0; i < n_chains; i++) {
    gint start = (gint) words->len / 4;

    for (guint k = 0; k < chains[i].n_layers; k++)
      packed->records[i][k] = cvcl_net_gpu_pack_weights (self, &chains[i], k, words);
    packed->spans[i] = (CvclNetRecords){ start, (gint) words->len / 4 - start };
  }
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
  if (!table->launches)
    make_table (self, packed, crowds[crowd], table);
  if (!table->launches)
    return;

  for (guint i = 0; i < table->launches->len; i++) {
    const Launch *launch = &g_array_index (table->launches, Launch, i);
    CvclMem *counters = cvcl_net_gpu_get_counters (self, launch->n_levels, memory->n_items);
    gsize turns = (gsize) launch->n_tiles * memory->n_items;
    gsize groups =
        launch->stays ? MIN (turns, (gsize) RESIDENT_GROUPS * self->compute_units) : turns;

    cvcl_batch_run (self->batch, *packed->programs[launch->stays], "net_chains",
        CVCL_GRID_1D (groups * CVCL_TILE_GROUP, CVCL_TILE_GROUP), CVCL_MEM (table->mem),
        CVCL_UINT (table->index), CVCL_UINT (launch->first_tile), CVCL_MEM (packed->weights),
        CVCL_MEM (memory->input), CVCL_UINT (memory->input_stride / 4), CVCL_FLOAT (memory->scale),
        CVCL_MEM (memory->scratch), CVCL_UINT (memory->scratch_stride / 4),
        CVCL_UINT (memory->n_items), CVCL_MEM (counters), CVCL_UINT (launch->n_levels),
        CVCL_UINT (turns));
  }
}

static void
free_packed (gpointer data)
{
  Packed *packed = data;

  for (guint i = 0; i < G_N_ELEMENTS (packed->tables); i++) {
    cvcl_mem_unref (packed->tables[i].mem);
    g_clear_pointer (&packed->tables[i].launches, g_array_unref);
  }
  cvcl_mem_unref (packed->weights);
  g_free (packed->spans);
  g_free (packed->records);
  g_free (packed->chains);
  g_free (packed);
}

const CvclNetWay cvcl_net_gpu_fused = { pack, run, free_packed };
