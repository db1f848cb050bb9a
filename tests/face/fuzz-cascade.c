/* The libFuzzer target for cascade files; tests/faults/fuzz builds and runs it. */
#include <stdint.h>
#include <string.h>

#include "face/safety.h"

int LLVMFuzzerInitialize (int *argc, char ***argv);
int LLVMFuzzerTestOneInput (const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator (uint8_t *data, size_t size, size_t room, unsigned int seed);
size_t LLVMFuzzerMutate (uint8_t *data, size_t size, size_t room);

/* Puts the examples into the corpus, which is the last argument. */
int
LLVMFuzzerInitialize (int *argc, char ***argv)
{
  g_log_set_always_fatal (G_LOG_LEVEL_WARNING | G_LOG_LEVEL_CRITICAL);
  for (gint i = 0; safety_examples[i]; i++) {
    g_autofree gchar *path = g_strdup_printf ("%s/example-%d", (*argv)[*argc - 1], i);

    g_file_set_contents (path, safety_examples[i], -1, NULL);
  }
  return 0;
}

/* Most changes of bytes only break the XML, so half of the changes replace a number instead. */
size_t
LLVMFuzzerCustomMutator (uint8_t *data, size_t size, size_t room, unsigned int seed)
{
  static const gchar *const numbers[] = { "0", "1", "-1", "2", "3", "5", "12", "13", "-3", "255",
    "256", "257", "65536", "2147483647", "-2147483648", "3.4e38", "-3.4e38", "1e-45", "0.5" };
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  g_autoptr (GString) text = g_string_new_len ((const gchar *) data, (gssize) size);
  gssize start = g_rand_int_range (random, 0, (gint) size + 1);

  start += (gssize) strcspn (text->str + start, "-0123456789");
  gssize length = (gssize) strspn (text->str + start, "-0123456789.e");
  g_string_insert (g_string_erase (text, start, length), start,
      numbers[g_rand_int_range (random, 0, G_N_ELEMENTS (numbers))]);
  if (g_rand_boolean (random) || length == 0 || text->len > room)
    return LLVMFuzzerMutate (data, size, room);
  memcpy (data, text->str, text->len);
  return text->len;
}

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  safety_check ((const gchar *) data, size);
  return 0;
}
