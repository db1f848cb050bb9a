/* Each kept corner stamps a disc into a bitmap, so that a later peak is judged by one bit. Kept
 * corners are a radius apart, so stamping costs no more than a few passes over the frame.
 * Where the device has listed each peak's rivals, those judge it instead. */
#include "vision/harris/spacing.h"

#include <math.h>
#include <string.h>

#include "cl/primitives/select.h"

typedef guint32 Rows __attribute__ ((vector_size (16), aligned (4), may_alias));
#define ROWS_AT_ONCE (sizeof (Rows) / sizeof (guint32))

/* Strips of 32 columns, each one word a row, so that a small disc covers few cache lines. */
typedef struct {
  guint32 *words;
  gsize strips, rows;
} Bitmap;

/* Peaks between a prefetch and its use. */
#define LOOK_AHEAD 8

struct CvclSpacing {
  gdouble distance;
  guint reach; /* of the disc from its centre, and so the margin of `taken` */
  Bitmap disc, taken;
};

CvclSpacing *
cvcl_spacing_new (void)
{
  return g_new0 (CvclSpacing, 1);
}

void
cvcl_spacing_free (CvclSpacing *self)
{
  g_free (self->disc.words);
  g_free (self->taken.words);
  g_free (self);
}

static void
bitmap_clear (Bitmap *bitmap, gsize strips, gsize rows)
{
  if (!bitmap->words || bitmap->strips != strips || bitmap->rows != rows) {
    g_free (bitmap->words);
    *bitmap = (Bitmap){ g_new (guint32, strips * rows), strips, rows };
  }
  memset (bitmap->words, 0, strips * rows * sizeof *bitmap->words);
}

static inline guint32 *
bitmap_word (Bitmap bitmap, guint x, guint y)
{
  return bitmap.words + x / 32 * bitmap.rows + y;
}

static void
draw_disc (CvclSpacing *self, gdouble distance)
{
  gint reach = (gint) ceil (distance) - 1, side = 2 * reach + 1;

  self->reach = reach;
  bitmap_clear (&self->disc, CVCL_DIV_UP (side, 32), GST_ROUND_UP_N (side, ROWS_AT_ONCE));
  for (gint x = 0; x < side; x++)
    for (gint y = 0; y < side; y++)
      if ((x - reach) * (x - reach) + (y - reach) * (y - reach) < distance * distance)
        *bitmap_word (self->disc, x, y) |= 1U << x % 32;
}

/* (x, y) is where the disc's top left corner goes. */
static inline void
stamp (Bitmap taken, Bitmap disc, guint x, guint y)
{
  for (guint strip = 0; strip < disc.strips; strip++) {
    const Rows *from = (const Rows *) bitmap_word (disc, 32 * strip, 0);
    Rows *left = (Rows *) bitmap_word (taken, x + 32 * strip, y);
    Rows *right = (Rows *) bitmap_word (taken, x + 32 * strip + 32, y);

    for (gsize i = 0; i < disc.rows / ROWS_AT_ONCE; i++) {
      Rows rows = from[i];

      left[i] |= rows << x % 32;
      right[i] |= rows >> 1 >> (31 - x % 32);
    }
  }
}

void
cvcl_spacing_reset (CvclSpacing *self, const CvclImage *image, gdouble distance)
{
  if (distance > 1 && distance != self->distance)
    draw_disc (self, distance);
  if (distance > 1)
    bitmap_clear (
        &self->taken, image->width / 32 + self->disc.strips + 1, image->height + self->disc.rows);
  self->distance = distance;
}

/* Takes the peak's place, unless it is taken. */
static inline gboolean
claim (const CvclSpacing *self, guint64 key, guint64 upcoming)
{
  const guint32 *soon = bitmap_word (self->taken, CVCL_PEAK_X (upcoming), CVCL_PEAK_Y (upcoming));
  guint x = CVCL_PEAK_X (key), y = CVCL_PEAK_Y (key), reach = self->reach;

  for (guint side = 0; side < 2; side++) {
    __builtin_prefetch (soon + side * self->taken.rows, 1);
    __builtin_prefetch (soon + side * self->taken.rows + self->disc.rows - 1, 1);
  }
  if (*bitmap_word (self->taken, x + reach, y + reach) >> (x + reach) % 32 & 1)
    return FALSE;
  stamp (self->taken, self->disc, x, y);
  return TRUE;
}

static inline GstCvclPoint
point_of (guint64 key, GstCvclPoint blank, gfloat scale)
{
  return (GstCvclPoint){ (gfloat) CVCL_PEAK_X (key), (gfloat) CVCL_PEAK_Y (key), blank.size,
    blank.angle, cvcl_peak_strength (key) * scale };
}

/* As cvcl_spacing_choose(), or -1 if a list is full. */
static gint
choose_by_rivals (
    CvclPeaks all, GstCvclPoint blank, GstCvclPoint *points, guint room, guint *examined)
{
  guint8 is_kept[CVCL_SELECT_FEW_KEYS];
  guint kept = 0, i = 0;

  for (; i < all.count && kept < room; i++) {
    const guint16 *ranks = all.rivals[i].ranks;

    is_kept[i] = FALSE;
    /* Few peaks have more than three. */
    guint beaten = is_kept[ranks[0]] | is_kept[ranks[1]] | is_kept[ranks[2]];
    for (guint k = 3; ranks[k] != i; k++) {
      if (k == MAX_RIVALS - 1)
        return -1;
      beaten |= is_kept[ranks[k]];
    }
    is_kept[i] = !beaten;
    points[kept] = point_of (all.keys[i], blank, all.scale);
    kept += !beaten;
  }
  *examined = i;
  return (gint) kept;
}

guint
cvcl_spacing_choose (CvclSpacing *self, const CvclPeaks *peaks, GstCvclPoint blank,
    GstCvclPoint *points, guint room, guint *examined)
{
  /* Copies, which the stamps cannot alias. */
  const CvclSpacing spacing = *self;
  const CvclPeaks all = *peaks;
  gint chosen = all.rivals ? choose_by_rivals (all, blank, points, room, examined) : -1;
  guint kept = 0, i = 0;

  if (chosen >= 0)
    return chosen;
  for (; i < all.count && kept < room; i++) {
    guint64 key = all.keys[i], upcoming = all.keys[MIN (i + LOOK_AHEAD, all.count - 1)];

    if (spacing.distance <= 1 || claim (&spacing, key, upcoming))
      points[kept++] = point_of (key, blank, all.scale);
  }
  *examined = i;
  return kept;
}
