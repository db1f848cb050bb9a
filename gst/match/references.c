#include "match/references.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "match/describer.h"
#include "match/picture.h"

/* Detail finer than the frames' cannot match, and a photo's would take gigabytes to describe. A
 * picture is reduced to the frames' longer side, but never below this. */
#define MIN_REDUCED_SIDE 1280

static void
reference_free (gpointer data)
{
  CvclReference *reference = data;

  cvcl_view_clear (&reference->view);
  g_free (reference->path);
  g_free (reference->name);
  g_free (reference);
}

void
cvcl_references_free (CvclReferences *self)
{
  if (!self)
    return;
  gst_clear_structure (&self->settings);
  g_ptr_array_unref (self->all);
  g_free (self->path);
  g_free (self);
}

static void
add_file (CvclReferences *self, const gchar *path)
{
  CvclReference *reference = g_new0 (CvclReference, 1);

  reference->path = g_strdup (path);
  reference->name = g_filename_display_basename (path);
  g_ptr_array_add (self->all, reference);
}

static gint
by_path (gconstpointer a, gconstpointer b)
{
  return strcmp ((*(CvclReference *const *) a)->path, (*(CvclReference *const *) b)->path);
}

static gboolean
add_folder (CvclReferences *self, GError **error)
{
  g_autoptr (GError) cause = NULL;
  g_autoptr (GDir) folder = g_dir_open (self->path, 0, &cause);

  if (!folder)
    return cvcl_fail (
        error, BAD_FILE, "%s. Check the reference folder's permissions.", cause->message);
  for (const gchar *name; (name = g_dir_read_name (folder));) {
    g_autofree gchar *path = g_build_filename (self->path, name, NULL);

    if (name[0] != '.' && g_file_test (path, G_FILE_TEST_IS_REGULAR) &&
        cvcl_picture_recognise (path))
      add_file (self, path);
    if (self->all->len > CVCL_MAX_REFERENCES)
      return cvcl_fail (error, LIMIT,
          "The folder %s holds more than the limit of %d pictures. Split it up.", self->path,
          CVCL_MAX_REFERENCES);
  }
  g_ptr_array_sort (self->all, by_path);
  return self->all->len > 0 ||
      cvcl_fail (error, NOT_FOUND,
          "The folder %s holds no pictures. Put them directly in it, or set reference to a file.",
          self->path);
}

static gboolean
add_path (CvclReferences *self, GError **error)
{
  if (access (self->path, R_OK) != 0)
    return cvcl_fail (error, NOT_FOUND,
        "Cannot read the reference %s: %s. Set reference to a picture or a folder of pictures.",
        self->path, g_strerror (errno));
  if (g_file_test (self->path, G_FILE_TEST_IS_DIR))
    return add_folder (self, error);
  if (!g_file_test (self->path, G_FILE_TEST_IS_REGULAR))
    return cvcl_fail (error, BAD_FILE,
        "The reference %s is a pipe or a device. Save the picture to a file.", self->path);
  add_file (self, self->path);
  return TRUE;
}

CvclReferences *
cvcl_references_new (const gchar *path, GError **error)
{
  g_autoptr (CvclReferences) self = g_new0 (CvclReferences, 1);

  self->path = g_strdup (path);
  self->all = g_ptr_array_new_with_free_func (reference_free);
  return add_path (self, error) ? g_steal_pointer (&self) : NULL;
}

/* Moves the points from a reduced picture to the pixels of the file. */
static void
restore_scale (CvclView *view, GstSample *reduced)
{
  GstVideoInfo info;
  gsize size;

  gst_video_info_from_caps (&info, gst_sample_get_caps (reduced));
  if (info.width == view->width && info.height == view->height)
    return;

  GstCvclPoint *points = g_bytes_unref_to_data (view->points, &size);
  for (gsize i = 0; i < size / sizeof *points; i++) {
    points[i].x = (gfloat) ((points[i].x + 0.5) * view->width / info.width - 0.5);
    points[i].y = (gfloat) ((points[i].y + 0.5) * view->height / info.height - 0.5);
  }
  view->points = g_bytes_new_take (points, size);
}

static gboolean
describe (CvclReference *reference, GstCvclDetector *describer, CvclBatch *batch, gint max_side,
    GError **error)
{
  CvclView *view = &reference->view;
  g_autoptr (GstSample) picture =
      cvcl_picture_load (reference->path, max_side, &view->width, &view->height, error);

  if (!picture)
    return FALSE;

  g_autoptr (GstCvclFeatures) features =
      gst_cvcl_detector_find_features_in_sample (describer, picture, error);
  cvcl_view_clear (view);
  if (!features || !cvcl_view_set_copy (view, batch, features, error)) {
    g_prefix_error (error, "Cannot describe the reference %s. ", reference->path);
    return FALSE;
  }
  restore_scale (view, picture);
  return TRUE;
}

gboolean
cvcl_references_describe (CvclReferences *self, GstPad *pad, CvclBatch *batch,
    GstCvclFeatures *features, gint side, GError **error)
{
  const GstStructure *settings = gst_cvcl_features_get_settings (features);
  gint max_side = MAX (side, MIN_REDUCED_SIDE);

  if (!settings)
    return cvcl_fail (error, SETTINGS,
        "The features of \"%s\" are an application's own, so no reference can be described like "
        "them. Unset reference to match the previous frame, or use cvclsift or cvclharris.",
        gst_cvcl_features_get_detector (features));
  if (self->settings && self->max_side == max_side &&
      gst_structure_is_equal (self->settings, settings))
    return TRUE;

  gst_clear_structure (&self->settings);
  g_autoptr (GstCvclDetector) describer = cvcl_describer_new (settings, batch->context, error);
  if (!describer)
    return FALSE;
  for (guint i = 0, total = 0; i < self->all->len; i++) {
    CvclReference *reference = g_ptr_array_index (self->all, i);

    if (GST_PAD_IS_FLUSHING (pad))
      return TRUE;
    if (!describe (reference, describer, batch, max_side, error))
      return FALSE;
    total += reference->view.rows.count;
    if (total > CVCL_MATCH_MAX_ROWS)
      return cvcl_fail (error, LIMIT,
          "The pictures in %s have more than the limit of %u features in all. Use fewer, or cap "
          "the detector's features.",
          self->path, CVCL_MATCH_MAX_ROWS);
  }
  self->settings = gst_structure_copy (settings);
  self->max_side = max_side;
  return TRUE;
}

gboolean
cvcl_references_check (const CvclReferences *self, guint min_features, GError **error)
{
  for (guint i = 0; i < self->all->len; i++) {
    const CvclReference *reference = g_ptr_array_index (self->all, i);
    guint count = reference->view.rows.count;

    if (count < min_features)
      return cvcl_fail (error, BAD_FILE,
          "The reference %s has too few features to be found: %u, and it needs %u. Use a larger "
          "picture with more detail, or lower %s.",
          reference->path, count, min_features,
          count > 0 ? "min-inliers or the detector's threshold" : "the detector's threshold");
  }
  return TRUE;
}
