#include "meta/regions.h"

#include <string.h>

typedef GstVideoRegionOfInterestMeta Region;

static GstCvclObject
object_of (Region *region)
{
  const GstStructure *detection = gst_video_region_of_interest_meta_get_param (region, "detection");
  GstCvclObject object = {
    .id = region->id,
    .parent = MAX (region->parent_id, 0),
    .label = g_quark_to_string (region->roi_type),
    .x = (gint) region->x,
    .y = (gint) region->y,
    .width = (gint) MIN (region->w, G_MAXINT),
    .height = (gint) MIN (region->h, G_MAXINT),
    .confidence = 1,
  };

  if (detection)
    gst_structure_get_double (detection, "confidence", &object.confidence);
  return object;
}

/* The regions that stand for none of the results' objects. Fills `ids` with the objects' ids. */
static GPtrArray *
foreign_regions (GstBuffer *buffer, GPtrArray *results, GHashTable *ids)
{
  g_autoptr (GHashTable) unseen = g_hash_table_new (NULL, NULL); /* id to label */
  GPtrArray *foreign = g_ptr_array_new ();
  gpointer state = NULL;
  Region *region;

  for (guint r = 0; r < results->len; r++) {
    guint n_objects;
    const GstCvclObject *objects = gst_cvcl_objects_get_objects (results->pdata[r], &n_objects);

    for (guint i = 0; i < n_objects; i++) {
      g_hash_table_insert (unseen, GINT_TO_POINTER (objects[i].id), (gpointer) objects[i].label);
      g_hash_table_add (ids, GINT_TO_POINTER (objects[i].id));
    }
  }
  /* An object accounts for one region only, since another detector may use the same id. */
  while ((region = (Region *) gst_buffer_iterate_meta_filtered (
              buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE))) {
    const gchar *ours = g_hash_table_lookup (unseen, GINT_TO_POINTER (region->id));
    const gchar *label = g_quark_to_string (region->roi_type);

    if (ours && strcmp (ours, label ? label : "") == 0)
      g_hash_table_remove (unseen, GINT_TO_POINTER (region->id));
    else
      g_ptr_array_add (foreign, region);
  }
  return foreign;
}

static void
make_ids_distinct (GPtrArray *regions, GHashTable *taken)
{
  gint next = 1;

  for (guint i = 0; i < regions->len; i++) {
    Region *region = regions->pdata[i];

    if (region->id <= 0 || !g_hash_table_add (taken, GINT_TO_POINTER (region->id)))
      region->id = 0;
  }
  for (guint i = 0; i < regions->len; i++) {
    Region *region = regions->pdata[i];

    for (; region->id == 0; next++)
      if (g_hash_table_add (taken, GINT_TO_POINTER (next)))
        region->id = next;
  }
}

GPtrArray *
cvcl_regions_collect (GstBuffer *buffer, gboolean renumber)
{
  GPtrArray *results = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_cvcl_objects_unref);
  g_autoptr (GHashTable) ids = g_hash_table_new (NULL, NULL);
  GstCvclObjects *result;

  while ((result = gst_buffer_get_cvcl_objects (buffer, results->len)))
    g_ptr_array_add (results, result);
  for (guint i = 0; (result = gst_buffer_get_cvcl_removed_objects (buffer, i)); i++)
    g_ptr_array_add (results, result);

  g_autoptr (GPtrArray) foreign = foreign_regions (buffer, results, ids);
  if (foreign->len == 0)
    return results;
  if (renumber)
    make_ids_distinct (foreign, ids);

  g_autofree GstCvclObject *objects = g_new (GstCvclObject, foreign->len);
  for (guint i = 0; i < foreign->len; i++)
    objects[i] = object_of (foreign->pdata[i]);
  g_ptr_array_add (results, gst_cvcl_objects_new (NULL, objects, foreign->len));
  return results;
}
