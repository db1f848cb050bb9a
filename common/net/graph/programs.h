/* The programs of one network. Each has the functions in `rare`, and lasts as long as the set. */
#pragma once

#include "cl/batch.h"

typedef struct {
  CvclBatch *batch;
  GHashTable *known;
  CvclPrebuild *compiling;
  guint64 rare; /* a bit for each rare function in the backend's chains */
} CvclNetPrograms;

void cvcl_net_programs_init (CvclNetPrograms *self, CvclBatch *batch);
void cvcl_net_programs_clear (CvclNetPrograms *self);

/* Starts to compile it, where the driver can compile several at once. */
void cvcl_net_programs_expect (
    CvclNetPrograms *self, const gchar *source, const gchar *options, guint64 rare);

/* Likewise. The program is there once cvcl_net_programs_deliver() has left the batch without an
 * error, so a plan can be packed meanwhile. */
CvclProgram **cvcl_net_programs_order (
    CvclNetPrograms *self, const gchar *source, const gchar *options, guint64 rare);
void cvcl_net_programs_deliver (CvclNetPrograms *self);

/* For one that the driver does not promise. NULL, which is no error, unless it compiles and passes
 * its one trial. */
typedef gboolean (*CvclNetTrial) (CvclProgram *program, gpointer data);
CvclProgram *cvcl_net_programs_try (CvclNetPrograms *self, const gchar *source,
    const gchar *options, guint64 rare, CvclNetTrial passes, gpointer data);
