#include "gstcvclobjects.h"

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
 *   come from earlier frames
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

static CvclResultKind kind = {
  .meta_name = "GstCvclObjectsMeta",
  .get_payload_type = gst_cvcl_objects_get_type,
  .follow = objects_follow,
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

static gint
highest_region_id (GstBuffer *buffer)
{
  gpointer state = NULL;
  GstMeta *meta;
  gint highest = 0;

  while ((meta = gst_buffer_iterate_meta_filtered (
              buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)))
    highest = MAX (highest, ((GstVideoRegionOfInterestMeta *) meta)->id);
  return highest;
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

  g_autoptr (GstCvclObjects) numbered =
      gst_cvcl_objects_new (objects->analysed, objects->objects, objects->n_objects);
  guint last_id = highest_region_id (buffer);

  for (guint i = 0; i < numbered->n_objects; i++)
    last_id = MAX (last_id, (guint) MAX (numbered->objects[i].id, 0));
  for (guint i = 0; i < numbered->n_objects; i++) {
    GstCvclObject *object = &numbered->objects[i];
    GstVideoRegionOfInterestMeta *region = gst_buffer_add_video_region_of_interest_meta (
        buffer, object->label, object->x, object->y, object->width, object->height);

    if (object->id == 0)
      object->id = (gint) ++last_id;
    region->id = object->id;
    region->parent_id = object->parent;
  }
  return cvcl_result_meta_add (buffer, &kind, numbered);
}
