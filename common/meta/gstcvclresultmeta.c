#include "gstcvclresultmeta.h"

typedef struct {
  GstMeta meta;
  CvclResultKind *kind;
  gpointer payload;
} CvclResultMeta;

static gboolean
result_meta_init (GstMeta *meta, gpointer params, GstBuffer *buffer)
{
  CvclResultMeta *self = (CvclResultMeta *) meta;

  self->kind = params;
  self->payload = NULL;
  return self->kind != NULL;
}

static void
result_meta_free (GstMeta *meta, GstBuffer *buffer)
{
  CvclResultMeta *self = (CvclResultMeta *) meta;

  if (self->payload)
    g_boxed_free (self->kind->get_payload_type (), self->payload);
}

static gboolean
result_meta_transform (GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type, gpointer data)
{
  CvclResultMeta *self = (CvclResultMeta *) meta;
  CvclGeometry geometry;

  if (GST_META_TRANSFORM_IS_COPY (type))
    return cvcl_result_meta_add (to, self->kind, self->payload);
  if (!cvcl_geometry_from_transform (&geometry, type, data))
    return FALSE;

  gpointer moved = self->kind->follow (self->payload, &geometry);
  gboolean added = cvcl_result_meta_add (to, self->kind, moved);
  g_boxed_free (self->kind->get_payload_type (), moved);
  return added;
}

const GstMetaInfo *
cvcl_result_meta_get_info (CvclResultKind *kind)
{
  /* With these tags, crop and flip drop a meta that they cannot move, and converters keep it. */
  static const gchar *tags[] = { GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
    GST_META_TAG_VIDEO_ORIENTATION_STR, NULL };

  if (g_once_init_enter (&kind->info)) {
    g_autofree gchar *api_name = g_strconcat (kind->meta_name, "API", NULL);
    const GstMetaInfo *info =
        gst_meta_register (gst_meta_api_type_register (api_name, tags), kind->meta_name,
            sizeof (CvclResultMeta), result_meta_init, result_meta_free, result_meta_transform);

    g_once_init_leave (&kind->info, info);
  }
  return kind->info;
}

gboolean
cvcl_result_meta_add (GstBuffer *buffer, CvclResultKind *kind, gpointer payload)
{
  g_return_val_if_fail (GST_IS_BUFFER (buffer) && gst_buffer_is_writable (buffer), FALSE);
  g_return_val_if_fail (payload, FALSE);

  CvclResultMeta *self =
      (CvclResultMeta *) gst_buffer_add_meta (buffer, cvcl_result_meta_get_info (kind), kind);
  self->payload = g_boxed_copy (kind->get_payload_type (), payload);
  return TRUE;
}

gpointer
cvcl_result_meta_peek (GstBuffer *buffer, CvclResultKind *kind, guint index)
{
  g_return_val_if_fail (GST_IS_BUFFER (buffer), NULL);

  GType api = cvcl_result_meta_get_info (kind)->api;
  gpointer state = NULL;
  GstMeta *meta;

  while ((meta = gst_buffer_iterate_meta_filtered (buffer, &state, api)))
    if (index-- == 0)
      return ((CvclResultMeta *) meta)->payload;
  return NULL;
}
