#include "infer/heads/hits.h"

/* Kept boxes are listed in each of the GRID x GRID parts of the area that they touch. */
#define GRID 16

gfloat
cvcl_hit_get_shared_area (const CvclHit *self, const CvclHit *other)
{
  gfloat across = MIN (self->box[2], other->box[2]) - MAX (self->box[0], other->box[0]);
  gfloat down = MIN (self->box[3], other->box[3]) - MAX (self->box[1], other->box[1]);

  return across > 0 && down > 0 ? across * down : 0;
}

static gint
by_score (gconstpointer first, gconstpointer second)
{
  const CvclHit *a = first, *b = second;

  if (a->score != b->score)
    return a->score < b->score ? 1 : -1;
  return a->look != b->look ? (gint) (a->look - b->look) : (gint) (a->row - b->row);
}

static gint
by_precedence (gconstpointer first, gconstpointer second)
{
  const CvclHit *a = *(CvclHit *const *) first, *b = *(CvclHit *const *) second;

  return a->precedence != b->precedence ? (a->precedence < b->precedence ? 1 : -1)
                                        : by_score (a, b);
}

typedef struct {
  guint hit, next; /* the next link's index plus one, or 0 */
} Link;

static gint
part_of (gfloat at, gint start, gint size)
{
  return (gint) CLAMP ((at - (gfloat) start) * GRID / (gfloat) size, 0, GRID - 1);
}

static gboolean
beats (const CvclHit *better, const CvclHit *hit, gfloat overlap)
{
  if (better->label != hit->label || overlap >= 1)
    return FALSE;
  if (hit->turned)
    return cvcl_hit_get_overlap (hit, better) > overlap;

  gfloat shared = cvcl_hit_get_shared_area (hit, better);
  return shared > overlap * (cvcl_hit_get_area (hit) + cvcl_hit_get_area (better) - shared);
}

void
cvcl_hits_suppress (GArray *hits, GstVideoRectangle area, gdouble overlap, gdouble across)
{
  if (hits->len < 2)
    return;

  CvclHit *all = (CvclHit *) hits->data;
  g_autoptr (GArray) links = g_array_sized_new (FALSE, FALSE, sizeof (Link), hits->len);
  g_autoptr (GArray) kept = g_array_sized_new (FALSE, FALSE, sizeof (CvclHit), 8);
  g_autoptr (GPtrArray) order = g_ptr_array_sized_new (hits->len);
  guint first[GRID][GRID] = { { 0 } };

  for (guint i = 0; i < hits->len; i++)
    g_ptr_array_add (order, &all[i]);
  g_ptr_array_sort (order, by_precedence);
  for (guint i = 0; i < hits->len; i++) {
    const CvclHit *hit = order->pdata[i];
    gint left = part_of (hit->box[0], area.x, area.w),
         columns = part_of (hit->box[2], area.x, area.w) - left + 1;
    gint top = part_of (hit->box[1], area.y, area.h),
         parts = columns * (part_of (hit->box[3], area.y, area.h) - top + 1);
    gboolean beaten = FALSE;

    for (gint p = 0; p < parts && !beaten; p++) {
      for (guint at = first[top + p / columns][left + p % columns]; at && !beaten;) {
        Link link = g_array_index (links, Link, at - 1);
        const CvclHit *better = order->pdata[link.hit];

        beaten = beats (better, hit, (gfloat) (better->look == hit->look ? overlap : across));
        at = link.next;
      }
    }
    if (!beaten)
      g_array_append_vals (kept, hit, 1);
    /* As in Ultralytics' code, a turned box suppresses others even if it goes itself. */
    else if (!hit->turned)
      continue;
    for (gint p = 0; p < parts; p++) {
      guint *head = &first[top + p / columns][left + p % columns];

      g_array_append_vals (links, &(Link){ i, *head }, 1);
      *head = links->len;
    }
  }
  g_array_set_size (hits, 0);
  g_array_append_vals (hits, kept->data, kept->len);
  g_array_sort (hits, by_score);
}
