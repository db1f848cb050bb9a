#include "vision/neural/suppress.h"

#include <math.h>

#define FINE 0
#define COARSE 1
#define RESERVE 2
/* In pixels of the fine tile. A smaller face of the coarse tile is placed less well, and is only a
 * reserve for where the fine tile finds none, as it may if the face is blurred. */
#define SMALLEST_COARSE_FACE (0.6 * CVCL_YUNET_LARGEST_FACE)
/* A reserve must be this sure, and gives way to any other face that is. */
#define LIKELY 0.6f
/* A coarse face this sure explains the large pieces that lie mostly inside it. */
#define SURE 0.7f
#define MOSTLY 0.7f
#define SMALLEST_PIECE 0.15f
/* Kept boxes are listed in each of the GRID x GRID parts of the area that they touch. */
#define GRID 16

static gfloat
side_of (const NeuralHit *hit)
{
  return MAX (hit->box[2] - hit->box[0], hit->box[3] - hit->box[1]);
}

static gfloat
area_of (const NeuralHit *hit)
{
  return (hit->box[2] - hit->box[0]) * (hit->box[3] - hit->box[1]);
}

static gfloat
shared_area (const NeuralHit *a, const NeuralHit *b)
{
  gfloat across = MIN (a->box[2], b->box[2]) - MAX (a->box[0], b->box[0]);
  gfloat down = MIN (a->box[3], b->box[3]) - MAX (a->box[1], b->box[1]);

  return across > 0 && down > 0 ? across * down : 0;
}

static gboolean
move_point (const CvclSheet *sheet, guint tile, gfloat *point, gdouble centre)
{
  gdouble x = point[0] + centre, y = point[1] + centre;

  cvcl_sheet_to_stored (sheet, tile, &x, &y);
  point[0] = (gfloat) (x - centre);
  point[1] = (gfloat) (y - centre);
  return isfinite (point[0]) && isfinite (point[1]);
}

/* Sets `item` to the tile or RESERVE, and `whole` if it is a face that the fine tile shows in
 * pieces. FALSE for a hit that is of no use. */
static gboolean
move_hit (const CvclSheet *sheet, NeuralHit *hit, gboolean landmarks, gboolean *whole)
{
  const NeuralTile *tiles = sheet->canvas.tiles;
  guint tile =
      tiles[COARSE].height > 0 && (hit->box[1] + hit->box[3]) / 2 >= (gfloat) tiles[COARSE].y;
  gfloat side = side_of (hit) * (gfloat) tiles[FINE].width / (gfloat) tiles[tile].width;
  gboolean usable = hit->box[2] > hit->box[0] && hit->box[3] > hit->box[1];

  hit->item = tile == COARSE && side < SMALLEST_COARSE_FACE ? RESERVE : (gint) tile;
  usable &= hit->item != RESERVE || hit->score >= LIKELY;
  *whole = tile == COARSE && side > CVCL_YUNET_LARGEST_FACE && hit->score >= SURE;
  usable &= move_point (sheet, tile, hit->box, 0) && move_point (sheet, tile, hit->box + 2, 0);
  for (guint i = 0; landmarks && i < 2 * NEURAL_LANDMARKS; i += 2)
    usable &= move_point (sheet, tile, hit->landmarks + i, 0.5);
  for (guint axis = 0; axis < 2; axis++) {
    gfloat a = hit->box[axis], b = hit->box[2 + axis];

    hit->box[axis] = MIN (a, b);
    hit->box[2 + axis] = MAX (a, b);
  }
  return usable;
}

static gint
best_first (gconstpointer first, gconstpointer second)
{
  const NeuralHit *a = first, *b = second;

  return a->score != b->score ? (a->score < b->score ? 1 : -1) : a->cell - b->cell;
}

static gint
rank_of (const NeuralHit *hit)
{
  return hit->item == RESERVE ? 1 : hit->score >= LIKELY ? 0 : 2;
}

static gint
by_precedence (gconstpointer a, gconstpointer b)
{
  gint order = rank_of (a) - rank_of (b);

  return order ? order : best_first (a, b);
}

static gboolean
is_piece (const NeuralHit *hit, const GArray *wholes)
{
  for (guint i = 0; hit->item != COARSE && i < wholes->len; i++) {
    const NeuralHit *whole = &g_array_index (wholes, NeuralHit, i);

    if (shared_area (hit, whole) > MOSTLY * area_of (hit) &&
        side_of (hit) > SMALLEST_PIECE * side_of (whole))
      return TRUE;
  }
  return FALSE;
}

typedef struct {
  guint hit, next; /* the next link's index plus one, or 0 */
} Link;

static gint
part_of (gfloat at, gint start, gint size)
{
  return (gint) CLAMP ((at - (gfloat) start) * GRID / (gfloat) size, 0, GRID - 1);
}

static void
keep_best (GArray *array, GstVideoRectangle area, gfloat overlap, const GArray *wholes)
{
  NeuralHit *hits = (NeuralHit *) array->data;
  g_autoptr (GArray) links = g_array_new (FALSE, FALSE, sizeof (Link));
  guint first[GRID][GRID] = { { 0 } }, kept = 0;

  for (guint i = 0; i < array->len; i++) {
    const NeuralHit hit = hits[i];
    gint left = part_of (hit.box[0], area.x, area.w),
         columns = part_of (hit.box[2], area.x, area.w) - left + 1;
    gint top = part_of (hit.box[1], area.y, area.h),
         parts = columns * (part_of (hit.box[3], area.y, area.h) - top + 1);
    gboolean beaten = is_piece (&hit, wholes);

    for (gint p = 0; p < parts && !beaten; p++) {
      for (guint at = first[top + p / columns][left + p % columns]; at && !beaten;) {
        Link link = g_array_index (links, Link, at - 1);
        const NeuralHit *better = &hits[link.hit];
        gfloat shared = shared_area (&hit, better);

        beaten = better->label == hit.label &&
            shared > overlap * (area_of (&hit) + area_of (better) - shared);
        at = link.next;
      }
    }
    if (beaten)
      continue;
    for (gint p = 0; p < parts; p++) {
      guint *head = &first[top + p / columns][left + p % columns];

      g_array_append_vals (links, &(Link){ kept, *head }, 1);
      *head = links->len;
    }
    hits[kept++] = hit;
  }
  g_array_set_size (array, kept);
}

void
cvcl_sheet_suppress (CvclSheet *sheet, gdouble overlap, gboolean landmarks)
{
  g_autoptr (GArray) wholes = g_array_new (FALSE, FALSE, sizeof (NeuralHit));
  NeuralHit *hits = (NeuralHit *) sheet->hits->data;
  guint usable = 0;

  for (guint i = 0; i < sheet->hits->len; i++) {
    gboolean whole;

    if (!move_hit (sheet, &hits[i], landmarks, &whole))
      continue;
    if (whole)
      g_array_append_val (wholes, hits[i]);
    hits[usable++] = hits[i];
  }
  g_array_set_size (sheet->hits, usable);
  g_array_sort (sheet->hits, by_precedence);
  g_array_sort (wholes, best_first);
  keep_best (wholes, sheet->shapes[FINE].area, (gfloat) overlap, wholes);
  keep_best (sheet->hits, sheet->shapes[FINE].area, (gfloat) overlap, wholes);
  g_array_sort (sheet->hits, best_first);
}
