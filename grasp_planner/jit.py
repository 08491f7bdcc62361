"""How every kernel is compiled, and cached on disk.

numba watches only a kernel's own file, though it also compiles in the kernels that it calls and the constants
that it reads. So each kernel's name, which names its cache, carries a fingerprint of those as well.
"""

import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

import numba
from numba.experimental import structref
from numba.extending import intrinsic, register_jitable

Function = Callable[..., Any]
T = TypeVar("T")

# These flags let sums be reordered and fused, but keep NaN and infinity, on which the checks rely.
_FAST_MATH: dict[str, Any] = {"fastmath": {"contract", "reassoc", "nsz", "arcp"}, "error_model": "numpy"}
_fingerprints: dict[str, str] = {}  # of each module that has a kernel


def kernel(function: Function) -> Function:
    """Brief work. It keeps the interpreter's lock, which a control loop would have to wait to get back."""
    return _compiled(function)


def typed_kernel(signature: str) -> Callable[[Function], Function]:
    """A `kernel` that is compiled once, however its arrays are laid out."""
    return lambda function: _compiled(function, signature, error_model="numpy")


def batch_kernel(function: Function) -> Function:
    """Long work. It frees the interpreter's lock, so that other threads run meanwhile."""
    return _compiled(function, nogil=True, **_FAST_MATH)


def inlined(function: Function) -> Function:
    """A few lines, copied into each kernel that calls them."""
    _fingerprint(function)
    return numba.njit(inline="always")(function)


def step(function: Function) -> Function:
    """Called from kernels only. It may not allocate, so that passing it arrays counts no references."""
    _fingerprint(function)
    return register_jitable(_nrt=False, no_cfunc_wrapper=True, **_FAST_MATH)(function)


def small_step(function: Function) -> Function:
    """A `step` over a few numbers, for which a call or a vectorised loop would cost more than the work."""
    _fingerprint(function)
    options = {**_FAST_MATH, "fastmath": _FAST_MATH["fastmath"] - {"reassoc"}}
    return register_jitable(_nrt=False, no_cfunc_wrapper=True, forceinline=True, **options)(function)


class Pinned(structref.StructRefProxy, Generic[T]):
    """A named tuple that reaches a kernel as one pointer. Passed bare, each array is unpacked at every call.

    Python reads it as `value` and a kernel through `borrow`, and they share its arrays.
    Only a `pinning` function can make one.
    """

    value: T
    _type: Any
    _pin: Callable[[T], "Pinned[T]"]
    _numba_type_: Any = None  # read at each call; the base class's property is slower

    def bind(self, compiled: Any) -> Function:
        """Compile a kernel that takes this and then only floats. The result skips numba's dispatch."""
        floats = [numba.float64] * (compiled.py_func.__code__.co_argcount - 1)
        return functools.partial(compiled.compile((self._numba_type_, *floats)), self)

    def __reduce__(self) -> tuple[Function, tuple[T]]:
        return self._pin, (self.value,)


@structref.register
class _PinnedType(numba.types.StructRef):
    pass


structref.define_proxy(Pinned, _PinnedType, ["value"])


@intrinsic
def _borrow(typing_context: Any, pinned: Any) -> Any:
    def unowned(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, numba.types.Array):
            array = context.make_array(kind)(context, builder, value)
            array.meminfo = array.meminfo.type(None)
            return array._getvalue()
        parts: Any = kind if isinstance(kind, numba.types.BaseTuple) else ()
        for index, part in enumerate(parts):
            value = builder.insert_value(
                value, unowned(context, builder, part, builder.extract_value(value, index)), index
            )
        return value

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = structref._Utils(context, builder, pinned).get_data_struct(arguments[0]).value
        return unowned(context, builder, signature.return_type, value)

    return pinned.field_dict["value"](pinned), generate


borrow: Callable[[Pinned[T]], T] = _borrow  # type: ignore[assignment]
"""In a kernel: the value, with no reference to its arrays counted. So the kernel must not return them."""


def pinning(function: Callable[[T], Pinned[T]]) -> Callable[[T], Pinned[T]]:
    """For a function that returns `Pinned(its argument)`. Each type has its own, so as to be cached apart."""

    @functools.wraps(function)
    def pin(value: T) -> Pinned[T]:
        pinned: Pinned[T] = compiled(value)
        pinned.value, pinned._pin, pinned._numba_type_ = value, pin, pinned._type
        return pinned

    compiled = kernel(function)
    return pin


def _compiled(function: Function, signature: str | None = None, **options: Any) -> Function:
    function.__qualname__ += "_" + _fingerprint(function)
    options["no_cfunc_wrapper"] = True
    try:
        return numba.njit(signature, cache=True, **options)(function)
    except RuntimeError:  # no folder to cache in is writable
        return numba.njit(signature, **options)(function)


def _fingerprint(function: Function) -> str:
    """Of this file, the function's own, the numbers that it imports, and the kernels that it imports."""
    name = function.__module__
    if name not in _fingerprints:
        parts = [Path(__file__).read_text("utf-8"), Path(inspect.getfile(function)).read_text("utf-8")]
        for value in vars(sys.modules[name]).values():
            if isinstance(value, int | float):
                parts.append(repr(value))
            elif inspect.ismodule(value):
                parts.append(_fingerprints.get(value.__name__, ""))
            elif callable(value):
                parts.append(_fingerprints.get(getattr(value, "__module__", ""), ""))
        _fingerprints[name] = hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]
    return _fingerprints[name]
