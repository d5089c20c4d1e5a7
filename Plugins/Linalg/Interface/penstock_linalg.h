/* Penstock's linear algebra for C, and for whatever can call C. Link to libPenstockLinalg.so; see
 * docs/plugins/linalg-c.md.
 *
 * Every routine returns LAPACK's info: 0 for success, -i if argument i is wrong, PENSTOCK_LINALG_FAILED for any other
 * failure, and from POTRF, k > 0 if the leading minor of order k is not positive definite.
 *
 * An array may be in host memory, pinned or not, or in device memory. A result is either its input, with the same
 * leading dimension, or shares no entry with any input; one that does is refused. The other triangle of a matrix is
 * neither read nor written.
 *
 * `stream` is a cudaStream_t. With NULL, a routine returns when it is done. With any other, its work takes its place
 * in that stream and it returns early; only POTRF still waits, for its info. */
#ifndef PENSTOCK_LINALG_H
#define PENSTOCK_LINALG_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { PENSTOCK_LINALG_FAILED = -1000 };
enum { PENSTOCK_LINALG_ROW_MAJOR = 101, PENSTOCK_LINALG_COLUMN_MAJOR = 102 }; /* as in CBLAS and LAPACKE */
enum { PENSTOCK_LINALG_THOMAS = 0, PENSTOCK_LINALG_PCR = 1 };

/* Keeps streams, library handles and memory from call to call. Calls from several threads take turns. */
typedef struct penstock_linalg_context penstock_linalg_context;

/* No devices means the CPU. `memory_cap` is in bytes for each entry of `devices`; 0 allows what is free. */
int64_t penstock_linalg_create(penstock_linalg_context** context, const int* devices, int device_count,
                               size_t memory_cap);
/* Waits for the context's queued tiles. */
void penstock_linalg_destroy(penstock_linalg_context* context);
/* Why this thread's last call returned what it did. Valid until its next call. */
const char* penstock_linalg_last_error(void);

/* A = L L^T (uplo 'L') or U^T U ('U'). With `zero_other`, success also sets the factor's other triangle to zero. */
int64_t penstock_linalg_spotrf(penstock_linalg_context* context, int layout, char uplo, int64_t n, const float* a,
                               int64_t lda, float* factor, int64_t ldf, int zero_other, void* stream);
int64_t penstock_linalg_dpotrf(penstock_linalg_context* context, int layout, char uplo, int64_t n, const double* a,
                               int64_t lda, double* factor, int64_t ldf, int zero_other, void* stream);

/* One triangle of L^T L ('L') or U U^T ('U'): the same, or with `write_opposite` the other. */
int64_t penstock_linalg_slauum(penstock_linalg_context* context, int layout, char uplo, int64_t n, const float* a,
                               int64_t lda, float* product, int64_t ldp, int write_opposite, void* stream);
int64_t penstock_linalg_dlauum(penstock_linalg_context* context, int layout, char uplo, int64_t n, const double* a,
                               int64_t lda, double* product, int64_t ldp, int write_opposite, void* stream);

/* X = alpha op(A)^-1 B, where op transposes if `trans` is 'T' and not if it is 'N'. B and X are n by m. */
int64_t penstock_linalg_strsm(penstock_linalg_context* context, int layout, char uplo, char trans, int64_t n, int64_t m,
                              float alpha, const float* a, int64_t lda, int layout_b, const float* b, int64_t ldb,
                              float* x, int64_t ldx, void* stream);
int64_t penstock_linalg_dtrsm(penstock_linalg_context* context, int layout, char uplo, char trans, int64_t n, int64_t m,
                              double alpha, const double* a, int64_t lda, int layout_b, const double* b, int64_t ldb,
                              double* x, int64_t ldx, void* stream);

/* In words. With group_columns = g > 0, column c starts at (c / g) * group + (c % g) * column. */
typedef struct penstock_linalg_strides {
  int64_t level;
  int64_t column;
  int64_t group;
} penstock_linalg_strides;

/* Solves one banded system for each column, without pivoting. `bands` is a host array of 3 or 5 pointers, the lowest
 * band first; entry i of each belongs to equation i. Columns with a mask of 0 are left alone. A column's status is 0,
 * or the level, from 1, of its first bad pivot (zero, NaN, extreme); its x is then NaN. `mask` and `status` may be
 * NULL, and x may be b. The arrays are all on one GPU, or all on the host, where the CPU solves them. `block_size` may
 * be 0. */
int64_t penstock_linalg_scolumns(penstock_linalg_context* context, int64_t columns, int64_t levels, int group_columns,
                                 int band_count, const float* const* bands, const penstock_linalg_strides* band_strides,
                                 const float* b, float* x, const penstock_linalg_strides* strides, const uint8_t* mask,
                                 int32_t* status, int variant, int block_size, void* stream);
int64_t penstock_linalg_dcolumns(penstock_linalg_context* context, int64_t columns, int64_t levels, int group_columns,
                                 int band_count, const double* const* bands,
                                 const penstock_linalg_strides* band_strides, const double* b, double* x,
                                 const penstock_linalg_strides* strides, const uint8_t* mask, int32_t* status,
                                 int variant, int block_size, void* stream);

#ifdef __cplusplus
}
#endif

#endif
