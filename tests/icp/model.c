#include "icp/model.h"

#include <math.h>

#include "icp/scene.h"

#define SIDE 128
#define POINTS (SIDE * SIDE)
#define LISTS 256

/* Millimetres, then colour. */
typedef gdouble Point[6];

static Point *
take_landmarks (const TestRgbd *frame)
{
  Point *points = g_new (Point, POINTS);
  gint depth_stride, color_stride;
  const guint8 *depths = test_frame_pixels (frame->depth, &depth_stride);
  const guint8 *colors = test_frame_pixels (frame->color, &color_stride);

  for (gint i = 0; i < POINTS; i++) {
    gint x = 65 + 4 * (i % SIDE), y = 49 + 3 * (i / SIDE);
    gdouble z = GST_READ_UINT16_LE (depths + y * depth_stride + 2 * x);

    points[i][0] = (x - 319.5) * z / 525;
    points[i][1] = (y - 239.5) * z / 525;
    points[i][2] = z;
    for (gint c = 0; c < 3; c++)
      points[i][3 + c] = colors[y * color_stride + 3 * x + c] / 255.0;
  }
  return points;
}

/* The position in `among` of the nearest of those points. */
static guint
find_nearest (
    Point *points, const GArray *among, const gdouble *query, gdouble alpha, gdouble *best)
{
  gdouble position_weight = 1 / (1 + alpha);
  guint found = 0;

  *best = INFINITY;
  for (guint i = 0; i < among->len; i++) {
    const gdouble *p = points[g_array_index (among, gint, i)];
    gdouble d = 0;

    for (gint axis = 0; axis < 6; axis++)
      d += (p[axis] - query[axis]) * (p[axis] - query[axis]) * (axis < 3 ? position_weight : alpha);
    if (d < *best) {
      *best = d;
      found = i;
    }
  }
  return found;
}

/* The top eigenvector of Horn's matrix, by plain power iteration. */
static void
solve_rotation (gdouble s[3][3], gdouble bound, gdouble q[4])
{
  gdouble trace = s[0][0] + s[1][1] + s[2][2], n[4][4] = { [3][3] = trace };

  for (gint i = 0; i < 3; i++) {
    for (gint j = 0; j < 3; j++)
      n[i][j] = s[i][j] + s[j][i] - (i == j) * trace;
    n[i][3] = n[3][i] = s[(i + 1) % 3][(i + 2) % 3] - s[(i + 2) % 3][(i + 1) % 3];
  }
  for (gint round = 0; round < 2000; round++) {
    gdouble next[4], length2 = 0;

    for (gint i = 0; i < 4; i++) {
      next[i] = bound * q[i] + n[i][0] * q[0] + n[i][1] * q[1] + n[i][2] * q[2] + n[i][3] * q[3];
      length2 += next[i] * next[i];
    }
    for (gint i = 0; i < 4; i++)
      q[i] = next[i] / sqrt (length2);
  }
}

/* Whether the point is within a step of the fixed frame's grid. */
static gboolean
overlaps (const gdouble *point)
{
  gdouble x = 525 * point[0] / point[2] + 319.5, y = 525 * point[1] / point[2] + 239.5;

  return x >= 60.5 && x <= 577.5 && y >= 45.5 && y <= 433.5;
}

CvclMotion
test_model_fit (const TestPair *pairs, guint count, gboolean estimate_scale)
{
  gdouble total = 0, mean_m[3] = { 0 }, mean_f[3] = { 0 }, s[3][3] = { { 0 } }, m2 = 0, f2 = 0;
  CvclMotion step = CVCL_MOTION_NONE;

  for (const TestPair *p = pairs; p < pairs + count; p++)
    total += p->weight;
  for (guint i = 0; i < 3 * count; i++) {
    mean_m[i % 3] += pairs[i / 3].weight * pairs[i / 3].m[i % 3] / total;
    mean_f[i % 3] += pairs[i / 3].weight * pairs[i / 3].f[i % 3] / total;
  }
  for (const TestPair *p = pairs; p < pairs + count; p++) {
    for (gint i = 0; i < 3; i++) {
      m2 += p->weight * pow (p->m[i] - mean_m[i], 2);
      f2 += p->weight * pow (p->f[i] - mean_f[i], 2);
      for (gint j = 0; j < 3; j++)
        s[i][j] += p->weight * (p->m[i] - mean_m[i]) * (p->f[j] - mean_f[j]);
    }
  }
  solve_rotation (s, sqrt (m2 * f2), step.rotation);
  step.scale = estimate_scale ? sqrt (f2 / m2) : 1;
  cvcl_motion_apply (&step, mean_m, mean_m);
  for (gint i = 0; i < 3; i++)
    step.translation[i] = mean_f[i] - mean_m[i];
  return step;
}

CvclMotion
test_model_register (const TestModel *model, const TestRgbd *fixed, const TestRgbd *moving)
{
  g_autofree Point *stays = take_landmarks (fixed), *moves = take_landmarks (moving);
  g_autofree TestPair *pairs = g_new (TestPair, POINTS);
  g_autoptr (GArray) representatives = g_array_new (FALSE, FALSE, sizeof (gint));
  g_autoptr (GPtrArray) lists = g_ptr_array_new_with_free_func ((GDestroyNotify) g_array_unref);
  CvclMotion motion = CVCL_MOTION_NONE;
  gdouble d;

  for (gint i = 0; i < LISTS; i++) {
    gint index = (8 * (i / 16) + 3) * SIDE + 8 * (i % 16) + 3;

    g_array_append_val (representatives, index);
    g_ptr_array_add (lists, g_array_new (FALSE, FALSE, sizeof (gint)));
  }
  for (gint i = 0; i < POINTS; i++)
    g_array_append_val (
        lists->pdata[find_nearest (stays, representatives, stays[i], model->alpha, &d)], i);

  for (guint iteration = 0; iteration < model->iterations; iteration++) {
    for (gint i = 0; i < POINTS; i++) {
      Point query;

      memcpy (query, moves[i], sizeof query);
      cvcl_motion_apply (&motion, query, query);

      GArray *list = lists->pdata[find_nearest (stays, representatives, query, model->alpha, &d)];
      guint match = find_nearest (stays, list, query, model->alpha, &d);
      memcpy (pairs[i].m, query, sizeof pairs[i].m);
      memcpy (pairs[i].f, stays[g_array_index (list, gint, match)], sizeof pairs[i].f);
      pairs[i].weight = !overlaps (query) ? 0 : model->weighted ? 100 / (100 + d) : 1;
    }
    motion = cvcl_motion_compose (test_model_fit (pairs, POINTS, model->estimate_scale), motion);
  }
  for (gint i = 0; i < 3; i++)
    motion.translation[i] /= 1000;
  return motion;
}
