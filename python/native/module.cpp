/* The extension's entry, and what the type of arrays has besides its operators. _array.py adds the
 * methods that are written in Python. */
#include "parts.hpp"

namespace jitweld
{

namespace
{

nb::tuple shape_of(Array &self)
{
    jw_shape shape = jw_shape_of(*self.value());
    nb::list lengths;
    for (int64_t axis = 0; axis < shape.rank; axis++)
        lengths.append(shape.dim[axis]);
    return nb::tuple(lengths);
}

nb::object bounds_of(Array &self)
{
    auto bounds = self.value()->bounds;
    return bounds ? nb::object(nb::make_tuple(bounds->first, bounds->second)) : nb::none();
}

void update(Array &self, const nb::callable &change)
{
    self.update([&](const Value &old) {
        return value_of(call_python(change, nb::make_tuple(Array::holding(old))));
    });
}

void bind_array(nb::module_ &native)
{
    Slots slots;
    add_operators(slots);
    add_subscripts(slots);
    slots.push_back({});
    Array::type =
        nb::class_<Array>(native, "Array", nb::type_slots(slots.data()),
                          nb::is_weak_referenceable(), nb::pooled())
            .def_prop_ro("shape", shape_of, "The length of each axis.")
            .def_prop_ro(
                "ndim", [](Array &self) { return jw_rank(*self.value()); }, "The number of axes.")
            .def_prop_ro(
                "size", [](Array &self) { return jw_size(*self.value()); },
                "The number of elements.")
            .def_prop_ro("T", transposed, "A view with the axes in the reverse order.")
            .def_prop_ro("_code", [](Array &self) { return int(jw_dtype_of(*self.value())); })
            .def_prop_ro("_bounds", bounds_of)
            .def("_note_bounds",
                 [](Array &self, int64_t least, int64_t most) {
                     self.value()->bounds = {least, most};
                 })
            .def_prop_ro("_is_foreign", &Array::is_foreign)
            .def_prop_ro("_root_size", [](Array &self) { return jw_size(*self.root().value()); })
            .def_rw("_is_container", &Array::is_container)
            .def_rw("_is_element", &Array::is_element)
            .def("_snapshot", [](Array &self) { return Array::holding(self.value()); })
            .def("_update", update)
            .def("_assign", [](Array &self, Array &from) {
                self.update([value = from.value()](const Value &) { return value; });
            });
}

} // namespace

} // namespace jitweld

NB_MODULE(_native, native)
{
    /* Arrays in a program's globals may outlive the module, and that is no leak. */
    nb::set_leak_warnings(false);
    native.attr("CUDA_VERSION") = JITWELD_CUDA_VERSION;
    jitweld::bind_array(native);
    jitweld::bind_views(native);
    jitweld::bind_masks(native);
    jitweld::bind_callbacks(native);
    jitweld::bind_trees(native);
    jitweld::bind_dlpack(native);
    native.def("add_the_library_to", [](nb::module_ c) {
        jitweld::bind_elementwise(c);
        jitweld::bind_functions(c);
    });
}
