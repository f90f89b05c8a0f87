"""numba's compiler, less the work that kernels do not need.

Left alone, numba makes each inner function callable from Python, optimises it and generates its
machine code, once for each constant that it is called with, and then again inside every caller.
Here an inner function stops at LLVM's unoptimised code, and only a kernel that Python calls is
optimised, once and as a whole.
"""

import gc
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from llvmlite import binding as llvm
from numba.core import compiler, errors, ir, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.ir_utils import build_definitions
from numba.core.registry import cpu_target
from numba.core.ssa import reconstruct_ssa
from numba.core.typed_passes import (
    NativeLowering,
    NoPythonBackend,
    NopythonTypeInference,
    PreLowerStripPhis,
)
from numba.core.untyped_passes import FixupArgs, ReconstructSSA, TranslateByteCode
from numba.extending import intrinsic

OPTIONS = {
    "nopython": True,
    "nogil": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


class KernelCompiler(compiler.CompilerBase):
    """The passes that loops over numbers and arrays need, and no others."""

    def compile_extra(self, func: Callable[..., Any]) -> Any:
        with _remembering_signatures(), _without_garbage_collection():
            return _with_room_for_frames(super().compile_extra, func)

    def define_pipelines(self) -> list[PassManager]:
        state = self.state
        library = _InnerLibrary if state.flags.no_compile else _OuterLibrary
        state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        # It asks LLVM for the size of every variable, which only a debugger would use.
        state.targetctx.get_abi_sizeof = cache(state.targetctx.get_abi_sizeof)
        passes = PassManager("kernel")
        for each in _PASSES:
            passes.add_pass(each)
        passes.finalize()
        return [passes]


def inner_function(function: Callable[..., Any]) -> types.Type:
    """The numba type through which one kernel calls another."""

    # numba types an intrinsic once for each set of argument types, whatever their constant values.
    def compile_for(typing_context: Any, *arguments: types.Type) -> tuple[Any, Callable[..., Any]]:
        flags = cpu_target.options.parse_as_flags(compiler.Flags(), OPTIONS)
        flags.no_compile = flags.no_cpython_wrapper = True
        compiled = KernelCompiler(
            typing_context, cpu_target.target_context, None, arguments, None, flags, {}
        ).compile_extra(function)

        def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            context.add_linking_libs([compiled.library])
            return context.call_internal(builder, compiled.fndesc, signature, values)

        return compiled.signature, call

    first = inspect.signature(compile_for).parameters["typing_context"]
    signature = inspect.Signature([first, *inspect.signature(function).parameters.values()])
    vars(compile_for)["__signature__"], compile_for.__name__ = signature, function.__name__
    return intrinsic_type(compile_for)


def intrinsic_type(definition: Callable[..., Any]) -> types.Type:
    """The numba type of a function that gives a signature and a generator of LLVM code."""
    callee = intrinsic(definition)
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(callee)


@register_pass(mutates_CFG=False, analysis_only=False)
class _FoldOrd(FunctionPass):
    """Turns `ord("a")` into 97, which spares compiling numba's strings."""

    _name = "fold_ord"

    def __init__(self) -> None:  # numba declares it abstract
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            constants: dict[str, ir.Assign] = {}
            for statement in list(block.find_insts(ir.Assign)):
                value = statement.value
                if isinstance(value, ir.Global | ir.Const):
                    constants[statement.target.name] = statement
                elif isinstance(value, ir.Expr) and value.op == "call" and len(value.args) == 1:
                    callee, letter = map(constants.get, (value.func.name, value.args[0].name))
                    if callee and letter and callee.value.value is ord:
                        statement.value = ir.Const(ord(letter.value.value), statement.loc)
                        callee.value = letter.value = statement.value
        return True


# numba's own forms of the next two passes also work out when each variable dies, to free it then.
@register_pass(mutates_CFG=False, analysis_only=False)
class _ToSingleAssignments(ReconstructSSA):
    _name = "to_single_assignments"

    def run_pass(self, state: Any) -> bool:
        state.func_ir = reconstruct_ssa(state.func_ir)
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


@register_pass(mutates_CFG=False, analysis_only=False)
class _FromSingleAssignments(PreLowerStripPhis):
    _name = "from_single_assignments"

    def run_pass(self, state: Any) -> bool:
        state.func_ir = self._strip_phi_nodes(state.func_ir)
        return True


_PASSES = (
    TranslateByteCode,
    FixupArgs,
    _FoldOrd,
    _ToSingleAssignments,
    NopythonTypeInference,
    _FromSingleAssignments,
    NativeLowering,
    NoPythonBackend,
)


class _OuterLibrary(JITCodeLibrary):
    """The LLVM code of a kernel that Python calls, with that of its inner functions."""

    def _optimize_functions(self, ll_module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        # Once LLVM knows every caller of a function, it can drop what they do not use.
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization, tuning.slp_vectorization = True, False
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class _InnerLibrary(_OuterLibrary):
    """LLVM code that is only ever linked into another library."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


_find_signature = types.BaseFunction.get_call_type
_signatures: dict[tuple[Any, ...], tuple[Any, Any]] = {}


def _remembered_signature(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
    plain = tuple(map(types.unliteral, arguments))
    if keywords:
        return _find_signature(function, context, arguments, keywords)
    if (function, plain) not in _signatures:
        try:
            signature = _find_signature(function, context, plain, {})
        except errors.TypingError:  # It may need a constant's value, as indexing a tuple does.
            return _find_signature(function, context, arguments, {})
        _signatures[function, plain] = signature, function.get_impl_key(signature)
    signature, implementation = _signatures[function, plain]
    function._impl_keys[signature.args] = implementation
    return signature


@contextmanager
def _remembering_signatures() -> Iterator[None]:
    """numba tries dozens of overloads at each `+` or `[]`, several times over, for one answer.

    Its compiler lock is held here, so nobody else's functions see the replacement.
    """
    patched: Any = types.BaseFunction
    before, patched.get_call_type = patched.get_call_type, _remembered_signature
    try:
        yield
    finally:
        patched.get_call_type = before


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The compiler keeps most of the objects that it makes, so searching them is wasted time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _with_room_for_frames(function: Callable[[Any], Any], argument: Any) -> Any:
    """Call a function whose calls nest deeply. This saves a tenth of the time of compiling.

    CPython keeps frames in 16 KB chunks, and asks the system for a new one each time that a call
    crosses the end of the last. A frame of over 512 KB gets a chunk of 1 MB, with room to spare.
    """
    return function(argument)


_with_room_for_frames.__code__ = _with_room_for_frames.__code__.replace(co_stacksize=66_000)
