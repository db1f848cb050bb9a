#include "vision/cascade/plan.h"

#include <math.h>

#define MAX_CANVAS_SIZE (96 << 20)
/* Kernels make and read the rows of a level in runs of this many pixels. */
#define RUN 16

static CvclCascadeScale
make_scale (const CvclCascadeModel *model, guint region, gfloat scale)
{
  return (CvclCascadeScale){ region, scale, (gint) lrintf ((gfloat) model->width * scale),
    (gint) lrintf ((gfloat) model->height * scale) };
}

/* The scales within the size limits; if there are none, the one nearest to the minimum. */
static GArray *
choose_scales (const CvclCascadeModel *model, const CvclCascadeParams *params, guint region,
    const GstVideoRectangle *area)
{
  GArray *chosen = g_array_new (FALSE, FALSE, sizeof (CvclCascadeScale));
  gboolean capped = params->max_width > 0 && params->max_height > 0;
  gint max_width = capped ? params->max_width : area->w;
  gint max_height = capped ? params->max_height : area->h;
  CvclCascadeScale nearest = { 0 };
  gdouble nearest_distance = INFINITY, factor = 1;

  while (lrint (model->width * factor) <= area->w && lrint (model->height * factor) <= area->h) {
    CvclCascadeScale scale = make_scale (model, region, (gfloat) factor);
    gdouble spare_x = scale.object_width - params->min_width;
    gdouble spare_y = scale.object_height - params->min_height;

    if (spare_x >= 0 && spare_y >= 0 && scale.object_width <= max_width &&
        scale.object_height <= max_height)
      g_array_append_val (chosen, scale);
    if (spare_x * spare_x + spare_y * spare_y < nearest_distance) {
      nearest_distance = spare_x * spare_x + spare_y * spare_y;
      nearest = scale;
    }
    factor *= params->scale_factor;
  }
  if (chosen->len == 0 && nearest.scale > 0)
    g_array_append_val (chosen, nearest);
  return chosen;
}

/* Returns where the taps start. They are padded to whole runs. */
static gint
add_taps (GArray *taps, gint origin, gint from, gint to)
{
  guint start = taps->len;
  gdouble ratio = 1 / ((gdouble) to / from);

  g_array_set_size (taps, start + GST_ROUND_UP_N (to, RUN));
  for (gint i = 0; i < to; i++) {
    gdouble position = CLAMP (ratio * (i + 0.5) - 0.5, 0, from - 1), first = floor (position);

    g_array_index (taps, gint, start + i) =
        (origin + (gint) first) << 16 | (gint) lrint (256 * (position - first));
  }
  return (gint) start;
}

/* OpenCV shares each level's rows among as many stripes as its first level has 32s of columns. Its
 * rounding can leave out the last row at step 2, and the same boxes need the same omission. */
static CascadeLevel
size_level (
    const CvclCascadeModel *model, const GstVideoRectangle *area, gfloat scale, gint *stripes)
{
  CascadeLevel level = {
    .width = (gint) lrintf ((gfloat) area->w / scale),
    .height = (gint) lrintf ((gfloat) area->h / scale),
    .step = scale < 2 ? 2 : 1,
  };
  gint across = MAX (level.width - model->width + 1, 0),
       down = MAX (level.height - model->height + 1, 0);

  if (*stripes == 0)
    *stripes = MAX (CVCL_DIV_UP (across, 32), 1);
  level.stride = GST_ROUND_UP_N (level.width, RUN);
  level.columns = CVCL_DIV_UP (across, level.step);
  level.rows = MIN (CVCL_DIV_UP (down, level.step),
      *stripes * MAX (CVCL_DIV_UP (down / level.step, *stripes), 1));
  return level;
}

static void
pass_free (gpointer data)
{
  CvclCascadePass *pass = data;

  g_array_unref (pass->levels);
  g_array_unref (pass->scales);
  g_array_unref (pass->taps);
  g_free (pass);
}

static CvclCascadePass *
pass_with_room (GPtrArray *passes, gsize size)
{
  CvclCascadePass *pass = passes->len ? g_ptr_array_index (passes, passes->len - 1) : NULL;

  if (pass && pass->canvas_size + size <= MAX_CANVAS_SIZE)
    return pass;
  pass = g_new0 (CvclCascadePass, 1);
  pass->levels = g_array_new (FALSE, FALSE, sizeof (CascadeLevel));
  pass->scales = g_array_new (FALSE, FALSE, sizeof (CvclCascadeScale));
  pass->taps = g_array_new (FALSE, TRUE, sizeof (gint));
  g_ptr_array_add (passes, pass);
  return pass;
}

static void
add_level (GPtrArray *passes, CascadeLevel level, const CvclCascadeScale *scale,
    const GstVideoRectangle *area)
{
  gsize size = (gsize) level.stride * level.height;
  CvclCascadePass *pass = pass_with_room (passes, size);

  level.offset = (gint) pass->canvas_size;
  level.failures = (gint) pass->failure_words;
  level.x_taps = add_taps (pass->taps, area->x, area->w, level.width);
  level.y_taps = add_taps (pass->taps, area->y, area->h, level.height);
  pass->canvas_size += size;
  pass->failure_words += (gsize) CVCL_DIV_UP (level.columns, 32) * level.rows;
  pass->n_windows += (gsize) level.columns * level.rows;
  g_array_append_val (pass->levels, level);
  g_array_append_vals (pass->scales, scale, 1);
}

GPtrArray *
cvcl_cascade_plan (const CvclCascadeModel *model, const CvclCascadeParams *params,
    const GstVideoRectangle *regions, guint n_regions)
{
  GPtrArray *passes = g_ptr_array_new_with_free_func (pass_free);

  for (guint region = 0; region < n_regions; region++) {
    g_autoptr (GArray) scales = choose_scales (model, params, region, &regions[region]);
    gint stripes = 0;

    for (guint i = 0; i < scales->len; i++) {
      const CvclCascadeScale *scale = &g_array_index (scales, CvclCascadeScale, i);
      CascadeLevel level = size_level (model, &regions[region], scale->scale, &stripes);

      if (level.columns > 0 && level.rows > 0)
        add_level (passes, level, scale, &regions[region]);
    }
  }
  return passes;
}

void
cvcl_cascade_cut (
    GArray *places, gint level, gint columns, gint rows, gint piece_columns, gint piece_rows)
{
  for (gint y = 0; y < rows; y += piece_rows)
    for (gint x = 0; x < columns; x += piece_columns)
      g_array_append_vals (places, &(CascadePlace){ level, x, y }, 1);
}
