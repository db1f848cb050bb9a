/* A helper process fills the driver's cache while the process's own compiler is held. */
#include "cl/compilers.h"

#include <ftw.h>
#include <stdio.h>

#include "cl/context.h"
#include "support/support.h"

#define SOURCE "__kernel void one (__global int *to) { *to = ONE; } // \"$(false)\" 'é'\n"

static goffset removed;

static int
remove_one (const char *path, const struct stat *file, int kind, struct FTW *place)
{
  removed += kind == FTW_F ? file->st_size : 0;
  return remove (path);
}

/* Enters while the compiler is free or held, and returns the bytes that a new cache gains by it. */
static goffset
enter (CvclCompilers *compilers, const gchar *options, gboolean holds)
{
  g_autofree gchar *cache = g_dir_make_tmp ("cvcl-XXXXXX", NULL);

  g_setenv ("POCL_CACHE_DIR", cache, TRUE);
  g_setenv ("CUDA_CACHE_PATH", cache, TRUE);
  g_assert_cmpint (
      cvcl_compilers_enter (compilers, &test_context ()->device, SOURCE, options), ==, holds);
  removed = 0;
  g_assert_no_errno (nftw (cache, remove_one, 8, FTW_DEPTH | FTW_PHYS));
  return removed;
}

static void
test_helper (void)
{
  gchar platform[64] = "";
  CvclCompilers compilers;

  clGetPlatformInfo (
      test_context ()->device.platform, CL_PLATFORM_NAME, sizeof platform, platform, NULL);
  if (!g_str_has_prefix (platform, "NVIDIA") && !g_str_has_prefix (platform, "Portable")) {
    g_test_skip ("this driver's cache is not known");
    return;
  }
  cvcl_compilers_init (&compilers);
  g_assert_cmpint (enter (&compilers, "-DONE=1", FALSE), ==, 0);
  compilers.max_helpers = 1;
  g_assert_cmpint (enter (&compilers, "-DONE=1", TRUE), ==, 0);

  /* A failure may leave the text and a log, but no program. */
  goffset failed = enter (&compilers, "-DTWO=1", FALSE);
  g_assert_cmpint (enter (&compilers, "-w -DONE=1", FALSE), >, failed + 500);
  cvcl_compilers_leave (&compilers);
  g_assert_cmpint (enter (&compilers, "-DONE=1", TRUE), ==, 0);
  cvcl_compilers_leave (&compilers);
  cvcl_compilers_clear (&compilers);
}

static void
test_count (void)
{
  CvclDevice device = { .ptx = 75, .memory = (guint64) 6 << 30 };

  g_unsetenv ("CUDA_CACHE_DISABLE");
  g_assert_cmpuint (cvcl_compilers_count_helpers (&device), ==, g_get_num_processors () > 1);
  g_setenv ("CUDA_CACHE_DISABLE", "1", TRUE);
  g_assert_cmpuint (cvcl_compilers_count_helpers (&device), ==, 0);
  g_unsetenv ("CUDA_CACHE_DISABLE");
  device.memory /= 3;
  g_assert_cmpuint (cvcl_compilers_count_helpers (&device), ==, 0);
  g_assert_cmpuint (cvcl_compilers_count_helpers (&(CvclDevice){ .memory = G_MAXUINT64 }), ==, 0);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/compilers/helper", test_helper);
  g_test_add_func ("/compilers/count", test_count);
  return g_test_run ();
}
