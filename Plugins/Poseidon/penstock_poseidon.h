/* Filecoin's Poseidon hash and trees, for callers in C, Rust or Go. Link with libPenstockPoseidon.so.
 * Each call returns when its work is done, and any thread may make one. Outputs must not overlap inputs. */
#ifndef PENSTOCK_POSEIDON_H
#define PENSTOCK_POSEIDON_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A plain integer below the field's modulus, least significant word first: the 32 bytes that files hold. */
typedef struct penstock_poseidon_node {
  uint64_t words[4];
} penstock_poseidon_node;

/* For `backend`. CPU is all cores, CUDA is the calling thread's current GPU, and AUTO is that if there is one. */
enum { PENSTOCK_POSEIDON_AUTO = 0, PENSTOCK_POSEIDON_CPU = 1, PENSTOCK_POSEIDON_CUDA = 2 };

/* What the functions that return an int return. After a failure the outputs hold nothing of use. */
enum { PENSTOCK_POSEIDON_OK = 0, PENSTOCK_POSEIDON_FAILED = 1 };

/* Why this thread's latest call failed; empty if it did not. Valid until this thread's next call. */
const char* penstock_poseidon_last_error(void);

/* Hashes `count` groups of `arity` consecutive inputs. The arity is 2, 4, 8, 11, 16, 24 or 36. */
int penstock_poseidon_hash(int backend, size_t arity, const penstock_poseidon_node* inputs, size_t count,
                           penstock_poseidon_node* digests);

/* The nodes above the leaves of an 8-ary tree: (leaf_count - 1) / 7. */
size_t penstock_poseidon_nodes_above(size_t leaf_count);

/* Writes those nodes, row by row from the bottom, so that the root is the last. `leaf_count` is 8, 64, 512, ... */
int penstock_poseidon_build_tree(int backend, const penstock_poseidon_node* leaves, size_t leaf_count,
                                 penstock_poseidon_node* rows);

/* The same over the hashes of columns. Column i is node i of each of `layer_count` arrays, which is the arity.
 * `tree` takes the `column_count` leaves, then the nodes above them: the content of a tree_c file. */
int penstock_poseidon_build_column_tree(int backend, const penstock_poseidon_node* const* layers, size_t layer_count,
                                        size_t column_count, penstock_poseidon_node* tree);

/* For `flags`, joined with |: the command's --direct-io, --overwrite and --in-place. */
enum { PENSTOCK_POSEIDON_DIRECT_IO = 1, PENSTOCK_POSEIDON_OVERWRITE = 2, PENSTOCK_POSEIDON_IN_PLACE = 4 };

/* Does what `penstock precommit2` does, without its summary; warnings go to standard error. `data` is NULL for zeros
 * or in place, and `layer_count` is 0 for Filecoin's number. `commitments` takes comm_c, comm_r_last and comm_r. */
int penstock_poseidon_precommit2(int backend, const char* cache, const char* data, const char* replica,
                                 uint64_t sector_bytes, size_t layer_count, unsigned flags,
                                 penstock_poseidon_node commitments[3]);

#ifdef __cplusplus
}
#endif

#endif
