#include "vision/sift/pyramid.h"

#include <math.h>

extern const char cvcl_source_sift_blur_cpu[], cvcl_source_sift_blur_gpu[];

/* The blur that a frame is taken to have already. */
#define CAMERA_SIGMA 0.5

/* On a GPU, the blurs of an octave with fewer pixels take less time than their launches. */
#define SMALL_OCTAVE 1000000

typedef struct {
  SiftBlur blur;
  CvclProgram *program;
  gint columns, rows, group; /* of a tile */
} Step;

struct CvclBlurs {
  CvclBatch *batch;
  Step steps[CVCL_SIFT_MAX_LAYERS + 3]; /* step n makes layer n */
  CvclMem *tally; /* of the run */
  Step shortcut; /* from layer 0 straight to the next octave; only on a GPU */
};

CvclPyramidLayout
cvcl_pyramid_layout (gint width, gint height, gint layers, gboolean upscale)
{
  gint factor = upscale ? 2 : 1;
  CvclPyramidLayout layout = {
    .first = { 0, width * factor, height * factor, sift_stride (width * factor), 0 },
    .layers = layers,
    .upscale = upscale,
  };
  SiftOctave octave = layout.first;

  for (; MIN (octave.width, octave.height) > 2 * SIFT_BORDER; layout.n_octaves++)
    octave = sift_next_octave (octave);
  /* Modulo a page, planes start 640 bytes apart, and so a pixel's layers in different cache sets.
   */
  layout.plane = GST_ROUND_UP_N ((guint64) octave.offset, 1024) + 160;
  layout.floats = layout.plane * (layers + 3);
  return layout;
}

gsize
cvcl_pyramid_count_tiles (SiftOctave octave, gint count, gint columns, gint rows)
{
  gsize tiles = 0;

  for (gint i = 0; i < count; i++, octave = sift_next_octave (octave))
    tiles += sift_count_tiles (octave, columns, rows);
  return tiles;
}

static void
set_taps (SiftBlur *blur, gdouble sigma)
{
  gdouble taps[SIFT_MAX_RADIUS + 1], sum = 0;

  blur->radius = (gint) lrint (8 * sigma + 1) / 2;
  g_assert (blur->radius <= SIFT_MAX_RADIUS);
  for (gint k = 0; k <= blur->radius; k++) {
    taps[k] = exp (-k * k / (2 * sigma * sigma));
    sum += k == 0 ? taps[k] : 2 * taps[k];
  }
  for (gint k = 0; k <= blur->radius; k++)
    blur->taps[k] = (gfloat) (taps[k] / sum);
}

static void
order_for_gpu (CvclPrebuild *programs, Step *step, gboolean tiled, gboolean marks)
{
  g_autofree gchar *options = g_strdup_printf ("-DSOURCE=%d -DMARKS=%d -DRADIUS=%d -DTILED=%d",
      step->blur.source, marks, step->blur.radius, tiled);

  cvcl_prebuild_order (programs, &step->program, cvcl_source_sift_blur_gpu, options);
}

static void
prepare_step (CvclBatch *batch, CvclPrebuild *programs, Step *step, SiftSource source,
    gdouble sigma, gboolean marks)
{
  gboolean gpu = batch->device->gpu_shapes;

  step->blur.source = source;
  set_taps (&step->blur, sigma);

  gboolean tiled = step->blur.radius <= SIFT_BLUR_MAX_UNROLLED;
  step->group = gpu ? SIFT_BLUR_GROUP : 1;
  if (!gpu) {
    step->columns = SIFT_CPU_COLUMNS;
    step->rows = SIFT_CPU_ROWS;
    cvcl_prebuild_order (programs, &step->program, cvcl_source_sift_blur_cpu, NULL);
    return;
  }
  step->columns = SIFT_BLUR_GROUP - (tiled ? 2 * SIFT_BLUR_HALO (step->blur.radius) : 0);
  step->rows = tiled ? SIFT_BLUR_ROWS : 1;
  order_for_gpu (programs, step, tiled, marks);
}

/* Makes `blur` do the work of `next` as well. With mirrored borders, that is exact. */
static void
compose (SiftBlur *blur, const SiftBlur *next)
{
  const SiftBlur first = *blur;

  blur->radius += next->radius;
  g_assert (blur->radius <= SIFT_MAX_RADIUS);
  for (gint k = 0; k <= blur->radius; k++) {
    gdouble sum = 0;

    for (gint j = MAX (-next->radius, k - first.radius); j <= MIN (next->radius, k + first.radius);
         j++)
      sum += (gdouble) next->taps[ABS (j)] * first.taps[ABS (k - j)];
    blur->taps[k] = (gfloat) sum;
  }
}

static void
prepare_shortcut (CvclBlurs *self, CvclPrebuild *programs, gint layers)
{
  self->shortcut.blur = self->steps[1].blur;
  for (gint layer = 2; layer <= layers; layer++)
    compose (&self->shortcut.blur, &self->steps[layer].blur);
  order_for_gpu (programs, &self->shortcut, FALSE, FALSE);
}

CvclBlurs *
cvcl_blurs_new (
    CvclBatch *batch, CvclPrebuild *programs, gint layers, gdouble sigma, gboolean upscale)
{
  CvclBlurs *self = g_new0 (CvclBlurs, 1);
  gdouble present = upscale ? 2 * CAMERA_SIGMA : CAMERA_SIGMA, ratio = exp2 (1.0 / layers);

  self->batch = batch;
  prepare_step (batch, programs, &self->steps[0], upscale ? SIFT_FROM_DOUBLED_LUMA : SIFT_FROM_LUMA,
      sqrt (MAX (sigma * sigma - present * present, 0.01)), FALSE);
  for (gint layer = 1; layer < layers + 3; layer++)
    prepare_step (batch, programs, &self->steps[layer], SIFT_FROM_LAYER,
        sigma * pow (ratio, layer - 1) * sqrt (ratio * ratio - 1),
        layer >= 2 && layer <= layers + 1);
  if (batch->device->gpu_shapes)
    prepare_shortcut (self, programs, layers);
  return self;
}

void
cvcl_blurs_free (CvclBlurs *self)
{
  if (!self)
    return;
  for (gsize i = 0; i < G_N_ELEMENTS (self->steps); i++)
    cvcl_program_free (self->steps[i].program);
  cvcl_program_free (self->shortcut.program);
  g_free (self);
}

static gboolean
is_small (const CvclBlurs *self, SiftOctave octave)
{
  return self->shortcut.program && octave.width * octave.height < SMALL_OCTAVE;
}

static void
run_shortcut (CvclBlurs *self, SiftOctave octave, CvclMem *pyramid)
{
  gsize tiles = sift_count_tiles (sift_next_octave (octave), SIFT_SEED_COLUMNS, 1);

  self->shortcut.blur.octave = octave;
  cvcl_batch_run (self->batch, self->shortcut.program, "sift_seed",
      CVCL_GRID_1D (tiles * SIFT_BLUR_GROUP, SIFT_BLUR_GROUP), CVCL_MEM (pyramid),
      CVCL_MEM (pyramid), CVCL_VALUE (self->shortcut.blur));
}

/* Makes one layer of `count` octaves. */
static void
run_step (CvclBlurs *self, const CvclPyramidLayout *layout, gint layer, SiftOctave octave,
    gint count, CvclMem *input, CvclMem *pyramid)
{
  Step *step = &self->steps[layer];
  gsize tiles = cvcl_pyramid_count_tiles (octave, count, step->columns, step->rows);

  step->blur.octave = octave;
  step->blur.from = MAX (layer - 1, 0) * layout->plane;
  step->blur.to = layer * layout->plane;
  step->blur.seeds_next =
      layer == layout->layers && !is_small (self, octave) && octave.index + 1 < layout->n_octaves;
  step->blur.backwards = (layout->layers - layer) % 2 == 0;
  cvcl_batch_run (self->batch, step->program, "sift_blur",
      CVCL_GRID_1D (tiles * step->group, step->group), CVCL_MEM (input), CVCL_MEM (pyramid),
      CVCL_VALUE (step->blur), CVCL_MEM (self->tally));
}

void
cvcl_blurs_run (CvclBlurs *self, const CvclImage *luma, const CvclPyramidLayout *layout,
    const SiftSearch *search, CvclMem *pyramid, CvclMem *tally)
{
  SiftOctave octave = layout->first;

  self->tally = tally;
  for (gsize i = 0; i < G_N_ELEMENTS (self->steps); i++) {
    self->steps[i].blur.marks = search->marks;
    self->steps[i].blur.min_difference = search->min_difference;
  }
  self->steps[0].blur.clears = search->tally_words;
  self->steps[0].blur.luma_stride = luma->stride;
  run_step (self, layout, 0, octave, 1, luma->mem, pyramid);
  for (; octave.index < layout->n_octaves && !is_small (self, octave);
       octave = sift_next_octave (octave))
    for (gint layer = 1; layer <= layout->layers; layer++)
      run_step (self, layout, layer, octave, 1, pyramid, pyramid);

  /* Once each small octave has its layer 0, one launch makes a layer of them all. */
  for (SiftOctave small = octave; small.index + 1 < layout->n_octaves;
       small = sift_next_octave (small))
    run_shortcut (self, small, pyramid);
  for (gint layer = 1; layer <= layout->layers; layer++)
    run_step (self, layout, layer, octave, layout->n_octaves - octave.index, pyramid, pyramid);
  /* No octave waits for the last two layers, so one launch makes each for all octaves. */
  for (gint layer = layout->layers + 1; layer < layout->layers + 3; layer++)
    run_step (self, layout, layer, layout->first, layout->n_octaves, pyramid, pyramid);
}
