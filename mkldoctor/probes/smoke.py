"""Compute something small in one framework, on the CPU. Arguments: DESCRIPTOR MODULE ROUNDS

ROUNDS is JSON: for each round, the inputs as nested lists. The network is a convolution, ReLU and a dense layer; its
loss is the sum of the squared outputs. Events are written as they happen, one JSON list a line.
"""
# ruff: noqa: RUF005

import json
import os
import sys
import traceback


def report(*event):
    os.write(int(sys.argv[1]), (json.dumps(event) + "\n").encode())


def in_numpy(numpy, images, filters, bias, dense):
    dense = numpy.array(dense, "float32")
    return [numpy.dot(dense, dense[::-1].T.copy()), numpy.dot(dense.astype("float64"), dense[::-1].T)]


def in_torch(torch, *inputs):
    images, filters, bias, dense = (torch.tensor(values, requires_grad=True) for values in inputs)
    layers = torch.nn.functional
    outputs = layers.linear(layers.relu(layers.conv2d(images, filters, bias)).flatten(1), dense)
    (outputs * outputs).sum().backward()
    return [outputs, filters.grad, dense.grad]


def in_mxnet(mxnet, *inputs):
    nd = mxnet.nd
    images, filters, bias, dense = (nd.array(values) for values in inputs)
    for parameter in (filters, bias, dense):
        parameter.attach_grad()
    with mxnet.autograd.record():
        maps = nd.Convolution(images, filters, bias, kernel=filters.shape[2:], num_filter=len(filters))
        outputs = nd.FullyConnected(nd.Activation(maps, "relu"), dense, num_hidden=len(dense), no_bias=True)
        loss = (outputs * outputs).sum()
    loss.backward()
    return [tensor.asnumpy() for tensor in (outputs, filters.grad, dense.grad)]


def in_tensorflow(tf, *inputs):
    @tf.function  # oneDNN comes in when a graph is optimised
    def network(images, filters, bias, dense):
        with tf.GradientTape() as tape:
            tape.watch([filters, dense])
            maps = tf.nn.conv2d(tf.transpose(images, [0, 2, 3, 1]), tf.transpose(filters, [2, 3, 1, 0]), 1, "VALID")
            maps = tf.transpose(tf.nn.relu(tf.nn.bias_add(maps, bias)), [0, 3, 1, 2])
            outputs = tf.matmul(tf.reshape(maps, [images.shape[0], -1]), dense, transpose_b=True)
            loss = tf.reduce_sum(outputs * outputs)
        return [outputs] + tape.gradient(loss, [filters, dense])

    with tf.device("/CPU:0"):
        results = network(*map(tf.constant, inputs))
    if tf.executing_eagerly():
        return [result.numpy() for result in results]
    return tf.compat.v1.Session().run(results)


def in_paddle(paddle, *inputs):
    import numpy

    paddle.enable_static()  # eager mode ignores the oneDNN flag
    names = ("images", "filters", "bias", "dense")
    feed = {name: numpy.array(inputs[at], "float32") for at, name in enumerate(names)}
    program, layers = paddle.static.Program(), paddle.nn.functional
    with paddle.static.program_guard(program, paddle.static.Program()):
        images, filters, bias, dense = (paddle.static.data(name, feed[name].shape) for name in names)
        filters.stop_gradient = dense.stop_gradient = False
        maps = layers.relu(layers.conv2d(images, filters, bias))
        outputs = paddle.matmul(paddle.flatten(maps, 1), dense, transpose_y=True)
        gradients = paddle.static.gradients([paddle.sum(outputs * outputs)], [filters, dense])
    return paddle.static.Executor(paddle.CPUPlace()).run(program, feed=feed, fetch_list=[outputs] + gradients)


def main(name, rounds):
    sys.path[:] = filter(None, sys.path)  # the installed framework, not a checkout in this folder
    module = __import__(name)
    report("imported")
    for inputs in rounds:
        results = globals()["in_" + name](module, *inputs)
        report("computed", [result.reshape(-1).tolist() for result in results])


status = 0
try:
    main(sys.argv[2], json.loads(sys.argv[3]))
except BaseException:
    traceback.print_exc()
    status = 1
with open("/proc/self/maps", "rb") as maps:
    report("mapped", maps.read().decode("latin-1"))
sys.exit(status)
