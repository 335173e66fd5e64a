#include "binder.hpp"

#include <deque>

#include "parts.hpp"

namespace jitweld
{

namespace
{

nb::object checked(PyObject *made)
{
    if (!made)
        throw nb::python_error();
    return nb::steal(made);
}

/* `given` is the argument itself, or one of its items. */
Value value_unless_none(nb::handle given, const Argument &within)
{
    if (given.is_none())
        return Value(jw_array{});
    if (Value known = known_value(given))
        return known;
    return value_of(given, within.first_array());
}

/* An array, ours or NumPy's, is one length if it has no axes. */
bool is_one_length(nb::handle given)
{
    if (PyLong_Check(given.ptr()) || PyTuple_Check(given.ptr()))
        return PyLong_Check(given.ptr());
    nb::object rank = nb::getattr(given, "ndim", nb::none());
    return rank.is_none() ? !PySequence_Check(given.ptr()) : nb::cast<int>(rank) == 0;
}

} // namespace

nb::handle Argument::first_array() const
{
    if (found.is_valid())
        return found;
    found = nb::none();
    for (size_t i = 0; i < call_size && found.is_none(); i++)
        found = first_array_in(call[i]);
    return found;
}

int64_t integer_from(nb::handle given, int64_t least, int64_t most)
{
    int64_t number;
    if (nb::try_cast(checked(PyNumber_Index(given.ptr())), number) && least <= number &&
        number <= most)
        return number;
    PyErr_Format(PyExc_OverflowError, "%R is too large", given.ptr());
    throw nb::python_error();
}

/* ---- Parameters ---- */

Parameter<bool>::Parameter(nb::handle given) : value(nb::bool_(given)) {}
Parameter<int64_t>::Parameter(nb::handle given) : value(integer_from(given, INT64_MIN, INT64_MAX))
{
}
Parameter<uint64_t>::Parameter(nb::handle given) : value(nb::cast<uint64_t>(given)) {}
Parameter<jw_key>::Parameter(nb::handle given) : value{nb::cast<uint64_t>(given)} {}
Parameter<jw_device>::Parameter(nb::handle given) : value{nb::cast<uint64_t>(given)} {}
Parameter<jw_history>::Parameter(nb::handle given) : value{nb::cast<uint64_t>(given)} {}

Parameter<double>::Parameter(nb::handle given) : value(PyFloat_AsDouble(given.ptr()))
{
    if (value == -1 && PyErr_Occurred())
        throw nb::python_error();
}

/* Python refuses a null byte inside the text, which C would take for its end. */
Parameter<const char *>::Parameter(nb::handle given) : value()
{
    if (!given.is_none() &&
        PyBytes_AsStringAndSize(given.ptr(), const_cast<char **>(&value), nullptr) != 0)
        throw nb::python_error();
}

Parameter<Integers>::Parameter(nb::handle given)
{
    for (nb::handle each : given)
        value.push_back(Parameter<int64_t>(each).value);
}

Parameter<Texts>::Parameter(nb::handle given)
{
    for (nb::handle each : given)
        value.push_back(Parameter<const char *>(each).value);
}

Parameter<jw_shape>::Parameter(nb::handle given) : value()
{
    if (is_one_length(given)) {
        value = {1, {Parameter<int64_t>(given).value}};
        return;
    }
    Integers lengths = Parameter<Integers>(given).value;
    value = jw_dims_n(lengths.size(), lengths.data());
}

/* The second of the pair says whether the axes are kept. None, for all of them, cannot be. */
Parameter<jw_axes>::Parameter(nb::handle given) : value(jw_all_axes())
{
    nb::object named = given[0];
    if (named.is_none())
        return;
    auto along = Parameter<bool>(given[1]).value ? jw_along_keep_n : jw_along_n;
    if (!PyTuple_Check(named.ptr()) && !PyList_Check(named.ptr())) {
        int axis = Parameter<int>(named).value;
        value = along(1, &axis);
        return;
    }
    std::vector<int> axes;
    for (nb::handle axis : named)
        axes.push_back(Parameter<int>(axis).value);
    value = along(axes.size(), axes.data());
}

Parameter<jw_array>::Parameter(const Argument &given)
    : held(value_unless_none(given, given)), value(*held)
{
}

Parameter<Arrays>::Parameter(const Argument &given)
{
    for (nb::handle each : given)
        value.push_back(*held.emplace_back(value_unless_none(each, given)));
}

Parameter<jw_sparse>::Parameter(nb::handle given)
    : parts(given[2]), value{nb::cast<int64_t>(given[0]), nb::cast<int64_t>(given[1]),
                             parts.value.at(0),           parts.value.at(1),
                             parts.value.at(2),           parts.value.at(3)}
{
}

Parameter<Memory>::Parameter(nb::handle given) : value()
{
    held.reset(new Py_buffer(), [](Py_buffer *buffer) {
        PyBuffer_Release(buffer);
        delete buffer;
    });
    if (PyObject_GetBuffer(given.ptr(), held.get(), PyBUF_SIMPLE) != 0)
        throw nb::python_error();
    value = {held->buf, static_cast<size_t>(held->len)};
}

/* ---- Results ---- */

Result<Arrays>::Result(const Arrays &made)
{
    for (jw_array each : made)
        values.push_back(adopt(each));
}

nb::object Result<Arrays>::convert()
{
    nb::list all;
    for (Value &each : values)
        all.append(Array::holding(std::move(each)));
    return nb::tuple(all);
}

Result<jw_sparse>::Result(const jw_sparse &made)
    : rows(made.rows), columns(made.columns),
      parts({made.values, made.column_indices, made.row_indices, made.row_offsets})
{
}

nb::object Result<char **>::convert() const
{
    nb::list all;
    for (char **each = list.get(); *each; each++)
        all.append(nb::bytes(*each));
    return std::move(all);
}

/* ---- Functions ---- */

namespace
{

/* nanobind's own dispatch would take as long as building an op does. */
struct Function {
    Invoker invoker;
    Erased erased;
    Py_ssize_t arity;
    std::string signature; /* which is its doc, and its line in _c.pyi */
    PyMethodDef method;
};

PyObject *dispatch(PyObject *capsule, Arguments given, Py_ssize_t count)
{
    const auto *self = static_cast<Function *>(PyCapsule_GetPointer(capsule, nullptr));
    if (count != self->arity)
        return PyErr_Format(PyExc_TypeError, "expected %s", self->signature.c_str());
    return as_slot([=] { return self->invoker(self->erased, given); });
}

} // namespace

void define(nb::module_ &home, const char *name, std::initializer_list<const char *> types,
            Invoker invoker, Erased function)
{
    static std::deque<Function> all;
    Function &made =
        all.emplace_back(Function{invoker, function, Py_ssize_t(types.size()) - 1, name});
    made.signature += "(";
    for (Py_ssize_t i = 0; i < made.arity; i++)
        made.signature += char('a' + i) + std::string(": ") + types.begin()[i + 1] + ", ";
    made.signature += std::string(made.arity ? "/" : "") + ") -> " + *types.begin();
    made.method = {name, PyCFunction(Erased(dispatch)), METH_FASTCALL, made.signature.c_str()};
    home.attr(name) = checked(PyCFunction_New(&made.method, nb::capsule(&made).ptr()));
}

} // namespace jitweld
