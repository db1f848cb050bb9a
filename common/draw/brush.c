#include "draw/brush.h"

#include <string.h>

#define CHUNK 8 /* samples; a tile's row is a whole number of them in every plane */

void
cvcl_brush_init (CvclBrush *self, GstVideoFrame *frame, CvclColour colour, gdouble opacity)
{
  CvclChannels channels = cvcl_channels_of (frame);
  guint samples[GST_VIDEO_MAX_COMPONENTS];

  *self = (CvclBrush){ .n_planes = GST_VIDEO_FRAME_N_PLANES (frame),
    .opacity = (guint16) (opacity * 256) };
  cvcl_colour_to_samples (colour, &frame->info, samples);
  for (guint c = 0; c < channels.n; c++) {
    const CvclChannel *channel = &channels.channel[c];
    guint index = GST_VIDEO_FRAME_COMP_PLANE (frame, c);
    CvclBrushPlane *plane = &self->planes[index];
    gint offset = (gint) (channel->data - (guint8 *) frame->data[index]);
    gint step = channel->step >> channel->wide;

    if (!plane->first.data) {
      *plane = (CvclBrushPlane){ .first = *channel,
        .tile_bytes = (CVCL_TILE >> channel->x_shift) * channel->step,
        .repeats = step,
        .luma_at = self->n_planes == 1 && GST_VIDEO_INFO_IS_YUV (&frame->info) ? offset : -1 };
      plane->first.data = frame->data[index];
      /* Some converters take the x of RGBx for alpha. */
      for (gsize i = 0; i < G_N_ELEMENTS (plane->colour); i++)
        plane->colour[i] = 255;
    }
    plane->row_bytes = MAX (plane->row_bytes, channel->width * channel->step);
    for (gint i = 0; i < CVCL_TILE >> channel->x_shift; i++)
      plane->colour[(offset >> channel->wide) + i * step] = samples[c] << channel->low_bits;
  }
}

static inline void
repeat (guint16 *restrict to, const guint16 *restrict from, gint length, gint times)
{
  for (gsize i = 0; i < (gsize) length; i++) {
    to[times * i] = from[i];
    to[times * i + 1] = from[i];
    if (times > 2)
      to[times * i + 2] = from[i];
    if (times > 3)
      to[times * i + 3] = from[i];
  }
}

static inline void
average (guint16 *restrict to, const guint16 *restrict upper, const guint16 *restrict lower)
{
  for (gsize i = 0; i < CVCL_TILE / 2; i++)
    to[i] = (guint16) (upper[2 * i] + upper[2 * i + 1] + lower[2 * i] + lower[2 * i + 1]) >> 2;
}

static inline void
alternate (guint16 *restrict to, const guint16 *restrict even, const guint16 *restrict odd)
{
  for (gsize i = 0; i < CVCL_TILE; i++) {
    to[2 * i] = even[i];
    to[2 * i + 1] = odd[i];
  }
}

/* The weight of each sample of a plane's row, from those of the one or two rows of pixels that it
 * stands for. `room` may be used for the result. */
static inline const guint16 *
weigh_samples (
    const CvclBrushPlane *plane, const guint16 *upper, const guint16 *lower, guint16 *room)
{
  guint16 means[CVCL_TILE / 2], chroma[CVCL_TILE];

  if (plane->luma_at >= 0) {
    average (means, upper, lower);
    repeat (chroma, means, CVCL_TILE / 2, 2);
    alternate (room, plane->luma_at ? chroma : upper, plane->luma_at ? upper : chroma);
  } else if (plane->repeats == 1) {
    if (!plane->first.x_shift)
      return upper;
    average (room, upper, lower);
  } else if (plane->repeats == 2) {
    average (means, upper, lower);
    repeat (room, means, CVCL_TILE / 2, 2);
  } else if (plane->repeats == 3) {
    repeat (room, upper, CVCL_TILE, 3);
  } else {
    repeat (room, upper, CVCL_TILE, 4);
  }
  return room;
}

static inline void
blend_narrow (
    guint8 *restrict at, const guint16 *restrict colour, const guint16 *restrict weights, gint n)
{
  for (gint i = 0; i < n; i++)
    at[i] = (guint16) (at[i] * (256 - weights[i]) + colour[i] * weights[i] + 128) >> 8;
}

static inline void
swap_bytes (guint16 samples[CHUNK])
{
  for (gsize i = 0; i < CHUNK; i++)
    samples[i] = (guint16) (samples[i] << 8 | samples[i] >> 8);
}

static inline void
blend_wide (guint8 *at, const guint16 *colour, const guint16 *weights, const CvclChannel *channel)
{
  gboolean foreign_order = channel->big_endian != (G_BYTE_ORDER == G_BIG_ENDIAN);
  guint16 samples[CHUNK], used_bits = (guint16) (0xffff << channel->low_bits);

  memcpy (samples, at, sizeof samples);
  if (foreign_order)
    swap_bytes (samples);
  for (gsize i = 0; i < CHUNK; i++) {
    guint16 rest = 256 - weights[i];

    samples[i] = (guint16) ((samples[i] * rest + colour[i] * weights[i]) >> 8) & used_bits;
  }
  if (foreign_order)
    swap_bytes (samples);
  memcpy (at, samples, sizeof samples);
}

static inline void
blend_row (const CvclBrushPlane *plane, gint tile, gint y, const guint16 *weights)
{
  gint size = plane->tile_bytes, left = plane->row_bytes - tile * size;
  guint8 *row = cvcl_channel_at (&plane->first, 0, y) + tile * size, *at = row;
  guint8 whole[4 * CVCL_TILE];

  if (left < size) /* the frame ends within the tile */
    at = memcpy (memset (whole, 0, sizeof whole), row, left);
  if (plane->first.wide)
    for (gint i = 0; i < size / 2; i += CHUNK)
      blend_wide (at + 2 * i, plane->colour + i, weights + i, &plane->first);
  else if (size == CHUNK)
    blend_narrow (at, plane->colour, weights, CHUNK);
  else
    for (gint i = 0; i < size; i += CVCL_TILE)
      blend_narrow (at + i, plane->colour + i, weights + i, CVCL_TILE);
  if (left < size)
    memcpy (row, whole, left);
}

/* Weights are out of 256. */
static inline void
weigh_pixels (guint16 *restrict weights, const guint8 *restrict coverage, guint16 opacity)
{
  for (gsize i = 0; i < CVCL_TILE; i++)
    weights[i] = (guint16) (((guint16) (coverage[i] * opacity) >> 8) + (coverage[i] >> 7));
}

void
cvcl_brush_paint_tile (
    const CvclBrush *self, gint x, gint y, const guint8 *upper, const guint8 *lower)
{
  guint16 weights[2][CVCL_TILE], room[4 * CVCL_TILE];

  weigh_pixels (weights[0], upper, self->opacity);
  weigh_pixels (weights[1], lower, self->opacity);
  for (guint p = 0; p < self->n_planes; p++) {
    const CvclBrushPlane *plane = &self->planes[p];
    gint shift = plane->first.y_shift, top = y >> shift;

    for (gint row = 0; row < 2 - shift && top + row < plane->first.height; row++)
      blend_row (plane, x / CVCL_TILE, top + row,
          weigh_samples (plane, weights[row], weights[row + shift], room));
  }
}
