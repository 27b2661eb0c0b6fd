// Muon's step, with one block for each matrix. nn/optim.h has the formulas.
#include "gpu/kernels/launch.cuh"

#include "nn/formulas/update.h"

constexpr int SQUARE_VALUES = MUON_WIDTH * MUON_WIDTH, PER_THREAD = SQUARE_VALUES / THREADS;

// Sets each element of a square matrix in shared memory to element(row, column), which may read the
// old ones. It ends with a barrier.
template <typename Element> FORMULA void assign(float *square, int size, Element element) {
    float own[PER_THREAD];
#pragma unroll
    for (int k = 0; k < PER_THREAD; k++) {
        const int i = static_cast<int>(k * THREADS + threadIdx.x);
        own[k] = i < size * size ? element(i / size, i % size) : 0;
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < PER_THREAD; k++)
        square[k * THREADS + threadIdx.x] = own[k];
    __syncthreads();
}

FORMULA float dot(const float *a, size_t a_stride, const float *b, size_t b_stride, int count) {
    float sum = 0;
#pragma unroll 4
    for (int i = 0; i < count; i++)
        sum += a[i * a_stride] * b[i * b_stride];
    return sum;
}

// c = a·b, where c may be either factor.
FORMULA void multiply(float *c, const float *a, const float *b, int size) {
    assign(c, size, [=](int i, int j) { return dot(a + i * size, 1, b + j, size, size); });
}

// Sets `root` to about gram^(−1/2), and overwrites the other two.
FORMULA void inverse_root(float *root, float *gram, float *factor, int size) {
    float trace = 0, squares = 0;
    for (int i = 0; i < size; i++)
        trace += gram[i * size + i];
    assign(gram, size, [=](int i, int j) { return gram[i * size + j] * muon_inverse(trace); });
    assign(factor, size,
           [=](int i, int j) { return i == 0 ? dot(gram + j, size, gram + j, size, size) : 0; });
    for (int j = 0; j < size; j++)
        squares += factor[j];
    const float norm = sqrtf(squares), first = sqrtf(muon_inverse(trace * norm));
    assign(gram, size, [=](int i, int j) { return gram[i * size + j] * muon_inverse(norm); });
    assign(root, size, [=](int i, int j) { return i == j ? first : 0; });
    for (int iteration = 0; iteration < MUON_ITERATIONS; iteration++) {
        assign(factor, size, [=](int i, int j) {
            return (i == j ? MUON_LINEAR : 0) + MUON_CUBIC * gram[i * size + j] +
                   MUON_QUINTIC * dot(gram + i * size, 1, gram + j, size, size);
        });
        multiply(root, root, factor, size);
        if (iteration + 1 < MUON_ITERATIONS) {
            multiply(gram, factor, gram, size);
            multiply(gram, gram, factor, size);
        }
    }
}

__global__ void __launch_bounds__(THREADS, 1) muon_kernel(const __grid_constant__ Update update) {
    __shared__ float squares[3][SQUARE_VALUES];
    float *gram = squares[0], *root = squares[1];
    const MuonMatrix matrix = update.matrices[blockIdx.x];
    const float *direction = update.second_moment + matrix.offset;
    const int size = matrix.columns;
    assign(gram, size, [=](int i, int j) {
        return dot(direction + i, matrix.stride, direction + j, matrix.stride, matrix.rows);
    });
    inverse_root(root, gram, squares[2], size);
    const float rate = update.rates->rate;
    for (int i = static_cast<int>(threadIdx.x); i < matrix.rows * size; i += THREADS) {
        const int row = i / size, column = i % size;
        const float orthogonal =
            dot(update.second_moment + muon_index(matrix, row, 0), 1, root + column, size, size);
        float &value = update.values[muon_index(matrix, row, column)];
        value -= rate * (muon_gain(matrix) * orthogonal + update.weight_decay * value);
    }
}

void gpu_muon(const Queue *queue, const Update *update) {
    add_kernel(queue, "muon", muon_kernel, update->matrix_count, *update);
}
