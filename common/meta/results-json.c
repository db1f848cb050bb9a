#include "meta/results-json.h"

#include "gstcvclfeatures.h"
#include "gstcvclmatches.h"
#include "gstcvclobjects.h"
#include "gstcvclpose.h"
#include "meta/json.h"

static void
write_id (GString *json, const gchar *key, gint64 id)
{
  if (id)
    cvcl_json_integer (json, key, id);
  else
    cvcl_json_null (json, key);
}

static void
write_analysed (GString *json, GstBuffer *buffer)
{
  g_autoptr (GHashTable) written = g_hash_table_new (NULL, NULL);
  GstCvclObjects *result;

  cvcl_json_open (json, "analysed", '[');
  for (guint i = 0; (result = gst_buffer_get_cvcl_objects (buffer, i)); i++) {
    guint n_labels;
    const gchar *const *labels = gst_cvcl_objects_get_labels (result, &n_labels);

    for (guint k = 0; k < n_labels; k++)
      if (g_hash_table_add (written, (gpointer) labels[k]))
        cvcl_json_string (json, NULL, labels[k]);
    gst_cvcl_objects_unref (result);
  }
  g_string_append_c (json, ']');
}

static void
write_landmarks (GString *json, GstCvclObjects *result, guint index)
{
  guint n_values;
  const gfloat *values = gst_cvcl_objects_get_landmarks (result, index, &n_values);

  if (n_values == 0)
    return;
  cvcl_json_open (json, "landmarks", '[');
  for (guint v = 0; v < n_values; v += 2) {
    cvcl_json_open (json, NULL, '[');
    cvcl_json_float (json, NULL, values[v]);
    cvcl_json_float (json, NULL, values[v + 1]);
    g_string_append_c (json, ']');
  }
  g_string_append_c (json, ']');
}

static void
write_objects (GString *json, GstCvclObjects *result)
{
  guint n_objects;
  const GstCvclObject *objects = gst_cvcl_objects_get_objects (result, &n_objects);

  for (guint i = 0; i < n_objects; i++) {
    const GstCvclObject *object = &objects[i];

    cvcl_json_open (json, NULL, '{');
    cvcl_json_integer (json, "id", object->id);
    write_id (json, "parent", object->parent);
    cvcl_json_string (json, "label", object->label);
    cvcl_json_integer (json, "x", object->x);
    cvcl_json_integer (json, "y", object->y);
    cvcl_json_integer (json, "width", object->width);
    cvcl_json_integer (json, "height", object->height);
    cvcl_json_double (json, "confidence", object->confidence);
    cvcl_json_integer (json, "neighbors", object->neighbors);
    write_id (json, "track", object->track);
    cvcl_json_boolean (json, "predicted", object->predicted);
    write_landmarks (json, result, i);
    g_string_append_c (json, '}');
  }
}

static gboolean
write_descriptors (GString *json, GstCvclFeatures *features, GError **error)
{
  g_autoptr (GBytes) bytes = gst_cvcl_features_get_descriptors (features, error);

  if (!bytes)
    return FALSE;
  cvcl_json_open (json, "descriptors", '{');
  cvcl_json_string (json, "type",
      gst_cvcl_descriptor_type_get_name (gst_cvcl_features_get_descriptor_type (features)));
  cvcl_json_integer (json, "length", gst_cvcl_features_get_descriptor_length (features));
  cvcl_json_base64 (json, "data", bytes);
  g_string_append_c (json, '}');
  return TRUE;
}

static gboolean
write_features (GString *json, GstCvclFeatures *features, gboolean descriptors, GError **error)
{
  guint n_points;
  const GstCvclPoint *points = gst_cvcl_features_get_points (features, &n_points);

  cvcl_json_open (json, NULL, '{');
  cvcl_json_string (json, "detector", gst_cvcl_features_get_detector (features));
  cvcl_json_open (json, "points", '[');
  for (guint i = 0; i < n_points; i++) {
    cvcl_json_open (json, NULL, '[');
    cvcl_json_float (json, NULL, points[i].x);
    cvcl_json_float (json, NULL, points[i].y);
    cvcl_json_float (json, NULL, points[i].size);
    cvcl_json_float (json, NULL, points[i].angle);
    cvcl_json_float (json, NULL, points[i].response);
    g_string_append_c (json, ']');
  }
  g_string_append_c (json, ']');
  if (descriptors && gst_cvcl_features_get_descriptor_length (features) > 0 &&
      !write_descriptors (json, features, error))
    return FALSE;
  g_string_append_c (json, '}');
  return TRUE;
}

static void
write_matches (GString *json, GstCvclMatches *matches)
{
  guint n_pairs;
  const GstCvclPair *pairs = gst_cvcl_matches_get_pairs (matches, &n_pairs);
  gint width, height;

  gst_cvcl_matches_get_reference_size (matches, &width, &height);
  cvcl_json_open (json, NULL, '{');
  cvcl_json_integer (json, "features", gst_cvcl_matches_get_features_index (matches));
  cvcl_json_string (json, "reference", gst_cvcl_matches_get_reference (matches));
  cvcl_json_doubles (json, "reference_size", (const gdouble[]){ width, height }, 2);
  cvcl_json_string (json, "model", gst_cvcl_model_get_name (gst_cvcl_matches_get_model (matches)));
  cvcl_json_open (json, "pairs", '[');
  for (guint i = 0; i < n_pairs; i++) {
    cvcl_json_open (json, NULL, '[');
    cvcl_json_integer (json, NULL, pairs[i].index);
    cvcl_json_integer (json, NULL, pairs[i].reference_index);
    cvcl_json_float (json, NULL, pairs[i].x);
    cvcl_json_float (json, NULL, pairs[i].y);
    cvcl_json_float (json, NULL, pairs[i].reference_x);
    cvcl_json_float (json, NULL, pairs[i].reference_y);
    cvcl_json_double (json, NULL, pairs[i].distance);
    cvcl_json_boolean (json, NULL, pairs[i].inlier);
    g_string_append_c (json, ']');
  }
  g_string_append_c (json, ']');
  cvcl_json_doubles (json, "homography", gst_cvcl_matches_get_homography (matches, NULL), 9);
  g_string_append_c (json, '}');
}

static void
write_pose (GString *json, GstCvclPose *pose)
{
  cvcl_json_open (json, "pose", '{');
  cvcl_json_string (
      json, "status", gst_cvcl_pose_status_get_name (gst_cvcl_pose_get_status (pose)));
  cvcl_json_doubles (json, "translation", gst_cvcl_pose_get_translation (pose), 3);
  cvcl_json_doubles (json, "rotation", gst_cvcl_pose_get_rotation (pose), 4);
  cvcl_json_double (json, "scale", gst_cvcl_pose_get_scale (pose));
  cvcl_json_double (json, "rmse", gst_cvcl_pose_get_rmse (pose));
  cvcl_json_double (json, "inlier_ratio", gst_cvcl_pose_get_inlier_ratio (pose));
  cvcl_json_integer (json, "iterations", gst_cvcl_pose_get_iterations (pose));
  g_string_append_c (json, '}');
}

/* Opens the array for a kind of result if the frame has any, and returns how many. */
static guint
open_results (GString *json, const gchar *key, GstBuffer *buffer, GType api)
{
  guint n_results = gst_buffer_get_n_meta (buffer, api);

  if (n_results > 0)
    cvcl_json_open (json, key, '[');
  return n_results;
}

static void
close_results (GString *json, guint n_results)
{
  if (n_results > 0)
    g_string_append_c (json, ']');
}

gboolean
cvcl_results_to_json (GString *json, GstBuffer *buffer, gboolean descriptors, GError **error)
{
  write_analysed (json, buffer);

  guint n = open_results (json, "objects", buffer, gst_cvcl_objects_meta_api_get_type ());
  for (guint i = 0; i < n; i++) {
    g_autoptr (GstCvclObjects) objects = gst_buffer_get_cvcl_objects (buffer, i);

    write_objects (json, objects);
  }
  close_results (json, n);

  n = open_results (json, "features", buffer, gst_cvcl_features_meta_api_get_type ());
  for (guint i = 0; i < n; i++) {
    g_autoptr (GstCvclFeatures) features = gst_buffer_get_cvcl_features (buffer, i);

    if (!write_features (json, features, descriptors, error))
      return FALSE;
  }
  close_results (json, n);

  n = open_results (json, "matches", buffer, gst_cvcl_matches_meta_api_get_type ());
  for (guint i = 0; i < n; i++) {
    g_autoptr (GstCvclMatches) matches = gst_buffer_get_cvcl_matches (buffer, i);

    write_matches (json, matches);
  }
  close_results (json, n);

  g_autoptr (GstCvclPose) pose = gst_buffer_get_cvcl_pose (buffer, 0);
  if (pose)
    write_pose (json, pose);
  return TRUE;
}
