"""The words of MKL, oneDNN, the OpenMP runtimes and the frameworks, once their libraries are loaded."""

from __future__ import annotations

import re
from re import Match

from mkldoctor.logs.message import Message
from mkldoctor.logs.patterns import FILE, PatternTable, ReaderState
from mkldoctor.logs.run_messages import (
    Argument,
    ArgumentsRefused,
    BackendMissing,
    ForkedWithOpenMp,
    GpuFailure,
    IllegalInstruction,
    MklServiceMissing,
    Notice,
    OpenMpAssertion,
    PrimitiveRefused,
    RuntimesListed,
    SecondOpenMp,
    SharedMemoryRefused,
    SlowPathSign,
    ThreadingLayerRefused,
    ThreadsRefused,
    TransformRefused,
)

patterns = PatternTable()
_BACKEND = r"(?:Intel )?(MKL-?DNN|MKL_DNN|MKLML|MKL|oneDNN|DNNL|LAPACK|BLAS|OpenMP)\b"
_PROJECTS = {"PyTorch": r"ATen|[Tt]orch", "PaddlePaddle": "Paddle", "MXNet": "(?i)mxnet", "CTranslate2": "GEMM backend"}


def _means(fact: Message, cues: str, pattern: str) -> None:
    patterns.reads(cues, pattern)(lambda match, state: fact)


@patterns.reads(
    "already initialized", rf"Initializing (lib{FILE}), but found (?:({FILE})|unknown library) already init"
)
def _second_runtime(match: Match[str], state: ReaderState) -> Message:
    return SecondOpenMp((match[1], match[2] or "another copy"), aborted=True)


_means(
    SecondOpenMp((), aborted=True), "omp: error #15|copies of the openmp", r"OMP: Error #15\b|copies of the OpenMP r"
)
_means(SecondOpenMp(("libiomp5", "libomp"), aborted=False), "found intel openmp", r"Found Intel OpenMP .{0,20}and LLVM")


@patterns.reads("mkl_threading_layer=intel is", rf"MKL_THREADING_LAYER=INTEL is incompatible(?: with ({FILE}))?")
def _threading_layer(match: Match[str], state: ReaderState) -> Message:
    return ThreadingLayerRefused((match[1] or "libgomp").rstrip("."))


_means(ThreadingLayerRefused("libgomp"), "mkl_threading_layer=gnu", r"MUST set .MKL_THREADING_LAYER=GNU")
_means(ForkedWithOpenMp("refusal"), "already using gnu openmp", r"fork\(\) called from a process already using GNU")
_means(ForkedWithOpenMp("refusal"), "forking a process", r"Forking a process while a parallel region is active")
# Idle workers wait in gomp_barrier_wait_end all day; only the team's barrier holds up the thread that started them.
_means(ForkedWithOpenMp("backtrace"), "gomp_team_", r"\bgomp_team_(?:barrier_wait_end|start|end)\b")
_means(ForkedWithOpenMp("backtrace"), "/libgomp", r"^#[0-3] .{0,200} from \S{0,500}/libgomp")
_means(SharedMemoryRefused(), "open shm|size of shm", r"Can't (?:open|set size of) SHM")


@patterns.reads("assertion failure at", r"Assertion failure at ((?:z_Linux|kmp)_\w{1,40}\.c(?:pp)?)")
def _assertion(match: Match[str], state: ReaderState) -> Message:
    return OpenMpAssertion(match[1])


@patterns.reads("pthread_create", r"(OpenBLAS) blas_thread_init: pthread_create(.{0,100})")
@patterns.reads("thread creation failed", r"(?i)(libgomp): Thread creation failed(.{0,100})")
@patterns.reads("omp: error #34", r"(OMP): Error #34\b()")
def _threads_refused(match: Match[str], state: ReaderState) -> Message:
    return ThreadsRefused(match[1].replace("OMP", "the OpenMP runtime"), forbidden="not permitted" in match[2])


@patterns.reads("was incorrect on entry", r"Parameter +(?P<at>\d{1,4}) +was incorrect on entry to +(?P<to>\w{1,40})")
@patterns.reads("had an illegal value", r"On entry to +(?P<to>\w{1,40}),? +parameter (?:number)? *(?P<at>\d{1,4}) had")
@patterns.reads("was incorrect", r"Parameter (?P<at>\d{1,4}) to routine (?P<to>\w{1,40}) +was incorrect")
def _argument_refused(match: Match[str], state: ReaderState) -> Message:
    return ArgumentsRefused((Argument(match["to"], int(match["at"])),))


_means(TransformRefused(), "dfti error", r"DFTI ERROR: (?:Inconsistent|Invalid) configuration")
_means(
    IllegalInstruction(),
    "illegal instruction|sigill|illegal hardware|invalid opcode|code 132|code: 132|signal 4|isa level|illegal operand",
    r"(?<!an )[Ii]llegal (?:hardware )?[Ii]nstruction|\bSIGILL\b|trap invalid opcode|exit(?:ed with)? code:? 132\b"
    r"|by signal 4\b|CPU ISA level is lower|cause 'illegal operand",
)
_means(
    IllegalInstruction("SSE4.2", by_mkl=True), "minimum requirements", r"meet the minimum requirements for use of the I"
)


@patterns.reads("was compiled to use", r"was compiled to use ([\w.]{1,20}) instructions, but")
@patterns.reads("was built using", r"was built using ([\w.]{1,20}) instructions, which")
@patterns.reads("does not support x86", r"CPU does not support (x86-64-v\d)")
@patterns.reads(
    "and the processor support",
    r"and the processor support Intel\(R\) (?:\w{1,12}, ){0,40}(?:\w{1,12} and )?(\w{1,20})",
)
@patterns.reads("baseline optimizations", r"NumPy was built with baseline optimizations()")
def _instructions_lacking(match: Match[str], state: ReaderState) -> Message:
    return IllegalInstruction(match[1] or None)


@patterns.reads(
    "could not create a",
    r"could not create an? (?:([a-z ]{1,40}?) )?(primitive descriptor|descriptor)(?: iterator)?"
    r"(?: for (?:an?|the) ([\w ]{1,50}?) (?:prim|forw|back))?",
)
def _no_descriptor(match: Match[str], state: ReaderState) -> Message:
    return PrimitiveRefused("descriptor", match[3] or (match[1] if match[1] != "memory" else None))


_means(PrimitiveRefused("create"), "could not create a primitive", r"could not create a primitive(?! desc)")
_means(PrimitiveRefused("execute"), "could not execute a primitive", r"could not execute a primitive")
_means(PrimitiveRefused("descriptor"), "path needs the cpu", r"(?:bf16|fp16) path needs the cpu support")


@patterns.reads("compiled with|built with", rf"(?i)(?:not|n't) (?:been )?(?:compiled|built) with {_BACKEND}")
@patterns.reads("compiled without|built without", rf"(?i)(?:compiled|built) without {_BACKEND}")
@patterns.reads(
    "compile with|compiling pytorch", rf"(?i)(?:please (?:re-?)?compile|requires compiling PyTorch) with {_BACKEND}"
)
@patterns.reads(
    "is disabled|not enabled|not available|in compil",
    rf"(?i)(?<![\w-]){_BACKEND} "
    r"(?:build is disabled|(?:support )?is not (?:enabled|available)|library not found in compil)",
)
@patterns.reads("gemm backend", r"No \w{0,8}(GEMM) backend")
@patterns.reads("\u2716 mkldnn|\u2716 onednn", "\u2716 (MKLDNN|ONEDNN)")
def _backend_missing(match: Match[str], state: ReaderState) -> Message | None:
    if "skip" in match.string.lower():  # a test suite's reason
        return None
    project = next((name for name, sign in _PROJECTS.items() if re.search(sign, match.string)), None)
    return BackendMissing("any matrix library" if match[1] == "GEMM" else match[1], project)


_means(SlowPathSign("generic kernels"), "_def_|libmkl_def", r"\bmkl_[a-z]{1,10}_def_\w|\d ?%.{0,200}libmkl_def\.so")
_means(SlowPathSign("generic kernels"), "mkl_serv_intel_cpu", r"mkl_serv_intel_cpu_true")
_means(SlowPathSign("generic kernels"), "architecture processors", r"architecture Intel\(R\) Architecture processors")
_means(SlowPathSign("cpu type forced"), "mkl_debug_cpu_type", r"MKL_DEBUG_CPU_TYPE\W{1,6}\d")
_means(SlowPathSign("mkl not chosen"), "use intel mkl", r"Use Intel MKL: false")
_means(
    GpuFailure(),
    "cublas_status|cudnn_status|cuda error|cuda out of",
    r"CU(?:BLAS|DNN)_STATUS_(?!SUCCESS)|CUDA error: |CUDA out of memory",
)

_means(
    MklServiceMissing(), "mkl-service|module named", r"mkl-service (?:package )?failed to import|module named '?mkl'?$"
)
_means(RuntimesListed(("R", "libmkl_rt")), "blas:|lapack:", r"^(?:BLAS|LAPACK|BLAS/LAPACK): +\S{1,500}/libmkl_rt")


@patterns.reads("libgomp.so.1 =>|libiomp5.so =>", r"\b(lib(?:gomp|iomp5))\.so[.\d]{0,8} => /")
def _listed_by_ldd(match: Match[str], state: ReaderState) -> Message:
    return RuntimesListed((match[1],))


_means(Notice("onednn on"), "custom operations are on", r"oneDNN custom operations are on")
_means(Notice("cpu features"), "binary is optimized", r"TensorFlow binary is optimized (?:with|to use)")
_means(Notice("cpu features"), "not compiled to use|wasn't compiled to", r"(?:was not|wasn't) compiled to use")
_means(Notice("fallback"), "falling back to the default eigen", r"oneDNN supports \w{1,20} only on")
_means(Notice("fallback"), "failed, switching to", r"mkldnn_\w{1,20} failed, switching to")
_means(Notice("openmp info"), "omp: info #", r"OMP: Info #\d")
_means(Notice("nnpack"), "initialize nnpack", r"Could not initialize NNPACK")
_means(Notice("old cpu"), "mkl warning", r"MKL WARNING: Support of Intel")
_means(Notice("one thread"), "setting omp_num_threads", r"Setting OMP_NUM_THREADS environment variable for each")
