#include "vision/cascade/cascade.h"

#include <math.h>
#include <string.h>

#include "vision/cascade/scan.h"

extern const char cvcl_source_cascade_pyramid[];

#define FIRST_MAX_HITS 16384
/* A tile at a level's right edge reads on past it. */
#define CANVAS_SLACK 1024

struct CvclCascade {
  CvclBatch *batch;
  CvclCascadeModel *model;
  CvclProgram *pyramid;
  CvclCascadeScan *scan;
  CvclPrebuild *tile_programs; /* while strips stand in for tiles */

  GPtrArray *plan; /* for these parameters and regions */
  CvclCascadeParams params;
  GArray *regions;

  const CvclCascadePass *prepared; /* the pass whose tables are on the device */
  GArray *block_places;
  CvclMem *taps, *blocks, *moments;
  CvclCascadeWork work;
  guint expected_hits;

  /* From submit to collect. */
  CvclImage luma;
  gboolean searching;
  guint fetched_hits;
};

static CvclCascadeScan *
first_scan (CvclCascade *self, GError **error)
{
  CvclBatch *batch = self->batch;
  const gchar *choice = g_getenv ("GST_CVCL_CASCADE");

  if (!choice || !*choice)
    choice = batch->device->type & CL_DEVICE_TYPE_GPU ? "both" : "generated";
  if (!g_strv_contains ((const gchar *const[]){ "both", "generated", "tables", NULL }, choice)) {
    g_set_error (error, GST_CVCL_ERROR, GST_CVCL_ERROR_SETTINGS,
        "GST_CVCL_CASCADE is \"%s\". Set it to both, generated or tables, or unset it.", choice);
    return NULL;
  }
  if (!batch->device->gpu_shapes)
    return cvcl_cascade_scan_bands_new (batch, self->model, error);
  if (g_str_equal (choice, "tables") || !cvcl_cascade_fits_tiles (self->model, batch->device))
    return cvcl_cascade_scan_strips_new (batch, self->model, error);
  if (g_str_equal (choice, "both")) {
    self->tile_programs = cvcl_prebuild_new (batch->context);
    cvcl_cascade_list_tile_programs (self->model, batch->device, self->tile_programs);
    if (!cvcl_prebuild_is_done (self->tile_programs))
      return cvcl_cascade_scan_strips_new (batch, self->model, error);
    g_clear_pointer (&self->tile_programs, cvcl_prebuild_free);
  }
  return cvcl_cascade_scan_tiles_new (batch, self->model, error);
}

/* Compiling waits for the second search: a single picture does not repay it, and by then the rest
 * of a pipeline has had the compiler. */
static void
move_to_tiles (CvclCascade *self)
{
  if (!self->tile_programs || !self->plan || !cvcl_batch_ok (self->batch))
    return;
  if (!cvcl_prebuild_is_done (self->tile_programs)) {
    cvcl_prebuild_start (self->tile_programs);
    return;
  }

  g_autoptr (GError) error = NULL;
  CvclCascadeScan *tiles = cvcl_cascade_scan_tiles_new (self->batch, self->model, &error);
  if (!tiles) {
    g_propagate_error (&self->batch->error, g_steal_pointer (&error));
    return;
  }
  GST_INFO ("the cascade's generated kernels take over");
  g_clear_pointer (&self->tile_programs, cvcl_prebuild_free);
  self->scan->free (self->scan);
  self->scan = tiles;
  self->prepared = NULL;
}

CvclCascade *
cvcl_cascade_new (CvclBatch *batch, const gchar *profile, GError **error)
{
  g_autoptr (CvclCascade) self = g_new0 (CvclCascade, 1);

  self->batch = batch;
  self->regions = g_array_new (FALSE, FALSE, sizeof (GstVideoRectangle));
  self->block_places = g_array_new (FALSE, FALSE, sizeof (CascadePlace));
  self->work.max_hits = FIRST_MAX_HITS;
  self->model = cvcl_cascade_model_load (profile, error);
  if (!self->model)
    return NULL;
  self->pyramid = cvcl_program_new (batch->context, cvcl_source_cascade_pyramid, NULL, error);
  if (!self->pyramid)
    return NULL;
  self->scan = first_scan (self, error);
  return self->scan ? g_steal_pointer (&self) : NULL;
}

void
cvcl_cascade_free (CvclCascade *self)
{
  g_clear_pointer (&self->tile_programs, cvcl_prebuild_free);
  if (self->scan)
    self->scan->free (self->scan);
  cvcl_program_free (self->pyramid);
  cvcl_mem_unref (self->taps);
  cvcl_mem_unref (self->blocks);
  cvcl_mem_unref (self->moments);
  cvcl_mem_unref (self->work.canvas);
  cvcl_mem_unref (self->work.levels);
  cvcl_mem_unref (self->work.results);
  g_clear_pointer (&self->plan, g_ptr_array_unref);
  g_clear_pointer (&self->model, cvcl_cascade_model_free);
  g_array_unref (self->block_places);
  g_array_unref (self->regions);
  g_free (self);
}

/* Waits for the device. An error stays in the batch. */
static gdouble
measure_stddev (CvclCascade *self, const CvclImage *luma)
{
  gsize runs = (gsize) CVCL_DIV_UP (luma->width, CASCADE_MOMENT_RUN) * luma->height;
  gdouble pixels = (gdouble) luma->width * luma->height, sum = 0, squares = 0;

  cvcl_batch_reserve (self->batch, &self->moments, CVCL_MEM_MIRRORED, runs * sizeof (cl_uint2));
  cvcl_batch_run (self->batch, self->pyramid, "cascade_moments", CVCL_GRID_1D (runs, 64),
      CVCL_MEM (luma->mem), CVCL_INT (luma->width), CVCL_INT (luma->height),
      CVCL_INT (luma->stride), CVCL_MEM (self->moments));
  cvcl_batch_download (self->batch, self->moments, runs * sizeof (cl_uint2));
  if (!cvcl_batch_wait (self->batch))
    return 0;

  for (const cl_uint2 *run = self->moments->host; runs-- > 0; run++) {
    sum += run->s[0];
    squares += run->s[1];
  }
  return sqrt (MAX (squares / pixels - (sum / pixels) * (sum / pixels), 0));
}

static void
update_plan (CvclCascade *self, const CvclCascadeParams *params, const GstVideoRectangle *regions,
    guint n_regions)
{
  const CvclCascadeParams was = self->params, *old = &was;

  self->params = *params;
  if (self->plan && old->scale_factor == params->scale_factor &&
      old->min_width == params->min_width && old->min_height == params->min_height &&
      old->max_width == params->max_width && old->max_height == params->max_height &&
      self->regions->len == n_regions &&
      memcmp (self->regions->data, regions, n_regions * sizeof *regions) == 0)
    return;
  g_clear_pointer (&self->plan, g_ptr_array_unref);
  self->plan = cvcl_cascade_plan (self->model, params, regions, n_regions);
  self->prepared = NULL;
  g_array_append_vals (g_array_set_size (self->regions, 0), regions, n_regions);
}

static void
prepare_pass (CvclCascade *self, const CvclCascadePass *pass)
{
  CvclBatch *batch = self->batch;
  gboolean gpu = batch->device->gpu_shapes;
  gsize canvas_size = GST_ROUND_UP_N (pass->canvas_size + CANVAS_SLACK, (gsize) 1 << 20);

  g_array_set_size (self->block_places, 0);
  for (gint i = 0; i < (gint) pass->levels->len; i++) {
    const CascadeLevel *level = &g_array_index (pass->levels, CascadeLevel, i);

    cvcl_cascade_cut (self->block_places, i, level->width, level->height,
        gpu ? CASCADE_GPU_BLOCK_WIDTH : level->width,
        gpu ? CASCADE_GPU_BLOCK_HEIGHT : CASCADE_CPU_BLOCK_HEIGHT);
  }
  cvcl_batch_reserve (batch, &self->work.canvas, CVCL_MEM_DEVICE, canvas_size);
  cvcl_cascade_send (batch, &self->blocks, self->block_places);
  cvcl_cascade_send (batch, &self->taps, pass->taps);
  cvcl_cascade_send (batch, &self->work.levels, pass->levels);
  self->scan->prepare (self->scan, pass);
  /* Stock cascades leave about one window in a hundred. */
  self->work.max_survivors =
      MAX (self->work.max_survivors, 1U << g_bit_storage (pass->n_windows / 16));
  self->prepared = pass;
}

static gsize
results_size (guint hits)
{
  return sizeof (CascadeCounts) + hits * sizeof (CascadePlace);
}

static void
start_pass (CvclCascade *self, const CvclCascadePass *pass)
{
  const CvclImage *luma = &self->luma;
  CvclBatch *batch = self->batch;
  CvclCascadeWork *work = &self->work;
  gsize group = batch->device->gpu_shapes ? 256 : 1;

  if (!self->prepared || self->prepared != pass)
    prepare_pass (self, pass);
  self->fetched_hits = MIN (2 * self->expected_hits + 512, work->max_hits);
  cvcl_batch_reserve (batch, &work->results, CVCL_MEM_MIRRORED, results_size (work->max_hits));
  cvcl_batch_run (batch, self->pyramid, "cascade_resize",
      CVCL_GRID_1D (self->block_places->len * group, group), CVCL_MEM (luma->mem),
      CVCL_INT (luma->stride), CVCL_MEM (work->levels), CVCL_MEM (self->taps),
      CVCL_MEM (self->blocks), CVCL_MEM (work->canvas), CVCL_MEM (work->results));
  self->scan->run (self->scan, work);
  cvcl_batch_download (batch, work->results, results_size (self->fetched_hits));
}

/* Leaves the counts and, if they fit, all hits at the host's side of the results. */
static gboolean
fetch_hits (CvclCascade *self, GError **error)
{
  CvclBatch *batch = self->batch;
  CvclCascadeWork *work = &self->work;

  if (!cvcl_batch_flush (batch, error))
    return FALSE;

  self->expected_hits = MIN (((const CascadeCounts *) work->results->host)->hits, work->max_hits);
  if (self->expected_hits > self->fetched_hits)
    cvcl_batch_download (batch, work->results, results_size (self->expected_hits));
  return cvcl_batch_flush (batch, error);
}

static void
collect_hits (const CvclCascadePass *pass, const CascadeCounts *counts, GArray *found)
{
  const CascadePlace *hits = (const CascadePlace *) (counts + 1);
  guint first = found->len;

  g_array_set_size (found, first + counts->hits);
  for (guint i = 0; i < counts->hits; i++) {
    const CvclCascadeScale *scale = &g_array_index (pass->scales, CvclCascadeScale, hits[i].level);
    gint step = g_array_index (pass->levels, CascadeLevel, hits[i].level).step;

    g_array_index (found, CvclDetection, first + i) = (CvclDetection){
      { (gint) lrintf ((gfloat) (hits[i].x * step) * scale->scale),
          (gint) lrintf ((gfloat) (hits[i].y * step) * scale->scale), scale->object_width,
          scale->object_height },
      scale->region,
      1,
    };
  }
}

/* A list that turns out too short is grown, and the pass redone. */
static gboolean
finish_pass (CvclCascade *self, const CvclCascadePass *pass, GArray *found, GError **error)
{
  CvclCascadeWork *work = &self->work;

  for (; fetch_hits (self, error); start_pass (self, pass)) {
    const CascadeCounts *counts = work->results->host;

    if (counts->hits > CVCL_CASCADE_MAX_HITS - found->len)
      return cvcl_fail (error, LIMIT,
          "The cascade accepts more than %d windows of this frame, which is the limit. Raise "
          "min-size-width and min-size-height or scale-factor, or use a cascade with more stages.",
          CVCL_CASCADE_MAX_HITS);
    if (counts->hits <= work->max_hits && counts->survivors <= work->max_survivors) {
      collect_hits (pass, counts, found);
      return TRUE;
    }
    work->max_hits = MAX (work->max_hits, 1U << g_bit_storage (counts->hits));
    work->max_survivors = MAX (work->max_survivors, 1U << g_bit_storage (counts->survivors));
  }
  self->prepared = NULL;
  return FALSE;
}

/* Averaged and rounded boxes can reach a little past their region. */
static void
place_in_frame (GArray *found, const GstVideoRectangle *regions)
{
  guint kept = 0;

  for (guint i = 0; i < found->len; i++) {
    CvclDetection detection = g_array_index (found, CvclDetection, i);
    const GstVideoRectangle *region = &regions[detection.region];
    GstVideoRectangle *box = &detection.box;

    *box = (GstVideoRectangle){ region->x + box->x, region->y + box->y,
      MIN (box->w, region->w - box->x), MIN (box->h, region->h - box->y) };
    if (box->w > 0 && box->h > 0)
      g_array_index (found, CvclDetection, kept++) = detection;
  }
  g_array_set_size (found, kept);
}

static gint
in_result_order (gconstpointer first, gconstpointer second)
{
  const CvclDetection *a = first, *b = second;
  const gint differences[] = { (gint) (a->region - b->region), (gint) (b->neighbors - a->neighbors),
    a->box.y - b->box.y, a->box.x - b->box.x, a->box.w - b->box.w, a->box.h - b->box.h };

  for (gsize i = 0; i < G_N_ELEMENTS (differences); i++)
    if (differences[i])
      return differences[i];
  return 0;
}

void
cvcl_cascade_submit (CvclCascade *self, const CvclImage *luma, const CvclCascadeParams *params,
    const GstVideoRectangle *regions, guint n_regions)
{
  self->luma = *luma;
  self->searching = n_regions > 0 &&
      (params->min_stddev == 0 || measure_stddev (self, luma) >= params->min_stddev);
  if (!self->searching)
    return;
  move_to_tiles (self);
  update_plan (self, params, regions, n_regions);
  if (self->plan->len > 0)
    start_pass (self, g_ptr_array_index (self->plan, 0));
}

GArray *
cvcl_cascade_collect (CvclCascade *self, GError **error)
{
  g_autoptr (GArray) found = g_array_new (FALSE, FALSE, sizeof (CvclDetection));

  for (guint i = 0; self->searching && i < self->plan->len; i++) {
    if (i > 0)
      start_pass (self, g_ptr_array_index (self->plan, i));
    if (!finish_pass (self, g_ptr_array_index (self->plan, i), found, error))
      return NULL;
  }
  if (!cvcl_batch_flush (self->batch, error))
    return NULL;

  if (self->params.min_neighbors > 0)
    cvcl_group_detections (found, self->params.min_neighbors);
  place_in_frame (found, (const GstVideoRectangle *) self->regions->data);
  g_array_sort (found, in_result_order);
  return g_steal_pointer (&found);
}
