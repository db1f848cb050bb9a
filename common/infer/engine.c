#include "infer/engine.h"

#include <glib/gstdio.h>

/* The context's data: from a key to its engine, under the context's lock. */
#define ENGINES_KEY "cvcl-engines"

struct CvclEngine {
  GstCvclContext *context;
  gchar *key;
  guint references; /* under the context's lock */

  GMutex lock;
  CvclRunner *runner;
  GQueue line; /* of CvclTicket, oldest first */
  CvclTicket *driver; /* whose queue and thread finish the run; NULL between runs */
  CvclItem *run[INFER_LONGEST_RUN];
  CvclTicket *owners[INFER_LONGEST_RUN];
  guint run_length; /* 0 until the run is queued */
  gint64 run_start;
  CvclCompany company;
};

static CvclEngine *
find_or_add (GstCvclContext *context, const gchar *key)
{
  GST_OBJECT_LOCK (context);
  GHashTable *engines = g_object_get_data (G_OBJECT (context), ENGINES_KEY);
  if (!engines) {
    engines = g_hash_table_new (g_str_hash, g_str_equal);
    g_object_set_data_full (
        G_OBJECT (context), ENGINES_KEY, engines, (GDestroyNotify) g_hash_table_unref);
  }

  CvclEngine *self = g_hash_table_lookup (engines, key);
  if (!self) {
    self = g_new0 (CvclEngine, 1);
    self->context = gst_object_ref (context);
    self->key = g_strdup (key);
    g_mutex_init (&self->lock);
    g_hash_table_insert (engines, self->key, self);
  }
  self->references++;
  GST_OBJECT_UNLOCK (context);
  return self;
}

/* A file that has been replaced is another model. Loading reports one that cannot be examined. */
static void
append_stamp (GString *key, const gchar *path)
{
  GStatBuf file = { 0 };

  g_stat (path, &file);
  g_string_append_printf (key, " %ju %ju %jd %jd.%ld", (uintmax_t) file.st_dev,
      (uintmax_t) file.st_ino, (intmax_t) file.st_size, (intmax_t) file.st_ctim.tv_sec,
      file.st_ctim.tv_nsec);
}

CvclEngine *
cvcl_engine_obtain (GstCvclContext *context, const CvclCard *card, const CvclHead *head,
    CvclNetPrecision precision, GError **error)
{
  g_autofree gchar *said = g_key_file_to_data (card->keys, NULL, NULL);
  g_auto (GStrv) weights = cvcl_net_find_weight_files (card->file);
  g_autoptr (GString) key = g_string_new (NULL);

  g_string_printf (key, "%s %d %s", head ? head->name : "auto", precision, said);
  append_stamp (key, card->file);
  for (gchar **file = weights; *file; file++)
    append_stamp (key, *file);

  CvclEngine *self = find_or_add (context, key->str);

  g_mutex_lock (&self->lock);
  if (!self->runner)
    self->runner = cvcl_runner_new (context, card, head, precision, error);
  gboolean ready = self->runner != NULL;
  g_mutex_unlock (&self->lock);
  if (!ready)
    g_clear_pointer (&self, cvcl_engine_unref);
  return self;
}

void
cvcl_engine_unref (CvclEngine *self)
{
  if (!self)
    return;
  GST_OBJECT_LOCK (self->context);
  gboolean last = --self->references == 0;
  if (last)
    g_hash_table_remove (g_object_get_data (G_OBJECT (self->context), ENGINES_KEY), self->key);
  GST_OBJECT_UNLOCK (self->context);
  if (!last)
    return;
  cvcl_runner_free (self->runner);
  gst_object_unref (self->context);
  g_mutex_clear (&self->lock);
  g_free (self->key);
  g_free (self);
}

const CvclModel *
cvcl_engine_get_model (const CvclEngine *self)
{
  return cvcl_runner_get_model (self->runner);
}

static gboolean
same_size (const CvclItem *a, const CvclItem *b)
{
  return a->canvas.width == b->canvas.width && a->canvas.height == b->canvas.height;
}

/* Takes the runner and queues a run. Call it with the lock, which it lets go of meanwhile. */
static void
start_run (CvclEngine *self, CvclTicket *driver)
{
  guint count = 0;

  self->driver = driver;
  for (GList *link = self->line.head; link; link = link->next) {
    CvclTicket *ticket = link->data;

    for (guint i = 0; i < ticket->n_items && count < INFER_LONGEST_RUN; i++) {
      if (ticket->items[i].done || (count > 0 && !same_size (self->run[0], &ticket->items[i])))
        continue;
      self->owners[count] = ticket;
      self->run[count++] = &ticket->items[i];
    }
  }
  self->run_length = 0;
  self->run_start = g_get_monotonic_time ();
  g_mutex_unlock (&self->lock);
  count = cvcl_runner_start (self->runner, driver->batch, self->run, count);
  g_mutex_lock (&self->lock);
  self->run_length = count;
}

static gboolean
has_items_left (const CvclTicket *ticket)
{
  for (guint i = 0; i < ticket->n_items; i++)
    if (!ticket->items[i].done)
      return TRUE;
  return FALSE;
}

static gboolean
awaits_company (CvclEngine *self)
{
  return cvcl_company_is_awaited (&self->company, g_get_monotonic_time ());
}

/* Once `done` is set, the ticket may be gone. */
static void
wake (CvclTicket *ticket, gboolean done)
{
  g_mutex_lock (&ticket->lock);
  ticket->woken = TRUE;
  ticket->done = done;
  g_cond_signal (&ticket->turn);
  g_mutex_unlock (&ticket->lock);
}

/* Returns whether the ticket is done. A deadline of 0 is none. */
static gboolean
await_waking (CvclTicket *ticket, gint64 deadline)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&ticket->lock);

  while (!ticket->woken) {
    if (!deadline)
      g_cond_wait (&ticket->turn, &ticket->lock);
    else if (!g_cond_wait_until (&ticket->turn, &ticket->lock, deadline))
      break;
  }
  ticket->woken = FALSE;
  return ticket->done;
}

/* With the lock, as start_run() is. A stream with items left goes to the back of the line. The next
 * run is queued before anyone is woken, since those that wake would compete with it for the OpenCL
 * driver's lock. Those that are done wake without the engine's, which the next driver needs. */
static void
finish_run (CvclEngine *self)
{
  CvclTicket *served[INFER_LONGEST_RUN];
  guint count = self->run_length, n_served = 0;

  g_mutex_unlock (&self->lock);
  cvcl_runner_finish (self->runner, self->driver->batch, self->run, count);
  GST_LOG_OBJECT (self->context, "ran %u pictures of %dx%d together", count,
      self->run[0]->canvas.width, self->run[0]->canvas.height);
  g_mutex_lock (&self->lock);

  gint64 now = g_get_monotonic_time ();
  cvcl_company_note_run (&self->company, self->run_start, now);
  for (guint i = 0; i < count; i++) {
    CvclTicket *owner = self->owners[i];

    self->run[i]->done = TRUE;
    g_queue_remove (&self->line, owner);
    if (has_items_left (owner)) {
      g_queue_push_tail (&self->line, owner);
      continue;
    }
    served[n_served++] = owner;
    if (owner->in_cuda)
      cvcl_company_see_off (&self->company, &owner->guest, now);
  }
  self->driver = NULL;
  if (self->line.head) {
    CvclTicket *first = self->line.head->data;

    if (!awaits_company (self))
      start_run (self, first);
    wake (first, FALSE);
  }
  g_mutex_unlock (&self->lock);
  for (guint i = 0; i < n_served; i++)
    wake (served[i], TRUE);
  g_mutex_lock (&self->lock);
}

void
cvcl_engine_submit (CvclEngine *self, CvclTicket *ticket)
{
  if (ticket->n_items == 0 || !cvcl_batch_ok (ticket->batch))
    return;

  g_mutex_lock (&self->lock);
  /* In another's queue, the pixels have to be there already. */
  if (self->driver || self->company.n_awaited > 0) {
    g_mutex_unlock (&self->lock);
    if (!cvcl_batch_wait (ticket->batch))
      return;
    g_mutex_lock (&self->lock);
  }
  g_mutex_init (&ticket->lock);
  g_cond_init (&ticket->turn);
  ticket->woken = ticket->done = FALSE;
  ticket->submitted = TRUE;
  g_queue_push_tail (&self->line, ticket);
  cvcl_company_greet (&self->company, &ticket->guest, g_get_monotonic_time ());
  if (!self->driver && !awaits_company (self))
    start_run (self, ticket);
  g_mutex_unlock (&self->lock);
}

/* Drives the runs that fall to the ticket. Returns when it should look again unasked, or 0. */
static gint64
take_turns (CvclEngine *self, CvclTicket *ticket)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  for (;;) {
    if (self->driver == ticket && self->run_length > 0)
      finish_run (self);
    else if (self->driver || g_queue_peek_head (&self->line) != ticket)
      return 0;
    else if (awaits_company (self))
      return self->company.deadline;
    else
      start_run (self, ticket);
  }
}

void
cvcl_engine_collect (CvclEngine *self, CvclTicket *ticket)
{
  if (!ticket->submitted)
    return;
  while (!await_waking (ticket, take_turns (self, ticket)))
    continue;
  ticket->submitted = FALSE;
  g_cond_clear (&ticket->turn);
  g_mutex_clear (&ticket->lock);
}
