#include "draw/path.h"

#include <math.h>

#define MIN_SPAN 0.25 /* metres across the map */
#define MAX_DISTANCE 1e9
#define PATH_COLOUR 0xffffff

static gboolean
has_position (GstCvclPose *pose)
{
  const gdouble *t = gst_cvcl_pose_get_translation (pose);

  return fabs (t[0]) + fabs (t[2]) < MAX_DISTANCE;
}

void
cvcl_path_extend (CvclPath *self, GstCvclPose *pose)
{
  const gdouble *t = gst_cvcl_pose_get_translation (pose);

  if (!has_position (pose) || self->n_poses++ % (G_GUINT64_CONSTANT (1) << self->thinnings) != 0)
    return;
  if (self->n_points == CVCL_PATH_POINTS) {
    self->n_points /= 2;
    self->thinnings++;
    for (gsize i = 0; i < self->n_points; i++)
      self->points[i] = self->points[2 * i];
  }
  self->points[self->n_points].x = t[0];
  self->points[self->n_points++].z = t[2];
}

/* A square of the frame that shows `span` metres around a point of the world. */
typedef struct {
  gint left, top, side;
  gdouble x, z, span;
} Map;

/* The span doubles when the path outgrows it, so that the scale seldom changes. */
static void
fit_map (Map *map, const CvclPath *path, const gdouble *now)
{
  gdouble x0 = now[0], x1 = x0, z0 = now[2], z1 = z0;

  for (guint i = 0; i < path->n_points; i++) {
    x0 = MIN (x0, path->points[i].x);
    x1 = MAX (x1, path->points[i].x);
    z0 = MIN (z0, path->points[i].z);
    z1 = MAX (z1, path->points[i].z);
  }
  map->x = (x0 + x1) / 2;
  map->z = (z0 + z1) / 2;
  map->span = MIN_SPAN;
  while (0.75 * map->span < MAX (x1 - x0, z1 - z0))
    map->span *= 2;
}

static gdouble
map_x (const Map *map, gdouble x)
{
  return map->left + map->side * (0.5 + (x - map->x) / map->span);
}

static gdouble
map_y (const Map *map, gdouble z)
{
  return map->top + map->side * (0.5 - (z - map->z) / map->span);
}

static void
draw_trail (const CvclPainter *painter, const Map *map, const CvclPath *path, const gdouble *now)
{
  gdouble x = map_x (map, now[0]), y = map_y (map, now[2]);

  for (guint i = path->n_points; i-- > 0;) {
    gdouble earlier_x = map_x (map, path->points[i].x), earlier_y = map_y (map, path->points[i].z);

    cvcl_canvas_add_line (painter->canvas, x, y, earlier_x, earlier_y, 1.5 * painter->fine_width);
    x = earlier_x;
    y = earlier_y;
  }
  cvcl_canvas_paint (painter->canvas, painter->frame, PATH_COLOUR, 1);
}

/* A dot, and a wedge that opens where the camera looks. */
static void
draw_camera (const CvclPainter *painter, const Map *map, GstCvclPose *pose, CvclColour colour)
{
  const gdouble *t = gst_cvcl_pose_get_translation (pose), *q = gst_cvcl_pose_get_rotation (pose);
  gdouble heading = atan2 (2 * (q[0] * q[2] + q[1] * q[3]), 1 - 2 * (q[0] * q[0] + q[1] * q[1]));
  gdouble x = map_x (map, t[0]), y = map_y (map, t[2]), length = map->side / 9.0;

  cvcl_canvas_add_line (painter->canvas, x, y, x, y, 6 * painter->fine_width);
  for (gint side = -1; side <= 1; side += 2)
    cvcl_canvas_add_line (painter->canvas, x, y, x + length * sin (heading + side * 0.5),
        y - length * cos (heading + side * 0.5), 1.5 * painter->fine_width);
  cvcl_canvas_paint (painter->canvas, painter->frame, colour, 1);
}

void
cvcl_draw_path (const CvclPainter *painter, const CvclPath *path, GstCvclPose *pose)
{
  static const CvclColour colours[] = {
    [GST_CVCL_POSE_STATUS_OK] = CVCL_GREEN,
    [GST_CVCL_POSE_STATUS_DEGENERATE] = CVCL_YELLOW,
    [GST_CVCL_POSE_STATUS_LOST] = CVCL_RED,
  };
  GstCvclPoseStatus status = gst_cvcl_pose_get_status (pose);
  const GstVideoInfo *info = &painter->frame->info;
  gint side = MIN (info->width, info->height) / 3, margin = side / 16;
  Map map = { margin, info->height - margin - side, side, 0, 0, MIN_SPAN };
  gchar span[G_ASCII_DTOSTR_BUF_SIZE];

  cvcl_canvas_add_block (painter->canvas, map.left, map.top, side, side);
  cvcl_canvas_paint (painter->canvas, painter->frame, 0x202020, 0.8);
  if (has_position (pose)) {
    fit_map (&map, path, gst_cvcl_pose_get_translation (pose));
    draw_trail (painter, &map, path, gst_cvcl_pose_get_translation (pose));
    draw_camera (painter, &map, pose, colours[status]);
  }

  g_autofree gchar *text = g_strdup_printf ("%s, map %s m", gst_cvcl_pose_status_get_name (status),
      g_ascii_formatd (span, sizeof span, "%g", map.span));
  cvcl_draw_label (painter, map.left, map.top, text, colours[status]);
}
