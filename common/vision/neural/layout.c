#include "vision/neural/layout.h"

#include "vision/neural/names.h"

#define USUAL_SIDE 640

static const CvclLayout layouts[] = {
  [CVCL_LAYOUT_YUNET] = { CVCL_LAYOUT_YUNET, "yunet", "neural_decode_yunet", 0.6, 0.3, TRUE, FALSE,
      1, 0 },
  [CVCL_LAYOUT_YOLOX] = { CVCL_LAYOUT_YOLOX, "yolox", "neural_decode_yolox", 0.3, 0.45, TRUE, FALSE,
      1, 114 },
  [CVCL_LAYOUT_YOLO] = { CVCL_LAYOUT_YOLO, "yolo", "neural_decode_yolo", 0.25, 0.7, FALSE, TRUE,
      1 / 255.0f, 114 },
};

static const struct {
  const gchar *name;
  gint64 columns;
} yunet_parts[] = { { "cls", 1 }, { "obj", 1 }, { "bbox", 4 }, { "kps", 2 * NEURAL_LANDMARKS } };

static gint64
cells_of_level (gint width, gint height, guint level)
{
  return (gint64) (width >> (3 + level)) * (height >> (3 + level));
}

static gint64
count_cells (gint width, gint height)
{
  return cells_of_level (width, height, 0) + cells_of_level (width, height, 1) +
      cells_of_level (width, height, 2);
}

static gboolean
find_yunet_heads (CvclModelLayout *self, const CvclNetModel *model)
{
  guint n_outputs = cvcl_net_model_get_n_outputs (model);

  for (guint i = 0; i < NEURAL_LEVELS * G_N_ELEMENTS (yunet_parts); i++) {
    g_autofree gchar *name = g_strdup_printf ("%s_%d", yunet_parts[i % 4].name, 8 << i / 4);
    guint *index = &self->heads[i / 4][i % 4];

    for (*index = 0; *index < n_outputs; ++*index)
      if (g_str_equal (name, cvcl_net_model_get_output_name (model, *index)))
        break;
    if (*index == n_outputs)
      return FALSE;
  }
  return TRUE;
}

static gboolean
is_table (CvclNetShape shape, gint64 rows, gint64 columns)
{
  return shape.rank == 3 && shape.dims[0] == 1 && shape.dims[1] == rows && shape.dims[2] == columns;
}

/* 0 unless the prepared network's outputs suit the layout. */
static guint
count_output_cells (const CvclModelLayout *self, const CvclNet *net, gint width, gint height)
{
  CvclNetShape first = cvcl_net_get_output (net, 0).shape;
  gint64 cells = count_cells (width, height);
  gboolean fits = TRUE;

  if (self->layout->kind == CVCL_LAYOUT_YOLO)
    return is_table (first, 4 + (gint64) self->n_classes, first.dims[2]) ? (guint) first.dims[2]
                                                                         : 0;
  if (self->layout->kind == CVCL_LAYOUT_YOLOX)
    return is_table (first, cells, 5 + (gint64) self->n_classes) ? (guint) cells : 0;
  for (guint i = 0; i < NEURAL_LEVELS * G_N_ELEMENTS (yunet_parts); i++)
    fits &= is_table (cvcl_net_get_output (net, self->heads[i / 4][i % 4]).shape,
        cells_of_level (width, height, i / 4), yunet_parts[i % 4].columns);
  return fits ? (guint) cells : 0;
}

static gboolean
prepare_net (CvclNet *net, gint width, gint height, GError **error)
{
  return cvcl_net_prepare (net, &(CvclNetShape){ 4, { 1, 3, height, width } }, error);
}

guint
cvcl_layout_prepare (
    const CvclModelLayout *self, CvclNet *net, gint width, gint height, GError **error)
{
  if (!prepare_net (net, width, height, error))
    return 0;

  guint cells = count_output_cells (self, net, width, height);
  if (cells == 0)
    g_set_error (error, GST_CVCL_ERROR, GST_CVCL_ERROR_SETTINGS,
        "On a %dx%d input, the model's outputs do not have the %s layout. Unset size, or export "
        "the model with that size.",
        width, height, self->layout->name);
  return cells;
}

/* The layout of a model with one output, which is a row or a column for each cell. */
static CvclLayoutKind
recognise (const CvclNetModel *model, CvclNetShape shape, gint64 cells)
{
  guint n_names = cvcl_names_count (cvcl_net_model_get_metadata (model, "names"));

  if (shape.rank != 3)
    return CVCL_LAYOUT_AUTO;
  if (n_names > 0 ? shape.dims[1] == 4 + (gint64) n_names : shape.dims[2] == cells)
    return CVCL_LAYOUT_YOLO;
  return shape.dims[1] == cells ? CVCL_LAYOUT_YOLOX : CVCL_LAYOUT_AUTO;
}

static void
refuse (const CvclNetModel *model, const CvclNet *net, const gchar *path, CvclLayoutKind wanted,
    GError **error)
{
  g_autoptr (GString) outputs = g_string_new (NULL);

  for (guint i = 0; i < MIN (cvcl_net_model_get_n_outputs (model), 12); i++) {
    CvclNetShape shape = cvcl_net_get_output (net, i).shape;

    g_string_append_printf (
        outputs, "%s%.64s", i ? ", " : "", cvcl_net_model_get_output_name (model, i));
    for (guint d = 0; d < shape.rank; d++)
      g_string_append_printf (outputs, "%c%" G_GINT64_FORMAT, d ? 'x' : ' ', shape.dims[d]);
  }
  g_set_error (error, GST_CVCL_ERROR, GST_CVCL_ERROR_BAD_FILE,
      "The outputs of the model \"%s\" (%s) are not in %s%s. Use YuNet, YOLOX, or a YOLOv8 or "
      "YOLO11 "
      "detector exported without NMS.",
      path, outputs->str, wanted ? "the layout " : "a known layout",
      wanted ? layouts[wanted].name : "");
}

static gboolean
check_model (CvclModelLayout *self, const CvclNetModel *model, const gchar *path, GError **error)
{
  CvclNetShape input = cvcl_net_model_get_input_shape (model);
  const gchar *task = cvcl_net_model_get_metadata (model, "task");

  if (task && !g_str_equal (task, "detect"))
    return cvcl_fail (error, BAD_FILE,
        "The model \"%s\" is for the task \"%.64s\", whose layout is not known. Use one for "
        "\"detect\".",
        path, task);
  if (input.rank != 4 || (input.dims[1] != 3 && input.dims[1] != 0))
    return cvcl_fail (error, BAD_FILE,
        "The input of the model \"%s\" is not in a known layout. It must be a colour picture, as "
        "1x3xHxW.",
        path);
  if (input.dims[2] % NEURAL_GRAIN || input.dims[3] % NEURAL_GRAIN ||
      MAX (input.dims[2], input.dims[3]) > CVCL_NEURAL_MAX_SIZE)
    return cvcl_fail (error, BAD_FILE,
        "The model \"%s\" takes %" G_GINT64_FORMAT "x%" G_GINT64_FORMAT
        " pixels. Export it with sides that are multiples of %d, up to %d.",
        path, input.dims[3], input.dims[2], NEURAL_GRAIN, CVCL_NEURAL_MAX_SIZE);
  if (input.dims[2] > 0 && input.dims[3] > 0) {
    self->width = (gint) input.dims[3];
    self->height = (gint) input.dims[2];
  }
  return TRUE;
}

static CvclNet *
open_net (CvclBatch *batch, CvclNetModel *model, CvclLayoutKind kind, CvclNetPrecision precision,
    gint width, gint height, GError **error)
{
  g_autoptr (CvclNet) net =
      cvcl_net_new (batch, model, (CvclNetInput){ TRUE, layouts[kind].scale }, precision, error);

  return net && prepare_net (net, width, height, error) ? g_steal_pointer (&net) : NULL;
}

CvclNet *
cvcl_layout_open (CvclModelLayout *self, CvclBatch *batch, CvclNetModel *model, const gchar *path,
    CvclLayoutKind wanted, CvclNetPrecision precision, GError **error)
{
  *self = (CvclModelLayout){ 0 };
  if (!check_model (self, model, path, error))
    return NULL;

  gboolean yunet = find_yunet_heads (self, model),
           single = cvcl_net_model_get_n_outputs (model) == 1;
  gint width = self->width ? self->width : USUAL_SIDE,
       height = self->height ? self->height : USUAL_SIDE;
  /* The outputs' shapes settle it, but the network that gives them needs the input's scale. */
  CvclLayoutKind guess = wanted                      ? wanted
      : yunet                                        ? CVCL_LAYOUT_YUNET
      : cvcl_net_model_get_metadata (model, "names") ? CVCL_LAYOUT_YOLO
                                                     : CVCL_LAYOUT_YOLOX;
  g_autoptr (CvclNet) net = open_net (batch, model, guess, precision, width, height, error);
  if (!net)
    return NULL;

  CvclNetShape first = cvcl_net_get_output (net, 0).shape;
  CvclLayoutKind kind =
      wanted || !single ? guess : recognise (model, first, count_cells (width, height));
  gint64 n_classes = kind == CVCL_LAYOUT_YUNET ? 1
      : kind == CVCL_LAYOUT_YOLO               ? first.dims[1] - 4
                                               : first.dims[2] - 5;
  self->layout = &layouts[kind];
  self->n_classes = (guint) n_classes;
  if (!kind || !(kind == CVCL_LAYOUT_YUNET ? yunet : single) || n_classes < 1 ||
      n_classes > CVCL_MAX_CLASSES || count_output_cells (self, net, width, height) == 0) {
    refuse (model, net, path, wanted, error);
    return NULL;
  }
  return kind == guess ? g_steal_pointer (&net)
                       : open_net (batch, model, kind, precision, width, height, error);
}

static NeuralTable
table_of (const CvclNetOutput *output, guint row_axis)
{
  return (NeuralTable){ (gint) output->offset, (gint) output->item_stride,
    (gint) output->strides[row_axis], (gint) output->strides[3 - row_axis] };
}

void
cvcl_layout_get_args (
    const CvclModelLayout *self, const CvclNet *net, CvclDecodeArgs *room, CvclArg *args)
{
  if (self->layout->kind != CVCL_LAYOUT_YUNET) {
    CvclNetOutput output = cvcl_net_get_output (net, 0);

    room->heads.levels[0].cls = table_of (&output, self->layout->kind == CVCL_LAYOUT_YOLO ? 2 : 1);
    room->n_classes = (cl_int) self->n_classes;
    args[0] = CVCL_VALUE (room->heads.levels[0].cls);
    args[1] = CVCL_MEM (output.mem);
    args[2] = CVCL_VALUE (room->n_classes);
    return;
  }
  *args++ = CVCL_VALUE (room->heads);
  for (guint level = 0; level < NEURAL_LEVELS; level++) {
    NeuralHead *head = &room->heads.levels[level];
    NeuralTable *tables[] = { &head->cls, &head->obj, &head->bbox, &head->kps };

    for (guint part = 0; part < G_N_ELEMENTS (tables); part++) {
      CvclNetOutput output = cvcl_net_get_output (net, self->heads[level][part]);

      *tables[part] = table_of (&output, 1);
      *args++ = CVCL_MEM (output.mem);
    }
  }
}
