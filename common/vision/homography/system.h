/* Normal equations in up to nine unknowns. */
#pragma once

#include <glib.h>

#define CVCL_SYSTEM_SIZE 9

/* The right-hand side is the last column. */
typedef struct {
  gdouble at[CVCL_SYSTEM_SIZE][CVCL_SYSTEM_SIZE + 1];
} CvclSystem;

/* Leaves the first n unknowns in the last column. FALSE if they are not determined. */
gboolean cvcl_system_solve (CvclSystem *self, gint n);
