#include "net/graph/programs.h"

typedef struct {
  const gchar *source;
  gchar *options;
  CvclProgram *program;
  gboolean expected, ordered, tried;
} Entry;

static void
free_entry (gpointer data)
{
  Entry *entry = data;

  cvcl_program_free (entry->program);
  g_free (entry->options);
  g_free (entry);
}

void
cvcl_net_programs_init (CvclNetPrograms *self, CvclBatch *batch)
{
  *self = (CvclNetPrograms){ .batch = batch,
    .known = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, free_entry),
    .compiling = cvcl_prebuild_new (batch->context) };
}

void
cvcl_net_programs_clear (CvclNetPrograms *self)
{
  cvcl_prebuild_free (self->compiling);
  g_hash_table_unref (self->known);
}

static Entry *
find_entry (CvclNetPrograms *self, const gchar *source, const gchar *options, guint64 rare)
{
  g_autofree gchar *all =
      g_strdup_printf ("%s -DCVCL_NET_RARE=%" G_GUINT64_FORMAT "UL", options, rare);
  g_autofree gchar *key = g_strdup_printf ("%p %s", (gconstpointer) source, all);
  Entry *entry = g_hash_table_lookup (self->known, key);

  if (!entry) {
    entry = g_memdup2 (&(Entry){ source, .options = g_steal_pointer (&all) }, sizeof (Entry));
    g_hash_table_insert (self->known, g_steal_pointer (&key), entry);
  }
  return entry;
}

static void
expect (CvclNetPrograms *self, Entry *entry)
{
  if (entry->expected)
    return;
  entry->expected = TRUE;
  cvcl_prebuild_add (self->compiling, entry->source, entry->options);
  cvcl_prebuild_hurry (self->compiling);
}

void
cvcl_net_programs_expect (
    CvclNetPrograms *self, const gchar *source, const gchar *options, guint64 rare)
{
  expect (self, find_entry (self, source, options, rare));
}

CvclProgram **
cvcl_net_programs_order (
    CvclNetPrograms *self, const gchar *source, const gchar *options, guint64 rare)
{
  Entry *entry = find_entry (self, source, options, rare);

  expect (self, entry);
  entry->ordered = TRUE;
  return &entry->program;
}

void
cvcl_net_programs_deliver (CvclNetPrograms *self)
{
  CvclBatch *batch = self->batch;
  GHashTableIter entries;
  Entry *entry;

  g_hash_table_iter_init (&entries, self->known);
  while (g_hash_table_iter_next (&entries, NULL, (gpointer *) &entry)) {
    if (entry->ordered && !entry->program && cvcl_batch_ok (batch))
      entry->program =
          cvcl_program_new (batch->context, entry->source, entry->options, &batch->error);
    entry->ordered = FALSE;
  }
}

CvclProgram *
cvcl_net_programs_try (CvclNetPrograms *self, const gchar *source, const gchar *options,
    guint64 rare, CvclNetTrial passes, gpointer data)
{
  Entry *entry = find_entry (self, source, options, rare);
  g_autoptr (GError) error = NULL;

  if (entry->tried || !cvcl_batch_wait (self->batch))
    return entry->program;
  entry->tried = TRUE;
  entry->program = cvcl_program_new (self->batch->context, source, entry->options, &error);
  if (entry->program && !passes (entry->program, data))
    g_clear_pointer (&entry->program, cvcl_program_free);
  GST_INFO ("%s the program with %s. %s", entry->program ? "using" : "dropping", entry->options,
      error ? error->message : "");
  return entry->program;
}
