/* Walks over nested lists, tuples and dicts, of which a training step takes several. None is an
 * empty tree, and anything else is a leaf. */
#include "parts.hpp"

namespace jitweld
{

namespace
{

bool is_dict(nb::handle tree) { return PyDict_Check(tree.ptr()); }
bool is_sequence(nb::handle tree) { return PyList_Check(tree.ptr()) || PyTuple_Check(tree.ptr()); }

/* While one exists, a walk is one level deeper. A tree that holds itself raises RecursionError. */
struct Descent {
    Descent()
    {
        if (Py_EnterRecursiveCall(" in a tree of arrays"))
            throw nb::python_error();
    }
    ~Descent() { Py_LeaveRecursiveCall(); }
    Descent(const Descent &) = delete;
    Descent &operator=(const Descent &) = delete;
};

bool is_like(nb::handle model, nb::handle tree)
{
    if (is_sequence(model))
        return is_sequence(tree) && nb::len(tree) == nb::len(model);
    return is_dict(tree) && tree.attr("keys")().equal(model.attr("keys")());
}

void collect(nb::handle model, nb::handle tree, nb::list &leaves)
{
    if (!is_dict(model) && !is_sequence(model)) {
        if (!model.is_none())
            leaves.append(tree);
        return;
    }
    if (!tree.is(model) && !is_like(model, tree))
        call_package("jitweld._trees", "refuse_unlike", model, tree);
    Descent descent;
    if (is_dict(model))
        for (nb::handle key : model)
            collect(nb::object(model[key]), nb::object(tree[key]), leaves);
    else
        for (size_t i = 0; i < nb::len(model); i++)
            collect(nb::object(model[i]), nb::object(tree[i]), leaves);
}

nb::list leaves_like(nb::handle model, nb::handle tree)
{
    nb::list leaves;
    collect(model, tree, leaves);
    return leaves;
}

nb::object sequence_like(nb::handle model, const nb::list &items)
{
    if (PyList_CheckExact(model.ptr()))
        return items;
    if (PyTuple_CheckExact(model.ptr()))
        return nb::tuple(items);
    return call_python(nb::getattr(model, "_make", model.type()), nb::make_tuple(items));
}

nb::object refilled(nb::handle model, const nb::tuple &leaves, size_t &taken)
{
    if (!is_dict(model) && !is_sequence(model))
        return model.is_none() ? nb::none() : nb::object(nb::handle(leaves)[taken++]);
    Descent descent;
    if (is_dict(model)) {
        nb::dict made;
        for (nb::handle key : model)
            made[key] = refilled(nb::object(model[key]), leaves, taken);
        return std::move(made);
    }
    nb::list items;
    for (nb::handle branch : model)
        items.append(refilled(branch, leaves, taken));
    return sequence_like(model, items);
}

nb::object with_leaves(nb::handle model, nb::handle leaves)
{
    size_t taken = 0;
    return refilled(model, nb::tuple(leaves), taken);
}

} // namespace

nb::object first_array_in(nb::handle tree)
{
    if (!is_dict(tree) && !is_sequence(tree))
        return Array::of(tree) ? nb::borrow(tree) : nb::none();
    Descent descent;
    for (nb::handle branch : tree) {
        nb::object found = first_array_in(is_dict(tree) ? nb::object(tree[branch]) : branch);
        if (!found.is_none())
            return found;
    }
    return nb::none();
}

void bind_trees(nb::module_ &native)
{
    native.def("leaves_like", leaves_like, nb::arg().none(), nb::arg().none())
        .def("with_leaves", with_leaves, nb::arg().none(), nb::arg())
        .def("first_array_in", first_array_in, nb::arg().none());
}

} // namespace jitweld
