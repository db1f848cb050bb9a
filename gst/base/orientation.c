#include "base/orientation.h"

#include "base/element.h"
#include "frame/upright.h"

static gboolean
read_tag (GstEvent *event, GstVideoOrientationMethod *method, gboolean *global)
{
  GstTagList *tags;

  gst_event_parse_tag (event, &tags);
  *global = gst_tag_list_get_scope (tags) == GST_TAG_SCOPE_GLOBAL;
  return gst_video_orientation_from_tag (tags, method);
}

void
cvcl_orientation_note (CvclOrientation *self, GstEvent *event)
{
  GstEventType type = GST_EVENT_TYPE (event);
  GstVideoOrientationMethod method;
  gboolean global;

  if (type == GST_EVENT_STREAM_START) {
    self->stream_tagged = self->known = FALSE;
  } else if (type == GST_EVENT_CAPS) {
    self->known = FALSE;
  } else if (type == GST_EVENT_TAG && read_tag (event, &method, &global)) {
    *(global ? &self->global : &self->tagged) = method;
    self->stream_tagged |= !global;
    self->known = FALSE;
  }
}

static gboolean
has_seen_tag (GstElement *element)
{
  g_autoptr (GstPad) sink = gst_element_get_static_pad (element, "sink");
  GstVideoOrientationMethod method;
  gboolean seen = FALSE, global;
  GstEvent *event;

  for (guint i = 0; sink && (event = gst_pad_get_sticky_event (sink, GST_EVENT_TAG, i)); i++) {
    seen |= read_tag (event, &method, &global);
    gst_event_unref (event);
  }
  return seen;
}

GstVideoOrientationMethod
cvcl_orientation_get (CvclOrientation *self, GstPad *pad)
{
  if (self->known)
    return self->left;
  self->known = TRUE;
  self->left = self->stream_tagged ? self->tagged : self->global;
  if (self->left == GST_VIDEO_ORIENTATION_IDENTITY)
    return self->left;

  g_autoptr (GPtrArray) upstream = cvcl_pad_list_upstream (pad);
  for (guint i = upstream->len; i-- > 0;) {
    GstElement *element = upstream->pdata[i];
    GParamSpec *spec =
        g_object_class_find_property (G_OBJECT_GET_CLASS (element), "video-direction");
    GstVideoOrientationMethod done;

    if (!spec || spec->value_type != GST_TYPE_VIDEO_ORIENTATION_METHOD || !has_seen_tag (element))
      continue;
    g_object_get (element, "video-direction", &done, NULL);
    self->left = done < GST_VIDEO_ORIENTATION_AUTO ? cvcl_orientation_after (self->left, done)
                                                   : GST_VIDEO_ORIENTATION_IDENTITY;
  }
  return self->left;
}
