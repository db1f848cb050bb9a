/* Decides whether a run waits for the streams that the last one served.
 *
 * A GPU runs one context at a time. A stream whose frames come from a decoder's context cannot
 * fetch its next during a run, so nothing is gained by starting without it, and each run costs two
 * changes of context. Such a stream is awaited if it came back promptly the last time, which a
 * camera at its own pace does not. Times are in microseconds. */
#pragma once

#include <glib.h>

/* These two start as zeros. */
typedef struct {
  guint n_awaited;
  guint round; /* of waiting; those of an earlier one are no longer counted */
  gint64 run_time, deadline;
} CvclCompany;

typedef struct {
  gboolean awaited, prompt;
  guint round;
  gint64 served; /* when, or 0 */
} CvclGuest;

void cvcl_company_note_run (CvclCompany *self, gint64 start, gint64 end);
/* After the run that served it has been noted. */
void cvcl_company_see_off (CvclCompany *self, CvclGuest *guest, gint64 now);
void cvcl_company_greet (CvclCompany *self, CvclGuest *guest, gint64 now);

/* Whether anybody is still worth waiting for, at most until `deadline`. */
gboolean cvcl_company_is_awaited (CvclCompany *self, gint64 now);
