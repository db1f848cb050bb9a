/* The host's side of kernels/cascade/bands.cl. */
#include "vision/cascade/scan.h"

extern const char cvcl_source_cascade_bands[];

typedef struct {
  CvclCascadeScan parent;
  CvclBatch *batch;
  const CvclCascadeModel *model;
  CvclProgram *program;
  CvclMem *stages, *nodes, *subsets, *bands, *scratch;
  GArray *places;
  gint band_height, pitch, plane;
} Bands;

static void
bands_prepare (CvclCascadeScan *scan, const CvclCascadePass *pass)
{
  Bands *self = (Bands *) scan;

  g_array_set_size (self->places, 0);
  for (gint i = 0; i < (gint) pass->levels->len; i++) {
    const CascadeLevel *level = &g_array_index (pass->levels, CascadeLevel, i);

    cvcl_cascade_cut (self->places, i, 1, level->rows, 1, self->band_height / level->step);
  }
  cvcl_cascade_send (self->batch, &self->bands, self->places);
}

static void
bands_run (CvclCascadeScan *scan, const CvclCascadeWork *work)
{
  Bands *self = (Bands *) scan;
  const CvclCascadeModel *model = self->model;
  const cl_int2 window = { { model->width, model->height } };
  gsize workers = self->batch->device->compute_units;
  gsize norms = CASCADE_BAND_MAX_ROWS * (CASCADE_BAND_COLUMNS + 8);
  gsize diagonals = 2 * (self->pitch + self->band_height + model->height) + 1;
  gsize words = GST_ROUND_UP_64 (3 * self->plane + norms + diagonals);

  cvcl_batch_reserve (
      self->batch, &self->scratch, CVCL_MEM_DEVICE, workers * words * sizeof (cl_int));
  cvcl_batch_run (self->batch, self->program, "cascade_bands", CVCL_GRID_1D (workers, 1),
      CVCL_MEM (work->canvas), CVCL_MEM (work->levels), CVCL_MEM (self->bands),
      CVCL_INT (self->places->len), CVCL_INT (self->band_height), CVCL_MEM (self->stages),
      CVCL_INT (model->stages->len), CVCL_MEM (self->nodes), CVCL_INT (model->nodes->len),
      CVCL_MEM (self->subsets), CVCL_VALUE (window), CVCL_FLOAT (cvcl_cascade_max_norm (model)),
      CVCL_MEM (self->scratch), CVCL_INT (words), CVCL_INT (self->pitch), CVCL_INT (self->plane),
      CVCL_MEM (work->results), CVCL_UINT (work->max_hits));
}

static void
bands_free (CvclCascadeScan *scan)
{
  Bands *self = (Bands *) scan;

  cvcl_program_free (self->program);
  cvcl_mem_unref (self->stages);
  cvcl_mem_unref (self->nodes);
  cvcl_mem_unref (self->subsets);
  cvcl_mem_unref (self->bands);
  cvcl_mem_unref (self->scratch);
  g_array_unref (self->places);
  g_free (self);
}

static gboolean
send_model (Bands *self, GError **error)
{
  g_autoptr (GArray) stages = cvcl_cascade_make_stages (self->model);
  g_autoptr (GArray) subsets = cvcl_cascade_make_subsets (self->model);
  g_autoptr (GArray) nodes =
      cvcl_cascade_make_nodes (self->model, (CvclIntegralLayout){ self->pitch, 1, self->plane });
  g_autoptr (GArray) at_step_2 =
      cvcl_cascade_make_nodes (self->model, (CvclIntegralLayout){ self->pitch, 2, self->plane });

  g_array_append_vals (nodes, at_step_2->data, at_step_2->len);
  cvcl_cascade_send (self->batch, &self->stages, stages);
  cvcl_cascade_send (self->batch, &self->subsets, subsets);
  cvcl_cascade_send (self->batch, &self->nodes, nodes);
  return cvcl_batch_flush (self->batch, error);
}

CvclCascadeScan *
cvcl_cascade_scan_bands_new (CvclBatch *batch, const CvclCascadeModel *model, GError **error)
{
  g_autofree gchar *options = g_strdup_printf (
      "-DLBP=%d -DTREES=%d -DTILTED=%d", model->lbp, model->has_trees, model->has_tilted);
  Bands *self = g_new0 (Bands, 1);

  self->parent = (CvclCascadeScan){ bands_prepare, bands_run, bands_free };
  self->batch = batch;
  self->model = model;
  self->places = g_array_new (FALSE, FALSE, sizeof (CascadePlace));
  /* Tall bands integrate fewer rows twice; short ones keep many cores busy. */
  self->band_height = CASCADE_BAND_MAX_ROWS / (batch->device->compute_units <= 4 ? 1 : 4);
  self->pitch = GST_ROUND_UP_16 (2 * CASCADE_BAND_COLUMNS + model->width);
  self->plane = self->pitch * (self->band_height + model->height + 1);
  self->program = cvcl_program_new (batch->context, cvcl_source_cascade_bands, options, error);
  if (self->program && send_model (self, error))
    return &self->parent;
  bands_free (&self->parent);
  return NULL;
}
