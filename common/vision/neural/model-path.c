#include "vision/neural/model-path.h"

#include <string.h>

#include "cl/errors.h"

/* `cvcl models` has the same list. */
static const gchar *
file_of (const gchar *name)
{
  static const gchar *const known[][2] = {
    { "yunet", "yunet_n_dynamic.onnx" },
    { "yunet-small", "face_detection_yunet_2023mar.onnx" },
    { "yolox-nano", "yolox_nano.onnx" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (known); i++)
    if (g_strcmp0 (name, known[i][0]) == 0)
      return known[i][1];
  return NULL;
}

gboolean
cvcl_model_is_neural (const gchar *model)
{
  g_autofree gchar *lower = g_ascii_strdown (model ? model : "", -1);

  return file_of (model) || g_str_has_suffix (lower, ".onnx");
}

static GStrv
list_folders (void)
{
  const gchar *chosen = g_getenv ("GST_CVCL_MODEL_PATH");
  g_auto (GStrv) first = g_strsplit (chosen ? chosen : "", G_SEARCHPATH_SEPARATOR_S, -1);
  GPtrArray *folders = g_ptr_array_new ();

  for (gchar **folder = first; *folder; folder++)
    if (**folder)
      g_ptr_array_add (folders, g_strdup (*folder));
  g_ptr_array_add (folders, g_build_filename (g_get_user_data_dir (), "cvcl", "models", NULL));
  for (const gchar *const *root = g_get_system_data_dirs (); *root; root++)
    g_ptr_array_add (folders, g_build_filename (*root, "cvcl", "models", NULL));
  g_ptr_array_add (folders, NULL);
  return (GStrv) g_ptr_array_free (folders, FALSE);
}

gchar *
cvcl_model_find (const gchar *model, GError **error)
{
  const gchar *given = model ? model : "", *known = file_of (given), *file = known ? known : given;

  if (!known && g_file_test (given, G_FILE_TEST_EXISTS))
    return g_strdup (given);
  if (strchr (file, G_DIR_SEPARATOR)) {
    g_set_error (error, GST_CVCL_ERROR, GST_CVCL_ERROR_NOT_FOUND,
        "The model \"%s\" was not found. Give the path of an ONNX file, or one of yunet, "
        "yunet-small and yolox-nano.",
        given);
    return NULL;
  }

  g_auto (GStrv) folders = list_folders ();
  for (gchar **folder = folders; *folder; folder++) {
    g_autofree gchar *path = g_build_filename (*folder, file, NULL);

    if (g_file_test (path, G_FILE_TEST_IS_REGULAR))
      return g_steal_pointer (&path);
  }

  g_autofree gchar *searched = g_strjoinv (", ", folders);
  g_autofree gchar *remedy = known
      ? g_strdup_printf (
            "Run `cvcl models get %s`, or set GST_CVCL_MODEL_PATH to a folder that holds %s.",
            given, file)
      : g_strdup ("Give the path of an ONNX file, or one of yunet, yunet-small and yolox-nano, "
                  "which `cvcl models get NAME` fetches.");
  g_set_error (error, GST_CVCL_ERROR, GST_CVCL_ERROR_NOT_FOUND,
      "The model \"%s\" was not found in %s. %s", given, searched, remedy);
  return NULL;
}
