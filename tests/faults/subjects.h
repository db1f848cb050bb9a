/* Every element, in a chain that gives it something to do. A new element needs only a row. */
#pragma once

#include "support/support.h"

typedef enum {
  SUBJECT_KERNELS = 1 << 0, /* the element has kernels of its own */
  SUBJECT_DEPTH = 1 << 1, /* it takes depth frames */
  SUBJECT_DRAWS = 1 << 2,
  SUBJECT_REMEMBERS = 1 << 3, /* a result depends on earlier frames */
  SUBJECT_MODEL = 1 << 4, /* it needs the models among the test data */
} SubjectTraits;

typedef struct {
  const gchar *name;
  SubjectTraits traits;
  const gchar *chain; /* the element under test is named "it" */
  const gchar *finds; /* in the JSON of a clip that went well */
  /* Settings that reach its other kernels and paths, each valid when applied from the left. */
  const gchar *variants[10];
} Subject;

typedef void (*SubjectTest) (const Subject *subject);

/* Adds /NAME/SUBJECT for each subject with all these traits. */
void subjects_add_test (const gchar *name, SubjectTraits traits, SubjectTest test);

/* Adds one case, which is skipped if the subject (nullable) lacks its data. */
void subjects_add_case (
    const gchar *path, const Subject *subject, gconstpointer data, GTestDataFunc test);

const Subject *subject_named (const gchar *name);

/* Whether the run leaves this variant (nullable) out: a CPU takes ten seconds to compile the GPU
 * kernels of each cascade. */
gboolean subject_skips (const gchar *variant);

/* The last subject that tests this element, or NULL. */
const Subject *subject_for_element (const gchar *element);
