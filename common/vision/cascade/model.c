/* From the XML of opencv_traincascade ("new") and of opencv_haartraining ("old") to a model. */
#include "vision/cascade/model.h"

#include <float.h>
#include <math.h>

#include "vision/cascade/xml.h"

/* Keeps the first error. After it, reading gives zeros and empty lists, so callers need not check.
 */
typedef struct {
  CvclCascadeModel *model;
  GArray *features; /* new format: what nodes refer to */
  GError *error;
} Reader;

typedef struct {
  Reader *reader;
  const CvclXml *element;
  const gchar *rest;
} Numbers;

#define FOR_EACH_ITEM(reader, item, list) \
  for (const CvclXml *item = (list)->first_child; item && !(reader)->error; item = item->next)

G_GNUC_PRINTF (4, 5)
static void
refuse (Reader *reader, GstCvclError code, const CvclXml *where, const gchar *format, ...)
{
  if (reader->error)
    return;

  va_list args;
  va_start (args, format);
  reader->error = g_error_new_valist (GST_CVCL_ERROR, code, format, args);
  va_end (args);
  g_prefix_error (&reader->error, "on line %d, ", where->line);
}

#define malformed(reader, ...) refuse (reader, GST_CVCL_ERROR_BAD_FILE, __VA_ARGS__)

static const CvclXml *
required (Reader *reader, const CvclXml *parent, const gchar *name)
{
  static const CvclXml nothing = { .name = "", .text = "" };
  const CvclXml *child = cvcl_xml_child (parent, name);

  if (!child)
    malformed (reader, parent, "<%s> is missing", name);
  return child ? child : &nothing;
}

static Numbers
numbers_in (Reader *reader, const CvclXml *element)
{
  return (Numbers){ reader, element, element->text };
}

static gboolean
has_more (const Numbers *numbers)
{
  return *numbers->rest && !numbers->reader->error;
}

static gdouble
next_number (Numbers *numbers)
{
  gchar *end;
  gdouble value = g_ascii_strtod (numbers->rest, &end);

  if (end == numbers->rest || (*end && !g_ascii_isspace (*end)) || !(fabs (value) <= FLT_MAX)) {
    malformed (numbers->reader, numbers->element, "<%.40s> lacks a finite number where one belongs",
        numbers->element->name);
    return 0;
  }
  numbers->rest = end;
  return value;
}

static gint
next_int (Numbers *numbers)
{
  gdouble value = next_number (numbers);

  if (value == floor (value) && value >= G_MININT && value <= G_MAXINT)
    return (gint) value;
  malformed (numbers->reader, numbers->element, "<%.40s> lacks a 32-bit integer where one belongs",
      numbers->element->name);
  return 0;
}

static gfloat
read_float (Reader *reader, const CvclXml *parent, const gchar *name)
{
  Numbers numbers = numbers_in (reader, required (reader, parent, name));

  return (gfloat) next_number (&numbers);
}

static gint
read_int (Reader *reader, const CvclXml *parent, const gchar *name)
{
  Numbers numbers = numbers_in (reader, required (reader, parent, name));

  return next_int (&numbers);
}

static void
set_window (Reader *reader, const CvclXml *where, gint width, gint height)
{
  if (MIN (width, height) < 3)
    malformed (reader, where, "the window of %dx%d is too small", width, height);
  else if (MAX (width, height) > CVCL_CASCADE_MAX_WINDOW)
    refuse (reader, GST_CVCL_ERROR_LIMIT, where,
        "the window of %dx%d is past the limit of %d a side", width, height,
        CVCL_CASCADE_MAX_WINDOW);
  reader->model->width = width;
  reader->model->height = height;
}

static CvclCascadeRect
read_rect (Reader *reader, const CvclXml *element, gboolean tilted)
{
  const CvclCascadeModel *model = reader->model;
  Numbers numbers = numbers_in (reader, element);
  CvclCascadeRect rect;

  rect.x = next_int (&numbers);
  rect.y = next_int (&numbers);
  rect.width = next_int (&numbers);
  rect.height = next_int (&numbers);
  rect.weight = model->lbp ? 1 : (gfloat) next_number (&numbers);

  gint64 cells = model->lbp ? 3 : 1, across = cells * rect.width, down = cells * rect.height;
  if (MIN (across, down) < 0 || rect.x - (tilted ? down : 0) < 0 || rect.y < 0 ||
      rect.x + across > model->width || rect.y + down + (tilted ? across : 0) > model->height)
    malformed (reader, element, "a feature (%d %d %d %d) lies outside the %dx%d window", rect.x,
        rect.y, rect.width, rect.height, model->width, model->height);
  return rect.weight != 0 ? rect : (CvclCascadeRect){ 0 };
}

static CvclCascadeFeature
read_feature (Reader *reader, const CvclXml *element)
{
  CvclCascadeFeature feature = { 0 };
  guint count = 0;

  if (reader->model->lbp) {
    feature.rects[0] = read_rect (reader, required (reader, element, "rect"), FALSE);
    return feature;
  }
  feature.tilted = cvcl_xml_child (element, "tilted") && read_int (reader, element, "tilted");
  FOR_EACH_ITEM (reader, item, required (reader, element, "rects"))
  {
    if (count == G_N_ELEMENTS (feature.rects))
      malformed (reader, item, "a feature has more than three rectangles");
    else
      feature.rects[count++] = read_rect (reader, item, feature.tilted);
  }
  if (count == 0)
    malformed (reader, element, "a feature has no rectangles");
  return feature;
}

static void
add_node (Reader *reader, const CvclXml *where, const CvclCascadeNode *node)
{
  if (reader->model->nodes->len == CVCL_CASCADE_MAX_NODES)
    refuse (reader, GST_CVCL_ERROR_LIMIT, where, "the cascade goes past the limit of %d nodes",
        CVCL_CASCADE_MAX_NODES);
  reader->model->has_tilted |= node->feature.tilted;
  g_array_append_vals (reader->model->nodes, node, 1);
}

/* A child above 0 is a node; the others are leaves, negated. */
static void
read_new_tree (Reader *reader, const CvclXml *element)
{
  Numbers words = numbers_in (reader, required (reader, element, "internalNodes"));
  Numbers values = numbers_in (reader, required (reader, element, "leafValues"));
  g_autoptr (GArray) leaves = g_array_new (FALSE, FALSE, sizeof (gfloat));

  while (has_more (&values))
    g_array_append_vals (leaves, &(gfloat){ (gfloat) next_number (&values) }, 1);

  while (has_more (&words)) {
    CvclCascadeNode node = { 0 };

    for (gint left = 1; left >= 0; left--) {
      gint64 child = next_int (&words);

      if (child > 0)
        node.child[left] = child;
      else if (-child < leaves->len)
        node.leaf[left] = g_array_index (leaves, gfloat, -child);
      else
        malformed (reader, element, "a tree refers to a leaf that it does not have");
    }

    guint feature = next_int (&words);
    if (feature < reader->features->len)
      node.feature = g_array_index (reader->features, CvclCascadeFeature, feature);
    else
      malformed (reader, element, "a tree refers to feature %d, of %u", (gint) feature,
          reader->features->len);
    for (gint i = 0; reader->model->lbp && i < CASCADE_SUBSET_WORDS; i++)
      node.subset[i] = next_int (&words);
    if (!reader->model->lbp)
      node.threshold = (gfloat) next_number (&words);
    add_node (reader, element, &node);
  }
}

static void
read_old_tree (Reader *reader, const CvclXml *element)
{
  static const gchar *const leaf_names[] = { "right_val", "left_val" };
  static const gchar *const child_names[] = { "right_node", "left_node" };

  FOR_EACH_ITEM (reader, item, element)
  {
    CvclCascadeNode node = { .feature = read_feature (reader, required (reader, item, "feature")) };

    node.threshold = read_float (reader, item, "threshold");
    for (gint left = 0; left < 2; left++) {
      if (!cvcl_xml_child (item, child_names[left]))
        node.leaf[left] = read_float (reader, item, leaf_names[left]);
      else if (!(node.child[left] = read_int (reader, item, child_names[left])))
        malformed (reader, item, "a tree leads back to its root");
    }
    add_node (reader, item, &node);
  }
}

static void
close_tree (Reader *reader, const CvclXml *where, guint first_node)
{
  CvclCascadeModel *model = reader->model;
  CvclCascadeTree tree = { first_node, model->nodes->len - first_node };

  if (tree.n_nodes == 0)
    malformed (reader, where, "a tree has no nodes");
  for (guint i = 0; i < 2 * tree.n_nodes; i++) {
    guint child = g_array_index (model->nodes, CvclCascadeNode, first_node + i / 2).child[i % 2];

    if (child && (child <= i / 2 || child >= tree.n_nodes))
      malformed (reader, where, "a tree leads back on itself, or to a node that it does not have");
  }
  model->has_trees |= tree.n_nodes > 1;
  g_array_append_val (model->trees, tree);
}

static void
read_stages (Reader *reader, const CvclXml *cascade, gboolean old)
{
  CvclCascadeModel *model = reader->model;

  FOR_EACH_ITEM (reader, item, required (reader, cascade, "stages"))
  {
    CvclCascadeStage stage = { .first_tree = model->trees->len };

    stage.threshold = read_float (reader, item, old ? "stage_threshold" : "stageThreshold");
    FOR_EACH_ITEM (reader, tree, required (reader, item, old ? "trees" : "weakClassifiers"))
    {
      guint first_node = model->nodes->len;

      (old ? read_old_tree : read_new_tree) (reader, tree);
      close_tree (reader, tree, first_node);
    }
    stage.n_trees = model->trees->len - stage.first_tree;
    if (stage.n_trees == 0)
      malformed (reader, item, "a stage has no trees");
    if (model->stages->len == CVCL_CASCADE_MAX_STAGES)
      refuse (reader, GST_CVCL_ERROR_LIMIT, item, "the cascade goes past the limit of %d stages",
          CVCL_CASCADE_MAX_STAGES);
    g_array_append_val (model->stages, stage);
  }
  if (model->stages->len == 0)
    malformed (reader, cascade, "the cascade has no stages");
}

static void
read_new_header (Reader *reader, const CvclXml *cascade)
{
  const CvclXml *stage_type = required (reader, cascade, "stageType");
  const CvclXml *feature_type = required (reader, cascade, "featureType");

  reader->model->lbp = g_str_equal (feature_type->text, "LBP");
  if (!reader->model->lbp && !g_str_equal (feature_type->text, "HAAR"))
    malformed (reader, feature_type, "it uses %.40s features, which are not supported",
        feature_type->text);
  if (!g_str_equal (stage_type->text, "BOOST"))
    malformed (
        reader, stage_type, "it uses %.40s stages, which are not supported", stage_type->text);

  gint width = read_int (reader, cascade, "width");
  set_window (reader, cascade, width, read_int (reader, cascade, "height"));
  FOR_EACH_ITEM (reader, item, required (reader, cascade, "features"))
  {
    CvclCascadeFeature feature = read_feature (reader, item);

    g_array_append_val (reader->features, feature);
  }
}

static void
read_cascade (Reader *reader, const CvclXml *cascade)
{
  const CvclXml *old_size = cvcl_xml_child (cascade, "size");

  if (old_size) {
    Numbers numbers = numbers_in (reader, old_size);
    gint width = next_int (&numbers);

    set_window (reader, old_size, width, next_int (&numbers));
  } else {
    read_new_header (reader, cascade);
  }
  read_stages (reader, cascade, old_size != NULL);
}

CvclCascadeModel *
cvcl_cascade_model_parse (const gchar *text, gsize size, GError **error)
{
  g_autoptr (GError) cause = NULL;
  g_autoptr (CvclXmlDocument) document = cvcl_xml_parse (text, size, &cause);

  if (!document) {
    g_set_error (error, GST_CVCL_ERROR, GST_CVCL_ERROR_BAD_FILE,
        "it is truncated, or is not XML in UTF-8 (%.200s)", cause->message);
    return NULL;
  }

  const CvclXml *storage = cvcl_xml_child (&document->top, "opencv_storage");
  if (!storage || !storage->first_child) {
    g_set_error (error, GST_CVCL_ERROR, GST_CVCL_ERROR_BAD_FILE,
        "it has no <opencv_storage> with a cascade in it (a saved web page is not the raw file)");
    return NULL;
  }

  g_autoptr (CvclCascadeModel) self = g_new0 (CvclCascadeModel, 1);
  g_autoptr (GArray) features = g_array_new (FALSE, FALSE, sizeof (CvclCascadeFeature));
  Reader reader = { self, features, NULL };

  self->stages = g_array_new (FALSE, FALSE, sizeof (CvclCascadeStage));
  self->trees = g_array_new (FALSE, FALSE, sizeof (CvclCascadeTree));
  self->nodes = g_array_new (FALSE, FALSE, sizeof (CvclCascadeNode));
  read_cascade (&reader, storage->first_child);
  if (reader.error) {
    g_propagate_error (error, reader.error);
    return NULL;
  }
  return g_steal_pointer (&self);
}

void
cvcl_cascade_model_free (CvclCascadeModel *self)
{
  g_array_unref (self->stages);
  g_array_unref (self->trees);
  g_array_unref (self->nodes);
  g_free (self);
}
