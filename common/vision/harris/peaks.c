#include "vision/harris/peaks.h"

#include <math.h>

#include "cl/primitives/select.h"

extern const char cvcl_source_harris_peaks_cpu[], cvcl_source_harris_peaks_gpu[],
    cvcl_source_harris_rivals[];

/* Beyond this minimum distance, some peak of a frame usually has too many rivals to list. */
#define MAX_RIVAL_DISTANCE 8

struct CvclPeakFinder {
  CvclBatch *batch;
  CvclSelector *selector;

  CvclProgram *lister; /* of rivals */
  CvclProgram *program; /* for this window */
  gint taps;
  gboolean gaussian;

  /* The search under way. */
  const CvclImage *image;
  const CvclHarrisParams *params;
  guint wanted;
  gfloat scale;
  gfloat threshold; /* a strength, from all that is known so far */

  CvclMem *keys;
  guint capacity;

  /* `limit` keys, two tallies and any rivals, so that one download brings everything. */
  CvclMem *ranked;
  guint limit, turn;
  gboolean cleared; /* the tally whose turn it is */
};

CvclPeakFinder *
cvcl_peak_finder_new (CvclBatch *batch)
{
  CvclPeakFinder *self = g_new0 (CvclPeakFinder, 1);

  self->batch = batch;
  self->selector = cvcl_selector_new (batch);
  self->capacity = CVCL_SELECT_FEW_KEYS;
  return self;
}

void
cvcl_peak_finder_free (CvclPeakFinder *self)
{
  cvcl_selector_free (self->selector);
  cvcl_program_free (self->program);
  cvcl_program_free (self->lister);
  cvcl_mem_unref (self->keys);
  cvcl_mem_unref (self->ranked);
  g_free (self);
}

gint
cvcl_harris_window_length (const CvclHarrisParams *params)
{
  return params->sigma > 0 ? 2 * (gint) ceil (3 * params->sigma) + 1 : params->block_size;
}

/* By distance from the centre, and adding up to 1 over the window. */
static cl_float16
gaussian_weights (gdouble sigma, gint radius)
{
  cl_float16 weights = { { 1 } };
  gdouble sum = 1;

  for (gint i = 1; i <= radius; i++)
    sum += 2 * (weights.s[i] = (gfloat) exp (-0.5 * (i / sigma) * (i / sigma)));
  for (gint i = 0; i <= radius; i++)
    weights.s[i] = (gfloat) (weights.s[i] / sum);
  return weights;
}

static void
choose_program (CvclPeakFinder *self, const CvclHarrisParams *params)
{
  CvclBatch *batch = self->batch;
  gint taps = cvcl_harris_window_length (params);
  gboolean gaussian = params->sigma > 0;

  if (self->taps != taps || self->gaussian != gaussian)
    g_clear_pointer (&self->program, cvcl_program_free);
  self->taps = taps;
  self->gaussian = gaussian;
  if (self->program || !cvcl_batch_ok (batch))
    return;

  g_autofree gchar *options = g_strdup_printf ("-DTAPS=%d -DGAUSSIAN=%d", taps, gaussian);
  self->program = cvcl_program_new (batch->context,
      batch->device->gpu_shapes ? cvcl_source_harris_peaks_gpu : cvcl_source_harris_peaks_cpu,
      options, &batch->error);
}

/* The next power of two; even, so that the two tallies differ in the lowest bit of their index. */
static guint
room_for (guint count)
{
  return 1U << g_bit_storage (CLAMP (count, 2, CVCL_SELECT_MAX_KEYS) - 1);
}

static void
reserve (CvclPeakFinder *self)
{
  G_STATIC_ASSERT (sizeof (HarrisTally) == sizeof (cl_ulong));
  CvclBatch *batch = self->batch;
  const CvclImage *image = self->image;
  guint limit = MIN (room_for (self->wanted), self->capacity);
  guint64 pixels = (guint64) image->stride * image->height;
  guint64 keys = (MAX (self->capacity, CVCL_SELECT_USUAL_KEYS) + 2) * sizeof (cl_ulong);
  guint64 ranked = (MAX (limit, CVCL_SELECT_USUAL_KEYS) + 2) * sizeof (cl_ulong);

  cvcl_batch_require (batch, pixels + 2 * keys + ranked, MAX (pixels, keys),
      "Harris on a %dx%d frame with room for %u peaks", image->width, image->height,
      self->capacity);
  cvcl_batch_reserve (batch, &self->keys, CVCL_MEM_DEVICE, keys);
  cvcl_batch_reserve (batch, &self->ranked, CVCL_MEM_MIRRORED, ranked);
  if (self->limit != limit || !self->cleared)
    cvcl_batch_zero (batch, self->ranked, limit * sizeof (cl_ulong), 2 * sizeof (HarrisTally));
  self->limit = limit;
  self->cleared = FALSE;
}

static gboolean
lists_rivals (const CvclPeakFinder *self)
{
  G_STATIC_ASSERT (CVCL_SELECT_FEW_KEYS * (sizeof (cl_ulong) + sizeof (HarrisRivals)) <=
      CVCL_SELECT_USUAL_KEYS * sizeof (cl_ulong));

  return self->batch->device->gpu_shapes && self->limit <= CVCL_SELECT_FEW_KEYS &&
      self->params->min_distance > 1 && self->params->min_distance <= MAX_RIVAL_DISTANCE;
}

/* Returns the bytes of the lists. */
static gsize
queue_rivals (CvclPeakFinder *self, guint tally)
{
  CvclBatch *batch = self->batch;
  gdouble distance = self->params->min_distance;

  if (!lists_rivals (self))
    return 0;
  if (!self->lister && cvcl_batch_ok (batch))
    self->lister =
        cvcl_program_new (batch->context, cvcl_source_harris_rivals, NULL, &batch->error);
  cvcl_batch_run (batch, self->lister, "harris_rivals",
      CVCL_GRID_1D (self->limit * RIVAL_LANES, RIVAL_GROUP), CVCL_MEM (self->ranked),
      CVCL_UINT (self->limit), CVCL_UINT (tally), CVCL_INT (ceil (distance * distance)));
  return self->limit * sizeof (HarrisRivals);
}

static void
queue_search (CvclPeakFinder *self)
{
  CvclBatch *batch = self->batch;
  const CvclImage *image = self->image;
  gboolean gpu = batch->device->gpu_shapes;
  gsize group = gpu ? TILE_COLUMNS : 1;
  cl_float16 weights = gaussian_weights (self->params->sigma, self->gaussian ? self->taps / 2 : 0);

  reserve (self);
  guint tally = self->limit + self->turn;
  cvcl_batch_run (batch, self->program, "harris_peaks",
      CVCL_GRID_2D (CVCL_DIV_UP (image->width - 2, TILE_WIDTH (self->taps)) * group,
          CVCL_DIV_UP (image->height - 2, TILE_HEIGHT (gpu, self->taps)), group, 1),
      CVCL_MEM (image->mem), CVCL_INT (image->width), CVCL_INT (image->height),
      CVCL_INT (image->stride), CVCL_VALUE (weights), CVCL_FLOAT (self->params->k),
      CVCL_FLOAT (self->params->quality_level), CVCL_FLOAT (self->threshold),
      CVCL_MEM (self->ranked), CVCL_UINT (tally), CVCL_MEM (self->keys),
      CVCL_UINT (self->capacity));
  cvcl_selector_run (self->selector,
      (CvclKeys){ self->keys, self->capacity, self->ranked, 2 * tally }, self->limit, self->ranked);

  gsize rival_bytes = queue_rivals (self, tally);
  cvcl_batch_download (batch, self->ranked, (self->limit + 2) * sizeof (cl_ulong) + rival_bytes);
}

/* *count includes peaks that found no room, and some that the final threshold rejects. */
static gboolean
await_search (CvclPeakFinder *self, guint *count, GError **error)
{
  if (!cvcl_batch_flush (self->batch, error))
    return FALSE;

  HarrisTally tally = ((const HarrisTally *) self->ranked->host)[self->limit + self->turn];
  gfloat strongest = cvcl_peak_strength ((guint64) tally.strongest << 32);
  self->threshold = MAX (self->threshold, strongest * (gfloat) self->params->quality_level);
  self->turn ^= 1;
  self->cleared = TRUE;
  *count = tally.count;
  return TRUE;
}

/* The largest strength whose reported response is below `response`, or 0. */
static gfloat
strength_below (gdouble response, gfloat scale)
{
  gfloat strength = (gfloat) MIN (response / scale * (1 + 1e-6), G_MAXFLOAT);

  /* Bounded, since below the normal range of floats many strengths give one response. */
  for (gint i = 0; i < 32 && strength * scale >= response; i++)
    strength = nextafterf (strength, 0);
  return strength;
}

static guint
count_stronger (const guint64 *keys, guint count, gfloat threshold)
{
  guint low = 0;

  while (low < count) {
    guint middle = (low + count) / 2;

    if (cvcl_peak_strength (keys[middle]) > threshold)
      low = middle + 1;
    else
      count = middle;
  }
  return low;
}

static gboolean
has_inner_pixels (const CvclImage *image)
{
  return image->width >= 3 && image->height >= 3;
}

void
cvcl_peak_finder_start (
    CvclPeakFinder *self, const CvclImage *image, const CvclHarrisParams *params, guint wanted)
{
  self->image = image;
  self->params = params;
  self->wanted = wanted;
  self->scale = (gfloat) pow (4 * 255 * (params->sigma > 0 ? 1 : params->block_size), -4);
  self->threshold = strength_below (params->min_response, self->scale);
  if (has_inner_pixels (image)) {
    choose_program (self, params);
    queue_search (self);
  }
}

/* For peaks that found no room. Later searches know the final threshold, so their count is exact
 * and no larger. One that may pass the limit is made without more memory. */
static gboolean
search_again (CvclPeakFinder *self, guint *count, GError **error)
{
  if (*count > CVCL_SELECT_MAX_KEYS) {
    queue_search (self);
    if (!await_search (self, count, error))
      return FALSE;
  }
  if (*count > CVCL_SELECT_MAX_KEYS)
    return cvcl_fail (error, LIMIT,
        "The frame has %u peaks above the thresholds, and the limit is %u. Raise quality-level or "
        "min-response, or scale the frame down.",
        *count, CVCL_SELECT_MAX_KEYS);

  self->capacity = MAX (room_for (*count + *count / 4), self->capacity);
  queue_search (self);
  return await_search (self, count, error);
}

gboolean
cvcl_peak_finder_finish (CvclPeakFinder *self, CvclPeaks *peaks, GError **error)
{
  guint count;

  *peaks = (CvclPeaks){ .complete = TRUE, .scale = self->scale };
  if (!has_inner_pixels (self->image))
    return cvcl_batch_flush (self->batch, error);
  if (!await_search (self, &count, error))
    return FALSE;

  if (count > self->capacity) {
    if (!search_again (self, &count, error))
      return FALSE;
  } else if (count < self->capacity / 3) {
    self->capacity = MAX (self->capacity / 2, CVCL_SELECT_FEW_KEYS);
  }

  peaks->keys = self->ranked->host;
  if (lists_rivals (self))
    peaks->rivals = (const HarrisRivals *) (peaks->keys + self->limit + 2);
  peaks->count = count_stronger (peaks->keys, MIN (count, self->limit), self->threshold);
  peaks->complete = peaks->count < self->limit || count == self->limit;
  return TRUE;
}
