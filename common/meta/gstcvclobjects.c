#include "gstcvclobjects.h"

#include "gstcvclanalytics.h"
#include "gstcvclresultmeta.h"

/**
 * GstCvclObjects:
 *
 * The boxes that one search found in a frame. Immutable, and usable from any thread.
 */
struct _GstCvclObjects {
  const gchar *analysed;
  guint n_objects;
  GstCvclObject objects[];
};

static GstCvclObject *
object_copy (const GstCvclObject *object)
{
  return g_memdup2 (object, sizeof *object);
}

G_DEFINE_BOXED_TYPE (GstCvclObject, gst_cvcl_object, object_copy, g_free)

/**
 * gst_cvcl_object_new:
 * @label: what the object is
 * @x: left edge
 * @y: top edge
 * @width: width in pixels
 * @height: height in pixels
 * @confidence: from 0 to 1
 *
 * For language bindings; C can fill the structure directly.
 *
 * Returns: (transfer full): an object for gst_cvcl_objects_new()
 */
GstCvclObject *
gst_cvcl_object_new (
    const gchar *label, gint x, gint y, gint width, gint height, gdouble confidence)
{
  return object_copy (&(GstCvclObject){ .label = g_intern_string (label),
      .x = x,
      .y = y,
      .width = width,
      .height = height,
      .confidence = confidence });
}

G_DEFINE_BOXED_TYPE (GstCvclObjects, gst_cvcl_objects, gst_cvcl_objects_ref, gst_cvcl_objects_unref)

/**
 * gst_cvcl_objects_ref:
 * @self: a result
 *
 * Returns: (transfer full): @self
 */
GstCvclObjects *
gst_cvcl_objects_ref (GstCvclObjects *self)
{
  return g_atomic_rc_box_acquire (self);
}

/**
 * gst_cvcl_objects_unref:
 * @self: (transfer full): a result
 */
void
gst_cvcl_objects_unref (GstCvclObjects *self)
{
  g_atomic_rc_box_release (self);
}

/**
 * gst_cvcl_objects_new:
 * @analysed: (nullable): the label that was searched for in this very frame, or %NULL if the boxes
 *   come from earlier frames or from another detector's regions
 * @objects: (array length=n_objects) (nullable): the boxes, which are copied
 * @n_objects: how many
 *
 * Returns: (transfer full): a new result
 */
GstCvclObjects *
gst_cvcl_objects_new (const gchar *analysed, const GstCvclObject *objects, guint n_objects)
{
  g_return_val_if_fail (objects || n_objects == 0, NULL);

  GstCvclObjects *self = g_atomic_rc_box_alloc (sizeof *self + n_objects * sizeof *objects);
  self->analysed = g_intern_string (analysed);
  self->n_objects = n_objects;
  for (guint i = 0; i < n_objects; i++) {
    self->objects[i] = objects[i];
    self->objects[i].label = g_intern_string (objects[i].label ? objects[i].label : "");
  }
  return self;
}

/**
 * gst_cvcl_objects_get_analysed:
 * @self: a result
 *
 * Returns: (transfer none) (nullable): the label that was searched for in this very frame
 */
const gchar *
gst_cvcl_objects_get_analysed (GstCvclObjects *self)
{
  return self->analysed;
}

/**
 * gst_cvcl_objects_get_objects:
 * @self: a result
 * @n_objects: (out): how many there are
 *
 * Returns: (array length=n_objects) (transfer none): the boxes
 */
const GstCvclObject *
gst_cvcl_objects_get_objects (GstCvclObjects *self, guint *n_objects)
{
  *n_objects = self->n_objects;
  return self->objects;
}

static gpointer
objects_follow (gpointer payload, const CvclGeometry *geometry)
{
  const GstCvclObjects *old = payload;
  GstCvclObjects *self = gst_cvcl_objects_new (old->analysed, old->objects, old->n_objects);

  self->n_objects = 0;
  for (guint i = 0; i < old->n_objects; i++) {
    GstCvclObject object = old->objects[i];
    GstVideoRectangle box = { object.x, object.y, object.width, object.height };

    if (!cvcl_geometry_move_box (geometry, &box))
      continue;
    object.x = box.x;
    object.y = box.y;
    object.width = box.w;
    object.height = box.h;
    self->objects[self->n_objects++] = object;
  }
  return self;
}

typedef GstVideoRegionOfInterestMeta Region;

static Region *
next_region (GstBuffer *buffer, gpointer *state)
{
  return (Region *) gst_buffer_iterate_meta_filtered (
      buffer, state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE);
}

/* Adds each object's id to a table, with the quark of its label. */
static void
list_objects (const GstCvclObjects *self, GHashTable *labels)
{
  for (guint i = 0; i < self->n_objects; i++)
    g_hash_table_insert (labels, GINT_TO_POINTER (self->objects[i].id),
        GUINT_TO_POINTER (g_quark_from_string (self->objects[i].label)));
}

/* Takes one region for each entry of the table, since another detector may use the same id. */
static gboolean
remove_listed_region (GstBuffer *buffer, GstMeta **meta, gpointer labels)
{
  if ((*meta)->info->api != GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)
    return TRUE;

  const Region *region = (Region *) *meta;
  GQuark label = GPOINTER_TO_UINT (g_hash_table_lookup (labels, GINT_TO_POINTER (region->id)));
  if (label && label == region->roi_type) {
    g_hash_table_remove (labels, GINT_TO_POINTER (region->id));
    *meta = NULL;
  }
  return TRUE;
}

/* A region follows any scaling, and so lands in the wrong place when borders are added. Ours come
 * before their result in a buffer, so they have been copied by now and can be taken off again. */
static void
objects_abandon (gpointer payload, GstBuffer *to)
{
  g_autoptr (GHashTable) labels = g_hash_table_new (NULL, NULL);

  list_objects (payload, labels);
  gst_buffer_foreach_meta (to, remove_listed_region, labels);
}

static CvclResultKind kind = {
  .meta_name = "GstCvclObjectsMeta",
  .get_payload_type = gst_cvcl_objects_get_type,
  .follow = objects_follow,
  .abandon = objects_abandon,
};

/**
 * gst_cvcl_objects_meta_api_get_type:
 *
 * Returns: the API type of the meta that carries a #GstCvclObjects
 */
GType
gst_cvcl_objects_meta_api_get_type (void)
{
  return cvcl_result_meta_get_info (&kind)->api;
}

/**
 * gst_buffer_get_cvcl_objects:
 * @buffer: a frame
 * @index: which result of this kind, counted from 0 in the order they were attached
 *
 * Returns: (transfer full) (nullable): the result, or %NULL if there is none at @index
 */
GstCvclObjects *
gst_buffer_get_cvcl_objects (GstBuffer *buffer, guint index)
{
  GstCvclObjects *found = cvcl_result_meta_peek (buffer, &kind, index);

  return found ? gst_cvcl_objects_ref (found) : NULL;
}

/* The frame's regions by id; of two with the same id, the first. */
static GHashTable *
regions_by_id (GstBuffer *buffer)
{
  GHashTable *regions = g_hash_table_new (NULL, NULL);
  gpointer state = NULL;
  Region *region;

  while ((region = next_region (buffer, &state)))
    if (!g_hash_table_contains (regions, GINT_TO_POINTER (region->id)))
      g_hash_table_insert (regions, GINT_TO_POINTER (region->id), region);
  return regions;
}

/* A region's coordinates are unsigned, so it leaves out what is above or left of the frame. */
static void
describe_region (Region *region, const GstCvclObject *object)
{
  region->id = object->id;
  region->parent_id = object->parent;
  region->roi_type = g_quark_from_string (object->label);
  region->x = MAX (object->x, 0);
  region->y = MAX (object->y, 0);
  region->w = MAX ((gint64) object->width + MIN (object->x, 0), 0);
  region->h = MAX ((gint64) object->height + MIN (object->y, 0), 0);
}

/* With `reuse`, an object takes over the region that has its id. */
static void
attach_results (GstBuffer *buffer, GstCvclObjects **results, guint n_results, gboolean reuse)
{
  g_autoptr (GHashTable) regions = regions_by_id (buffer);
  g_autoptr (GHashTable) given = g_hash_table_new (NULL, NULL);
  gint next = 1;

  for (guint r = 0; r < n_results; r++)
    list_objects (results[r], given);
  for (guint r = 0; r < n_results; r++) {
    g_autoptr (GstCvclObjects) numbered =
        gst_cvcl_objects_new (results[r]->analysed, results[r]->objects, results[r]->n_objects);

    for (guint i = 0; i < numbered->n_objects; i++) {
      GstCvclObject *object = &numbered->objects[i];

      for (; object->id == 0; next++)
        if (!g_hash_table_contains (regions, GINT_TO_POINTER (next)) &&
            !g_hash_table_contains (given, GINT_TO_POINTER (next)))
          object->id = next;

      Region *region = reuse ? g_hash_table_lookup (regions, GINT_TO_POINTER (object->id)) : NULL;
      if (!region)
        region = gst_buffer_add_video_region_of_interest_meta_id (buffer, 0, 0, 0, 0, 0);
      describe_region (region, object);
    }
    cvcl_result_meta_add (buffer, &kind, numbered);
    cvcl_analytics_add (buffer, numbered);
  }
}

/**
 * gst_buffer_add_cvcl_objects_meta:
 * @buffer: a writable frame
 * @objects: (transfer none): the result to attach
 *
 * Also attaches a #GstVideoRegionOfInterestMeta for each object. An object whose id is 0 gets one
 * that no other region of the frame has; read the result back from the buffer to see it.
 *
 * Returns: whether it was attached
 */
gboolean
gst_buffer_add_cvcl_objects_meta (GstBuffer *buffer, GstCvclObjects *objects)
{
  g_return_val_if_fail (GST_IS_BUFFER (buffer) && gst_buffer_is_writable (buffer), FALSE);
  g_return_val_if_fail (objects, FALSE);

  attach_results (buffer, &objects, 1, FALSE);
  return TRUE;
}

static gboolean
remove_result (GstBuffer *buffer, GstMeta **meta, gpointer unused)
{
  if ((*meta)->info->api == gst_cvcl_objects_meta_api_get_type ())
    *meta = NULL;
  return TRUE;
}

/**
 * gst_buffer_replace_cvcl_objects:
 * @buffer: a writable frame
 * @results: (array length=n_results) (nullable) (transfer none): what the frame is to carry
 * @n_results: how many; 0 removes all
 *
 * Replaces all the frame's #GstCvclObjects, to filter or change boxes. An object whose id names a
 * #GstVideoRegionOfInterestMeta of the frame updates that region, which keeps its parameters; any
 * other gets a new one. The regions of objects that are gone are removed. Their GstAnalytics
 * detections stay, since GStreamer has no way to remove one.
 *
 * Returns: whether they were replaced
 */
gboolean
gst_buffer_replace_cvcl_objects (GstBuffer *buffer, GstCvclObjects **results, guint n_results)
{
  g_return_val_if_fail (GST_IS_BUFFER (buffer) && gst_buffer_is_writable (buffer), FALSE);
  g_return_val_if_fail (results || n_results == 0, FALSE);

  g_autoptr (GHashTable) gone = g_hash_table_new (NULL, NULL);
  const GstCvclObjects *old;

  for (guint r = 0; (old = cvcl_result_meta_peek (buffer, &kind, r)); r++)
    list_objects (old, gone);
  for (guint r = 0; r < n_results; r++)
    for (guint i = 0; i < results[r]->n_objects; i++)
      g_hash_table_remove (gone, GINT_TO_POINTER (results[r]->objects[i].id));
  gst_buffer_foreach_meta (buffer, remove_listed_region, gone);
  gst_buffer_foreach_meta (buffer, remove_result, NULL);
  attach_results (buffer, results, n_results, TRUE);
  return TRUE;
}
