#include "vision/harris/peaks.h"

#include <math.h>

#include "cl/primitives/select.h"
#include "kernels/harris/shapes.h"

extern const char cvcl_source_harris_peaks_cpu[], cvcl_source_harris_peaks_gpu[];

/* The most keys that a GPU sorts in two launches. */
#define USUAL_CAPACITY 65536U

struct CvclPeakFinder {
  CvclBatch *batch;
  CvclSelector *selector;

  CvclProgram *program; /* for this window */
  gint taps;
  gboolean gaussian;

  CvclMem *keys;
  guint capacity;

  /* `limit` keys and then two tallies, so that one download brings everything. */
  CvclMem *ranked;
  guint limit; /* 0 unless the tally whose turn it is has been cleared */
  guint turn;
};

CvclPeakFinder *
cvcl_peak_finder_new (CvclBatch *batch)
{
  CvclPeakFinder *self = g_new0 (CvclPeakFinder, 1);

  self->batch = batch;
  self->selector = cvcl_selector_new (batch);
  self->capacity = USUAL_CAPACITY;
  return self;
}

void
cvcl_peak_finder_free (CvclPeakFinder *self)
{
  cvcl_selector_free (self->selector);
  cvcl_program_free (self->program);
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

static void
reserve (CvclPeakFinder *self, const CvclImage *image, guint limit)
{
  CvclBatch *batch = self->batch;
  guint64 pixels = (guint64) image->stride * image->height;
  guint64 keys = (guint64) self->capacity * sizeof (cl_ulong), ranked = limit * sizeof (cl_ulong);
  guint64 tallies = 2 * sizeof (HarrisTally);

  cvcl_batch_require (batch, pixels + 2 * keys + ranked, MAX (pixels, keys + tallies),
      "Harris on a %dx%d frame with room for %u peaks", image->width, image->height,
      self->capacity);
  cvcl_batch_reserve (batch, &self->keys, CVCL_MEM_DEVICE, keys);
  cvcl_batch_reserve (batch, &self->ranked, CVCL_MEM_MIRRORED, ranked + tallies);
  if (self->limit != limit)
    cvcl_batch_zero (batch, self->ranked, ranked, tallies);
}

/* Ranks the first `limit` peaks that exceed `least` and may pass the quality level. */
static gboolean
rank (CvclPeakFinder *self, const CvclImage *image, const CvclHarrisParams *params, gfloat least,
    guint limit, HarrisTally *tally, GError **error)
{
  G_STATIC_ASSERT (sizeof (HarrisTally) == sizeof (cl_ulong));
  CvclBatch *batch = self->batch;
  gboolean gpu = batch->device->gpu_shapes;
  gsize group = gpu ? TILE_COLUMNS : 1;
  cl_float16 weights = gaussian_weights (params->sigma, self->gaussian ? self->taps / 2 : 0);
  guint turn = limit + self->turn;

  reserve (self, image, limit);
  cvcl_batch_run (batch, self->program, "harris_peaks",
      CVCL_GRID_2D (CVCL_DIV_UP (image->width - 2, TILE_WIDTH (self->taps)) * group,
          CVCL_DIV_UP (image->height - 2, TILE_HEIGHT (gpu, self->taps)), group, 1),
      CVCL_MEM (image->mem), CVCL_INT (image->width), CVCL_INT (image->height),
      CVCL_INT (image->stride), CVCL_VALUE (weights), CVCL_FLOAT (params->k),
      CVCL_FLOAT (params->quality_level), CVCL_FLOAT (least), CVCL_MEM (self->ranked),
      CVCL_UINT (turn), CVCL_MEM (self->keys), CVCL_UINT (self->capacity));
  cvcl_selector_run (self->selector, (CvclKeys){ self->keys, self->capacity, self->ranked, 2 * turn },
      limit, self->ranked);
  cvcl_batch_download (batch, self->ranked, (limit + 2) * sizeof (cl_ulong));

  self->limit = 0;
  if (!cvcl_batch_flush (batch, error))
    return FALSE;
  *tally = ((const HarrisTally *) self->ranked->host)[turn];
  self->limit = limit;
  self->turn ^= 1;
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

/* The next power of two; even, so that the two tallies differ in the lowest bit of their index. */
static guint
room_for (guint count)
{
  return 1U << g_bit_storage (CLAMP (count, 2, CVCL_SELECT_MAX_KEYS) - 1);
}

gboolean
cvcl_peak_finder_search (CvclPeakFinder *self, const CvclImage *image,
    const CvclHarrisParams *params, guint wanted, CvclPeaks *peaks, GError **error)
{
  gfloat scale = (gfloat) pow (4 * 255 * (params->sigma > 0 ? 1 : params->block_size), -4);
  gfloat threshold = strength_below (params->min_response, scale);
  HarrisTally tally;

  *peaks = (CvclPeaks){ NULL, 0, TRUE, scale };
  if (image->width < 3 || image->height < 3)
    return cvcl_batch_flush (self->batch, error);

  choose_program (self, params);
  for (gboolean exact = FALSE;; exact = TRUE) {
    if (!rank (self, image, params, threshold, MIN (room_for (wanted), self->capacity), &tally, error))
      return FALSE;
    threshold = MAX (threshold,
        cvcl_peak_strength ((guint64) tally.strongest << 32) * (gfloat) params->quality_level);
    if (tally.count <= self->capacity)
      break;
    if (exact)
      return cvcl_fail (error, LIMIT,
          "The frame has %u peaks above the thresholds, and the limit is %u. Raise quality-level "
          "or min-response, or scale the frame down.",
          tally.count, CVCL_SELECT_MAX_KEYS);
    self->capacity = room_for (tally.count + tally.count / 2);
  }

  peaks->keys = self->ranked->host;
  peaks->count = count_stronger (peaks->keys, MIN (tally.count, self->limit), threshold);
  peaks->complete = peaks->count < self->limit || tally.count == self->limit;
  /* One crowded frame must not slow the sorts that follow. */
  if (tally.count < self->capacity / 8)
    self->capacity = MAX (self->capacity / 2, USUAL_CAPACITY);
  return TRUE;
}
