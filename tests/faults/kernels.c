/* Runs every kernel on small frames. tests/faults/check runs this under Oclgrind. */
#include "cl/context.h"
#include "faults/shim.h"
#include "faults/trial.h"

/* Sides that fill no tile exactly. */
static const Clip small = { .width = 67, .height = 61 };

static void
test_variants (const Subject *subject)
{
  g_autofree gchar *usual = trial_fresh_record (subject, NULL, small);

  g_assert_nonnull (strstr (usual, subject->finds));
  for (const gchar *const *variant = subject->variants; *variant; variant++) {
    g_autofree gchar *record = trial_fresh_record (subject, *variant, small);

    g_assert_cmpstr (record, !=, usual);
  }
  g_free (trial_fresh_record (subject, NULL, (Clip){ .width = 1, .height = 1 }));
}

static void
test_integrated_limits (void)
{
  g_autofree gchar *idle = shim_idle_kernels ();
  ShimCounts counts = shim_counts ();

  g_test_message ("at most %zu items and %zu bytes a group; not launched: %s", counts.largest_group,
      counts.most_local_memory, idle);
  if (test_context ()->device.ptx) {
    g_test_skip ("these kernels are not the portable ones");
    return;
  }
  g_assert_cmpuint (counts.largest_group, <=, 256);
  g_assert_cmpuint (counts.most_local_memory, <=, 32768);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  subjects_add_test ("variants", SUBJECT_KERNELS, test_variants);
  g_test_add_func ("/within/integrated-limits", test_integrated_limits);
  return g_test_run ();
}
