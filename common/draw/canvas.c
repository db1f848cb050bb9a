#include "draw/canvas.h"

#include <cairo.h>
#include <math.h>
#include <string.h>

/* The mask is scanned in tiles of this width and two rows, which hold whole chroma samples. */
#define TILE 8
/* Beyond this, a double no longer places a shape to a fraction of a pixel. */
#define FAR 1e12

typedef struct {
  gint begin, end;
} Range;

struct CvclCanvas {
  gint width, height;
  gsize stride;
  guint8 *mask; /* padded to whole tiles; zero outside the two ranges below */
  Range columns, rows;
  cairo_t *cairo; /* on the mask; made for the first text */
};

static const Range nothing = { G_MAXINT, 0 };

CvclCanvas *
cvcl_canvas_new (gint width, gint height)
{
  CvclCanvas *self = g_new (CvclCanvas, 1);
  gsize stride = GST_ROUND_UP_N (width, TILE);

  *self = (CvclCanvas){ width, height, stride, g_malloc0 (stride * GST_ROUND_UP_2 (height)),
    nothing, nothing, NULL };
  return self;
}

void
cvcl_canvas_free (CvclCanvas *self)
{
  g_clear_pointer (&self->cairo, cairo_destroy);
  g_free (self->mask);
  g_free (self);
}

/* The pixels whose centres are above `low` and at most `high`, within 0 to `limit`. */
static inline Range
pixels_between (gdouble low, gdouble high, gint limit)
{
  return (Range){ (gint) CLAMP (low + 1, 0, limit), (gint) CLAMP (high + 1, 0, limit) };
}

/* Notes that a shape lies within these bounds, and returns the rows to draw. */
static Range
claim (CvclCanvas *self, gdouble left, gdouble top, gdouble right, gdouble bottom)
{
  if (!(fabs (left) + fabs (top) + fabs (right) + fabs (bottom) < FAR))
    return nothing;

  Range columns = pixels_between (left, right, self->width);
  Range rows = pixels_between (top, bottom, self->height);
  if (columns.begin >= columns.end || rows.begin >= rows.end)
    return nothing;
  self->columns =
      (Range){ MIN (self->columns.begin, columns.begin), MAX (self->columns.end, columns.end) };
  self->rows = (Range){ MIN (self->rows.begin, rows.begin), MAX (self->rows.end, rows.end) };
  return rows;
}

static inline void
cover (guint8 *at, gfloat share)
{
  gint level = (gint) (share * 255 + 0.5f);

  level = MIN (level, 255);
  *at = MAX (level, *at);
}

void
cvcl_canvas_add_block (CvclCanvas *self, gdouble x, gdouble y, gdouble width, gdouble height)
{
  Range rows = claim (self, x - 0.5, y - 0.5, x + width - 0.5, y + height - 0.5);

  for (gint row = rows.begin; row < rows.end; row++) {
    Range span = pixels_between (x - 0.5, x + width - 0.5, self->width);

    memset (self->mask + row * self->stride + span.begin, 255, span.end - span.begin);
  }
}

void
cvcl_canvas_add_line (
    CvclCanvas *self, gdouble x0, gdouble y0, gdouble x1, gdouble y1, gdouble thickness)
{
  gdouble reach = (thickness + 1) / 2, dx = x1 - x0, dy = y1 - y0, square = dx * dx + dy * dy;
  gdouble left = MIN (x0, x1) - reach, right = MAX (x0, x1) + reach;

  if (!isfinite (square))
    return;

  Range rows = claim (self, left, MIN (y0, y1) - reach, right, MAX (y0, y1) + reach);
  gboolean level = fabs (dy) < 1e-3;
  gdouble slope = level ? 0 : dx / dy, half_span = level ? FAR : reach * sqrt (1 + slope * slope);
  gdouble inverse = square > 1e-12 ? 1 / square : 0;

  for (gint y = rows.begin; y < rows.end; y++) {
    gdouble v = y - y0, middle = x0 + v * slope;
    Range span = pixels_between (
        MAX (middle - half_span, left), MIN (middle + half_span, right), self->width);
    guint8 *row = self->mask + y * self->stride;

    for (gint x = span.begin; x < span.end; x++) {
      gdouble u = x - x0, along = (u * dx + v * dy) * inverse;

      along = (fabs (along) - fabs (along - 1) + 1) / 2; /* clamps to 0..1 without a branch */
      gfloat off_x = (gfloat) (u - along * dx), off_y = (gfloat) (v - along * dy);
      cover (row + x, (gfloat) reach - sqrtf (off_x * off_x + off_y * off_y));
    }
  }
}

void
cvcl_canvas_add_ring (CvclCanvas *self, gdouble x, gdouble y, gdouble radius, gdouble thickness)
{
  gdouble reach = (thickness + 1) / 2, outer = radius + reach, inner = MAX (radius - reach, 0);
  Range rows = claim (self, x - outer, y - outer, x + outer, y + outer);

  for (gint row = rows.begin; row < rows.end; row++) {
    gdouble v2 = (row - y) * (row - y), outer2 = outer * outer - v2, inner2 = inner * inner - v2;
    gdouble far = MIN (sqrt (MAX (outer2, 0)), outer), near = sqrt (MAX (inner2, 0));
    const Range sides[] = { pixels_between (x - far, x - near, self->width),
      pixels_between (x + near, x + far, self->width) };
    guint8 *line = self->mask + row * self->stride;

    for (gsize side = 0; side < G_N_ELEMENTS (sides); side++)
      for (gint at = sides[side].begin; at < sides[side].end; at++)
        cover (line + at, (gfloat) (reach - fabs (sqrt ((at - x) * (at - x) + v2) - radius)));
  }
}

static cairo_t *
pen (CvclCanvas *self, gint size)
{
  if (!self->cairo) {
    cairo_surface_t *surface = cairo_image_surface_create_for_data (
        self->mask, CAIRO_FORMAT_A8, self->width, self->height, (gint) self->stride);

    self->cairo = cairo_create (surface);
    cairo_surface_destroy (surface);
    cairo_select_font_face (
        self->cairo, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
  }
  cairo_set_font_size (self->cairo, size);
  return self->cairo;
}

gint
cvcl_canvas_measure_text (CvclCanvas *self, gint size, const gchar *text)
{
  cairo_text_extents_t extents;

  cairo_text_extents (pen (self, size), text, &extents);
  return (gint) ceil (extents.x_advance);
}

void
cvcl_canvas_add_text (CvclCanvas *self, gint x, gint y, gint size, const gchar *text)
{
  cairo_t *cairo = pen (self, size);
  gint baseline = y + size;
  cairo_text_extents_t ink;

  cairo_text_extents (cairo, text, &ink);
  claim (self, x + ink.x_bearing - 2, baseline + ink.y_bearing - 2,
      x + ink.x_bearing + ink.width + 2, baseline + ink.y_bearing + ink.height + 2);
  cairo_surface_mark_dirty (cairo_get_target (cairo));
  cairo_move_to (cairo, x, baseline);
  cairo_show_text (cairo, text);
  cairo_surface_flush (cairo_get_target (cairo));
}

/* Blends one row of samples. Each takes the mean coverage of the pixels that it stands for, from
 * two rows of the mask; they are the same row unless the channel is subsampled. */
static void
blend_row (CvclChannel channel, gint y, Range span, const guint8 *upper, const guint8 *lower,
    gint sample, gint opacity)
{
  guint8 *at = cvcl_channel_at (&channel, span.begin, y);

  for (gint x = span.begin; x < span.end; x++, at += channel.step) {
    gint first = x << channel.x_shift, last = first + channel.x_shift;
    gint weight = (upper[first] + upper[last] + lower[first] + lower[last]) * opacity >> 10;
    gint old = (gint) cvcl_channel_read (&channel, at);

    cvcl_channel_write (&channel, at, old + (((sample - old) * weight + (1 << 13)) >> 14));
  }
}

/* Paints and clears a run of tiles. */
static void
paint_tiles (CvclCanvas *self, const CvclChannels *channels, gint y, Range run,
    const guint *samples, gint opacity)
{
  guint8 *upper = self->mask + y * self->stride, *lower = upper + self->stride;

  for (guint c = 0; c < channels->n; c++) {
    const CvclChannel *channel = &channels->channel[c];
    Range span = { run.begin >> channel->x_shift,
      MIN (run.end >> channel->x_shift, channel->width) };
    gint sample = (gint) samples[c];

    if (channel->y_shift) {
      blend_row (*channel, y / 2, span, upper, lower, sample, opacity);
      continue;
    }
    blend_row (*channel, y, span, upper, upper, sample, opacity);
    if (y + 1 < channel->height)
      blend_row (*channel, y + 1, span, lower, lower, sample, opacity);
  }
  memset (upper + run.begin, 0, run.end - run.begin);
  memset (lower + run.begin, 0, run.end - run.begin);
}

static inline gboolean
tile_is_empty (const CvclCanvas *self, gint x, gint y)
{
  const guint8 *at = self->mask + y * self->stride + x;
  guint64 upper, lower;

  memcpy (&upper, at, TILE);
  memcpy (&lower, at + self->stride, TILE);
  return (upper | lower) == 0;
}

void
cvcl_canvas_paint (CvclCanvas *self, GstVideoFrame *frame, CvclColour colour, gdouble opacity)
{
  CvclChannels channels = cvcl_channels_of (frame);
  guint samples[GST_VIDEO_MAX_COMPONENTS];
  /* Turns four full coverages into a weight of 1 << 14. */
  gint factor = (gint) ceil (opacity * (1 << 24) / (4 * 255));

  cvcl_colour_to_samples (colour, &frame->info, samples);
  for (gint y = GST_ROUND_DOWN_2 (self->rows.begin); y < self->rows.end; y += 2) {
    for (gint x = GST_ROUND_DOWN_N (self->columns.begin, TILE); x < self->columns.end; x += TILE) {
      gint begin = x;

      while (x < self->columns.end && !tile_is_empty (self, x, y))
        x += TILE;
      if (x > begin)
        paint_tiles (self, &channels, y, (Range){ begin, x }, samples, factor);
    }
  }
  self->columns = self->rows = nothing;
}
