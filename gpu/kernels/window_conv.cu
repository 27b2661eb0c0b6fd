// Convolution with any strides, padding, gaps and groups.
#include "gpu/kernels/general.cuh"

struct WindowConv {
    Operand x, weight, y;
    Slide slides[MAX_SPATIAL];
    unsigned in, out;               // channels of one group
    unsigned size, taps, positions; // of a channel in x, the weight and y

    // Where a tap at a position reads within a channel of x; −1 in padding and gaps.
    METHOD int source(unsigned position, unsigned tap) const {
        int offset = 0, stride = 1;
        for (int axis = x.shape.rank - 3; axis >= 0; axis--) {
            const Slide slide = slides[axis];
            const int length = x.shape.dims[2 + axis];
            int at = slide_source(slide, position % slide.positions, tap % slide.taps, length);
            if (at < 0)
                return -1;
            offset += at * stride;
            stride *= length;
            position /= slide.positions;
            tap /= slide.taps;
        }
        return offset;
    }
    // The reverse: the position at which a tap reads a place of x, or −1.
    METHOD int reader(unsigned place, unsigned tap) const {
        int position = 0, stride = 1;
        for (int axis = x.shape.rank - 3; axis >= 0; axis--) {
            const Slide slide = slides[axis];
            const int length = x.shape.dims[2 + axis];
            int64_t start = int64_t{place % length} * (slide.gaps + 1) + slide.before -
                            int64_t{tap % slide.taps} * slide.dilation;
            if (start < 0 || start % slide.stride || start / slide.stride >= slide.positions)
                return -1;
            position += static_cast<int>(start / slide.stride) * stride;
            stride *= slide.positions;
            place /= length;
            tap /= slide.taps;
        }
        return position;
    }
};

static WindowConv convolution_of(const Call *call) {
    const GeneralAttributes &attributes = call->attributes->general;
    WindowConv c = {call->inputs[0], call->inputs[1], call->output};
    std::copy_n(attributes.slides, MAX_SPATIAL, c.slides);
    c.in = size_of(c.weight, 1);
    c.out = size_of(c.weight, 0) / attributes.groups;
    c.size = shape_positions(c.x.shape);
    c.taps = shape_positions(c.weight.shape);
    c.positions = shape_positions(c.y.shape);
    return c;
}

// A plane is one channel of one case.
static void forward(const Call *call, const Queue *queue) {
    const WindowConv c = convolution_of(call);
    for_each(queue, count_of(c.y), [=] __device__(unsigned i) {
        const unsigned plane = i / c.positions, filter = plane % c.y.shape.dims[1];
        double sum = 0;
        for (unsigned tap = 0; tap < c.taps; tap++) {
            const int at = c.source(i % c.positions, tap);
            for (unsigned k = 0; at >= 0 && k < c.in; k++)
                sum += element_real(c.x.data, c.x.type, (plane / c.out * c.in + k) * c.size + at) *
                       element_real(c.weight.data, c.x.type, (filter * c.in + k) * c.taps + tap);
        }
        element_set_real(c.y.data, c.y.type, i, sum);
    });
}

static void backward(const Call *call, const Queue *queue) {
    const WindowConv c = convolution_of(call);
    const Target dx = gradient_of(c.x), dweight = gradient_of(c.weight);
    const unsigned groups = call->attributes->general.groups;
    for_each(queue, dx.data ? count_of(c.x) : 0, [=] __device__(unsigned i) {
        const unsigned plane = i / c.size, first = plane / c.in * c.out; // of y's planes
        float sum = 0;
        for (unsigned tap = 0; tap < c.taps; tap++) {
            const int at = c.reader(i % c.size, tap);
            for (unsigned k = first; at >= 0 && k < first + c.out; k++)
                sum += c.y.gradient[k * c.positions + at] *
                       c.weight.data[(k % (groups * c.out) * c.in + plane % c.in) * c.taps + tap];
        }
        dx.emit(i, sum);
    });
    for_each(queue, dweight.data ? count_of(c.weight) : 0, [=] __device__(unsigned i) {
        const unsigned filter = i / c.taps / c.in;
        const unsigned channel = filter / c.out * c.in + i / c.taps % c.in;
        float sum = 0;
        for (unsigned position = 0; position < c.positions; position++) {
            const int at = c.source(position, i % c.taps);
            for (int n = 0; at >= 0 && n < c.x.shape.dims[0]; n++)
                sum += c.y.gradient[(n * groups * c.out + filter) * c.positions + position] *
                       c.x.data[(n * groups * c.in + channel) * c.size + at];
        }
        dweight.emit(i, sum);
    });
}

KERNEL(window_conv) = {.forward = forward, .backward = backward};
