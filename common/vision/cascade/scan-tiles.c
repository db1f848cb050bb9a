/* The host's side of kernels/cascade/tiles.cl and survivors.cl. */
#include "vision/cascade/generate.h"
#include "vision/cascade/packing.h"
#include "vision/cascade/scan.h"

extern const char cvcl_source_cascade_tiles[];
extern const char cvcl_source_cascade_survivors[];

#define TILE_ITEMS (32 * CASCADE_TILE_WARPS)
/* Stages are generated while they have at most this many nodes in all. Later ones have so few live
 * windows that a lane for each tree is faster than a lane for each window. */
#define GENERATED_HAAR_NODES 200
#define GENERATED_LBP_NODES 48
#define MAX_GENERATED_STAGES 12
#define SURVIVOR_GROUPS_PER_UNIT 32

/* The tiles of the levels with one step. */
typedef struct {
  CvclProgram *program;
  gint rows; /* of windows in a tile */
  GArray *places;
  CvclMem *mem;
} TileSet;

typedef struct {
  CvclCascadeScan parent;
  CvclBatch *batch;
  const CvclCascadeModel *model;
  guint generated_stages;
  TileSet by_step[2];
  CvclProgram *survivors_program;
  CvclMem *stages, *nodes, *subsets, *failure_map, *survivors;
} Tiles;

static guint
count_generated_stages (const CvclCascadeModel *model)
{
  g_autoptr (GArray) stages = cvcl_cascade_make_stages (model);
  guint count = 0;

  while (count < MIN (stages->len, MAX_GENERATED_STAGES) &&
      g_array_index (stages, CascadeStage, count).end_node <=
          (model->lbp ? GENERATED_LBP_NODES : GENERATED_HAAR_NODES))
    count++;
  return count;
}

static gint
integral_size (gint windows, gint step, gint window)
{
  return (windows - 1) * step + window + 1;
}

static CvclIntegralLayout
tile_layout (const CvclCascadeModel *model, gint step, gint rows)
{
  gint pitch = GST_ROUND_UP_N (integral_size (CASCADE_TILE_COLUMNS, step, model->width), step) | 1;

  return (CvclIntegralLayout){ pitch, step, pitch * integral_size (rows, step, model->height) };
}

/* The most rows of windows whose tile fits a group, or 0. */
static gint
tile_rows (const CvclCascadeModel *model, const CvclDevice *device, gint step)
{
  gint local_words = (device->ptx ? 47 : 32) * 1024 / 4;

  for (gint rows = 32; rows > 0; rows -= CASCADE_TILE_WARPS) {
    CvclIntegralLayout layout = tile_layout (model, step, rows);
    gint words = layout.plane * (1 + model->has_tilted) + (model->lbp ? 1 : 32 * rows) + rows +
        32 * MAX_GENERATED_STAGES;

    if (words <= local_words && MAX (layout.pitch, layout.plane / layout.pitch) <= TILE_ITEMS)
      return rows;
  }
  return 0;
}

gboolean
cvcl_cascade_fits_tiles (const CvclCascadeModel *model, const CvclDevice *device)
{
  return tile_rows (model, device, 2) > 0 && count_generated_stages (model) > 0;
}

static void
tiles_prepare (CvclCascadeScan *scan, const CvclCascadePass *pass)
{
  Tiles *self = (Tiles *) scan;

  for (gint step = 1; step <= 2; step++) {
    TileSet *set = &self->by_step[step - 1];

    g_array_set_size (set->places, 0);
    for (gint i = 0; i < (gint) pass->levels->len; i++) {
      const CascadeLevel *level = &g_array_index (pass->levels, CascadeLevel, i);

      if (level->step == step)
        cvcl_cascade_cut (
            set->places, i, level->columns, level->rows, CASCADE_TILE_COLUMNS, set->rows);
    }
    cvcl_cascade_send (self->batch, &set->mem, set->places);
  }
  cvcl_batch_reserve (self->batch, &self->failure_map, CVCL_MEM_DEVICE,
      sizeof (cl_uint) << g_bit_storage (pass->failure_words));
}

static void
tiles_run (CvclCascadeScan *scan, const CvclCascadeWork *work)
{
  Tiles *self = (Tiles *) scan;
  CvclBatch *batch = self->batch;
  const CvclCascadeModel *model = self->model;
  gsize groups = (gsize) batch->device->compute_units * SURVIVOR_GROUPS_PER_UNIT;

  cvcl_batch_reserve (
      batch, &self->survivors, CVCL_MEM_DEVICE, work->max_survivors * sizeof (CascadeSurvivor));
  for (const TileSet *set = self->by_step; set < self->by_step + 2; set++)
    cvcl_batch_run (batch, set->program, "cascade_tiles",
        CVCL_GRID_1D ((gsize) set->places->len * TILE_ITEMS, TILE_ITEMS), CVCL_MEM (work->canvas),
        CVCL_MEM (work->levels), CVCL_MEM (set->mem), CVCL_MEM (self->subsets),
        CVCL_FLOAT (cvcl_cascade_max_norm (model)), CVCL_MEM (self->failure_map),
        CVCL_MEM (work->results), CVCL_MEM (self->survivors), CVCL_UINT (work->max_survivors));
  cvcl_batch_run (batch, self->survivors_program, "cascade_survivors",
      CVCL_GRID_1D (groups * CASCADE_LANES, CASCADE_LANES), CVCL_MEM (work->canvas),
      CVCL_MEM (work->levels), CVCL_MEM (self->failure_map), CVCL_MEM (self->survivors),
      CVCL_UINT (work->max_survivors), CVCL_MEM (self->stages), CVCL_INT (self->generated_stages),
      CVCL_INT (model->stages->len), CVCL_MEM (self->nodes), CVCL_INT (model->nodes->len),
      CVCL_MEM (self->subsets), CVCL_MEM (work->results), CVCL_UINT (work->max_hits));
}

static void
tiles_free (CvclCascadeScan *scan)
{
  Tiles *self = (Tiles *) scan;

  for (TileSet *set = self->by_step; set < self->by_step + 2; set++) {
    cvcl_program_free (set->program);
    cvcl_mem_unref (set->mem);
    g_clear_pointer (&set->places, g_array_unref);
  }
  cvcl_program_free (self->survivors_program);
  cvcl_mem_unref (self->stages);
  cvcl_mem_unref (self->nodes);
  cvcl_mem_unref (self->subsets);
  cvcl_mem_unref (self->failure_map);
  cvcl_mem_unref (self->survivors);
  g_free (self);
}

static gchar *
describe_model (const CvclCascadeModel *model)
{
  return g_strdup_printf ("-DWINDOW_WIDTH=%d -DWINDOW_HEIGHT=%d -DLBP=%d -DTILTED=%d -DTREES=%d",
      model->width, model->height, model->lbp, model->has_tilted, model->has_trees);
}

static gchar *
generate_tiles (const CvclCascadeModel *model, const CvclDevice *device, gint step, gchar **options)
{
  gint rows = tile_rows (model, device, step);
  guint stages = count_generated_stages (model);
  CvclIntegralLayout layout = tile_layout (model, step, rows);
  GString *source = g_string_new (cvcl_source_cascade_tiles);
  g_autofree gchar *common = describe_model (model);

  *options =
      g_strdup_printf ("%s -DSTAGES=%u -DSTEP=%d -DTILE_ROWS=%d -DCOLUMNS=%d -DROWS=%d -DPITCH=%d",
          common, stages, step, rows, integral_size (CASCADE_TILE_COLUMNS, step, model->width),
          layout.plane / layout.pitch, layout.pitch);
  cvcl_cascade_generate (source, model, layout, stages);
  return g_string_free (source, FALSE);
}

void
cvcl_cascade_list_tile_programs (
    const CvclCascadeModel *model, const CvclDevice *device, CvclPrebuild *list)
{
  g_autofree gchar *common = describe_model (model);

  cvcl_prebuild_add (list, cvcl_source_cascade_survivors, common);
  for (gint step = 1; step <= 2; step++) {
    g_autofree gchar *options = NULL;
    g_autofree gchar *source = generate_tiles (model, device, step, &options);

    cvcl_prebuild_add (list, source, options);
  }
}

static gboolean
build_tile_set (Tiles *self, gint step, GError **error)
{
  TileSet *set = &self->by_step[step - 1];
  g_autofree gchar *options = NULL;
  g_autofree gchar *source = generate_tiles (self->model, self->batch->device, step, &options);

  set->places = g_array_new (FALSE, FALSE, sizeof (CascadePlace));
  set->rows = tile_rows (self->model, self->batch->device, step);
  set->program = cvcl_program_new (self->batch->context, source, options, error);
  return set->program != NULL;
}

static gboolean
send_model (Tiles *self, GError **error)
{
  g_autoptr (GArray) stages = cvcl_cascade_make_stages (self->model);
  g_autoptr (GArray) subsets = cvcl_cascade_make_subsets (self->model);
  g_autoptr (GArray) nodes = cvcl_cascade_pack_nodes (self->model);

  cvcl_cascade_send (self->batch, &self->stages, stages);
  cvcl_cascade_send (self->batch, &self->subsets, subsets);
  cvcl_cascade_send (self->batch, &self->nodes, nodes);
  return cvcl_batch_flush (self->batch, error);
}

CvclCascadeScan *
cvcl_cascade_scan_tiles_new (CvclBatch *batch, const CvclCascadeModel *model, GError **error)
{
  g_autofree gchar *options = describe_model (model);
  Tiles *self = g_new0 (Tiles, 1);

  self->parent = (CvclCascadeScan){ tiles_prepare, tiles_run, tiles_free };
  self->batch = batch;
  self->model = model;
  self->generated_stages = count_generated_stages (model);
  self->survivors_program =
      cvcl_program_new (batch->context, cvcl_source_cascade_survivors, options, error);
  if (self->survivors_program && build_tile_set (self, 1, error) &&
      build_tile_set (self, 2, error) && send_model (self, error))
    return &self->parent;
  tiles_free (&self->parent);
  return NULL;
}
