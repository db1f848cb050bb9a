#include "vision/flow/top-up.h"

#include <math.h>

/* Lists the points by square cells. Links are an index plus one, and 0 ends a list. */
typedef struct {
  gfloat per_pixel;
  gint columns, rows;
  guint *first, *next;
} Grid;

static inline gint
cell_of (const Grid *grid, gfloat place, gint cells)
{
  return CLAMP ((gint) (place * grid->per_pixel), 0, cells - 1);
}

static void
grid_add (Grid *grid, const GstCvclPoint *point, guint index)
{
  guint *first = &grid->first[cell_of (grid, point->y, grid->rows) * grid->columns +
      cell_of (grid, point->x, grid->columns)];

  grid->next[index] = *first;
  *first = index + 1;
}

static gboolean
is_crowded (
    const Grid *grid, const GArray *points, guint n_old, const GstCvclPoint *point, gfloat distance)
{
  gfloat reach = MAX (distance, 1);
  gint left = cell_of (grid, point->x - reach, grid->columns);
  gint right = cell_of (grid, point->x + reach, grid->columns);
  gint bottom = cell_of (grid, point->y + reach, grid->rows);

  for (gint row = cell_of (grid, point->y - reach, grid->rows); row <= bottom; row++)
    for (gint column = left; column <= right; column++)
      for (guint link = grid->first[row * grid->columns + column]; link;
           link = grid->next[link - 1]) {
        const GstCvclPoint *other = &g_array_index (points, GstCvclPoint, link - 1);
        gfloat dx = other->x - point->x, dy = other->y - point->y;

        if (dx * dx + dy * dy < (link <= n_old ? distance * distance : 1))
          return TRUE;
      }
  return FALSE;
}

void
cvcl_flow_top_up (GArray *points, GstCvclFeatures *detected, guint most, gdouble distance,
    gint width, gint height)
{
  guint n_old = points->len, n_offered;
  const GstCvclPoint *offered = gst_cvcl_features_get_points (detected, &n_offered);

  most = MIN (most, n_old + n_offered);
  if (n_old >= most)
    return;

  /* A few cells for each point. */
  gdouble side = MAX (MAX (2 * distance, 2), sqrt ((gdouble) width * height / most) / 2);
  gint columns = (gint) (width / side) + 1, rows = (gint) (height / side) + 1;
  g_autofree guint *links = g_new0 (guint, (gsize) columns * rows + most);
  Grid grid = { (gfloat) (1 / side), columns, rows, links + most, links };

  for (guint i = 0; i < n_old; i++)
    grid_add (&grid, &g_array_index (points, GstCvclPoint, i), i);
  for (guint i = 0; i < n_offered && points->len < most; i++) {
    GstCvclPoint point = offered[i];

    if (point.x < -0.5 || point.y < -0.5 || point.x > width - 0.5 || point.y > height - 0.5 ||
        is_crowded (&grid, points, n_old, &point, (gfloat) distance))
      continue;
    point.angle = -1;
    grid_add (&grid, &point, points->len);
    g_array_append_val (points, point);
  }
}
