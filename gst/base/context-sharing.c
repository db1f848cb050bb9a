#include "base/context-sharing.h"

/* Object data, under the object lock. The name outlasts the context, to be read after a run. */
#define CONTEXT_KEY "cvcl-context"
#define DEVICE_NAME_KEY "cvcl-device-name"
/* Marks the contexts that elements made, as opposed to an application's. */
#define AUTOMATIC_KEY "cvcl-automatic"

#define PROP_DEVICE_NAME 1000

/* Pipelines that know nothing of each other still compile once and share the device's queues. */
static GstCvclContext *
process_context (const CvclDevice *device, const gchar *choice, GError **error)
{
  static GMutex lock;
  static GSList *known; /* of GWeakRef */
  GstCvclContext *context = NULL;
  GWeakRef *vacant = NULL;

  g_mutex_lock (&lock);
  for (GSList *link = known; link && !context; link = link->next) {
    context = g_weak_ref_get (link->data);
    if (!context)
      vacant = link->data;
    else if (!cvcl_device_equal (&context->device, device))
      gst_clear_object (&context);
  }
  if (!context) {
    context = gst_cvcl_context_new (choice, error);
    if (!vacant) {
      vacant = g_new0 (GWeakRef, 1);
      known = g_slist_prepend (known, vacant);
    }
    g_weak_ref_set (vacant, context);
    if (context)
      g_object_set_data (G_OBJECT (context), AUTOMATIC_KEY, GINT_TO_POINTER (TRUE));
  }
  g_mutex_unlock (&lock);
  return context;
}

/* `auto` defers to an application, but not to a neighbour that was told to use another device. */
static GstCvclContext *
accept_context (GstContext *offer, const CvclDevice *device, gboolean automatic)
{
  g_autoptr (GstCvclContext) context = offer ? gst_cvcl_context_from_gst_context (offer) : NULL;

  if (context &&
      (cvcl_device_equal (&context->device, device) ||
          (automatic && !g_object_get_data (G_OBJECT (context), AUTOMATIC_KEY))))
    return g_steal_pointer (&context);
  return NULL;
}

static GstCvclContext *
accept_own_context (GstElement *element, const CvclDevice *device, gboolean automatic)
{
  g_autoptr (GstContext) offer = gst_element_get_context (element, GST_CVCL_CONTEXT_TYPE);

  return accept_context (offer, device, automatic);
}

static gboolean
ask_until_answered (GstElement *element, GstPad *pad, gpointer query)
{
  return !gst_pad_peer_query (pad, query);
}

static GstCvclContext *
find_offered_context (GstElement *element, const CvclDevice *device, gboolean automatic)
{
  GstCvclContext *context = accept_own_context (element, device, automatic);

  for (gint upstream = 0; upstream < 2 && !context; upstream++) {
    g_autoptr (GstQuery) query = gst_query_new_context (GST_CVCL_CONTEXT_TYPE);
    GstContext *offer = NULL;

    (upstream ? gst_element_foreach_sink_pad : gst_element_foreach_src_pad) (
        element, ask_until_answered, query);
    gst_query_parse_context (query, &offer);
    context = accept_context (offer, device, automatic);
  }
  if (!context) {
    gst_element_post_message (
        element, gst_message_new_need_context (GST_OBJECT (element), GST_CVCL_CONTEXT_TYPE));
    context = accept_own_context (element, device, automatic);
  }
  return context;
}

/* Not persistent: a bin forgets it in NULL, and an application's own always wins over it. */
static GstContext *
wrap_context (GstCvclContext *context)
{
  GstContext *wrapped = gst_context_new (GST_CVCL_CONTEXT_TYPE, FALSE);

  gst_structure_set (
      gst_context_writable_structure (wrapped), "context", GST_TYPE_CVCL_CONTEXT, context, NULL);
  return wrapped;
}

GstCvclContext *
cvcl_element_acquire_context (GstElement *element, const gchar *choice, GError **error)
{
  CvclDevice device;

  if (!cvcl_device_find (choice, &device, error))
    return NULL;

  gboolean automatic = !choice || !*choice || g_ascii_strcasecmp (choice, "auto") == 0;
  GstCvclContext *context = find_offered_context (element, &device, automatic);
  if (!context) {
    context = process_context (&device, choice, error);
    if (!context)
      return NULL;
    gst_element_post_message (
        element, gst_message_new_have_context (GST_OBJECT (element), wrap_context (context)));
  }

  GST_OBJECT_LOCK (element);
  g_object_set_data_full (
      G_OBJECT (element), CONTEXT_KEY, gst_object_ref (context), gst_object_unref);
  g_object_set_data_full (
      G_OBJECT (element), DEVICE_NAME_KEY, g_strdup (context->device.name), g_free);
  GST_OBJECT_UNLOCK (element);
  g_object_notify (G_OBJECT (element), "device-name");
  return context;
}

GstCvclContext *
cvcl_element_get_context (GstElement *element)
{
  GST_OBJECT_LOCK (element);
  GstCvclContext *context = g_object_get_data (G_OBJECT (element), CONTEXT_KEY);
  if (context)
    gst_object_ref (context);
  GST_OBJECT_UNLOCK (element);
  return context;
}

void
cvcl_element_release_context (GstElement *element)
{
  GST_OBJECT_LOCK (element);
  GstCvclContext *context = g_object_steal_data (G_OBJECT (element), CONTEXT_KEY);
  GST_OBJECT_UNLOCK (element);
  gst_clear_object (&context);
}

gboolean
cvcl_element_answer_context_query (GstElement *element, GstQuery *query)
{
  const gchar *type;

  if (GST_QUERY_TYPE (query) != GST_QUERY_CONTEXT || !gst_query_parse_context_type (query, &type) ||
      !g_str_equal (type, GST_CVCL_CONTEXT_TYPE))
    return FALSE;

  g_autoptr (GstCvclContext) context = cvcl_element_get_context (element);
  g_autoptr (GstContext) answer = context ? wrap_context (context) : NULL;
  if (answer)
    gst_query_set_context (query, answer);
  return answer != NULL;
}

static GObjectGetPropertyFunc get_table_property;

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  if (id != PROP_DEVICE_NAME) {
    get_table_property (object, id, value, spec);
    return;
  }
  GST_OBJECT_LOCK (object);
  g_value_set_string (value, g_object_get_data (object, DEVICE_NAME_KEY));
  GST_OBJECT_UNLOCK (object);
}

void
cvcl_element_class_install_device_name (gpointer element_class)
{
  GObjectClass *klass = element_class;

  get_table_property = klass->get_property;
  klass->get_property = get_property;
  g_object_class_install_property (klass, PROP_DEVICE_NAME,
      g_param_spec_string ("device-name", "device-name",
          "The OpenCL device in use, once the element has started", NULL,
          G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
}
