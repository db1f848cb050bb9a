#include "cl/compilers.h"

#include <dlfcn.h>

#define PATIENCE (100 * G_TIME_SPAN_MILLISECOND)
/* The helper closes its descriptors itself, so that GLib need not fork, which would have the
 * compiler at work here copy every page that it writes. */
#define SPAWN_FLAGS \
  (G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL | G_SPAWN_LEAVE_DESCRIPTORS_OPEN)

/* A helper's context takes some of the GPU's memory while it lasts, and the driver makes only
 * one at a time. */
#define MAX_HELPERS 6
#define MEMORY_FOR_EACH ((guint64) 4000 << 20)

void
cvcl_compilers_init (CvclCompilers *self)
{
  *self = (CvclCompilers){ 0 };
  g_mutex_init (&self->lock);
  g_cond_init (&self->changed);
}

void
cvcl_compilers_clear (CvclCompilers *self)
{
  g_cond_clear (&self->changed);
  g_mutex_clear (&self->lock);
}

guint
cvcl_compilers_count_helpers (const CvclDevice *device)
{
  guint64 affordable = MIN (device->memory / MEMORY_FOR_EACH, g_get_num_processors () - 1);

  if (!device->ptx || g_strcmp0 (g_getenv ("CUDA_CACHE_DISABLE"), "1") == 0)
    return 0;
  return (guint) MIN (affordable, MAX_HELPERS);
}

/* NULL if the library was found by a relative path, which may lead elsewhere by now. */
static gchar *
find_helper (void)
{
  union {
    GQuark (*function) (void);
    gpointer address;
  } symbol = { gst_cvcl_error_quark }; /* any that only the library has */
  Dl_info library;

  if (!dladdr (symbol.address, &library) || !g_path_is_absolute (library.dli_fname))
    return NULL;

  g_autofree gchar *folder = g_path_get_dirname (library.dli_fname);
  return g_build_filename (folder, "gstcvcl", "cvcl-compile", NULL);
}

static void
have_built (const CvclDevice *device, const gchar *source, const gchar *options)
{
  g_autofree gchar *helper = find_helper ();
  g_autofree gchar *first = g_strdup_printf ("%u", device->platform_number);
  g_autofree gchar *second = g_strdup_printf ("%u", device->number);
  g_auto (GStrv) environment = g_environ_setenv (g_get_environ (), "CVCL_SOURCE", source, TRUE);
  g_autoptr (GError) error = NULL;
  gint status = 0;

  if (!helper)
    return;
  if (g_spawn_sync (NULL, (gchar *[]){ helper, first, second, (gchar *) options, NULL },
          environment, SPAWN_FLAGS, NULL, NULL, NULL, NULL, &status, &error))
    g_spawn_check_wait_status (status, &error);
  GST_INFO ("a helper is done with %s. %s", options, error ? error->message : "");
}

gboolean
cvcl_compilers_enter (
    CvclCompilers *self, const CvclDevice *device, const gchar *source, const gchar *options)
{
  GList place = { 0 };

  if (self->max_helpers == 0)
    return FALSE;
  g_mutex_lock (&self->lock);
  g_queue_push_tail_link (&self->line, &place);
  while (self->line.head != &place || self->held_since) {
    gint64 deadline = self->held_since + PATIENCE;

    if (self->line.head != &place || self->n_helpers == self->max_helpers)
      g_cond_wait (&self->changed, &self->lock);
    else if (g_get_monotonic_time () < deadline)
      g_cond_wait_until (&self->changed, &self->lock, deadline);
    else
      break;
  }
  g_queue_unlink (&self->line, &place);
  g_cond_broadcast (&self->changed);

  gboolean holds = self->held_since == 0;
  if (holds) {
    self->held_since = g_get_monotonic_time ();
  } else {
    self->n_helpers++;
    g_mutex_unlock (&self->lock);
    have_built (device, source, options);
    g_mutex_lock (&self->lock);
    self->n_helpers--;
    g_cond_broadcast (&self->changed);
  }
  g_mutex_unlock (&self->lock);
  return holds;
}

void
cvcl_compilers_leave (CvclCompilers *self)
{
  g_mutex_lock (&self->lock);
  self->held_since = 0;
  g_cond_broadcast (&self->changed);
  g_mutex_unlock (&self->lock);
}
