/* Finding and reading a cascade's file. */
#include <glib/gstdio.h>
#include <string.h>

#include "vision/cascade/model.h"

#define REMEDY "Set profile to a complete Haar or LBP cascade in OpenCV's XML format."

static gchar *
find_under (const gchar *const *roots, const gchar *name)
{
  static const gchar *const folders[] = { "opencv4/haarcascades", "opencv4/lbpcascades",
    "opencv/haarcascades", "opencv/lbpcascades", "OpenCV/haarcascades", "OpenCV/lbpcascades" };

  for (; *roots; roots++) {
    for (gsize i = 0; i < G_N_ELEMENTS (folders); i++) {
      g_autofree gchar *path = g_build_filename (*roots, folders[i], name, NULL);

      if (g_file_test (path, G_FILE_TEST_IS_REGULAR))
        return g_steal_pointer (&path);
    }
  }
  return NULL;
}

static gchar *
find_profile (const gchar *profile)
{
  /* Environments that replace XDG_DATA_DIRS do not always keep the usual folders in it. */
  static const gchar *const usual[] = { "/usr/local/share", "/usr/share", NULL };

  if (g_file_test (profile, G_FILE_TEST_EXISTS))
    return g_strdup (profile);
  if (strchr (profile, G_DIR_SEPARATOR))
    return NULL;

  gchar *path = find_under (g_get_system_data_dirs (), profile);
  return path ? path : find_under (usual, profile);
}

static gboolean
check_file (const gchar *path, GError **error)
{
  GStatBuf status;

  if (g_stat (path, &status) != 0 || !S_ISREG (status.st_mode))
    return cvcl_fail (error, BAD_FILE, "it is not a regular file");
  if (status.st_size == 0)
    return cvcl_fail (error, BAD_FILE, "the file is empty");
  if (status.st_size > CVCL_CASCADE_MAX_FILE_SIZE)
    return cvcl_fail (error, LIMIT, "the file is larger than the limit of %d MiB",
        CVCL_CASCADE_MAX_FILE_SIZE >> 20);
  return TRUE;
}

CvclCascadeModel *
cvcl_cascade_model_load (const gchar *profile, GError **error)
{
  g_autofree gchar *path = profile ? find_profile (profile) : NULL;
  g_autofree gchar *text = NULL;
  g_autoptr (GError) cause = NULL;
  CvclCascadeModel *model = NULL;
  gsize size;

  if (!path) {
    g_set_error (error, GST_CVCL_ERROR, GST_CVCL_ERROR_NOT_FOUND,
        "The cascade \"%s\" was not found. Set profile to a file's path, or to the name of one of "
        "OpenCV's stock cascades after installing them (Debian: opencv-data).",
        profile ? profile : "");
    return NULL;
  }
  if (check_file (path, &cause) && g_file_get_contents (path, &text, &size, &cause))
    model = cvcl_cascade_model_parse (text, size, &cause);
  if (!model)
    g_set_error (error, GST_CVCL_ERROR,
        cause->domain == GST_CVCL_ERROR ? cause->code : GST_CVCL_ERROR_BAD_FILE,
        "The cascade \"%s\" cannot be used: %s. " REMEDY, path, cause->message);
  return model;
}
