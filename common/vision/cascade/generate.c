#include "vision/cascade/generate.h"

#include <math.h>

/* A hexadecimal literal is exact, and the same in every locale. */
static void
write_float (GString *out, gfloat value)
{
  gint exponent;
  gfloat fraction = frexpf (fabsf (value), &exponent);

  g_string_append_printf (
      out, "%s0x%xp%df", value < 0 ? "-" : "", (guint) (fraction * 0x1p24), exponent - 24);
}

/* Whether integer arithmetic gives exactly what OpenCV's float arithmetic does. */
static gboolean
is_whole (const CvclCascadeFeature *feature)
{
  gdouble reach = 0;

  for (gint i = 0; i < 3; i++) {
    const CvclCascadeRect *rect = &feature->rects[i];

    if (rect->weight != floorf (rect->weight))
      return FALSE;
    reach += fabsf (rect->weight) * 255.0 * MAX (rect->width * rect->height, 1) *
        (feature->tilted ? 2 : 1);
  }
  return reach < 1 << 24;
}

static void
write_haar_test (GString *out, const CascadeNode *node, gboolean whole)
{
  g_string_append (out, "left = (float) (");
  for (gint i = 0; i < (node->weight[2] != 0 ? 3 : 2); i++) {
    const gint *corner = &node->corner[4 * i];

    g_string_append (out, i ? " + " : "");
    if (whole)
      g_string_append_printf (out, "%d", (gint) node->weight[i]);
    else
      write_float (out, node->weight[i]);
    g_string_append_printf (
        out, " * RECT (%d, %d, %d, %d)", corner[0], corner[1], corner[2], corner[3]);
  }
  g_string_append (out, ") * norm < ");
  write_float (out, node->threshold);
}

static void
write_lbp_test (GString *out, const CascadeNode *node, gint index)
{
  g_string_append_printf (out, "const int corners%d[] = {", index);
  for (gint i = 0; i < 16; i++)
    g_string_append_printf (out, " p[%d],", node->corner[i]);
  g_string_append_printf (out, " };\nleft = PATTERN (%d, corners%d)", index, index);
}

/* Straight-line code: every node is tested, and counts if the walk through its tree reaches it. */
static void
write_stage (GString *out, const CvclCascadeModel *model, const CascadeStage *stage,
    const CascadeNode *nodes)
{
  g_string_append_printf (
      out, "{\nint high = %d, low = %d;\nbool left;\n", stage->high, stage->low);
  for (gint n = stage->first_node; n < stage->end_node; n++)
    if (!nodes[n].is_root)
      g_string_append_printf (out, "bool at%d = 0;\n", n);

  for (gint n = stage->first_node; n < stage->end_node; n++) {
    g_autofree gchar *reached = nodes[n].is_root ? g_strdup ("") : g_strdup_printf (" & at%d", n);

    if (model->lbp)
      write_lbp_test (out, &nodes[n], n);
    else
      write_haar_test (
          out, &nodes[n], is_whole (&g_array_index (model->nodes, CvclCascadeNode, n).feature));
    g_string_append_printf (
        out, ";\nif (left%s) { high += %d; low += %d; }\n", reached, nodes[n].high, nodes[n].low);
    for (gint left = 0; left < 2; left++)
      if (nodes[n].next[left])
        g_string_append_printf (
            out, "at%d |= %sleft%s;\n", nodes[n].next[left], left ? "" : "!", reached);
  }
  g_string_append_printf (out, "return STAGE_PASSED (high, low, %d);\n}\n", stage->low_bits);
}

void
cvcl_cascade_generate (
    GString *source, const CvclCascadeModel *model, CvclIntegralLayout layout, guint n_stages)
{
  g_autoptr (GArray) stages = cvcl_cascade_make_stages (model);
  g_autoptr (GArray) nodes = cvcl_cascade_make_nodes (model, layout);

#define WINDOW "__local const int *p, float norm, __global const uint *subsets"
  g_string_append (source, "INLINE bool first_stage (" WINDOW ")\n");
  for (guint s = 0; s < n_stages; s++) {
    if (s > 0)
      g_string_append_printf (source, "case %u: ", s);
    write_stage (source, model, &g_array_index (stages, CascadeStage, s),
        &g_array_index (nodes, CascadeNode, 0));
    if (s == 0)
      g_string_append (
          source, "INLINE bool later_stage (int stage, " WINDOW ")\n{\nswitch (stage) {\n");
  }
  g_string_append (source, "default: return false;\n}\n}\n");
#undef WINDOW
}
