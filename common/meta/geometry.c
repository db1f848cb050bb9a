#include "meta/geometry.h"

#include <math.h>
#include <string.h>

static gdouble
display_aspect (const GstVideoInfo *info)
{
  return (gdouble) info->width * info->par_n / ((gdouble) info->height * info->par_d);
}

/* To keep the display aspect, a scaler may add borders without saying so. Up to one pixel of border
 * is only the rounding of a size. */
static gboolean
may_have_borders (const GstVideoInfo *in, const GstVideoInfo *out)
{
  gdouble ratio = display_aspect (in) / display_aspect (out);

  return !(ratio > 1 ? out->height * (1 - 1 / ratio) <= 1 : out->width * (1 - ratio) <= 1);
}

gboolean
cvcl_geometry_from_transform (CvclGeometry *self, GQuark type, gconstpointer data)
{
  if (!GST_VIDEO_META_TRANSFORM_IS_SCALE (type))
    return FALSE;

  const GstVideoMetaTransform *scale = data;
  const GstVideoInfo *in = scale->in_info, *out = scale->out_info;
  *self = (CvclGeometry){
    { (gdouble) out->width / in->width, 0, 0, 0, (gdouble) out->height / in->height, 0 },
    out->width,
    out->height,
  };
  return !may_have_borders (in, out);
}

void
cvcl_geometry_get_point_matrix (const CvclGeometry *self, gdouble matrix[9])
{
  const gdouble *m = self->matrix;
  const gdouble centred[9] = { m[0], m[1], m[2] + (m[0] + m[1] - 1) / 2, m[3], m[4],
    m[5] + (m[3] + m[4] - 1) / 2, 0, 0, 1 };

  memcpy (matrix, centred, sizeof centred);
}

void
cvcl_geometry_move_point (const CvclGeometry *self, gfloat *x, gfloat *y)
{
  gdouble m[9], old_x = *x, old_y = *y;

  cvcl_geometry_get_point_matrix (self, m);
  *x = (gfloat) (m[0] * old_x + m[1] * old_y + m[2]);
  *y = (gfloat) (m[3] * old_x + m[4] * old_y + m[5]);
}

/* Rounds down, as GstVideoRegionOfInterestMeta does, so that the two keep agreeing. */
static gboolean
move_extent (const gdouble row[3], const GstVideoRectangle *box, gint limit, gint *at, gint *size)
{
  const gdouble slack = 1e-6;
  gdouble across = row[0] * box->w, down = row[1] * box->h;
  gdouble begin =
      floor (row[0] * box->x + row[1] * box->y + row[2] + MIN (across, 0) + MIN (down, 0) + slack);
  gdouble end = begin + MAX (floor (fabs (across) + fabs (down) + slack), 1);

  *at = (gint) CLAMP (begin, 0, limit);
  *size = (gint) CLAMP (end, 0, limit) - *at;
  return *size > 0;
}

gboolean
cvcl_geometry_move_box (const CvclGeometry *self, GstVideoRectangle *box)
{
  const GstVideoRectangle old = *box;

  return move_extent (self->matrix, &old, self->width, &box->x, &box->w) &&
      move_extent (self->matrix + 3, &old, self->height, &box->y, &box->h);
}

gdouble
cvcl_geometry_get_scale (const CvclGeometry *self)
{
  const gdouble *m = self->matrix;

  return sqrt (fabs (m[0] * m[4] - m[1] * m[3]));
}

gfloat
cvcl_geometry_turn_angle (const CvclGeometry *self, gfloat angle)
{
  const gdouble *m = self->matrix;
  gdouble x = cos (angle * G_PI / 180), y = sin (angle * G_PI / 180);
  gdouble turned = atan2 (m[3] * x + m[4] * y, m[0] * x + m[1] * y) * 180 / G_PI;

  return fmodf ((gfloat) (turned < 0 ? turned + 360 : turned), 360);
}
