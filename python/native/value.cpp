#include "value.hpp"

#include "array.hpp"

namespace jitweld
{

Handle::~Handle()
{
    Stay stay(Stay::STEADY);
    jw_release(array);
}

namespace
{

template <class Work> Value weak_scalar(Work work)
{
    return in_stay(work, [](jw_array made) { return Value(made); });
}

Value weak_float(double number)
{
    if (number == -1 && PyErr_Occurred())
        throw nb::python_error();
    return weak_scalar([=] { return jw_float(number); });
}

/* One that no integer dtype holds can still meet floats. */
Value weak_integer(nb::handle given, nb::handle beside)
{
    int overflow;
    uint64_t large;
    int64_t small = PyLong_AsLongLongAndOverflow(given.ptr(), &overflow);
    if (!overflow)
        return weak_scalar([=] { return jw_int(small); });
    if (nb::try_cast(given, large))
        return weak_scalar([=] { return jw_uint(large); });
    Array *other = beside.is_valid() ? Array::of(beside) : nullptr;
    if (other && !jw_isdtype(jw_dtype_of(*other->value()), JW_KIND_FLOAT | JW_KIND_COMPLEX)) {
        PyErr_Format(PyExc_OverflowError, "%R does not fit any integer dtype", given.ptr());
        throw nb::python_error();
    }
    return weak_float(PyLong_AsDouble(given.ptr()));
}

} // namespace

Value known_value(nb::handle given, nb::handle beside)
{
    PyObject *object = given.ptr();
    if (Array *array = Array::of(given))
        return array->value();
    if (PyFloat_Check(object))
        return weak_float(PyFloat_AsDouble(object));
    if (PyBool_Check(object))
        return weak_scalar([=] { return jw_bool(object == Py_True); });
    if (PyLong_Check(object))
        return weak_integer(given, beside);
    if (!PyComplex_Check(object))
        return nullptr;
    double re = PyComplex_RealAsDouble(object), im = PyComplex_ImagAsDouble(object);
    return weak_scalar([=] { return jw_copy(jw_complex_literal(re, im)); });
}

Value value_or_null(nb::handle given, nb::handle beside)
{
    if (Value known = known_value(given, beside))
        return known;
    return known_value(call_package("jitweld._creation", "as_operand", given,
                                    beside.is_valid() ? beside : nb::handle(Py_None)),
                       beside);
}

Value value_of(nb::handle given, nb::handle beside)
{
    Value value = value_or_null(given, beside);
    if (!value)
        nb::raise_type_error("expected an array or a number, not %s", nb::inst_name(given).c_str());
    return value;
}

} // namespace jitweld
