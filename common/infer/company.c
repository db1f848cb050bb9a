#include "infer/company.h"

/* A run that compiled something says nothing about the next. */
#define LONGEST_RUN 4000
/* A prompt stream is back within this many runs, having perhaps sat through another's. It is
 * awaited for one. */
#define PROMPT_RUNS 2

void
cvcl_company_note_run (CvclCompany *self, gint64 start, gint64 end)
{
  self->run_time = MIN (end - start, LONGEST_RUN);
  self->deadline = end + self->run_time;
}

void
cvcl_company_see_off (CvclCompany *self, CvclGuest *guest, gint64 now)
{
  guest->served = now;
  guest->round = self->round;
  guest->awaited = guest->prompt;
  self->n_awaited += guest->awaited;
}

void
cvcl_company_greet (CvclCompany *self, CvclGuest *guest, gint64 now)
{
  if (guest->awaited && guest->round == self->round && self->n_awaited > 0)
    self->n_awaited--;
  guest->awaited = FALSE;
  guest->prompt = guest->served && now - guest->served < PROMPT_RUNS * self->run_time;
}

gboolean
cvcl_company_is_awaited (CvclCompany *self, gint64 now)
{
  if (self->n_awaited > 0 && now >= self->deadline) {
    self->n_awaited = 0;
    self->round++;
  }
  return self->n_awaited > 0;
}
