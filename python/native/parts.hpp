/* The parts of the extension. `native` is jitweld._native, which has the type of arrays. `c` is
 * jitweld._c, which has the library's functions and constants by their own names. */
#pragma once

#include <vector>

#include "binder.hpp"

namespace jitweld
{

using Slots = std::vector<PyType_Slot>;

template <class Function> PyType_Slot slot(int number, Function *function)
{
    return {number, reinterpret_cast<void *>(function)};
}

void add_operators(Slots &slots);
void add_subscripts(Slots &slots);

nb::object transposed(nb::handle x);
nb::object first_array_in(nb::handle tree); /* or None */

/* The mask that some of the operands have pending, if the others are scalars. Else null. */
Value mask_in_common(const nb::handle *operands, size_t count);

/* Does `array[key] = given` if that is the mask which `given` has pending. */
bool put_back_by_mask(nb::handle array, nb::handle key, nb::handle given);

void bind_elementwise(nb::module_ &c);
void bind_functions(nb::module_ &c);
void bind_views(nb::module_ &native);
void bind_masks(nb::module_ &native);
void bind_callbacks(nb::module_ &native);
void bind_trees(nb::module_ &native);
void bind_dlpack(nb::module_ &native);

} // namespace jitweld
