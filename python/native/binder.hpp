/* Makes a Python function from a C one, by the types of its parameters and of its result. */
#pragma once

#include <jitweld_sparse.h>

#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "array.hpp"

namespace jitweld
{

using Arrays = std::vector<jw_array>;
using Integers = std::vector<int64_t>;
using Texts = std::vector<const char *>;
using Arguments = PyObject *const *;

struct Memory {
    void *data;
    size_t bytes;
};

/* An argument that knows the others of its call. If it has to be uploaded, it goes to the device of
 * the first array among them. */
class Argument : public nb::handle
{
  public:
    explicit Argument(nb::handle alone) : nb::handle(alone) {}
    Argument(Arguments all, size_t count, size_t place)
        : nb::handle(all[place]), call(all), call_size(count)
    {
    }

    /* Or None. It is sought only once, though each item of a long list may ask. */
    nb::handle first_array() const;

  private:
    Arguments call = nullptr;
    size_t call_size = 0;
    mutable nb::object found;
};

int64_t integer_from(nb::handle given, int64_t least, int64_t most);

/* ---- Parameters. Each holds what its C value points to, and has its type's name in Python. ----
 */

template <class T, class = void> struct Parameter;

template <class T>
struct Parameter<T, std::enable_if_t<std::is_enum_v<T> || std::is_same_v<T, int>>> {
    static constexpr auto name = "int";
    explicit Parameter(nb::handle given) : value(T(integer_from(given, INT32_MIN, INT32_MAX))) {}
    T value;
};

#define PLAIN_PARAMETER(Type, python_name)        \
    template <> struct Parameter<Type> {          \
        static constexpr auto name = python_name; \
        explicit Parameter(nb::handle given);     \
        Type value;                               \
    }
PLAIN_PARAMETER(bool, "bool");
PLAIN_PARAMETER(int64_t, "int");
PLAIN_PARAMETER(uint64_t, "int");
PLAIN_PARAMETER(double, "float");
PLAIN_PARAMETER(const char *, "bytes | None");
PLAIN_PARAMETER(Integers, "Sequence[int]");
PLAIN_PARAMETER(Texts, "list[bytes]");
PLAIN_PARAMETER(jw_shape, "Sequence[int]");
PLAIN_PARAMETER(jw_axes, "tuple[Axes, bool]");
PLAIN_PARAMETER(jw_key, "int");
PLAIN_PARAMETER(jw_device, "int");
PLAIN_PARAMETER(jw_history, "int");
#undef PLAIN_PARAMETER

template <> struct Parameter<jw_array> {
    static constexpr auto name = "ArrayLike | None";
    explicit Parameter(const Argument &given);
    Value held;
    jw_array value;
};

template <> struct Parameter<Arrays> {
    static constexpr auto name = "Sequence[ArrayLike | None]";
    explicit Parameter(const Argument &given);
    explicit Parameter(nb::handle given) : Parameter(Argument(given)) {}
    std::vector<Value> held;
    Arrays value;
};

template <> struct Parameter<jw_sparse> {
    static constexpr auto name = "SparseParts";
    explicit Parameter(nb::handle given);
    Parameter<Arrays> parts;
    jw_sparse value;
};

template <> struct Parameter<Memory> {
    static constexpr auto name = "NDArray[Any]";
    explicit Parameter(nb::handle given);
    std::shared_ptr<Py_buffer> held;
    Memory value;
};

/* ---- Results. Each is made in the stay, perhaps without the GIL, and converted after it. ---- */

template <class T> struct Result {
    static constexpr auto name = std::is_same_v<T, bool> ? "bool" : "int";
    nb::object convert() const { return nb::cast(+value); }
    T value;
};

template <> inline nb::object Result<bool>::convert() const { return nb::bool_(value); }

template <> struct Result<jw_status> {
    static constexpr auto name = "None";
    static nb::object convert() { return nb::none(); }
    jw_status value;
};

template <> struct Result<std::string> {
    static constexpr auto name = "bytes";
    nb::object convert() const { return nb::bytes(value.data(), value.size()); }
    std::string value;
};

template <> struct Result<jw_array> {
    static constexpr auto name = "Array";
    explicit Result(jw_array made) : value(adopt(made)) {}
    nb::object convert() { return Array::holding(std::move(value)); }
    Value value;
};

template <> struct Result<Arrays> {
    static constexpr auto name = "tuple[Array, ...]";
    explicit Result(const Arrays &made);
    nb::object convert();
    std::vector<Value> values;
};

template <> struct Result<jw_sparse> {
    static constexpr auto name = "SparseParts";
    explicit Result(const jw_sparse &made);
    nb::object convert() { return nb::make_tuple(rows, columns, parts.convert()); }
    int64_t rows, columns;
    Result<Arrays> parts;
};

/* A list from jw_names_in. */
template <> struct Result<char **> {
    static constexpr auto name = "list[bytes]";
    explicit Result(char **made) : list(made, free) {}
    nb::object convert() const;
    std::shared_ptr<char *> list;
};

/* ---- Functions ---- */

using Erased = void (*)();
using Invoker = nb::object (*)(Erased function, Arguments given);

/* The first of the types is the result's. */
void define(nb::module_ &home, const char *name, std::initializer_list<const char *> types,
            Invoker invoker, Erased function);

template <class Made, class... Taken, size_t... places>
nb::object invoke(Made (*function)(Taken...), [[maybe_unused]] Arguments given,
                  std::index_sequence<places...>)
{
    std::tuple<Parameter<std::decay_t<Taken>>...> taken{
        Parameter<std::decay_t<Taken>>(Argument(given, sizeof...(Taken), places))...};
    return in_stay([&] { return function(std::get<places>(taken).value...); },
                   [](Made made) { return Result<Made>{std::move(made)}; })
        .convert();
}

template <class Made, class... Taken>
void bind(nb::module_ &home, const char *name, Made (*function)(Taken...))
{
    Invoker invoker = [](Erased erased, Arguments given) {
        return invoke(reinterpret_cast<decltype(function)>(erased), given,
                      std::index_sequence_for<Taken...>());
    };
    define(home, name, {Result<Made>::name, Parameter<std::decay_t<Taken>>::name...}, invoker,
           reinterpret_cast<Erased>(function));
}

} // namespace jitweld
