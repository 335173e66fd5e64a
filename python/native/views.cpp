/* The views that functions give, as opposed to subscripts. */
#include "parts.hpp"

namespace jitweld
{

namespace
{

Layout as_if_dense(const Layout &, const jw_shape &own) { return Layout::dense(own); }
Layout as_reshaped(const Layout &whole, const jw_shape &own)
{
    return whole.reshaped(own).value_or(Layout::dense(own));
}

template <class Read, class Write, class Lay> struct ViewBy : View {
    ViewBy(Read reading, Write writing, Lay laying)
        : reader(std::move(reading)), writer(std::move(writing)), layer(std::move(laying))
    {
    }
    Layout within(const Layout &whole, const jw_shape &own) const override
    {
        return layer(whole, own);
    }
    jw_array read(jw_array whole) const override { return reader(whole); }
    jw_array written(jw_array whole, jw_array part) const override { return writer(whole, part); }
    Read reader;
    Write writer;
    Lay layer;
};

template <class Read, class Write, class Lay = decltype(&as_if_dense)>
nb::object view_by(nb::handle x, Read read, Write write, Lay lay_out = as_if_dense)
{
    auto how = std::make_shared<ViewBy<Read, Write, Lay>>(read, write, lay_out);
    how->parent = Array::of(x) ? nb::borrow(x) : call_package("jitweld._creation", "asarray", x);
    return Array::viewing(std::move(how));
}

template <class Read, class Lay>
nb::object read_only_view(nb::handle x, const char *reason, Read read, Lay lay_out)
{
    nb::object made = view_by(
        x, read, [](jw_array, jw_array) { return jw_array{}; }, lay_out);
    Array::of(made)->why_read_only = reason;
    return made;
}

nb::object reshape(nb::handle x, nb::handle lengths)
{
    jw_shape shape = Parameter<jw_shape>(lengths).value;
    return view_by(
        x, [=](jw_array whole) { return jw_reshape(whole, shape); },
        [](jw_array whole, jw_array part) { return jw_reshape(part, jw_shape_of(whole)); },
        as_reshaped);
}

/* A view where NumPy's reshape gives one, or its ravel, which also wants no gaps. Else a copy. */
nb::object reshape_as_numpy(nb::handle x, nb::handle lengths, bool wants_no_gaps)
{
    Array *source = Array::of(x);
    if (!source || !source->may_have_gaps())
        return reshape(x, lengths);
    Layout before = source->layout();
    nb::object made = reshape(x, lengths);
    Value value = Array::of(made)->value();
    std::optional<Layout> after = before.reshaped(jw_shape_of(*value));
    bool is_view = after && (!wants_no_gaps || after->stride[0] == 1);
    return is_view || jw_size(*value) <= 1 ? made : Array::holding(value);
}

/* Each of a view's functions has a copy, which a vector would allocate. */
struct Order {
    int at[JW_MAX_RANK];
    size_t count;
};

nb::object permuted(nb::handle x, const Order &axes)
{
    return view_by(
        x, [=](jw_array whole) { return jw_permute_n(whole, axes.count, axes.at); },
        [=](jw_array, jw_array part) {
            int back[JW_MAX_RANK], rank = int(axes.count);
            for (int i = 0; i < rank; i++)
                back[(axes.at[i] + rank) % rank] = i;
            return jw_permute_n(part, axes.count, back);
        },
        [=](const Layout &whole, const jw_shape &own) {
            Layout turned;
            for (int64_t i = 0; i < own.rank; i++)
                turned.add_axis(own.dim[i], whole.stride[(axes.at[i] + own.rank) % own.rank]);
            return turned;
        });
}

nb::object permute(nb::handle x, nb::handle order)
{
    Order axes = {};
    for (nb::handle axis : order) {
        if (axes.count == JW_MAX_RANK)
            throw nb::value_error("permute: an array has at most 8 axes");
        axes.at[axes.count++] = Parameter<int>(axis).value;
    }
    return permuted(x, axes);
}

Layout as_parts(const Layout &whole, const jw_shape &)
{
    Layout parts = whole;
    for (int64_t &stride : parts.stride)
        stride *= 2;
    return parts;
}

nb::object real(nb::handle x)
{
    return view_by(
        x, jw_real,
        [](jw_array whole, jw_array part) { return jw_complex(part, Handle(jw_imag(whole))); },
        as_parts);
}

nb::object imag(nb::handle x)
{
    return view_by(
        x, jw_imag,
        [](jw_array whole, jw_array part) { return jw_complex(Handle(jw_real(whole)), part); },
        as_parts);
}

/* The indices have no axes, so they name one slice, as integers would. */
nb::object at(nb::handle x, int axis, nb::handle given)
{
    Parameter<Arrays> indices(given);
    return view_by(
        x,
        [=](jw_array whole) {
            return jw_take_at_n(whole, axis, indices.value.size(), indices.value.data());
        },
        [=](jw_array whole, jw_array part) {
            return jw_scatter_at_n(whole, axis, JW_COMBINE_SET, part, indices.value.size(),
                                   indices.value.data());
        });
}

Layout as_broadcast(const Layout &whole, const jw_shape &own)
{
    Layout spread = {own};
    for (int64_t from = 0, to = own.rank - whole.shape.rank; to < own.rank; from++, to++)
        spread.stride[to] = whole.shape.dim[from] == 1 ? 0 : whole.stride[from];
    return spread;
}

Layout as_diagonal(const Layout &whole, const jw_shape &own)
{
    Layout slanted = whole;
    slanted.shape = own;
    slanted.stride[own.rank - 1] += whole.stride[own.rank];
    return slanted;
}

nb::object broadcast(nb::handle x, nb::handle lengths)
{
    jw_shape shape = Parameter<jw_shape>(lengths).value;
    return read_only_view(
        x, "a broadcast is read-only; copy it first",
        [=](jw_array whole) { return jw_broadcast(whole, shape); }, as_broadcast);
}

nb::object diagonal(nb::handle x, nb::handle offset)
{
    int64_t k = Parameter<int64_t>(offset).value;
    return read_only_view(
        x, "a diagonal is read-only; write x[i, i], with an array i",
        [=](jw_array whole) { return jw_diagonal(whole, k); }, as_diagonal);
}

/* An einsum that sums nothing, which in NumPy is a view. The library multiplies no bools. */
nb::object rearrange(nb::handle x, const nb::bytes &subscripts)
{
    auto read = [text = std::string(subscripts.c_str())](jw_array whole) {
        if (jw_dtype_of(whole) != JW_BOOL)
            return jw_einsum_n(text.c_str(), 1, &whole);
        Handle bytes(jw_cast(whole, JW_U8));
        jw_array operand = bytes;
        return jw_cast(Handle(jw_einsum_n(text.c_str(), 1, &operand)), JW_BOOL);
    };
    return read_only_view(x, "einsum's view of an array is read-only; copy it first", read,
                          as_if_dense);
}

} // namespace

nb::object transposed(nb::handle x)
{
    Order axes = {{}, size_t(jw_rank(*Array::of(x)->value()))};
    for (size_t i = 0; i < axes.count; i++)
        axes.at[i] = int(axes.count - 1 - i);
    return permuted(x, axes);
}

void bind_views(nb::module_ &native)
{
    native.def("reshape", reshape).def("permute", permute).def("real", real).def("imag", imag);
    native.def("broadcast", broadcast).def("diagonal", diagonal).def("at", at);
    native.def("reshape_as_numpy", reshape_as_numpy).def("rearrange", rearrange);
}

} // namespace jitweld
