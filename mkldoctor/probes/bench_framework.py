"""The frameworks as contestants for `bench.py`. Each method is named after an operation, and returns a call of it."""

import ctypes
import sys
from functools import partial


class FrameworkBackend(object):
    def __init__(self, module):
        self.module = module

    @property
    def version(self):
        return str(getattr(self.module, "__version__", ""))

    def library(self):
        """One that can be asked how many threads it uses, if verbose mode would not say."""

    def prepare(self, operation, a, b, batch, m, k, n):
        leading = (batch,) if operation == "batched" else ()
        a, b = self.tensor(a, leading + (m, k)), self.tensor(b, leading + (n, k))  # noqa: RUF005
        return getattr(self, operation)(a, b), self.read

    def idle_call(self):
        """None: the smallest product stands in for it."""

    def tensor(self, data, shape):
        import numpy

        return self.from_numpy(numpy.frombuffer(data, "float32").reshape(shape).copy())

    def read(self, tensor):
        return tensor.numpy().tobytes()

    def batched(self, a, b):
        return self.matmul(a, b)


class NumPy(FrameworkBackend):
    def library(self):
        cores = [module for name, module in list(sys.modules.items()) if name.endswith("._multiarray_umath") and module]
        return next((ctypes.CDLL(core.__file__) for core in cores if core.__file__.endswith(".so")), None)

    def from_numpy(self, array):
        return array

    def read(self, array):
        return array.tobytes()

    def matmul(self, a, b):
        return partial(self.module.matmul, a, b.swapaxes(-1, -2))


class MXNet(FrameworkBackend):
    def library(self):
        return self.module.base._LIB

    def from_numpy(self, array):
        return self.module.nd.array(array, ctx=self.module.cpu())

    def read(self, tensor):
        return tensor.asnumpy().tobytes()

    def matmul(self, a, b):
        return partial(self.finish, self.module.nd.dot, a, b, transpose_b=True)

    def batched(self, a, b):
        return partial(self.finish, self.module.nd.batch_dot, a, b, transpose_b=True)

    def fully_connected(self, a, b):
        return partial(self.finish, self.module.nd.FullyConnected, a, b, no_bias=True, num_hidden=b.shape[0])

    def finish(self, operator, *operands, **options):
        """An operator returns as soon as it is queued."""
        result = operator(*operands, **options)
        result.wait_to_read()
        return result


class Paddle(FrameworkBackend):
    def __init__(self, module):
        if not hasattr(module, "to_tensor"):
            raise NotImplementedError("releases before 2.0 cannot be timed")
        module.set_device("cpu")
        self.module = module

    def from_numpy(self, array):
        return self.module.to_tensor(array)

    def matmul(self, a, b):
        return partial(self.module.matmul, a, b, transpose_y=True)

    def fully_connected(self, a, b):
        return partial(self.module.nn.functional.linear, a, self.module.to_tensor(b.numpy().T.copy()))


class PyTorch(FrameworkBackend):
    """Without NumPy, which it does not require."""

    def library(self):
        return ctypes.CDLL(self.module._C.__file__)

    def tensor(self, data, shape):
        tensor = self.module.empty(shape, dtype=self.module.float32)
        ctypes.memmove(tensor.data_ptr(), data, len(data))
        return tensor

    def read(self, tensor):
        tensor = tensor.contiguous()
        return ctypes.string_at(tensor.data_ptr(), 4 * tensor.numel())

    def matmul(self, a, b):
        return partial(self.module.mm, a, b.t())

    def batched(self, a, b):
        return partial(self.module.bmm, a, b.transpose(1, 2))

    def fully_connected(self, a, b):
        return partial(self.module.nn.functional.linear, a, b)


class TensorFlow(FrameworkBackend):
    def __init__(self, module):
        if not hasattr(module, "function") or not module.executing_eagerly():
            raise NotImplementedError("releases before 2.0 cannot be timed")
        self.module = module

    def from_numpy(self, array):
        return self.module.constant(array)

    def matmul(self, a, b):
        return partial(self.module.matmul, a, b, transpose_b=True)

    def fully_connected(self, a, b):
        """What a Dense layer without a bias does. Keras itself may not be installed."""
        return partial(self.module.matmul, a, self.module.Variable(self.module.transpose(b)))


FRAMEWORKS = {"numpy": NumPy, "mxnet": MXNet, "paddle": Paddle, "torch": PyTorch, "tensorflow": TensorFlow}


def enter(name):
    return FRAMEWORKS[name](__import__(name))
