/* The library's functions for jitweld._c. Most are bound as they are. Those that take a list or
 * options, or have several results, first get a signature that says so. */
#include <jitweld_fft.h>
#include <jitweld_linalg.h>
#include <jitweld_nn.h>
#include <jitweld_signal.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "parts.hpp"

namespace jitweld
{

namespace
{

/* clang-format off */
#define AS_THEY_ARE(X) \
    X(gpu_count) X(use) X(to_device) X(copy) X(detach) X(result_type) X(can_cast) X(cast) \
    X(zeros) X(full) X(arange_by) X(arange_int) X(linspace) X(eye) X(tril) X(triu) X(from_diagonal) \
    X(uniform) X(normal) X(permutation) X(randint) X(bernoulli) X(uniform_in_pass) X(normal_in_pass) \
    X(sum) X(prod) X(min) X(max) X(argmin) X(argmax) X(any) X(all) X(count_nonzero) X(mean) X(var) \
    X(std) X(logsumexp) X(softmax) X(median) X(quantile) X(cumsum) X(cumprod) X(diff) \
    X(roll) X(tile) X(repeat) X(pad) X(pad_edge) X(pad_reflect) X(pad_wrap) \
    X(take_along_axis) X(scatter_along_axis) X(mask) X(with_mask) X(nonzero) X(one_hot) \
    X(sort) X(argsort) X(top_k) X(arg_top_k) X(searchsorted) X(isin) X(unique) X(bincount) X(histogram) \
    X(matmul) X(vecdot) X(outer) X(sync) X(configure) X(counter) X(history_free) X(history_swap) \
    X(fftfreq) X(rfftfreq) X(fftshift) X(ifftshift) \
    X(solve) X(solve_triangular) X(inv) X(matrix_power) X(det) X(lstsq) X(pinv) X(matrix_rank) \
    X(cholesky) X(svdvals) X(eigvalsh) X(eigvals) X(vector_norm) X(matrix_norm) X(cross) \
    X(linear) X(dropout) X(rotary) X(layer_norm) X(rms_norm) X(group_norm) X(batch_norm) \
    X(log_softmax) X(cross_entropy) X(cross_entropy_rows) X(sample) \
    X(sparse_from_triplets) X(sparse_from_csr) X(sparse_from_dense) X(sparse_matmul) \
    X(sparse_transpose) X(sparse_to_dense) X(sparse_to_device) X(sparse_load) X(sparse_save)

#define CONSTANTS(X) \
    X(ERR_ARG) X(ERR_SHAPE) X(ERR_DTYPE) X(ERR_HANDLE) X(ERR_INDEX) X(ERR_MEMORY) X(ERR_IO) X(ERR_FORMAT) \
    X(ERR_LIMIT) X(ERR_MATRIX) X(BOOL) X(I8) X(I16) X(I32) X(I64) X(U8) X(U16) X(U32) X(U64) X(F16) \
    X(BF16) X(F32) X(F64) X(C64) X(C128) X(COMBINE_SET) X(COMBINE_ADD) X(COMBINE_MIN) X(COMBINE_MAX) \
    X(ASCENDING) X(DESCENDING) X(SIDE_LEFT) X(SIDE_RIGHT) X(STYLE_TEXT) X(STYLE_GRAPHVIZ) \
    X(FORMAT_NPY) X(FORMAT_NPZ) X(FORMAT_SAFETENSORS) X(FORMAT_CSV) X(FORMAT_IDX) X(FORMAT_PNG) \
    X(FORMAT_JPEG) X(LINES_SKIP) X(LINES_KEEP) X(FFT_NORM_BACKWARD) X(FFT_NORM_FORWARD) \
    X(FFT_NORM_ORTHO) X(LOWER) X(UPPER) X(UNIT_LOWER) X(UNIT_UPPER) X(REDUCED) X(COMPLETE) \
    X(NORM_FROBENIUS) X(NORM_NUCLEAR) X(NORM_1) X(NORM_2) X(NORM_INF) X(NORM_MINUS_1) \
    X(NORM_MINUS_2) X(NORM_MINUS_INF) X(PAIR_HALVES) X(PAIR_INTERLEAVED) X(EDGE_CONSTANT) \
    X(EDGE_NEAREST) X(EDGE_REFLECT) X(EDGE_MIRROR) X(EDGE_WRAP) X(OUTPUT_SAME) X(OUTPUT_FULL) \
    X(OUTPUT_VALID) X(INTERPOLATION_LINEAR) X(INTERPOLATION_NEAREST) X(INTERPOLATION_CUBIC) X(MAX_RANK)
/* clang-format on */

#define BIND(name, ...) bind(c, "jw_" #name, +__VA_ARGS__)
#define LIST(list) (list).size(), (list).data()

std::vector<int> as_ints(const Integers &given)
{
    std::vector<int> narrow;
    for (int64_t each : given)
        narrow.push_back(int(std::clamp<int64_t>(each, INT32_MIN, INT32_MAX)));
    return narrow;
}

template <size_t room> void copy_into(int64_t (&places)[room], const Integers &given)
{
    std::copy_n(given.begin(), std::min(room, given.size()), places);
}

/* The results of a function that takes a place for each, after its other arguments. */
template <size_t count, class Function, class... Given>
Arrays several(Function function, Given... given)
{
    std::array<jw_array, count> made = {};
    std::apply([&](auto &...each) { function(given..., &each...); }, made);
    return {made.begin(), made.end()};
}

/* For functions that replace variables, which must not be the handles that Python holds. */
Arrays copies_of(const Arrays &given)
{
    Arrays copies;
    for (jw_array each : given)
        copies.push_back(each.id ? jw_copy(each) : each);
    return copies;
}

std::string explain(jw_style style, const Arrays &arrays)
{
    char *text = nullptr;
    size_t bytes = 0;
    FILE *out = open_memstream(&text, &bytes);
    if (!out)
        throw std::bad_alloc();
    jw_explain_n(out, style, LIST(arrays));
    fclose(out);
    return {std::unique_ptr<char, void (*)(void *)>(text, free).get(), bytes};
}

void bind_runtime(nb::module_ &c)
{
    BIND(version, [] { return std::string(jw_version()); });
    BIND(cpu, [] { return jw_cpu().id; });
    BIND(gpu, [](int index) { return jw_gpu(index).id; });
    BIND(current_device, [] { return jw_current_device().id; });
    BIND(device_of, [](jw_array x) { return jw_device_of(x).id; });
    BIND(device_name, [](jw_device device) { return std::string(jw_device_name(device)); });
    BIND(cuda_stream, [](jw_device device) { return uintptr_t(jw_cuda_stream(device)); });
    BIND(seed, [](uint64_t seed) { return jw_seed(seed).bits; });
    BIND(fold, [](jw_key key, uint64_t n) { return jw_fold(key, n).bits; });
    BIND(history_new, [] { return jw_history_new().id; });
    BIND(eval, [](const Arrays &arrays) { return jw_eval_n(LIST(arrays)); });
    BIND(explain, explain);
    BIND(copies, copies_of);
    BIND(from_host, [](jw_dtype dtype, jw_shape shape, Memory from) {
        return jw_from_host(dtype, shape, from.data, from.bytes);
    });
    BIND(to_host,
         [](jw_array x, Memory to) { return jw_to_host(x, jw_dtype_of(x), to.data, to.bytes); });
    BIND(vjp, [](const Arrays &outputs, const Arrays &cotangents, const Arrays &inputs) {
        Arrays gradients(inputs.size());
        jw_vjp(std::min(outputs.size(), cotangents.size()), outputs.data(), cotangents.data(),
               LIST(inputs), gradients.data());
        return gradients;
    });
}

void bind_lists(nb::module_ &c)
{
    BIND(concat, [](int axis, const Arrays &parts) { return jw_concat_n(axis, LIST(parts)); });
    BIND(stack, [](int axis, const Arrays &parts) { return jw_stack_n(axis, LIST(parts)); });
    BIND(einsum, [](const char *equation, const Arrays &operands) {
        return jw_einsum_n(equation, LIST(operands));
    });
    BIND(take_at, [](jw_array x, int axis, const Arrays &indices) {
        return jw_take_at_n(x, axis, LIST(indices));
    });
    BIND(scatter_at,
         [](jw_array x, int axis, jw_combine how, jw_array values, const Arrays &indices) {
             return jw_scatter_at_n(x, axis, how, values, LIST(indices));
         });
    BIND(tensordot, [](jw_array a, jw_array b, const Integers &a_axes, const Integers &b_axes) {
        return jw_tensordot(a, b, std::min(a_axes.size(), b_axes.size()), as_ints(a_axes).data(),
                            as_ints(b_axes).data());
    });
    BIND(matmul_with, [](jw_array a, jw_array b, jw_dtype dtype, bool allow_tf32) {
        jw_matmul_options options = {sizeof options, dtype, allow_tf32};
        return jw_matmul_with(a, b, &options);
    });
    BIND(unique_all, [](jw_array x) { return several<4>(jw_unique_all, x); });
    BIND(slogdet, [](jw_array x) { return several<2>(jw_slogdet, x); });
    BIND(lu, [](jw_array x) { return several<3>(jw_lu, x); });
    BIND(qr, [](jw_array x, jw_basis basis) { return several<2>(jw_qr, x, basis); });
    BIND(svd, [](jw_array x, jw_basis basis) { return several<3>(jw_svd, x, basis); });
    BIND(eigh, [](jw_array x) { return several<2>(jw_eigh, x); });
    BIND(eig, [](jw_array x) { return several<2>(jw_eig, x); });
}

/* ---- Signals ---- */

jw_fft_options fft_options(const Integers &lengths, jw_fft_norm norm)
{
    jw_fft_options options = {sizeof options, {}, norm};
    copy_into(options.lengths, lengths);
    return options;
}

template <auto function>
jw_array along_one(jw_array x, int axis, const Integers &lengths, jw_fft_norm norm)
{
    jw_fft_options options = fft_options(lengths, norm);
    return function(x, axis, &options);
}

template <auto function>
jw_array along_several(jw_array x, const Integers &axes, const Integers &lengths, jw_fft_norm norm)
{
    jw_fft_options options = fft_options(lengths, norm);
    return function(x, axes.size(), as_ints(axes).data(), &options);
}

template <auto function, class Window>
jw_array filter(jw_array x, Window window, jw_output output, jw_edge edge, double fill)
{
    jw_filter_options options = {sizeof options, output, edge, fill};
    if constexpr (std::is_same_v<Window, Arrays>)
        return function(x, LIST(window), &options);
    else
        return function(x, window, &options);
}

void bind_signals(nb::module_ &c)
{
    BIND(fft, along_one<jw_fft>);
    BIND(ifft, along_one<jw_ifft>);
    BIND(rfft, along_one<jw_rfft>);
    BIND(irfft, along_one<jw_irfft>);
    BIND(hfft, along_one<jw_hfft>);
    BIND(ihfft, along_one<jw_ihfft>);
    BIND(fftn, along_several<jw_fftn>);
    BIND(ifftn, along_several<jw_ifftn>);
    BIND(rfftn, along_several<jw_rfftn>);
    BIND(irfftn, along_several<jw_irfftn>);
    BIND(convolve, filter<jw_convolve, jw_array>);
    BIND(correlate, filter<jw_correlate, jw_array>);
    BIND(convolve_separable, filter<jw_convolve_separable, Arrays>);
    BIND(correlate_separable, filter<jw_correlate_separable, Arrays>);
    BIND(median_filter, filter<jw_median_filter, jw_shape>);
    BIND(minimum_filter, filter<jw_minimum_filter, jw_shape>);
    BIND(maximum_filter, filter<jw_maximum_filter, jw_shape>);
    BIND(interpolate, [](jw_array x, const Arrays &coordinates, jw_interpolation method,
                         jw_edge edge, double fill) {
        jw_interpolate_options options = {sizeof options, method, edge, fill};
        return jw_interpolate(x, LIST(coordinates), &options);
    });
    BIND(resize, [](jw_array x, jw_shape lengths, jw_interpolation method, bool align_corners,
                    bool antialias) {
        jw_resize_options options = {sizeof options, method, align_corners, !antialias};
        return jw_resize(x, lengths, &options);
    });
}

/* ---- Neural networks ---- */

template <class Window>
Window window_of(const Integers &stride, const Integers &padding, const Integers &dilation)
{
    Window window = {sizeof window};
    copy_into(window.stride, stride);
    copy_into(window.padding, padding);
    copy_into(window.dilation, dilation);
    return window;
}

template <auto function, class Window>
jw_array convolve(jw_array x, jw_array filters, const Integers &stride, const Integers &padding,
                  const Integers &dilation, int64_t groups, const Integers &output_padding,
                  bool allow_tf32)
{
    auto window = window_of<Window>(stride, padding, dilation);
    window.groups = groups;
    window.allow_tf32 = allow_tf32;
    copy_into(window.output_padding, output_padding);
    return function(x, filters, &window);
}

template <auto function, class Window, size_t... axes>
jw_array pool(jw_array x, jw_shape size, const Integers &stride, const Integers &padding,
              const Integers &dilation)
{
    auto window = window_of<Window>(stride, padding, dilation);
    return function(x, size.dim[axes]..., &window);
}

/* `state` is the parameters, and then each list of the optimiser's own. */
void bind_optimisers(nb::module_ &c)
{
    BIND(sgd_step, [](const Arrays &state, const Arrays &gradients, double rate, double momentum,
                      double weight_decay, bool nesterov) {
        jw_sgd_options options = {sizeof options, momentum, weight_decay, nesterov};
        Arrays next = copies_of(state);
        size_t n = gradients.size();
        jw_sgd_step(n, next.data(), gradients.data(), next.size() > n ? &next[n] : nullptr, rate,
                    &options);
        return next;
    });
    BIND(adamw_step, [](const Arrays &state, const Arrays &gradients, int64_t step, double rate,
                        double beta1, double beta2, double eps, double weight_decay) {
        jw_adamw_options options = {sizeof options, beta1, beta2, eps, weight_decay};
        Arrays next = copies_of(state);
        size_t n = gradients.size();
        jw_adamw_step(n, next.data(), gradients.data(), next.data() + n, next.data() + 2 * n, step,
                      rate, &options);
        return next;
    });
    BIND(clip_by_global_norm, [](const Arrays &gradients, double limit) {
        Arrays results(gradients.size() + 1);
        results.back() = jw_clip_by_global_norm(LIST(gradients), limit, results.data());
        return results;
    });
}

void bind_layers(nb::module_ &c)
{
    BIND(conv1d, convolve<jw_conv1d, jw_window>);
    BIND(conv2d, convolve<jw_conv2d, jw_window>);
    BIND(conv3d, convolve<jw_conv3d, jw_window3d>);
    BIND(conv_transpose1d, convolve<jw_conv_transpose1d, jw_window>);
    BIND(conv_transpose2d, convolve<jw_conv_transpose2d, jw_window>);
    BIND(conv_transpose3d, convolve<jw_conv_transpose3d, jw_window3d>);
    BIND(max_pool1d, pool<jw_max_pool1d, jw_window, 0>);
    BIND(max_pool2d, pool<jw_max_pool2d, jw_window, 0, 1>);
    BIND(max_pool3d, pool<jw_max_pool3d, jw_window3d, 0, 1, 2>);
    BIND(mean_pool1d, pool<jw_mean_pool1d, jw_window, 0>);
    BIND(mean_pool2d, pool<jw_mean_pool2d, jw_window, 0, 1>);
    BIND(mean_pool3d, pool<jw_mean_pool3d, jw_window3d, 0, 1, 2>);
    BIND(attention, [](jw_array queries, jw_array keys, jw_array values, double scale,
                       jw_array mask, jw_array key_count, bool causal) {
        jw_attention_options options = {sizeof options, scale, mask, key_count, causal};
        return jw_attention(queries, keys, values, &options);
    });
    BIND(batch_norm_training, [](jw_array x, const Arrays &running, jw_array weight, jw_array bias,
                                 double momentum, double eps) {
        Arrays results = copies_of(running);
        jw_array *mean = results.empty() ? nullptr : results.data();
        jw_array y =
            jw_batch_norm_training(x, mean, mean ? mean + 1 : nullptr, weight, bias, momentum, eps);
        results.push_back(y);
        return results;
    });
}

/* ---- Files ---- */

/* `fields` are the options that are numbers, in their order. */
template <class Load> auto load_with(const Integers &fields, const Integers &columns, Load load)
{
    std::vector<int> field = as_ints(fields), chosen = as_ints(columns);
    jw_load_options options = {sizeof options,        jw_format(field.at(0)),
                               jw_dtype(field.at(1)), field.at(2),
                               field.at(3),           field.at(4),
                               field.at(5),           field.at(6),
                               jw_lines(field.at(7)), jw_lines(field.at(8)),
                               jw_dtype(field.at(9)), chosen.data(),
                               chosen.size()};
    return load(&options);
}

void bind_files(nb::module_ &c)
{
    BIND(load, [](const char *path, const Integers &fields, const Integers &columns) {
        return load_with(fields, columns,
                         [&](auto *options) { return jw_load_with(path, options); });
    });
    BIND(names_in, [](const char *path, const Integers &fields) {
        return load_with(fields, {}, [&](auto *options) { return jw_names_in(path, options); });
    });
    BIND(metadata_in, [](const char *path) { return jw_metadata_in(path, nullptr); });
    BIND(load_named, [](const char *path, const Texts &names, const Integers &fields) {
        Arrays arrays(names.size());
        load_with(fields, {}, [&](auto *options) {
            return jw_load_named(path, LIST(names), arrays.data(), options);
        });
        return arrays;
    });
    BIND(save, [](const char *path, jw_array x, jw_format format, int compression, int delimiter,
                  int decimal_mark, int64_t quality) {
        jw_save_options options = {sizeof options, format, compression, delimiter,
                                   decimal_mark,   0,      nullptr,     quality};
        return jw_save_with(path, x, &options);
    });
    BIND(save_named,
         [](const char *path, const Texts &names, const Arrays &arrays, jw_format format,
            int compression, int delimiter, int decimal_mark, Texts metadata) {
             metadata.push_back(nullptr);
             jw_save_options options = {sizeof options,
                                        format,
                                        compression,
                                        delimiter,
                                        decimal_mark,
                                        0,
                                        metadata[0] ? metadata.data() : nullptr};
             return jw_save_named(path, std::min(names.size(), arrays.size()), names.data(),
                                  arrays.data(), &options);
         });
}

} // namespace

void bind_functions(nb::module_ &c)
{
#define AS_IT_IS(name) bind(c, "jw_" #name, jw_##name);
#define AS_CONSTANT(name) c.attr("JW_" #name) = int(JW_##name);
    AS_THEY_ARE(AS_IT_IS)
    CONSTANTS(AS_CONSTANT)
    for (auto part :
         {bind_runtime, bind_lists, bind_signals, bind_optimisers, bind_layers, bind_files})
        part(c);
}

} // namespace jitweld
