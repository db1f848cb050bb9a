/* The host's side of kernels/cascade/strips.cl. */
#include "vision/cascade/scan.h"

extern const char cvcl_source_cascade_strips[];

/* Some drivers end a launch that takes half a second, so a sheet has few windows. */
#define SHEET_WINDOWS (1 << 20)
#define SHEET_WORDS (1 << 22)
#define SHEET_STRIPS 256
#define STRIP_WINDOWS (1 << 16)

typedef struct {
  guint first_strip, n_strips;
  gsize words, windows;
  gsize most_columns, most_rows, most_windows; /* of any strip */
} Sheet;

typedef struct {
  CvclCascadeScan parent;
  CvclBatch *batch;
  const CvclCascadeModel *model;
  CvclProgram *program;
  CvclMem *stages, *nodes, *subsets, *strips, *images, *outcomes;
  GArray *all_strips, *sheets;
  gsize plane;
} Strips;

static void
add_strip (Strips *self, const CascadeLevel *level, CascadeStrip strip)
{
  GArray *sheets = self->sheets;
  Sheet *sheet = sheets->len ? &g_array_index (sheets, Sheet, sheets->len - 1) : NULL;
  gsize columns = level->width + 1, words = columns * strip.height;
  gsize windows = (gsize) level->columns * strip.rows;

  if (!sheet || sheet->words + words > SHEET_WORDS || sheet->windows + windows > SHEET_WINDOWS ||
      sheet->n_strips == SHEET_STRIPS) {
    g_array_append_vals (sheets, &(Sheet){ .first_strip = self->all_strips->len }, 1);
    sheet = &g_array_index (sheets, Sheet, sheets->len - 1);
  }
  strip.offset = (gint) sheet->words;
  g_array_append_val (self->all_strips, strip);
  *sheet = (Sheet){ sheet->first_strip, sheet->n_strips + 1, sheet->words + words,
    sheet->windows + windows, MAX (sheet->most_columns, columns),
    MAX (sheet->most_rows, (gsize) strip.height), MAX (sheet->most_windows, windows) };
  self->plane = MAX (self->plane, (gsize) 1 << g_bit_storage (sheet->words - 1));
}

static void
strips_prepare (CvclCascadeScan *scan, const CvclCascadePass *pass)
{
  Strips *self = (Strips *) scan;
  const CvclCascadeModel *model = self->model;

  g_array_set_size (self->all_strips, 0);
  g_array_set_size (self->sheets, 0);
  for (gint i = 0; i < (gint) pass->levels->len; i++) {
    const CascadeLevel *level = &g_array_index (pass->levels, CascadeLevel, i);
    /* No more than half of a strip is shared with the next. */
    gint most = MAX (STRIP_WINDOWS / level->columns, CVCL_DIV_UP (model->height, level->step));

    for (gint y = 0; y < level->rows; y += most) {
      gint rows = MIN (most, level->rows - y);

      add_strip (self, level,
          (CascadeStrip){ i, y, rows, (rows - 1) * level->step + model->height + 1, 0 });
    }
  }
  cvcl_cascade_send (self->batch, &self->strips, self->all_strips);
  cvcl_batch_reserve (self->batch, &self->images, CVCL_MEM_DEVICE,
      self->plane * (2 + model->has_tilted) * sizeof (cl_int));
  cvcl_batch_reserve (self->batch, &self->outcomes, CVCL_MEM_DEVICE, self->plane);
}

static void
run_sheet (Strips *self, const Sheet *sheet, const CvclCascadeWork *work)
{
  const CvclCascadeModel *model = self->model;
  const cl_int2 window = { { model->width, model->height } };

#define GRID(items) CVCL_GRID_2D (items, sheet->n_strips, CASCADE_STRIP_GROUP, 1)
#define SHEET \
  CVCL_MEM (self->strips), CVCL_INT (sheet->first_strip), CVCL_MEM (work->levels), \
      CVCL_MEM (self->images), CVCL_INT (self->plane)
  cvcl_batch_run (self->batch, self->program, "cascade_sum_across", GRID (sheet->most_rows), SHEET,
      CVCL_MEM (work->canvas));
  for (gint rightwards = 0; model->has_tilted && rightwards < 2; rightwards++)
    cvcl_batch_run (self->batch, self->program, "cascade_sum_diagonally",
        GRID (sheet->most_columns), SHEET, CVCL_INT (rightwards));
  cvcl_batch_run (
      self->batch, self->program, "cascade_sum_down", GRID (sheet->most_columns), SHEET);
  for (gint rest = 0; rest < 2; rest++)
    cvcl_batch_run (self->batch, self->program, "cascade_windows", GRID (sheet->most_windows),
        SHEET, CVCL_INT (rest), CVCL_MEM (self->outcomes), CVCL_MEM (self->stages),
        CVCL_INT (model->stages->len), CVCL_MEM (self->nodes), CVCL_INT (model->lbp),
        CVCL_MEM (self->subsets), CVCL_VALUE (window), CVCL_FLOAT (cvcl_cascade_max_norm (model)),
        CVCL_MEM (work->results), CVCL_UINT (work->max_hits));
#undef SHEET
#undef GRID
}

static void
strips_run (CvclCascadeScan *scan, const CvclCascadeWork *work)
{
  Strips *self = (Strips *) scan;

  for (guint i = 0; i < self->sheets->len; i++)
    run_sheet (self, &g_array_index (self->sheets, Sheet, i), work);
}

static void
strips_free (CvclCascadeScan *scan)
{
  Strips *self = (Strips *) scan;

  cvcl_program_free (self->program);
  cvcl_mem_unref (self->stages);
  cvcl_mem_unref (self->nodes);
  cvcl_mem_unref (self->subsets);
  cvcl_mem_unref (self->strips);
  cvcl_mem_unref (self->images);
  cvcl_mem_unref (self->outcomes);
  g_array_unref (self->all_strips);
  g_array_unref (self->sheets);
  g_free (self);
}

static gboolean
send_model (Strips *self, GError **error)
{
  g_autoptr (GArray) stages = cvcl_cascade_make_stages (self->model);
  g_autoptr (GArray) subsets = cvcl_cascade_make_subsets (self->model);
  g_autoptr (GArray) nodes = cvcl_cascade_make_nodes (self->model,
      (CvclIntegralLayout){ CASCADE_STRIP_SIDE, 1, CASCADE_STRIP_SIDE * CASCADE_STRIP_SIDE });

  cvcl_cascade_send (self->batch, &self->stages, stages);
  cvcl_cascade_send (self->batch, &self->subsets, subsets);
  cvcl_cascade_send (self->batch, &self->nodes, nodes);
  return cvcl_batch_flush (self->batch, error);
}

CvclCascadeScan *
cvcl_cascade_scan_strips_new (CvclBatch *batch, const CvclCascadeModel *model, GError **error)
{
  Strips *self = g_new0 (Strips, 1);

  self->parent = (CvclCascadeScan){ strips_prepare, strips_run, strips_free };
  self->batch = batch;
  self->model = model;
  self->all_strips = g_array_new (FALSE, FALSE, sizeof (CascadeStrip));
  self->sheets = g_array_new (FALSE, FALSE, sizeof (Sheet));
  self->program = cvcl_program_new (batch->context, cvcl_source_cascade_strips, NULL, error);
  if (self->program && send_model (self, error))
    return &self->parent;
  strips_free (&self->parent);
  return NULL;
}
