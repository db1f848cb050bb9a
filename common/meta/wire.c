/* Each reader takes the values in the order of its writer. Names are interned for good when a
 * result is made, so a reader makes nothing until all of its input has passed. */
#include "meta/wire.h"

#include <math.h>
#include <string.h>

#include "gstcvclmatches.h"
#include "gstcvclpose.h"
#include "meta/features-private.h"
#include "meta/objects-private.h"
#include "meta/wire-io.h"

#define MAX_COORDINATE (1 << 29)
#define MAX_DESCRIPTOR_LENGTH 65536
#define MAX_SETTINGS 64

/* The fewest bytes that each takes. */
#define OBJECT_SIZE 48
#define PAIR_SIZE 36
#define TEXT_SIZE 4

static gboolean
is_finished (CvclReader *in)
{
  return cvcl_require (in, in->left == 0, "there are bytes after its end");
}

static void
take_doubles (CvclReader *in, gdouble *values, guint count)
{
  for (guint i = 0; i < count; i++)
    values[i] = cvcl_take_f64 (in);
}

static guint
objects_version (gpointer result)
{
  const GstCvclObjects *self = result;

  return self->source || self->landmarks->len > 0 || (self->labels && self->labels->len > 1) ? 2
                                                                                             : 1;
}

/* What version 2 adds at the end. */
static void
write_object_details (GByteArray *out, GstCvclObjects *result)
{
  guint n_labels, n_values;
  const gchar *const *labels = gst_cvcl_objects_get_labels (result, &n_labels);

  cvcl_put_text (out, result->source);
  cvcl_put_u32 (out, MAX (n_labels, 1) - 1);
  for (guint i = 1; i < n_labels; i++)
    cvcl_put_text (out, labels[i]);
  for (guint i = 0; i < result->objects->len; i++) {
    const gfloat *landmarks = gst_cvcl_objects_get_landmarks (result, i, &n_values);

    cvcl_put_u32 (out, n_values / 2);
    cvcl_put_array (out, landmarks, n_values, sizeof *landmarks);
  }
}

/* Reads the rest of a result whose first label and objects have been read. */
static gpointer
read_object_details (
    CvclReader *in, const gchar *analysed, const GstCvclObject *objects, guint n_objects)
{
  g_autofree gchar *source = cvcl_take_text (in);
  guint n_further = cvcl_take_count (in, TEXT_SIZE);
  g_auto (GStrv) labels = g_new0 (gchar *, n_further + 2);
  g_autofree guint *n_values = g_new0 (guint, n_objects);
  g_autoptr (GArray) values = g_array_sized_new (FALSE, FALSE, sizeof (gfloat), 1);

  labels[0] = g_strdup (analysed);
  for (guint i = 1; i <= n_further && cvcl_require (in, labels[i - 1] != NULL, "a label is absent");
       i++)
    labels[i] = cvcl_take_text (in);
  cvcl_require (in, n_further == 0 || labels[n_further], "a label is absent");
  for (guint i = 0; i < n_objects && !in->fault; i++) {
    n_values[i] = 2 * cvcl_take_u32 (in, GST_CVCL_MAX_LANDMARKS);
    for (guint v = 0; v < n_values[i]; v++)
      g_array_append_vals (values, &(gfloat){ cvcl_take_f32 (in) }, 1);
  }
  cvcl_require (in, source || n_further > 0 || values->len > 0, "it holds nothing of its version");
  if (!is_finished (in))
    return NULL;

  g_autoptr (GPtrArray) list = cvcl_labels_new ((const gchar *const *) labels);
  GstCvclObjects *result = cvcl_objects_begin (source, list);
  for (guint i = 0, at = 0; i < n_objects; at += n_values[i++])
    cvcl_objects_append (result, &objects[i], &g_array_index (values, gfloat, at), n_values[i]);
  return result;
}

static gboolean
write_objects (GByteArray *out, gpointer result, GError **error)
{
  guint n_objects;
  const GstCvclObject *objects = gst_cvcl_objects_get_objects (result, &n_objects);

  cvcl_put_text (out, gst_cvcl_objects_get_analysed (result));
  cvcl_put_u32 (out, n_objects);
  for (guint i = 0; i < n_objects; i++) {
    const GstCvclObject *o = &objects[i];
    const guint32 integers[] = { o->id, o->parent, o->x, o->y, o->width, o->height, o->neighbors,
      o->track, o->predicted != FALSE };

    cvcl_put_array (out, integers, G_N_ELEMENTS (integers), sizeof *integers);
    cvcl_put_f64 (out, o->confidence);
    cvcl_put_text (out, o->label);
  }
  if (objects_version (result) > 1)
    write_object_details (out, result);
  return TRUE;
}

static gpointer
read_objects (CvclReader *in)
{
  g_autofree gchar *analysed = cvcl_take_text (in);
  guint n_objects = cvcl_take_count (in, OBJECT_SIZE);
  g_autofree GstCvclObject *objects = g_new0 (GstCvclObject, n_objects);
  g_autoptr (GPtrArray) labels = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GHashTable) ids = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < n_objects && !in->fault; i++) {
    GstCvclObject *o = &objects[i];

    o->id = cvcl_take_i32 (in, 1, G_MAXINT32);
    o->parent = cvcl_take_i32 (in, 0, G_MAXINT32);
    o->x = cvcl_take_i32 (in, -MAX_COORDINATE, MAX_COORDINATE);
    o->y = cvcl_take_i32 (in, -MAX_COORDINATE, MAX_COORDINATE);
    o->width = cvcl_take_i32 (in, 0, MAX_COORDINATE);
    o->height = cvcl_take_i32 (in, 0, MAX_COORDINATE);
    o->neighbors = cvcl_take_u32 (in, G_MAXUINT32);
    o->track = cvcl_take_u32 (in, G_MAXUINT32);
    o->predicted = (gboolean) cvcl_take_u32 (in, 1);
    o->confidence = cvcl_take_f64 (in);
    g_ptr_array_add (labels, cvcl_take_text (in));
    o->label = labels->pdata[i];
    cvcl_require (in, o->label != NULL, "an object has no label");
    cvcl_require (in, g_hash_table_add (ids, GINT_TO_POINTER (o->id)), "two objects share an id");
  }
  if (in->version > 1)
    return read_object_details (in, analysed, objects, n_objects);
  return is_finished (in) ? gst_cvcl_objects_new (analysed, objects, n_objects) : NULL;
}

/* The index is the code of a setting's type. A double holds any of them exactly. */
static const GType setting_types[] = { G_TYPE_BOOLEAN, G_TYPE_INT, G_TYPE_UINT, G_TYPE_DOUBLE };

static gint
code_of_setting (const GValue *value)
{
  for (guint code = 0; code < G_N_ELEMENTS (setting_types); code++)
    if (G_VALUE_TYPE (value) == setting_types[code])
      return (gint) code;
  return -1;
}

static void
write_settings (GByteArray *out, const GstStructure *settings)
{
  guint n_fields = settings ? gst_structure_n_fields (settings) : 0;

  cvcl_put_text (out, settings ? gst_structure_get_name (settings) : NULL);
  cvcl_put_u32 (out, n_fields);
  for (guint i = 0; i < n_fields; i++) {
    const gchar *name = gst_structure_nth_field_name (settings, i);
    const GValue *value = gst_structure_get_value (settings, name);
    g_auto (GValue) number = G_VALUE_INIT;

    cvcl_put_text (out, name);
    cvcl_put_u32 (out, code_of_setting (value));
    if (G_VALUE_HOLDS_BOOLEAN (value))
      g_value_set_double (g_value_init (&number, G_TYPE_DOUBLE), g_value_get_boolean (value));
    else
      g_value_transform (value, g_value_init (&number, G_TYPE_DOUBLE));
    cvcl_put_f64 (out, g_value_get_double (&number));
  }
}

typedef struct {
  gchar *name;
  guint n_fields;
  struct {
    gchar *name;
    GType type;
    gdouble value;
  } fields[MAX_SETTINGS];
} Settings;

static void
settings_clear (Settings *settings)
{
  g_free (settings->name);
  for (guint i = 0; i < settings->n_fields; i++)
    g_free (settings->fields[i].name);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Settings, settings_clear)

static gboolean
is_name (const gchar *text)
{
  return text && g_ascii_islower (*text) && !text[strspn (text, G_CSET_a_2_z G_CSET_DIGITS "-")];
}

static gboolean
suits_type (gdouble value, GType type)
{
  gdouble min = type == G_TYPE_INT ? G_MININT32 : 0;
  gdouble max = type == G_TYPE_BOOLEAN ? 1 : min + G_MAXUINT32;

  return type == G_TYPE_DOUBLE ||
      (value >= min && value <= max && value == floor (value) && (value != 0 || !signbit (value)));
}

static void
read_settings (CvclReader *in, Settings *settings)
{
  settings->name = cvcl_take_text (in);
  cvcl_require (in, !settings->name || is_name (settings->name), "the settings have a bad name");
  settings->n_fields = cvcl_take_u32 (in, settings->name ? MAX_SETTINGS : 0);
  for (guint i = 0; i < settings->n_fields; i++) {
    const gchar *name = settings->fields[i].name = cvcl_take_text (in);

    settings->fields[i].type = setting_types[cvcl_take_u32 (in, G_N_ELEMENTS (setting_types) - 1)];
    settings->fields[i].value = cvcl_take_f64 (in);
    cvcl_require (in, is_name (name), "a setting has a bad name");
    cvcl_require (in, suits_type (settings->fields[i].value, settings->fields[i].type),
        "a setting does not suit its type");
    for (guint k = 0; k < i; k++)
      cvcl_require (in, g_strcmp0 (name, settings->fields[k].name) != 0, "a setting is repeated");
  }
}

static GstStructure *
structure_of (const Settings *settings)
{
  GstStructure *structure = gst_structure_new_empty (settings->name);

  for (guint i = 0; i < settings->n_fields; i++) {
    const gchar *name = settings->fields[i].name;
    GType type = settings->fields[i].type;
    gdouble value = settings->fields[i].value;

    if (type == G_TYPE_DOUBLE)
      gst_structure_set (structure, name, type, value, NULL);
    else
      gst_structure_set (structure, name, type, (guint32) (gint64) value, NULL);
  }
  return structure;
}

static gboolean
write_features (GByteArray *out, gpointer result, GError **error)
{
  g_autoptr (GBytes) rows = gst_cvcl_features_get_descriptors (result, error);
  GstCvclDescriptorType type = gst_cvcl_features_get_descriptor_type (result);
  guint size = gst_cvcl_descriptor_type_get_size (type), n_points;
  const GstCvclPoint *points = gst_cvcl_features_get_points (result, &n_points);

  if (!rows)
    return FALSE;
  cvcl_put_text (out, gst_cvcl_features_get_detector (result));
  write_settings (out, gst_cvcl_features_get_settings (result));
  cvcl_put_u32 (out, type);
  cvcl_put_u32 (out, gst_cvcl_features_get_descriptor_length (result));
  cvcl_put_u32 (out, n_points);
  cvcl_put_array (out, points, (gsize) n_points * 5, sizeof (gfloat));
  cvcl_put_array (out, g_bytes_get_data (rows, NULL), g_bytes_get_size (rows) / size, size);
  return TRUE;
}

static gpointer
read_features (CvclReader *in)
{
  g_autofree gchar *detector = cvcl_take_text (in);
  g_auto (Settings) settings = { 0 };

  cvcl_require (in, detector != NULL, "the detector has no name");
  read_settings (in, &settings);

  GstCvclDescriptorType type = cvcl_take_u32 (in, GST_CVCL_DESCRIPTOR_TYPE_FLOAT64);
  guint length = cvcl_take_u32 (in, MAX_DESCRIPTOR_LENGTH);
  guint64 n_points = cvcl_take_count (in, sizeof (GstCvclPoint));
  g_autoptr (GBytes) points = cvcl_take_array (in, n_points * 5, sizeof (gfloat));
  g_autoptr (GBytes) rows =
      cvcl_take_array (in, n_points * length, gst_cvcl_descriptor_type_get_size (type));
  if (!is_finished (in))
    return NULL;

  GstCvclFeatures *features = gst_cvcl_features_new (detector, points, type, length, rows, NULL);
  if (!features)
    in->fault = "a point is not finite";
  else if (settings.name)
    features->settings = structure_of (&settings);
  return features;
}

static gboolean
write_matches (GByteArray *out, gpointer result, GError **error)
{
  guint n_pairs, n_values;
  const GstCvclPair *pairs = gst_cvcl_matches_get_pairs (result, &n_pairs);
  const gdouble *homography = gst_cvcl_matches_get_homography (result, &n_values);
  gint width, height;

  gst_cvcl_matches_get_reference_size (result, &width, &height);
  cvcl_put_text (out, gst_cvcl_matches_get_reference (result));
  cvcl_put_u32 (out, width);
  cvcl_put_u32 (out, height);
  cvcl_put_u32 (out, gst_cvcl_matches_get_features_index (result));
  cvcl_put_u32 (out, gst_cvcl_matches_get_model (result));
  cvcl_put_u32 (out, homography != NULL);
  cvcl_put_array (out, homography, n_values, sizeof *homography);
  cvcl_put_u32 (out, n_pairs);
  for (guint i = 0; i < n_pairs; i++) {
    cvcl_put_array (out, &pairs[i], 6, 4); /* the two indices and the four coordinates */
    cvcl_put_f64 (out, pairs[i].distance);
    cvcl_put_u32 (out, pairs[i].inlier != FALSE);
  }
  return TRUE;
}

static gpointer
read_matches (CvclReader *in)
{
  g_autofree gchar *reference = cvcl_take_text (in);
  gint width = cvcl_take_i32 (in, 0, MAX_COORDINATE);
  gint height = cvcl_take_i32 (in, 0, MAX_COORDINATE);
  guint features_index = cvcl_take_u32 (in, G_MAXUINT32);
  GstCvclModel model = cvcl_take_u32 (in, GST_CVCL_MODEL_NONE);
  guint found = cvcl_take_u32 (in, 1);
  gdouble homography[9];

  take_doubles (in, homography, found ? G_N_ELEMENTS (homography) : 0);

  guint n_pairs = cvcl_take_count (in, PAIR_SIZE);
  GstCvclPair *pairs = g_new0 (GstCvclPair, n_pairs);
  g_autoptr (GBytes) bytes = g_bytes_new_take (pairs, n_pairs * sizeof *pairs);
  for (guint i = 0; i < n_pairs; i++) {
    pairs[i].index = cvcl_take_u32 (in, G_MAXUINT32);
    pairs[i].reference_index = cvcl_take_u32 (in, G_MAXUINT32);
    pairs[i].x = cvcl_take_f32 (in);
    pairs[i].y = cvcl_take_f32 (in);
    pairs[i].reference_x = cvcl_take_f32 (in);
    pairs[i].reference_y = cvcl_take_f32 (in);
    pairs[i].distance = cvcl_take_f64 (in);
    pairs[i].inlier = (gboolean) cvcl_take_u32 (in, 1);
  }
  if (!is_finished (in))
    return NULL;
  return gst_cvcl_matches_new (
      features_index, reference, width, height, bytes, model, found ? homography : NULL);
}

static gboolean
write_pose (GByteArray *out, gpointer result, GError **error)
{
  cvcl_put_u32 (out, gst_cvcl_pose_get_status (result));
  cvcl_put_u32 (out, gst_cvcl_pose_get_iterations (result));
  cvcl_put_array (out, gst_cvcl_pose_get_translation (result), 3, sizeof (gdouble));
  cvcl_put_array (out, gst_cvcl_pose_get_rotation (result), 4, sizeof (gdouble));
  cvcl_put_f64 (out, gst_cvcl_pose_get_scale (result));
  cvcl_put_f64 (out, gst_cvcl_pose_get_rmse (result));
  cvcl_put_f64 (out, gst_cvcl_pose_get_inlier_ratio (result));
  return TRUE;
}

static gpointer
read_pose (CvclReader *in)
{
  GstCvclPoseStatus status = cvcl_take_u32 (in, GST_CVCL_POSE_STATUS_LOST);
  guint iterations = cvcl_take_u32 (in, G_MAXUINT32);
  gdouble t[3], q[4];

  take_doubles (in, t, G_N_ELEMENTS (t));
  take_doubles (in, q, G_N_ELEMENTS (q));

  gdouble scale = cvcl_take_f64 (in);
  gdouble rmse = cvcl_take_f64 (in);
  gdouble inlier_ratio = cvcl_take_f64 (in);
  cvcl_require (in, fabs (hypot (hypot (q[0], q[1]), hypot (q[2], q[3])) - 1) <= 1e-3,
      "the rotation is not a unit quaternion");
  cvcl_require (in, scale > 0 && rmse >= 0 && inlier_ratio >= 0 && inlier_ratio <= 1,
      "a value is out of range");
  if (!is_finished (in))
    return NULL;
  return gst_cvcl_pose_new (status, t, q, scale, rmse, inlier_ratio, iterations);
}

typedef struct {
  GType (*get_type) (void);
  gboolean (*write) (GByteArray *out, gpointer result, GError **error);
  gpointer (*read) (CvclReader *in);
  guint newest;
  guint (*version_of) (gpointer result); /* NULL while there is one version */
} Codec;

static const Codec *
codec_for (GType type)
{
  static const Codec codecs[] = {
    { gst_cvcl_objects_get_type, write_objects, read_objects, 2, objects_version },
    { gst_cvcl_features_get_type, write_features, read_features, 1, NULL },
    { gst_cvcl_matches_get_type, write_matches, read_matches, 1, NULL },
    { gst_cvcl_pose_get_type, write_pose, read_pose, 1, NULL },
  };

  for (guint i = 0; i < G_N_ELEMENTS (codecs); i++)
    if (codecs[i].get_type () == type)
      return &codecs[i];
  g_assert_not_reached ();
}

GBytes *
cvcl_wire_write (GType type, gpointer result, guint8 *version, GError **error)
{
  const Codec *codec = codec_for (type);
  g_autoptr (GByteArray) out = g_byte_array_new ();

  *version = codec->version_of ? codec->version_of (result) : 1;
  if (!codec->write (out, result, error))
    return NULL;
  return g_byte_array_free_to_bytes (g_steal_pointer (&out));
}

gpointer
cvcl_wire_read (GType type, const guint8 *data, gsize size, guint version, GError **error)
{
  CvclReader in = { data, size, NULL, version };

  cvcl_require (
      &in, version >= 1 && version <= codec_for (type)->newest, "its format has another version");

  gpointer result = codec_for (type)->read (&in);
  if (!result)
    g_set_error (error, GST_CVCL_ERROR, GST_CVCL_ERROR_BAD_INPUT,
        "A serialized %s was refused, because %s. Check that it arrived whole, from this release "
        "of cvcl or an earlier one.",
        g_type_name (type), in.fault);
  return result;
}
