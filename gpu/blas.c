#include "gpu/blas.h"

#include "gpu/heap.h"

#include <cublas_v2.h>

enum { WORKSPACE_BYTES = 32 << 20 }; // what cuBLAS asks for on Hopper

static bool expect(const Queue *queue, cublasStatus_t status, const char *what) {
    if (status == CUBLAS_STATUS_ALLOC_FAILED)
        return queue_expect(queue, cudaErrorMemoryAllocation, what);
    return status == CUBLAS_STATUS_SUCCESS ||
           queue_fail(queue, what, cublasGetStatusString(status));
}
#define BLAS(queue, function, ...) expect(queue, function(__VA_ARGS__), #function)

typedef struct {
    Matrix a, b;
    float *c;
    float beta;
} Product;

// With a workspace of its own, it allocates nothing while a step is recorded.
bool blas_prepare(const Backend *backend, Error *error) {
    Queue *queue = queue_enter(backend);
    if (!queue->blas_workspace)
        queue->blas_workspace = heap_require(queue, WORKSPACE_BYTES);
    pthread_mutex_lock(&card_lock);
    if (!queue->card->blas)
        BLAS(queue, cublasCreate, &queue->card->blas);
    pthread_mutex_unlock(&card_lock);
    return backend->check(backend, error);
}

void blas_close(SharedCard *card) {
    if (card->blas)
        cublasDestroy(card->blas);
}

// cuBLAS is column-major, where the same memory says cᵀ = bᵀ·aᵀ.
static void multiply(const Queue *queue, const void *argument) {
    const Product *product = argument;
    const Matrix a = product->a, b = product->b;
    int rows = a.transposed ? a.columns : a.rows, inner = a.transposed ? a.rows : a.columns;
    int columns = b.transposed ? b.rows : b.columns;
    cublasHandle_t handle = queue->card->blas;
    if (BLAS(queue, cublasSetStream, handle, queue->stream) && // it resets the workspace
        BLAS(queue, cublasSetWorkspace, handle, queue->blas_workspace, WORKSPACE_BYTES))
        BLAS(queue, cublasSgemm, handle, b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
             a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N, columns, rows, inner, &(float){1}, b.data,
             b.columns, a.data, a.columns, &product->beta, product->c, columns);
}

void blas_multiply(const Queue *queue, Matrix a, Matrix b, float *c, bool accumulate) {
    Product product = {.a = a, .b = b, .c = c, .beta = accumulate};
    agenda_add(&((Queue *)queue)->agenda, (Item){.name = "cuBLAS",
                                                 .launcher = multiply,
                                                 .argument = &product,
                                                 .bytes = sizeof product});
}
