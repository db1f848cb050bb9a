#include "draw/hide.h"

#include <math.h>
#include <string.h>

#define PIXELATE_CELLS 4
#define BLUR_SIGMAS 8 /* across the region */
#define BLUR_CELLS 16
#define BLUR_RADIUS 6 /* in cells: three sigmas */
#define MIN_CELL 2 /* pixels, so that even a tiny region changes */

/* The samples of one channel along one axis, split evenly into cells. */
typedef struct {
  gint begin, length, cells;
} Axis;

static gint
cell_begin (const Axis *axis, gint cell)
{
  return axis->begin + cell * axis->length / axis->cells;
}

static void
fill_run (const CvclChannel *channel, gint x, gint end, gint y, guint sample)
{
  const CvclChannel copy = *channel; /* which the writes cannot alias */
  guint8 *at = cvcl_channel_at (&copy, x, y);

  if (copy.step == 1)
    memset (at, (gint) sample, end - x);
  else
    for (; x < end; x++, at += copy.step)
      cvcl_channel_write (&copy, at, sample);
}

static gfloat
mean_of (const CvclChannel *channel, gint left, gint right, gint top, gint bottom)
{
  guint64 sum = 0;

  for (gint y = top; y < bottom; y++)
    for (gint x = left; x < right; x++)
      sum += cvcl_channel_read (channel, cvcl_channel_at (channel, x, y));
  return (gfloat) ((gdouble) sum / (right - left) / (bottom - top));
}

static gfloat *
cell_means (const CvclChannel *channel, const Axis *across, const Axis *down)
{
  gfloat *means = g_new0 (gfloat, (gsize) across->cells * down->cells), *mean = means;

  for (gint row = 0; row < down->cells; row++)
    for (gint column = 0; column < across->cells; column++)
      *mean++ = mean_of (channel, cell_begin (across, column), cell_begin (across, column + 1),
          cell_begin (down, row), cell_begin (down, row + 1));
  return means;
}

static void
write_cells (const CvclChannel *channel, const Axis *across, const Axis *down, const gfloat *means)
{
  for (gint row = 0; row < down->cells; row++, means += across->cells)
    for (gint y = cell_begin (down, row); y < cell_begin (down, row + 1); y++)
      for (gint column = 0; column < across->cells; column++)
        fill_run (channel, cell_begin (across, column), cell_begin (across, column + 1), y,
            (guint) lrintf (means[column]));
}

/* A Gaussian along each row of a grid, using nothing outside it. The result is transposed. */
static void
blur_rows (const gfloat *from, gfloat *to, gint columns, gint rows)
{
  const gfloat sigma = (gfloat) BLUR_CELLS / BLUR_SIGMAS;
  gfloat weights[BLUR_RADIUS + 1];

  for (gint i = 0; i <= BLUR_RADIUS; i++)
    weights[i] = expf ((gfloat) (-i * i) / (2 * sigma * sigma));
  for (gint y = 0; y < rows; y++, from += columns) {
    for (gint x = 0; x < columns; x++) {
      gfloat sum = 0, total = 0;

      for (gint i = MAX (x - BLUR_RADIUS, 0); i <= MIN (x + BLUR_RADIUS, columns - 1); i++) {
        sum += weights[ABS (i - x)] * from[i];
        total += weights[ABS (i - x)];
      }
      to[x * rows + y] = sum / total;
    }
  }
}

/* Where a sample lies between the centres of two cells. */
typedef struct {
  gint before, after;
  gfloat share; /* of the cell after */
} Between;

static Between
between (const Axis *axis, gint sample)
{
  gfloat at = ((gfloat) sample + 0.5f) * (gfloat) axis->cells / (gfloat) axis->length - 0.5f;
  gint before = (gint) MAX (at, 0);

  return (Between){ before, MIN (before + 1, axis->cells - 1), MAX (at, 0) - (gfloat) before };
}

static inline gfloat
mix (gfloat before, gfloat after, gfloat share)
{
  return before + share * (after - before);
}

static void
write_blurred (CvclChannel channel, const Axis *across, const Axis *down, gfloat *means)
{
  gint width = across->length, columns = across->cells;
  g_autofree gfloat *turned = g_new0 (gfloat, (gsize) columns * down->cells);
  g_autofree gfloat *wide = g_new0 (gfloat, (gsize) width * down->cells);

  blur_rows (means, turned, columns, down->cells);
  blur_rows (turned, means, down->cells, columns);
  for (gint x = 0; x < width; x++) {
    Between u = between (across, x);

    for (gint row = 0; row < down->cells; row++)
      wide[row * width + x] =
          mix (means[row * columns + u.before], means[row * columns + u.after], u.share);
  }
  for (gint y = 0; y < down->length; y++) {
    Between v = between (down, y);
    const gfloat *above = wide + v.before * width, *below = wide + v.after * width;
    guint8 *at = cvcl_channel_at (&channel, across->begin, down->begin + y);

    for (gint x = 0; x < width; x++, at += channel.step)
      cvcl_channel_write (&channel, at, (guint) (mix (above[x], below[x], v.share) + 0.5f));
  }
}

/* In pixels: what the frame holds of the region, aligned to `unit`, in cells of about this size. */
static Axis
clip_axis (gdouble begin, gdouble length, gint limit, gint unit, gdouble cell)
{
  gdouble first = floor (begin / unit) * unit, end = ceil ((begin + length) / unit) * unit;
  Axis axis = { .begin = (gint) CLAMP (first, 0, limit) };

  axis.length = (gint) CLAMP (end, 0, limit) - axis.begin;
  axis.cells = (gint) MAX (round (MIN (axis.length, length) / cell), 1);
  return axis;
}

static Axis
subsample (Axis axis, gint shift)
{
  gint length = (axis.length + shift) >> shift;

  return (Axis){ axis.begin >> shift, length, MIN (axis.cells, length) };
}

void
cvcl_hide (GstVideoFrame *frame, gdouble x, gdouble y, gdouble width, gdouble height,
    CvclHideMethod method)
{
  CvclChannels channels = cvcl_channels_of (frame);
  const CvclChannel *chroma = &channels.channel[MIN (channels.n - 1, 1)];
  gdouble cell = MAX (width / (method == CVCL_HIDE_BLUR ? BLUR_CELLS : PIXELATE_CELLS), MIN_CELL);
  Axis columns = clip_axis (x, width, frame->info.width, 1 << chroma->x_shift, cell);
  Axis rows = clip_axis (y, height, frame->info.height, 1 << chroma->y_shift, cell);
  guint black[GST_VIDEO_MAX_COMPONENTS];

  if (width <= 0 || height <= 0 || columns.length <= 0 || rows.length <= 0)
    return;
  cvcl_colour_to_samples (0, &frame->info, black);
  for (guint c = 0; c < channels.n; c++) {
    const CvclChannel *channel = &channels.channel[c];
    Axis across = subsample (columns, channel->x_shift), down = subsample (rows, channel->y_shift);

    if (method == CVCL_HIDE_FILL) {
      for (gint row = down.begin; row < down.begin + down.length; row++)
        fill_run (channel, across.begin, across.begin + across.length, row, black[c]);
      continue;
    }

    g_autofree gfloat *means = cell_means (channel, &across, &down);
    if (method == CVCL_HIDE_BLUR)
      write_blurred (*channel, &across, &down, means);
    else
      write_cells (channel, &across, &down, means);
  }
}
