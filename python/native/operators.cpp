/* Python's operators and the element-wise functions. These are most of a program's calls, so they
 * take the shortest way to the library. */
#include <jitweld_nn.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "parts.hpp"

namespace jitweld
{

namespace
{

using Unary = jw_array(jw_array);
using Binary = jw_array(jw_array, jw_array);

/* NumPy's bools have a sum and a product. Asking for dtypes first would slow every other. */
Value combine(Binary *function, const Value &left, const Value &right)
{
    try {
        return compute([&] { return function(*left, *right); });
    } catch (const std::exception &) {
        bool are_bools = jw_dtype_of(*left) == JW_BOOL && jw_dtype_of(*right) == JW_BOOL;
        if (!are_bools || (function != jw_add && function != jw_mul))
            throw;
        return combine(function == jw_add ? jw_logical_or : jw_logical_and, left, right);
    }
}

/* Finds the operands' values, before those under a common mask are picked. */
template <size_t N> struct Operands {
    Operands(const std::array<nb::handle, N> &given, bool is_elementwise = true)
        : mask(is_elementwise ? mask_in_common(given.data(), N) : nullptr)
    {
        auto first_array = std::find_if(given.begin(), given.end(), Array::of);
        beside = first_array == given.end() ? nb::handle() : *first_array;
        for (size_t i = 0; i < N; i++) {
            Array *array = mask ? Array::of(given[i]) : nullptr;
            values[i] = array && array->pending_mask() ? array->unpicked()
                                                       : value_or_null(given[i], beside);
        }
    }

    bool are_all_known() const { return std::count(values.begin(), values.end(), nullptr) == 0; }

    template <class Function> Value value_by(Function function) const
    {
        return compute(
            [&] { return std::apply([&](auto &...each) { return function(*each...); }, values); });
    }

    Value value_by(Binary *function) const { return combine(function, values[0], values[1]); }

    template <class Function> nb::object result_of(Function function) const
    {
        return mask ? Array::masking(value_by(function), mask) : Array::holding(value_by(function));
    }

    Value mask;
    nb::handle beside;
    std::array<Value, N> values;
};

/* ---- Operators ---- */

template <Unary function> PyObject *unary(PyObject *operand)
{
    return as_slot([=] { return Operands<1>({operand}).result_of(function); });
}

/* An array with a float, as in `2.0 * x`, which can be a literal and needs no Value. Else null. */
Value with_a_float(Binary function, PyObject *left, PyObject *right)
{
    bool is_first = PyFloat_CheckExact(left);
    PyObject *number = is_first ? left : right;
    Array *array = PyFloat_CheckExact(number) ? Array::of(is_first ? right : left) : nullptr;
    if (!array || array->pending_mask())
        return nullptr;
    Value x = array->value();
    return compute([&, real = PyFloat_AS_DOUBLE(number)] {
        jw_array literal = jw_float_literal(real);
        return is_first ? function(literal, *x) : function(*x, literal);
    });
}

nb::object apply(Binary function, PyObject *left, PyObject *right)
{
    if (Value result = with_a_float(function, left, right))
        return Array::holding(std::move(result));
    Operands<2> both({left, right}, function != jw_matmul);
    return both.are_all_known() ? both.result_of(function) : nb::not_implemented();
}

template <Binary function> PyObject *binary(PyObject *left, PyObject *right)
{
    return as_slot([=] { return apply(function, left, right); });
}

bool is_integer(nb::handle operand)
{
    return !Array::of(operand) && PyIndex_Check(operand.ptr()) && !PySequence_Check(operand.ptr());
}

nb::object infinity_like(nb::handle integer)
{
    return nb::float_(nb::borrow(integer) < nb::object(nb::int_(0)) ? -HUGE_VAL : HUGE_VAL);
}

/* An integer that the other's dtype cannot hold lies beyond all of its values. */
template <class Comparison>
nb::object compare_by(Comparison attempt, nb::handle left, nb::handle right)
{
    try {
        return attempt(left, right);
    } catch (const nb::python_error &error) {
        if (!error.matches(PyExc_OverflowError) || (!is_integer(left) && !is_integer(right)))
            throw;
        return is_integer(right) ? attempt(left, infinity_like(right))
                                 : attempt(infinity_like(left), right);
    }
}

PyObject *compare(PyObject *left, PyObject *right, int relation)
{
    static Binary *const by_relation[] = {jw_lt, jw_le, jw_eq, jw_ne, jw_gt, jw_ge};
    auto attempt = [=](nb::handle a, nb::handle b) {
        return apply(by_relation[relation], a.ptr(), b.ptr());
    };
    return as_slot([=] { return compare_by(attempt, left, right); });
}

/* ---- Operators in place ---- */

unsigned rank_of_kind(jw_dtype dtype)
{
    static const unsigned kinds[] = {JW_KIND_BOOL, JW_KIND_UNSIGNED, JW_KIND_SIGNED, JW_KIND_FLOAT};
    unsigned rank = 0;
    while (rank < std::size(kinds) && !jw_isdtype(dtype, kinds[rank]))
        rank++;
    return rank;
}

/* As in NumPy, a result may be narrowed within its kind. */
Value fit_into(const Value &target, const Value &result)
{
    jw_dtype wanted = jw_dtype_of(*target), found = jw_dtype_of(*result);
    if (!have_one_shape(*target, *result) || rank_of_kind(found) > rank_of_kind(wanted))
        call_package("jitweld._errors", "refuse_in_place", Array::holding(target),
                     Array::holding(result));
    return found == wanted ? result : compute([&] { return jw_cast(*result, wanted); });
}

bool apply_under_mask(Binary function, PyObject *target, PyObject *operand)
{
    if (!Array::of(target)->pending_mask())
        return false;
    Operands<2> both({target, operand}, function != jw_matmul);
    const Value &old = both.values[0];
    return both.mask &&
           Array::of(target)->update_unpicked(old, fit_into(old, both.value_by(function)));
}

PyObject *apply_in_place(Binary function, PyObject *target, PyObject *operand)
{
    return as_slot([=]() -> nb::object {
        if (apply_under_mask(function, target, operand))
            return nb::borrow(target);
        Value other = value_or_null(operand, target);
        if (!other || Array::of(target)->is_scalar())
            return nb::not_implemented();
        Array::of(target)->update(
            [&](const Value &old) { return fit_into(old, combine(function, old, other)); });
        return nb::borrow(target);
    });
}

template <Binary function> PyObject *in_place(PyObject *target, PyObject *operand)
{
    return apply_in_place(function, target, operand);
}

template <PyObject *power(PyObject *, PyObject *)>
PyObject *without_modulus(PyObject *base, PyObject *exponent, PyObject *modulus)
{
    return modulus == Py_None ? power(base, exponent) : nb::not_implemented().release().ptr();
}

/* ---- Functions ---- */

/* Numbers alone would give a weak scalar, so the first of them becomes an array. */
template <class Function, size_t N>
nb::object invoke_elementwise(Function function, const std::array<nb::handle, N> &objects)
{
    Operands<N> all(objects);
    for (size_t i = 0; i < N; i++)
        all.values[i] = all.values[i] ? all.values[i] : value_of(objects[i]); /* which raises */
    if (!all.beside.is_valid())
        all.values[0] = value_of(call_package("jitweld._creation", "asarray", objects[0]));
    return all.result_of(function);
}

template <class> constexpr auto operand_name = "ArrayLike";

template <class... Parameters>
void elementwise(nb::module_ &c, const char *name, jw_array (*function)(Parameters...))
{
    Invoker invoker = [](Erased erased, Arguments given) {
        std::array<nb::handle, sizeof...(Parameters)> objects;
        for (size_t i = 0; i < objects.size(); i++)
            objects[i] = given[i];
        return invoke_elementwise(reinterpret_cast<decltype(function)>(erased), objects);
    };
    define(c, name, {"Array", operand_name<Parameters>...}, invoker,
           reinterpret_cast<Erased>(function));
}

void comparison(nb::module_ &c, const char *name, Binary *function)
{
    Invoker invoker = [](Erased erased, Arguments given) {
        auto attempt = [=](nb::handle left, nb::handle right) {
            return invoke_elementwise(reinterpret_cast<Binary *>(erased), std::array{left, right});
        };
        return compare_by(attempt, given[0], given[1]);
    };
    define(c, name, {"Array", "ArrayLike", "ArrayLike"}, invoker,
           reinterpret_cast<Erased>(function));
}

} // namespace

void add_operators(Slots &slots)
{
#define BOTH_FORMS(name, function) \
    slot(Py_nb_##name, binary<function>), slot(Py_nb_inplace_##name, in_place<function>)
    slots.insert(slots.end(),
                 {slot(Py_nb_negative, unary<jw_neg>), slot(Py_nb_positive, unary<jw_positive>),
                  slot(Py_nb_absolute, unary<jw_abs>), slot(Py_nb_invert, unary<jw_bitwise_invert>),
                  BOTH_FORMS(add, jw_add), BOTH_FORMS(subtract, jw_sub),
                  BOTH_FORMS(multiply, jw_mul), BOTH_FORMS(true_divide, jw_div),
                  BOTH_FORMS(floor_divide, jw_floor_div), BOTH_FORMS(remainder, jw_remainder),
                  BOTH_FORMS(matrix_multiply, jw_matmul), BOTH_FORMS(and, jw_bitwise_and),
                  BOTH_FORMS(or, jw_bitwise_or), BOTH_FORMS(xor, jw_bitwise_xor),
                  BOTH_FORMS(lshift, jw_shift_left), BOTH_FORMS(rshift, jw_shift_right),
                  slot(Py_nb_power, without_modulus<binary<jw_pow>>),
                  slot(Py_nb_inplace_power, without_modulus<in_place<jw_pow>>),
                  slot(Py_tp_richcompare, compare)});
#undef BOTH_FORMS
}

/* clang-format off */
#define ELEMENTWISE(X) \
    X(neg) X(positive) X(abs) X(sign) X(square) X(floor) X(ceil) X(trunc) X(round) X(conj) \
    X(angle) X(complex) X(add) X(sub) X(mul) X(floor_div) X(remainder) X(pow) X(fma) X(reciprocal) \
    X(sqrt) X(rsqrt) X(exp) X(expm1) X(log) X(log1p) X(log2) X(log10) X(sin) X(cos) X(tan) X(asin) \
    X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(erf) X(erfc) X(lgamma) \
    X(sigmoid) X(div) X(atan2) X(hypot) X(logaddexp) X(copysign) X(nextafter) X(maximum) \
    X(minimum) X(isnan) X(isinf) X(isfinite) X(signbit) \
    X(logical_not) X(logical_and) X(logical_or) X(logical_xor) X(bitwise_invert) X(bitwise_and) \
    X(bitwise_or) X(bitwise_xor) X(shift_left) X(shift_right) X(where) X(relu) X(gelu) \
    X(gelu_tanh) X(silu)
#define COMPARISONS(X) X(eq) X(ne) X(lt) X(le) X(gt) X(ge)
/* clang-format on */

void bind_elementwise(nb::module_ &c)
{
#define AS_ELEMENTWISE(name) elementwise(c, "jw_" #name, jw_##name);
    ELEMENTWISE(AS_ELEMENTWISE)
#undef AS_ELEMENTWISE
#define AS_COMPARISON(name) comparison(c, "jw_" #name, jw_##name);
    COMPARISONS(AS_COMPARISON)
#undef AS_COMPARISON
}

} // namespace jitweld
