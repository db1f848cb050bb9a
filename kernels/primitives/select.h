/* Shapes of the kernels in select.cl, shared with the host. */
#define SELECT_GROUP 256
#define SELECT_TILE 1024 /* keys that a group sorts */
#define SELECT_LANES 8 /* items that share the searches for one key */
