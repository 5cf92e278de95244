"""PyTorch's graphs and tensors as a loop's work. tests/e2e/test_python.py runs this."""
import time
import unittest

import numpy
import torch

import tactus
from tactus import (BufferDescription, LoopDescription, Role, Technique, UserMemory,
                    WorkDescription)


def captured(function, keep_graph=True):
    function()
    graph = torch.cuda.CUDAGraph(keep_graph=keep_graph)
    with torch.cuda.graph(graph):
        result = function()
    return graph, result


def on_device(name, role, tensor):
    return BufferDescription(name, role, memory=UserMemory(device=tensor))


def prepare(buffers, work, **changes):
    return tactus.prepare(
        LoopDescription(buffers=buffers, work=work, devices=["cuda:0"], **changes))


class Work(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(1)
        torch.set_grad_enabled(False)

    def test_a_recurrent_policy_advances_only_in_steps(self):
        cell = torch.nn.GRUCell(8, 16).cuda()
        x, hidden = torch.zeros(1, 8, device="cuda"), torch.zeros(1, 16, device="cuda")
        graph, y = captured(lambda: hidden.copy_(cell(x, hidden)).sum(1))
        ports = [on_device("x", Role.input, x), on_device("y", Role.output, y)]
        ways = [(ports, WorkDescription(graph=graph)),
                (ports, WorkDescription(graph=graph, reset=lambda step: hidden.zero_())),
                ([*ports, on_device("hidden", Role.state, hidden)],
                 WorkDescription(graph=graph, has_own_state=False))]
        inputs = torch.randn(6, 1, 8)
        expected = torch.zeros_like(hidden)
        for one in inputs:
            expected = cell(one.cuda(), expected)
        for buffers, work in ways:
            hidden.zero_()
            loop = prepare(buffers, work, period=0.001, technique=Technique.ahead)
            with loop.start() as running:
                for one in inputs:
                    loop.input("x")[:] = one.numpy()
                    self.assertTrue(running.step_at(time.monotonic()).ok())
                    # Long enough for the gate to time out.
                    time.sleep(0.03)
            self.assertTrue(torch.equal(hidden, expected))
            self.assertEqual(loop.output("y").tolist(), expected.sum(1).tolist())

    def test_a_graph_over_device_tensors_whose_late_steps_would_be_held(self):
        x = torch.zeros(4, device="cuda")
        graph, y = captured(lambda: 2 * x + 1)
        loop = prepare([on_device("x", Role.input, x), on_device("y", Role.output, y)],
                       WorkDescription(graph=graph, has_own_state=False), deadline=20,
                       on_miss=tactus.MissPolicy.hold)
        with loop.start() as running:
            for step in range(20):
                loop.input("x")[:] = step
                result = running.step()
                self.assertEqual((result.ok(), result.age), (True, 0))
                self.assertEqual(loop.output("y").tolist(), [2 * step + 1] * 4)

    def test_a_graph_of_convolutions_in_half_that_copies_pinned_tensors(self):
        net = torch.nn.Sequential(torch.nn.Conv2d(3, 16, 3), torch.nn.BatchNorm2d(16),
                                  torch.nn.ReLU(), torch.nn.AdaptiveAvgPool2d(1))
        net = net.cuda().half().eval()
        image = torch.zeros(1, 3, 224, 224, dtype=torch.half).pin_memory()
        scores = torch.zeros(1, 16, 1, 1, dtype=torch.half).pin_memory()
        graph, _ = captured(
            lambda: scores.copy_(net(image.cuda(non_blocking=True)), non_blocking=True))
        loop = prepare([BufferDescription("image", Role.input, memory=UserMemory(host=image)),
                        BufferDescription("scores", Role.output, memory=UserMemory(host=scores))],
                       WorkDescription(graph=graph, has_own_state=False), technique=Technique.ahead)
        images = [torch.rand_like(image) * scale for scale in range(1, 21)]
        answers = [net(one.cuda()).cpu() for one in images]
        with loop.start() as running:
            for one, answer in zip(images, answers):
                image.copy_(one)
                self.assertTrue(running.step().ok())
                self.assertTrue(torch.equal(scores, answer))

    def test_a_callback_takes_its_buffers_by_dlpack(self):
        def spectrum(step):
            with torch.cuda.stream(torch.cuda.ExternalStream(step.cuda_stream())):
                signal = torch.from_dlpack(step.cuda_buffer("signal"))
                torch.from_dlpack(step.cuda_buffer("power")).copy_(torch.fft.rfft(signal).abs())

        loop = prepare([BufferDescription("signal", Role.input, 64),
                        BufferDescription("power", Role.output, 33)],
                       WorkDescription(spectrum, has_own_state=False))
        loop.input("signal")[:] = numpy.cos(numpy.arange(64) * 2 * numpy.pi * 5 / 64)
        self.assertTrue(loop.start().step().ok())
        self.assertEqual(loop.output("power").argmax(), 5)
        self.assertEqual(torch.from_dlpack(loop.device_side("power")).argmax().item(), 5)

    def test_each_mistake_is_named(self):
        x = torch.zeros(2, 3, device="cuda")
        graph, _ = captured(lambda: x + 1)
        forgotten, _ = captured(lambda: x + 1, keep_graph=False)
        for tensor, work, cause in ((x, forgotten, "keep_graph=True"),
                                    (x.T, graph, "not contiguous"),
                                    (x.bfloat16(), graph, "holds bfloat16"),
                                    (x.cpu(), graph, "is not on cuda:0")):
            with self.subTest(cause), self.assertRaisesRegex(tactus.Error, cause):
                prepare([on_device("x", Role.input, tensor)], WorkDescription(graph=work))


if __name__ == "__main__":
    unittest.main()
