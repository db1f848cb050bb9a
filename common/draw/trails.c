#include "draw/trails.h"

#include <math.h>

#define MIN_STEP 3 /* pixels; shorter steps are drawn as one */
#define OPACITY 0.8

typedef struct {
  guint frame; /* of the newest point */
  guint newest, n_points;
  gfloat points[CVCL_MAX_TRAIL + 1][2]; /* a ring */
} Trail;

#define RING (CVCL_MAX_TRAIL + 1)

void
cvcl_trails_clear (CvclTrails *self)
{
  g_clear_pointer (&self->by_id, g_hash_table_unref);
}

void
cvcl_trails_advance (CvclTrails *self, guint length)
{
  GHashTableIter each;
  gpointer trail;

  if (!self->by_id)
    self->by_id = g_hash_table_new_full (NULL, NULL, NULL, g_free);
  self->frame++;
  g_hash_table_iter_init (&each, self->by_id);
  while (g_hash_table_iter_next (&each, NULL, &trail))
    if (self->frame - ((Trail *) trail)->frame > length)
      g_hash_table_iter_remove (&each);
}

void
cvcl_trails_extend (CvclTrails *self, guint id, gfloat x, gfloat y)
{
  Trail *trail = g_hash_table_lookup (self->by_id, GUINT_TO_POINTER (id));

  if (!trail) {
    trail = g_new0 (Trail, 1);
    g_hash_table_insert (self->by_id, GUINT_TO_POINTER (id), trail);
  }
  trail->frame = self->frame;
  trail->newest = (trail->newest + 1) % RING;
  trail->n_points = MIN (trail->n_points + 1, RING);
  trail->points[trail->newest][0] = x;
  trail->points[trail->newest][1] = y;
}

static void
add_trail (CvclCanvas *canvas, const Trail *trail, guint length, gdouble thickness)
{
  const gfloat *from = trail->points[trail->newest];

  for (guint back = 1; back <= MIN (length, trail->n_points - 1); back++) {
    const gfloat *to = trail->points[(trail->newest + RING - back) % RING];

    if (fabsf (to[0] - from[0]) + fabsf (to[1] - from[1]) >= MIN_STEP) {
      cvcl_canvas_add_line (canvas, from[0], from[1], to[0], to[1], thickness);
      from = to;
    }
  }
}

void
cvcl_draw_track_trails (const CvclPainter *painter, const CvclTrails *trails, guint length)
{
  GHashTableIter each;
  gpointer id, trail;

  g_hash_table_iter_init (&each, trails->by_id);
  while (g_hash_table_iter_next (&each, &id, &trail)) {
    if (((Trail *) trail)->frame != trails->frame)
      continue;
    add_trail (painter->canvas, trail, length, painter->line_width + 2);
    cvcl_canvas_paint (painter->canvas, painter->frame, CVCL_BLACK, CVCL_EDGE_OPACITY);
    add_trail (painter->canvas, trail, length, painter->line_width);
    cvcl_canvas_paint (
        painter->canvas, painter->frame, cvcl_nth_colour (GPOINTER_TO_UINT (id) - 1), 1);
  }
}

void
cvcl_draw_point_trails (
    const CvclPainter *painter, const CvclTrails *trails, guint length, CvclColour colour)
{
  GHashTableIter each;
  gpointer trail;

  g_hash_table_iter_init (&each, trails->by_id);
  while (g_hash_table_iter_next (&each, NULL, &trail))
    if (((Trail *) trail)->frame == trails->frame)
      add_trail (painter->canvas, trail, length, painter->fine_width);
  cvcl_canvas_paint (painter->canvas, painter->frame, colour, OPACITY);
}
