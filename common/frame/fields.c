#include "frame/fields.h"

#include <stdlib.h>
#include <string.h>

#include "frame/channels.h"

#define TEETH 6 /* rows of a comb */
#define DEPTH 8 /* levels from each to the next, at least */
#define BAND 8 /* rows from one place where a comb is looked for to the next */
#define STRIDE 4 /* and columns */
#define WIDTH 8 /* of a comb, in pixels; a smaller shift is within any box's margin */
#define SPOT 48 /* pixels of a row that a glance takes in together */
#define GLANCE(wary) ((wary) ? 1024 : 64) /* spots */
/* Combs in a block. Any picture has a few by chance, so a larger one needs them close together. */
#define ENOUGH 6
#define BLOCK_WIDTH 2048
#define BLOCK_HEIGHT 1152
#define SUSPECT_FRAMES 250

/* 1 or -1 if a column zigzags, by which field is brighter, while each field alone is smooth. */
static gint
zigzag (const CvclChannel *luma, gint x, gint y)
{
  gint last = (gint) cvcl_channel_read_byte (luma, x, y + 1);
  gint step = last - (gint) cvcl_channel_read_byte (luma, x, y), sign = step > 0 ? 1 : -1;

  if (abs (step) < DEPTH)
    return 0;
  for (gint row = 2; row < TEETH; row++) {
    gint value = (gint) cvcl_channel_read_byte (luma, x, y + row), next = value - last;

    if (abs (next) < DEPTH || abs (step + next) > MIN (abs (step), abs (next)))
      return 0;
    last = value;
    step = next;
  }
  return sign;
}

/* Nearly every place fails this, so that its one branch is well predicted. */
static inline gboolean
has_first_tooth (const CvclChannel *luma, gint x, gint y)
{
  gint tip = (gint) cvcl_channel_read_byte (luma, x, y + 1);

  return (tip - (gint) cvcl_channel_read_byte (luma, x, y)) *
      (tip - (gint) cvcl_channel_read_byte (luma, x, y + 2)) >=
      DEPTH * DEPTH;
}

static gboolean
is_comb (const CvclChannel *luma, gint x, gint y)
{
  gint sign = zigzag (luma, x, y), along = 2;

  while (sign && along < WIDTH && zigzag (luma, x + along, y) == sign)
    along += 2;
  return along == WIDTH;
}

/* At every `stride` columns from `x` to before `end`. */
static gint
count_combs (const CvclChannel *luma, gint x, gint end, gint stride, gint y)
{
  const CvclChannel own = *luma; /* which stays in registers */
  gint combs = 0;

  for (; x < end; x += stride)
    combs += has_first_tooth (&own, x, y) && is_comb (luma, x, y);
  return combs;
}

static gboolean
has_enough_combs (const CvclChannel *luma, gint left, gint top, gint width, gint height)
{
  gint right = MIN (left + width, luma->width - WIDTH + 1);
  gint bottom = MIN (top + height, luma->height - TEETH + 1), combs = 0;

  for (gint y = top; y < bottom && combs < ENOUGH; y += BAND)
    combs += count_combs (luma, left, right, STRIDE, y);
  return combs >= ENOUGH;
}

static gboolean
is_combed (const CvclChannel *luma, gboolean wary)
{
  gint width = wary ? luma->width : BLOCK_WIDTH, height = wary ? luma->height : BLOCK_HEIGHT;

  for (gint top = 0; top < luma->height; top += height)
    for (gint left = 0; left < luma->width; left += width)
      if (has_enough_combs (luma, left, top, width, height))
        return TRUE;
  return FALSE;
}

/* Steps of 1/p and 1/p^2, for the plastic number p, cover a square evenly however many are taken.
 */
static void
find_spot (const CvclChannel *luma, guint32 number, gint *x, gint *y)
{
  guint32 across = number * 0xc13fa9a9U, down = number * 0x91e10da5U;

  *x = (gint) ((guint64) across * (MAX (luma->width - SPOT, 0) + 1) >> 32);
  *y = (gint) ((guint64) down * (luma->height - TEETH + 1) >> 32);
}

/* Its time goes on waiting for memory, so all spots are asked for first. */
static gboolean
glance (CvclCombWatch *self, const CvclChannel *luma, guint spots)
{
  gint x, y, combs = 0;

  for (guint i = 0; i < spots; i++) {
    find_spot (luma, self->spot + i, &x, &y);
    for (gint corner = 0; corner < 6; corner++)
      __builtin_prefetch (
          cvcl_channel_at (luma, MIN (x + corner % 2 * SPOT, luma->width - 1), y + corner / 2));
  }
  for (guint i = 0; i < spots && combs == 0; i++) {
    find_spot (luma, self->spot++, &x, &y);
    combs = count_combs (luma, x, MIN (x + SPOT, luma->width) - WIDTH + 1, WIDTH, y);
  }
  return combs > 0;
}

gboolean
cvcl_comb_watch_sees (CvclCombWatch *self, const GstVideoFrame *frame, gboolean wary)
{
  CvclChannel luma = cvcl_channel_of_brightness (frame);
  gboolean combed = luma.width >= WIDTH && luma.height >= TEETH &&
      (self->suspect || !self->begun || glance (self, &luma, GLANCE (wary))) &&
      is_combed (&luma, wary);

  self->begun = TRUE;
  self->calm = combed ? 0 : self->calm + 1;
  self->suspect = combed || (self->suspect && self->calm < SUSPECT_FRAMES);
  return combed;
}

void
cvcl_field_spread (GstVideoFrame *frame, guint kept)
{
  for (guint plane = 0; plane < GST_VIDEO_FRAME_N_PLANES (frame); plane++) {
    gint components[GST_VIDEO_MAX_COMPONENTS];

    gst_video_format_info_component (frame->info.finfo, plane, components);

    gint rows = GST_VIDEO_FRAME_COMP_HEIGHT (frame, components[0]);
    gsize length = (gsize) GST_VIDEO_FRAME_COMP_WIDTH (frame, components[0]) *
        GST_VIDEO_FRAME_COMP_PSTRIDE (frame, components[0]);
    gssize stride = GST_VIDEO_FRAME_PLANE_STRIDE (frame, plane);
    guint8 *pair = frame->data[plane];

    for (gint y = 0; y + 1 < rows; y += 2, pair += 2 * stride)
      memcpy (kept ? pair : pair + stride, kept ? pair + stride : pair, length);
  }
}
