"""Exchanges files and DLPack tensors with NumPy itself, and compares decompositions.  usage: against_numpy.py LIBRARY"""
import ctypes
import itertools
import pathlib
import sys
import tempfile
import unittest
from ctypes import c_char_p, c_int, c_void_p, py_object

import numpy as np

LIBRARY = ctypes.PyDLL(sys.argv.pop())
resave = ctypes.PYFUNCTYPE(c_char_p, c_char_p, c_int, c_char_p, c_char_p, c_void_p)(("resaveNpy", LIBRARY))
increment_and_double = ctypes.PYFUNCTYPE(c_void_p, c_void_p)(("incrementAndDouble", LIBRARY))
increment_and_resave = ctypes.PYFUNCTYPE(c_void_p, c_void_p, c_char_p, c_char_p)(("incrementAndResave", LIBRARY))
decompose = ctypes.PYFUNCTYPE(c_void_p, c_char_p, c_int, c_void_p)(("decompose", LIBRARY))
open_capsule = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
rename_capsule = ctypes.PYFUNCTYPE(c_int, py_object, c_char_p)(("PyCapsule_SetName", ctypes.pythonapi))
make_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))
FRESH, USED = b"dltensor", b"used_dltensor"


class Files(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.given, self.saved = (pathlib.Path(folder.name, name) for name in ("given.npy", "saved.npy"))

    def load_into(self, elements: np.ndarray) -> bytes:
        self.saved.unlink(missing_ok=True)
        return resave(elements.dtype.name.encode(), elements.ndim, bytes(self.given), bytes(self.saved),
                      elements.ctypes.data)

    def test_every_numeric_file_loads_and_saves(self) -> None:
        random = np.random.default_rng(1)
        cases = itertools.product("?bhiqBHIQefdgFDG", "<>", "CF", [(), (2, 3, 5), (4, 0, 2)], [(1, 0), (2, 0), (3, 0)])
        for code, endianness, order, shape, version in cases:
            with self.subTest(code=code, endianness=endianness, order=order, shape=shape, version=version):
                values = random.uniform(0, 120, shape)
                values = values > 60 if code == "?" else values * (1 - 2j) if code in "FDG" else values
                expected = np.array(values).astype(code)
                with self.given.open("wb") as file:
                    stored = expected.astype(expected.dtype.newbyteorder(endianness), order=order)
                    np.lib.format.write_array(file, stored, version)
                elements = np.zeros_like(expected)
                self.assertIsNone(self.load_into(elements))
                np.testing.assert_array_equal(elements, expected, strict=True)
                np.testing.assert_array_equal(np.load(self.saved), expected, strict=True)

    def test_other_files_are_refused_by_name(self) -> None:
        cases = {b"Python objects": np.array(None), b"records": np.zeros((), "i4,f4"), b"not numbers": np.array("text"),
                 b"holds int16 [], not float32": np.int16(1), b"not of rank 0": np.zeros(3, "f4")}
        for cause, array in cases.items():
            np.save(self.given, array)
            self.assertIn(cause, self.load_into(np.zeros((), "f4")))


class Exported:
    def __init__(self, pointer: int) -> None:
        self.capsule = make_capsule(pointer, FRESH, None)

    def __dlpack__(self, **_: object) -> object:
        return self.capsule


def lent(array: np.ndarray) -> int:
    """The address of a managed tensor, whose deleter weft must call."""
    capsule = array.__dlpack__()
    pointer = open_capsule(capsule, FRESH)
    rename_capsule(capsule, USED)
    return pointer


class DLPack(unittest.TestCase):
    def test_strides_and_ownership_cross_both_ways(self) -> None:
        whole = np.arange(24.0).reshape(4, 6)
        view = whole[::-1, 1::2]
        expected, references = view + 1, sys.getrefcount(view)
        result = np.from_dlpack(Exported(increment_and_double(lent(view))))
        self.assertEqual(sys.getrefcount(view), references)
        np.testing.assert_array_equal(view, expected)
        np.testing.assert_array_equal(result, 2 * expected)
        self.assertTrue(result.flags.f_contiguous)

    def test_any_rank_crosses_in_memory_and_in_files(self) -> None:
        for shape, order in itertools.product([(), (5,), (2, 0, 3), (2, 3, 1, 4, 2), (1,) * 63 + (2,)], "CF"):
            with self.subTest(shape=shape, order=order), tempfile.TemporaryDirectory() as folder:
                given, saved = (pathlib.Path(folder, name) for name in ("given.npy", "saved.npy"))
                array = np.array(np.random.default_rng(2).random(shape), order=order)
                view, before = np.flip(array) if shape else array, array.copy()
                np.save(given, array)
                loaded = np.from_dlpack(Exported(increment_and_resave(lent(view), bytes(given), bytes(saved))))
                np.testing.assert_array_equal(loaded, before, strict=True)
                np.testing.assert_array_equal(array, before + 1)
                np.testing.assert_array_equal(np.load(saved), view, strict=True)


def phases_of(vectors: np.ndarray) -> np.ndarray:
    """What turns NumPy's columns into weft's."""
    first = (abs(vectors) >= 0.7 * abs(vectors).max(1, keepdims=True)).argmax(1, keepdims=True)
    return np.sign(np.take_along_axis(vectors, first, 1)).conj()


class Decompositions(unittest.TestCase):
    def expect(self, function: str, a: np.ndarray, *expected: np.ndarray) -> None:
        for number, values in enumerate(expected):
            with self.subTest(function=function, result=number, shape=a.shape):
                result = np.from_dlpack(Exported(decompose(function.encode(), number, lent(a))))
                self.assertEqual(result.shape, values.shape)
                np.testing.assert_allclose(result, values, rtol=0, atol=1e-10 * abs(values).max(initial=0))

    def test_results_are_numpys_up_to_the_stated_phases(self) -> None:
        random = np.random.default_rng(3)
        for shape in (2, 20, 20), (3, 9, 5), (1, 5, 60):
            a = random.normal(size=shape) + 1j * random.normal(size=shape)
            u, s, vh = np.linalg.svd(a, full_matrices=False)
            self.expect("svd", a, u * phases_of(u), s, vh * phases_of(u).conj().mT)
            q, r = np.linalg.qr(a)
            signs = np.sign(r.diagonal(axis1=1, axis2=2))[:, None]
            self.expect("qr", a, q * signs, r * signs.conj().mT)
            square = a[:, :5, :5].copy()
            self.expect("inv", square, np.linalg.inv(square))
            self.expect("det", square, np.linalg.det(square))
            definite = square @ square.conj().mT
            values, vectors = np.linalg.eigh(definite)
            self.expect("eigh", definite, values, vectors * phases_of(vectors))
            self.expect("cholesky", definite, np.linalg.cholesky(definite))
            for hard in a[..., :2] @ a[:, :2], a * 0.5 ** np.linspace(0, 12, shape[2]), a[:, :0]:
                self.expect("pinv", hard, np.linalg.pinv(hard, rtol=None))


unittest.main()
