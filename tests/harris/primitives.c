/* Scan, reductions and selection, against plain loops and qsort. */
#include "cl/primitives/select.h"

#include <stdlib.h>

#include "support/support.h"

extern const char cvcl_source_harris_group[];

/* Halving within runs of 32, then from run to run. */
static gfloat
sum_in_order (const gint32 *values, guint count)
{
  gfloat sum = 0, run[32];

  for (guint first = 0; first < count; first += 32) {
    for (guint i = 0; i < 32; i++)
      run[i] = (gfloat) values[first + i];
    for (guint step = 16; step > 0; step /= 2)
      for (guint i = 0; i < step; i++)
        run[i] += run[i + step];
    sum += run[0];
  }
  return sum;
}

static void
check_group (guint width, guint height)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (CvclBatch) batch = cvcl_batch_new (test_context (), NULL);
  g_autoptr (CvclProgram) program =
      cvcl_program_new (test_context (), cvcl_source_harris_group, NULL, &batch->error);
  g_autoptr (CvclMem) in = NULL, out = NULL;
  struct {
    gint32 earlier, total, sum, min;
    guint32 max;
    gfloat float_sum;
  } results[256];
  gint32 values[256], sum = 0, min = G_MAXINT32;
  guint32 count = width * height, max = 0;

  for (guint i = 0; i < count; i++) {
    values[i] = g_test_rand_int_range (-1000000, 8000000);
    sum += values[i];
    min = MIN (min, values[i]);
    max = MAX (max, (guint32) values[i]);
  }
  cvcl_batch_reserve (batch, &in, CVCL_MEM_DEVICE, sizeof values);
  cvcl_batch_reserve (batch, &out, CVCL_MEM_DEVICE, sizeof results);
  cvcl_batch_write (batch, in, 0, count * sizeof *values, values);
  cvcl_batch_run (batch, program, "try_group", CVCL_GRID_2D (width, height, width, height),
      CVCL_MEM (in), CVCL_MEM (out));
  cvcl_batch_read (batch, out, 0, count * sizeof *results, results);
  cvcl_batch_flush (batch, &error);
  g_assert_no_error (error);

  for (guint i = 0; i < count; i++) {
    g_assert_cmpint (results[i].earlier, ==, i ? results[i - 1].earlier + values[i - 1] : 0);
    g_assert_cmpint (results[i].total, ==, sum);
    g_assert_cmpint (results[i].sum, ==, sum);
    g_assert_cmpint (results[i].min, ==, min);
    g_assert_cmpuint (results[i].max, ==, max);
    g_assert_cmpfloat (results[i].float_sum, ==, sum_in_order (values, count));
  }
}

static void
test_group (void)
{
  check_group (16, 16);
  if (g_test_thorough ()) {
    check_group (32, 1);
    check_group (96, 1);
  }
}

static int
descending (const void *a, const void *b)
{
  return (*(const guint64 *) a < *(const guint64 *) b) -
      (*(const guint64 *) a > *(const guint64 *) b);
}

/* The keys include zero, and share their high halves in `strengths` classes (0: hardly at all). */
static void
check_selection (guint count, guint capacity, guint limit, guint strengths)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (CvclBatch) batch = cvcl_batch_new (test_context (), NULL);
  g_autoptr (CvclSelector) selector = cvcl_selector_new (batch);
  g_autoptr (CvclMem) keys = NULL, counts = NULL, sorted = NULL;
  guint present = MIN (count, capacity), kept = MIN (present, limit);
  g_autofree guint64 *values = g_new (guint64, capacity);
  g_autofree guint64 *result = g_new0 (guint64, kept + 1);

  for (guint i = 0; i < capacity; i++) {
    guint64 strength = (guint32) g_test_rand_int ();

    values[i] = i ? (strengths ? strength % strengths : strength) << 32 | (i * 2654435761U) : 0;
  }
  cvcl_batch_reserve (batch, &keys, CVCL_MEM_DEVICE, capacity * sizeof *values);
  cvcl_batch_reserve (batch, &sorted, CVCL_MEM_DEVICE, (kept + 1) * sizeof *values);
  cvcl_batch_reserve (batch, &counts, CVCL_MEM_DEVICE, 2 * sizeof count);
  cvcl_batch_write (batch, keys, 0, capacity * sizeof *values, values);
  cvcl_batch_write (batch, counts, sizeof count, sizeof count, &count);
  cvcl_batch_zero (batch, sorted, 0, (kept + 1) * sizeof *values);
  cvcl_selector_run (selector, (CvclKeys){ keys, capacity, counts, 1 }, limit, sorted);
  cvcl_batch_read (batch, sorted, 0, (kept + 1) * sizeof *values, result);
  cvcl_batch_flush (batch, &error);
  g_assert_no_error (error);

  qsort (values, present, sizeof *values, descending);
  g_assert_cmpmem (result, kept * sizeof *values, values, kept * sizeof *values);
  g_assert_cmpuint (result[kept], ==, 0);
}

static void
test_select_few (void)
{
  static const guint counts[] = { 0, 1, 2, 5, 255, 1023, 1024, 1025, 2500, 9999 };

  for (gsize i = 0; i < G_N_ELEMENTS (counts); i++) {
    check_selection (counts[i], 2500, G_MAXUINT, i % 3);
    check_selection (counts[i], 2500, 7, 0);
    check_selection (counts[i], 9000, G_MAXUINT, i % 3);
    check_selection (counts[i], 9000, 7, 0);
  }
  check_selection (1, 1, 1, 0);
}

static void
test_select_many (void)
{
  check_selection (30000, 65536, 2000, 0);
  check_selection (70001, 80000, G_MAXUINT, 5);
  check_selection (70001, 80000, 1500, 0);
  if (g_test_thorough ())
    check_selection (4200000, 4200000, G_MAXUINT, 0);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/primitives/group", test_group);
  g_test_add_func ("/primitives/select-few", test_select_few);
  g_test_add_func ("/primitives/select-many", test_select_many);
  return g_test_run ();
}
