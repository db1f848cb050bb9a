#include "face/safety.h"

#include <string.h>

#include "vision/cascade/generate.h"
#include "vision/cascade/packing.h"

#define NEW_CASCADE(type, trees, features) \
  "<opencv_storage><cascade><stageType>BOOST</stageType><featureType>" type "</featureType>" \
  "<height>12</height><width>12</width><stages>" \
  "<_><stageThreshold>-0.5</stageThreshold><weakClassifiers>" trees "</weakClassifiers></_>" \
  "<_><stageThreshold>0.25</stageThreshold><weakClassifiers>" trees "</weakClassifiers></_>" \
  "</stages><features>" features "</features></cascade></opencv_storage>"
#define TREE(nodes, leaves) \
  "<_><internalNodes>" nodes "</internalNodes><leafValues>" leaves "</leafValues></_>"

const gchar *const safety_examples[] = {
  NEW_CASCADE ("HAAR",
      TREE ("1 0 0 0.01 -1 -2 1 -0.02", "0.5 -1 1") TREE ("0 -1 1 0", "-0.25 0.75"),
      "<_><rects><_>0 0 12 12 -1</_><_>6 0 6 12 2</_></rects></_>"
      "<_><rects><_>6 0 6 6 -1</_><_>6 0 3 3 2</_><_>6 6 3 3 "
      "2.5</_></rects><tilted>1</tilted></_>"),
  NEW_CASCADE (
      "LBP", TREE ("0 -1 0 -1 0 85 -2147483648 7 0 -1 1", "0.5 -1"), "<_><rect>0 0 4 4</rect></_>"),
  "<opencv_storage><old><size>12 12</size><stages><_><trees><_><_><feature><rects>"
  "<_>0 0 12 12 -1</_><_>0 6 12 6 "
  "2</_></rects><tilted>0</tilted></feature><threshold>0.01</threshold>"
  "<left_val>1</left_val><right_val>-1</right_val></_></_></trees>"
  "<stage_threshold>0</stage_threshold></_></stages></old></opencv_storage>",
  NULL,
};

static void
check_nodes (const CvclCascadeModel *model)
{
  /* With room around the window, an offset that strays cannot wrap into it. */
  const gint pitch = 4 * CVCL_CASCADE_MAX_WINDOW, plane = pitch * pitch;
  g_autoptr (GArray) stages = cvcl_cascade_make_stages (model);
  g_autoptr (GArray) nodes =
      cvcl_cascade_make_nodes (model, (CvclIntegralLayout){ pitch, 1, plane });

  for (guint s = 0; s < stages->len; s++) {
    const CascadeStage *stage = &g_array_index (stages, CascadeStage, s);

    g_assert_cmpint (stage->end_node, <=, nodes->len);
    for (gint n = stage->first_node; n < stage->end_node; n++) {
      const CascadeNode *node = &g_array_index (nodes, CascadeNode, n);

      for (gint i = 0; i < 16; i++) {
        gint corner = node->corner[i];

        g_assert_true (corner >= 0 && corner / plane <= model->has_tilted);
        g_assert_true (corner % pitch <= model->width && corner % plane / pitch <= model->height);
      }
      for (gint i = 0; i < 2; i++)
        g_assert_true (
            node->next[i] == 0 || (node->next[i] > n && node->next[i] < stage->end_node));
    }
  }
}

static void
check_source (const CvclCascadeModel *model)
{
  static const gchar *const words[] = { "", "INLINE", "PATTERN", "RECT", "STAGE_PASSED", "__global",
    "__local", "at", "bool", "case", "const", "corners", "default", "false", "first_stage", "float",
    "high", "if", "int", "later_stage", "left", "low", "norm", "p", "return", "stage", "subsets",
    "switch", "uint", NULL };
  g_autoptr (GString) source = g_string_new (NULL);

  cvcl_cascade_generate (
      source, model, (CvclIntegralLayout){ 321, 2, 321 * 321 }, model->stages->len);

  /* Numbers and punctuation become separators. */
  for (gchar *c = source->str; *c;) {
    gsize length = g_ascii_isdigit (*c) ? strspn (c, "0123456789abcdefxp")
                                        : strspn (c, " \n(){}[],;:*+-=<&|!");
    memset (c, ' ', length);
    c += MAX (length, 1);
  }
  g_auto (GStrv) found = g_strsplit (source->str, " ", -1);
  for (gchar **word = found; *word; word++)
    g_assert_true (g_strv_contains (words, *word));
}

gboolean
safety_check (const gchar *text, gsize size)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (CvclCascadeModel) model = cvcl_cascade_model_parse (text, size, &error);

  if (!model) {
    g_assert_nonnull (error);
    return FALSE;
  }
  check_nodes (model);
  check_source (model);
  g_array_unref (cvcl_cascade_pack_nodes (model));
  return TRUE;
}
