/* The pictures that cvclmatch looks for. */
#pragma once

#include "vision/match/view.h"

#define CVCL_MAX_REFERENCES 4096

typedef struct {
  gchar *path;
  gchar *name; /* the file's, in UTF-8 */
  CvclView view;
  gboolean found; /* in the last analysed frame */
} CvclReference;

typedef struct {
  gchar *path;
  GPtrArray *all; /* of CvclReference, by file name */

  /* How they were described; NULL until they are. */
  GstStructure *settings;
  gint max_side;
} CvclReferences;

/* Lists a file, or the pictures in a folder. */
CvclReferences *cvcl_references_new (const gchar *path, GError **error);
void cvcl_references_free (CvclReferences *self); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CvclReferences, cvcl_references_free)

/* Reads and describes the pictures as `features` were, for frames whose longer side is `side`,
 * unless that is done. `pad` is the sink pad of the element that owns `batch`. A large folder takes
 * a while, so if the pad starts to flush, this gives up and succeeds with `settings` unset. */
gboolean cvcl_references_describe (CvclReferences *self, GstPad *pad, CvclBatch *batch,
    GstCvclFeatures *features, gint side, GError **error);

/* Fails if a picture has too few features ever to be found. */
gboolean cvcl_references_check (const CvclReferences *self, guint min_features, GError **error);
