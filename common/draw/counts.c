#include "draw/counts.h"

#include <math.h>

#define LINE_COLOUR 0xffffff
#define EMPTY_COLOUR 0x46d2ff

/* Outlines are measured from pixels' edges, and the canvas from their centres. */
static void
add_edge (const CvclPainter *painter, const gfloat *from, const gfloat *to, gdouble thickness)
{
  cvcl_canvas_add_line (
      painter->canvas, from[0] - 0.5, from[1] - 0.5, to[0] - 0.5, to[1] - 0.5, thickness);
}

static void
add_arrow (const CvclPainter *painter, const gfloat *line, gdouble thickness)
{
  gdouble x = (line[0] + line[2] - 1.0) / 2, y = (line[1] + line[3] - 1.0) / 2;
  gdouble forward = atan2f (line[0] - line[2], line[3] - line[1]), size = painter->text_size;
  gdouble tip_x = x + 2 * size * cos (forward), tip_y = y + 2 * size * sin (forward);

  cvcl_canvas_add_line (painter->canvas, x, y, tip_x, tip_y, thickness);
  for (gint side = -1; side <= 1; side += 2)
    cvcl_canvas_add_line (painter->canvas, tip_x, tip_y,
        tip_x - 0.8 * size * cos (forward + side * 0.5),
        tip_y - 0.8 * size * sin (forward + side * 0.5), thickness);
}

static void
add_outline (const CvclPainter *painter, const gfloat *values, guint n_values, gdouble thickness)
{
  for (guint v = 2; v < n_values; v += 2)
    add_edge (painter, values + v - 2, values + v, thickness);
  if (n_values == 4)
    add_arrow (painter, values, thickness);
  else
    add_edge (painter, values + n_values - 2, values, thickness);
}

static CvclColour
colour_of (const GstCvclCount *count)
{
  if (!count->is_zone)
    return LINE_COLOUR;
  return count->inside ? CVCL_RED : EMPTY_COLOUR;
}

static void
draw_count (const CvclPainter *painter, const GstCvclCount *count, const gfloat *values, guint n)
{
  g_autofree gchar *text = count->is_zone
      ? g_strdup_printf ("%s: %u inside", count->name, count->inside)
      : g_strdup_printf (
            "%s: %u forward, %u backward", count->name, count->forward, count->backward);
  const gfloat *top = values;

  for (guint v = 2; v < n; v += 2)
    if (values[v + 1] + values[v] / 4 < top[1] + top[0] / 4)
      top = values + v;
  cvcl_draw_label (painter, top[0], top[1], text, colour_of (count));
}

void
cvcl_draw_counts (const CvclPainter *painter, GstCvclEvents *events)
{
  guint n_counts, n_values;
  const GstCvclCount *counts = gst_cvcl_events_get_counts (events, &n_counts);

  for (guint i = 0; i < n_counts; i++) {
    const gfloat *values = gst_cvcl_events_get_outline (events, i, &n_values);

    add_outline (painter, values, n_values, painter->line_width + 2);
    cvcl_canvas_paint (painter->canvas, painter->frame, CVCL_BLACK, CVCL_EDGE_OPACITY);
    add_outline (painter, values, n_values, painter->line_width);
    cvcl_canvas_paint (painter->canvas, painter->frame, colour_of (&counts[i]), 1);
  }
  for (guint i = 0; i < n_counts; i++) {
    const gfloat *values = gst_cvcl_events_get_outline (events, i, &n_values);

    draw_count (painter, &counts[i], values, n_values);
  }
}
