#include "vision/detect/detect.h"

#include <math.h>

#include "infer/choice.h"
#include "infer/names.h"
#include "results/objects/private.h"
#include "vision/detect/tiles.h"
#include "vision/detect/turns.h"

/* A turned box must score this much more than an upright one to take its place. */
#define UPRIGHT_FAVOUR 0.05
/* Two directions' boxes of one object agree less than two of one direction do. */
#define OVERLAP_ACROSS 0.3

#define LAYOUT_NUMBER(name, description) LAYOUT_##name,
#define LAYOUT_VALUE(name, description) { LAYOUT_##name, description, #name },

enum {
  LAYOUT_AUTO,
  CVCL_HEADS (LAYOUT_NUMBER)
};

static const GEnumValue layout_values[] = {
  { LAYOUT_AUTO, "As the card says, or recognised from the file", "auto" },
  CVCL_HEADS (LAYOUT_VALUE){ 0 },
};

static const CvclProperty properties[] = {
  CVCL_PROP_STRING (CvclNeuralParams, model, "model",
      "A name that `cvcl models` lists, or the path of an ONNX file or of a card", "yunet",
      PLAYING),
  CVCL_PROP_ENUM (CvclNeuralParams, layout, "layout",
      "How the model takes its input and gives its boxes", "GstCvclDetectLayout", layout_values, 0,
      PLAYING),
  CVCL_PROP_DOUBLE (CvclNeuralParams, threshold, "threshold",
      "The lowest confidence to report (0: the layout's own)", 0, 1, 0, PLAYING),
  CVCL_PROP_DOUBLE (CvclNeuralParams, overlap, "overlap",
      "Drop a box whose IoU with a better one of its class is above this (0: the layout's own)", 0,
      1, 0, PLAYING),
  CVCL_PROP_INT (CvclNeuralParams, size, "size",
      "The longest side analysed, in pixels (0: the model's own; for YuNet, the frame's up to "
      "1920)",
      0, CVCL_MAX_INPUT_SIDE, 0, PLAYING),
  CVCL_PROP_UINT (CvclNeuralParams, turns, "turns",
      "In how many directions to search, evenly spaced; those that have lately found nothing take "
      "turns",
      1, CVCL_MAX_TURNS, 1, PLAYING),
  CVCL_PROP_BOOL (CvclNeuralParams, tiled, "tiled",
      "Also search at the frame's own resolution, in overlapping tiles", FALSE, PLAYING),
  CVCL_PROP_STRING (CvclNeuralParams, labels, "labels",
      "The classes to report, separated by commas (unset: all)", NULL, PLAYING),
  CVCL_PROP_STRING (CvclNeuralParams, names, "names",
      "A file with a class name on each line (unset: the model's own, else COCO's for 80 classes)",
      NULL, PLAYING),
  CVCL_PROP_UINT (CvclNeuralParams, max_objects, "max-objects",
      "Keep this many of the most confident (0: all)", 0, G_MAXINT, 0, PLAYING),
  CVCL_PROP_ENUM (CvclNeuralParams, precision, "precision", "The network's arithmetic",
      "GstCvclDetectPrecision", cvcl_precision_values, CVCL_NET_PRECISION_AUTO, PLAYING),
};

static const CvclPropertyTable table =
    CVCL_PROPERTY_TABLE ("cvcldetect", CvclNeuralParams, properties);

/* What an item of the engine is a picture of. */
typedef struct {
  guint tile, direction;
} Look;

typedef struct {
  CvclChoice choice;
  GPtrArray *names, *labels; /* of all classes, and of those to report */
  gdouble threshold, overlap;
  gdouble sure; /* the threshold, unless the model's own is higher */

  CvclRota rota;
  gint frame_width, frame_height;
  guint n_plain; /* objects of the last frame that were well above `sure` */

  guint searched; /* directions, in this frame */
  GArray *items, *looks;
  GArray *boxes; /* of the tiles: each area's own, and then those within it */
  GArray *firsts; /* where each area's begin, and where the last one's end */
  GPtrArray *made; /* of GBytes, which this frame's hits borrow from */
  CvclTicket ticket;
} Neural;

static gpointer
neural_create (CvclBatch *batch)
{
  Neural *self = g_new0 (Neural, 1);

  self->ticket.batch = batch;
  self->items = g_array_new (FALSE, FALSE, sizeof (CvclItem));
  self->looks = g_array_new (FALSE, FALSE, sizeof (Look));
  self->boxes = g_array_new (FALSE, FALSE, sizeof (GstVideoRectangle));
  self->firsts = g_array_new (FALSE, FALSE, sizeof (guint));
  self->made = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  g_array_set_clear_func (self->items, (GDestroyNotify) cvcl_item_clear);
  return self;
}

static void
neural_free (gpointer state)
{
  Neural *self = state;

  cvcl_choice_clear (&self->choice);
  g_clear_pointer (&self->names, g_ptr_array_unref);
  g_clear_pointer (&self->labels, g_ptr_array_unref);
  g_array_unref (self->items);
  g_array_unref (self->looks);
  g_array_unref (self->boxes);
  g_array_unref (self->firsts);
  g_ptr_array_unref (self->made);
  g_free (self);
}

static GPtrArray *
choose_names (const Neural *self, const CvclNeuralParams *params, GError **error)
{
  const CvclModel *model = cvcl_engine_get_model (self->choice.engine);
  const gchar *file = params->names && *params->names ? params->names : self->choice.card->names;

  if (params->only_name && model->n_classes == 1)
    return cvcl_labels_new ((const gchar *const[]){ params->only_name, NULL });
  if (file)
    return cvcl_names_load (file, model->n_classes, error);
  if (model->label)
    return cvcl_labels_new ((const gchar *const[]){ model->label, NULL });
  return cvcl_names_of_model (cvcl_net_model_get_metadata (model->file, "names"), model->n_classes);
}

/* The background is no object, unless it is asked for. */
static GPtrArray *
choose_labels (const Neural *self, const CvclNeuralParams *params, GError **error)
{
  if ((params->labels && *params->labels) || self->names->len == 1 ||
      !cvcl_engine_get_model (self->choice.engine)->head->whole_classes ||
      !g_regex_match_simple ("^_*background_*$", self->names->pdata[0], G_REGEX_CASELESS, 0))
    return cvcl_names_pick (self->names, params->labels, error);

  GPtrArray *labels = g_ptr_array_copy (self->names, NULL, NULL);
  g_ptr_array_remove_index (labels, 0);
  return labels;
}

static gdouble
or_else (gdouble value, gdouble otherwise)
{
  return value > 0 ? value : otherwise;
}

static gboolean
neural_configure (gpointer state, gconstpointer data, GError **error)
{
  Neural *self = state;
  const CvclNeuralParams *params = data;

  g_clear_pointer (&self->names, g_ptr_array_unref);
  g_clear_pointer (&self->labels, g_ptr_array_unref);
  if (!cvcl_choice_follow (&self->choice, self->ticket.batch->context, params->model,
          cvcl_head_get (params->layout), params->precision, error))
    return FALSE;

  const CvclModel *model = cvcl_engine_get_model (self->choice.engine);
  const CvclRecipe *recipe = &model->recipe;
  if (cvcl_model_has_fixed_size (model) && params->size &&
      params->size != MAX (recipe->width, recipe->height))
    return cvcl_fail (error, SETTINGS,
        "The model \"%s\" was exported for %dx%d only, so size cannot be %d. Unset size, or export "
        "it with that size.",
        params->model, recipe->width, recipe->height, params->size);

  self->threshold = or_else (params->threshold, model->threshold);
  self->sure = MAX (self->threshold, model->threshold);
  self->overlap = or_else (params->overlap, model->overlap);
  cvcl_rota_init (&self->rota, MAX (params->turns, 1));
  self->names = choose_names (self, params, error);
  self->labels = self->names ? choose_labels (self, params, error) : NULL;
  return self->labels != NULL;
}

static void
submit_directions (Neural *self, const CvclRequest *request, guint directions)
{
  const CvclNeuralParams *params = request->settings->params;
  guint first = self->items->len;

  for (guint direction = 0; direction < self->rota.count; direction++) {
    for (guint tile = 0; tile < self->boxes->len && directions & 1U << direction; tile++) {
      CvclItem item;

      cvcl_item_init (&item, (gfloat) self->threshold);
      item.overlap = (gfloat) self->overlap;
      cvcl_model_arrange (cvcl_engine_get_model (self->choice.engine), &item.canvas, request->frame,
          g_array_index (self->boxes, GstVideoRectangle, tile), params->size,
          360.0 * direction / self->rota.count);
      g_array_append_val (self->items, item);
      g_array_append_vals (self->looks, &(Look){ tile, direction }, 1);
    }
  }
  self->searched |= directions;
  self->ticket.n_items = self->items->len - first;
  self->ticket.items = self->ticket.n_items ? &g_array_index (self->items, CvclItem, first) : NULL;
  cvcl_engine_submit (self->choice.engine, &self->ticket);
}

static void
lay_tiles (Neural *self, const CvclRequest *request)
{
  const CvclNeuralParams *params = request->settings->params;
  gint width, height;

  cvcl_model_get_window (
      cvcl_engine_get_model (self->choice.engine), params->size, &width, &height);
  g_array_set_size (self->boxes, 0);
  g_array_set_size (self->firsts, 0);
  for (guint i = 0; i < request->n_areas; i++) {
    g_array_append_val (self->firsts, self->boxes->len);
    g_array_append_val (self->boxes, request->areas[i].box);
    if (params->tiled)
      cvcl_tiles_lay (self->boxes, request->frame, request->areas[i].box, width, height);
  }
  g_array_append_val (self->firsts, self->boxes->len);
}

static void
neural_submit (gpointer state, const CvclRequest *request)
{
  Neural *self = state;
  const CvclFrame *frame = request->frame;
  gboolean follows = !frame->discontinuous && frame->info.width == self->frame_width &&
      frame->info.height == self->frame_height;

  self->frame_width = frame->info.width;
  self->frame_height = frame->info.height;
  self->searched = 0;
  self->ticket.in_cuda = frame->in_cuda;
  lay_tiles (self, request);
  submit_directions (self, request, cvcl_rota_advance (&self->rota, frame->time, follows));
}

typedef struct {
  GstCvclObject object;
  CvclHit hit;
} Found;

static gint
round_within (gfloat edge, gint start, gint size)
{
  return (gint) lrintf (CLAMP (edge, (gfloat) start, (gfloat) (start + size)));
}

/* Leaves those of a tile's hits that stay, with their landmarks in place. */
static void
suppress (Neural *self, CvclTile *tile)
{
  const CvclModel *model = cvcl_engine_get_model (self->choice.engine);
  gsize n_values = (gsize) 2 * model->form.n_points;

  if (!model->head->whole_classes)
    cvcl_hits_suppress (tile->hits, tile->box, self->overlap, MIN (self->overlap, OVERLAP_ACROSS));
  if (n_values == 0 || tile->hits->len == 0)
    return;

  gfloat *room = g_new (gfloat, tile->hits->len * n_values);
  for (guint i = 0; i < tile->hits->len; i++) {
    CvclHit *hit = &g_array_index (tile->hits, CvclHit, i);

    cvcl_head_place_landmarks (
        &g_array_index (self->items, CvclItem, hit->item).canvas, hit, room + i * n_values);
  }
  g_ptr_array_add (self->made, g_bytes_new_take (room, tile->hits->len * n_values * sizeof *room));
}

/* An area's objects, from the hits of each tile, which it spoils unless `more` may be added. */
static GArray *
resolve (Neural *self, GPtrArray *hits, guint area, gboolean more)
{
  guint first = g_array_index (self->firsts, guint, area);
  guint count = g_array_index (self->firsts, guint, area + 1) - first;
  g_autofree CvclTile *tiles = g_new0 (CvclTile, count);

  for (guint i = 0; i < count; i++) {
    tiles[i] = (CvclTile){ g_array_index (self->boxes, GstVideoRectangle, first + i),
      (more ? g_array_copy : g_array_ref) (hits->pdata[first + i]) };
    suppress (self, &tiles[i]);
  }

  GArray *kept = cvcl_engine_get_model (self->choice.engine)->head->whole_classes
      ? cvcl_tiles_join_classes (tiles, count, self->made)
      : cvcl_tiles_join (tiles, count, self->made);
  for (guint i = 0; i < count; i++)
    g_array_unref (tiles[i].hits);
  return kept;
}

static void
list_found (const Neural *self, const GArray *kept, const CvclArea *area, GArray *found)
{
  const GstVideoRectangle *in = &area->box;

  for (guint i = 0; i < kept->len; i++) {
    const CvclHit *hit = &g_array_index (kept, CvclHit, i);
    GstCvclObject object = { .parent = area->parent,
      .label = self->names->pdata[hit->label],
      .x = round_within (hit->box[0], in->x, in->w),
      .y = round_within (hit->box[1], in->y, in->h),
      .confidence = MIN (hit->score, 1) };

    object.width = round_within (hit->box[2], in->x, in->w) - object.x;
    object.height = round_within (hit->box[3], in->y, in->h) - object.y;
    if (object.width > 0 && object.height > 0 &&
        (self->labels == self->names || cvcl_labels_contain (self->labels, object.label)))
      g_array_append_vals (found, &(Found){ object, *hit }, 1);
  }
}

/* Waits for what was last submitted, adds it to each tile's hits, and lists what they all come to.
 */
static GArray *
collect_directions (Neural *self, const CvclRequest *request, GPtrArray *hits, GError **error)
{
  const CvclModel *model = cvcl_engine_get_model (self->choice.engine);

  cvcl_engine_collect (self->choice.engine, &self->ticket);
  if (!cvcl_batch_flush (self->ticket.batch, error))
    return NULL;
  for (guint i = self->items->len - self->ticket.n_items; i < self->items->len; i++) {
    CvclItem *item = &g_array_index (self->items, CvclItem, i);
    Look look = g_array_index (self->looks, Look, i);

    if (item->error) {
      g_propagate_error (error, g_steal_pointer (&item->error));
      return NULL;
    }

    g_autoptr (GArray) own = cvcl_head_decode (model, item);
    for (guint k = 0; k < own->len; k++) {
      g_array_index (own, CvclHit, k).item = i;
      g_array_index (own, CvclHit, k).look = look.direction;
      g_array_index (own, CvclHit, k).precedence -= look.direction ? UPRIGHT_FAVOUR : 0;
    }
    if (hits->pdata[look.tile])
      g_array_append_vals (hits->pdata[look.tile], own->data, own->len);
    else
      hits->pdata[look.tile] = g_steal_pointer (&own);
  }

  GArray *found = g_array_new (FALSE, FALSE, sizeof (Found));
  for (guint i = 0; i < request->n_areas; i++) {
    g_autoptr (GArray) kept =
        resolve (self, hits, i, self->searched != cvcl_rota_get_all (&self->rota));

    list_found (self, kept, &request->areas[i], found);
  }
  return found;
}

/* Also adds their directions to a set. */
static guint
count_above (const GArray *found, gdouble confidence, guint *directions)
{
  guint count = 0;

  for (guint i = 0; i < found->len; i++) {
    const Found *one = &g_array_index (found, Found, i);

    if ((gfloat) one->object.confidence >= (gfloat) confidence) {
      count++;
      *directions |= 1U << one->hit.look;
    }
  }
  return count;
}

static void
free_hits (gpointer hits)
{
  if (hits)
    g_array_unref (hits);
}

/* Where a plain object has gone, it may only have turned, so no direction rests then. */
static GArray *
collect_all (Neural *self, const CvclRequest *request, GError **error)
{
  g_autoptr (GPtrArray) hits = g_ptr_array_new_with_free_func (free_hits);
  guint resting = cvcl_rota_get_all (&self->rota) & ~self->searched, finders = 0;

  g_ptr_array_set_size (hits, (gint) self->boxes->len);

  GArray *found = collect_directions (self, request, hits, error);
  if (found && resting && count_above (found, self->sure, &(guint){ 0 }) < self->n_plain) {
    g_array_unref (found);
    submit_directions (self, request, resting);
    found = collect_directions (self, request, hits, error);
  }
  if (!found)
    return NULL;
  self->n_plain = count_above (found, (self->sure + 1) / 2, &finders);
  count_above (found, self->sure, &finders);
  cvcl_rota_reward (&self->rota, finders);
  return found;
}

static gint
most_confident_first (gconstpointer first, gconstpointer second)
{
  const Found *a = first, *b = second;

  return (a->object.confidence < b->object.confidence) -
      (a->object.confidence > b->object.confidence);
}

static void
fill_row (CvclRow *row, const CvclHit *hit)
{
  gfloat corners[8];

  cvcl_row_set (row, "landmarks", hit->landmarks, hit->n_landmarks);
  if (hit->confidences)
    cvcl_row_set (row, "landmark_confidences", hit->confidences, hit->n_landmarks);
  if (hit->mask)
    cvcl_row_take (row, "mask", g_bytes_ref (hit->mask));
  if (!hit->turned)
    return;
  for (guint i = 0; i < 8; i++)
    corners[i] = hit->corners[i] - 0.5f;
  cvcl_row_set (row, "corners", corners, 4);
}

static gpointer
neural_collect (gpointer state, const CvclRequest *request, GError **error)
{
  Neural *self = state;
  const CvclNeuralParams *params = request->settings->params;
  g_autoptr (GArray) found = collect_all (self, request, error);
  GstCvclObjects *result = found ? cvcl_objects_begin (request->source, self->labels) : NULL;

  if (found) {
    result->classes = g_ptr_array_ref (self->names);
    g_array_sort (found, most_confident_first);
  }
  for (guint i = 0;
       found && i < found->len && (params->max_objects == 0 || i < params->max_objects); i++) {
    const Found *one = &g_array_index (found, Found, i);

    fill_row (cvcl_objects_append (result, &one->object, NULL), &one->hit);
  }
  g_array_set_size (self->items, 0);
  g_array_set_size (self->looks, 0);
  g_ptr_array_set_size (self->made, 0);
  return result;
}

static GPtrArray *
neural_get_labels (gpointer state)
{
  return ((Neural *) state)->labels;
}

const CvclAlgorithm cvcl_neural_algorithm = {
  .table = &table,
  .create = neural_create,
  .free = neural_free,
  .configure = neural_configure,
  .submit = neural_submit,
  .collect = neural_collect,
  .get_labels = neural_get_labels,
};
