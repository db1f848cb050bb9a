/* Reference-counted device memory. References may be taken and dropped on any thread; the last one
 * only after the work that uses the memory has been waited for. */
#pragma once

#include "cl/context.h"

/* Kernels may read, but not rely on, this many bytes past the end of any CvclMem. */
#define CVCL_MEM_SLACK 256

typedef enum {
  CVCL_MEM_DEVICE,
  /* With a twin at `host` for fast transfers: pinned memory beside a discrete GPU, the very same
   * memory elsewhere. Either side is valid only after an upload or download. */
  CVCL_MEM_MIRRORED,
  /* Only pinned memory at `host`, to transfer from. Kernels cannot use it. */
  CVCL_MEM_PINNED,
} CvclMemKind;

typedef struct {
  cl_mem handle;
  gsize size;
  gpointer host;

  GstCvclContext *context;
  cl_mem pinned;
  gint references;
} CvclMem;

CvclMem *cvcl_mem_new (GstCvclContext *context, CvclMemKind kind, gsize size, GError **error);
/* Takes over a buffer that holds `size` bytes and the slack. */
CvclMem *cvcl_mem_adopt (GstCvclContext *context, cl_mem handle, gsize size);
CvclMem *cvcl_mem_ref (CvclMem *self);
void cvcl_mem_unref (CvclMem *self); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CvclMem, cvcl_mem_unref)

/* Blocks until the first `size` bytes of a mirrored block are at `host`. Thread-safe. */
gboolean cvcl_mem_fetch (CvclMem *self, gsize size, GError **error);

/* Blocks that outlive a frame, such as pixels and descriptors, are reused through a shelf, so that
 * a steady stream allocates nothing. A shelf belongs to one thread at a time. */
typedef GPtrArray CvclShelf;
CvclShelf *cvcl_shelf_new (void);
void cvcl_shelf_free (CvclShelf *shelf); /* accepts NULL; blocks in use live on */

/* A new reference to a block of at least `size` bytes that nobody else uses. All the blocks of a
 * shelf must be of one kind. */
CvclMem *cvcl_shelf_take (
    CvclShelf *shelf, GstCvclContext *context, CvclMemKind kind, gsize size, GError **error);
