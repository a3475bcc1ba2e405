"""Arrays, numbers and structs as arguments."""

import ctypes
import struct

import numpy as np
import ptxemu
import pytest
from kernels import module, sample, saxpy


def floats(count: int = 4) -> np.ndarray:
    return np.arange(count, dtype=np.float32)


def received(declaration: str, size: int, value: object, use: str = "") -> bytes:
    """The bytes that a parameter `p` gets."""
    copies = "".join(f"ld.param.u8 byte, [p+{at}]; st.global.u8 [to+{at}], byte;" for at in range(size))
    body = f".reg .u64 to; .reg .u16 byte; ld.param.u64 to, [out]; {use or copies}"
    out = np.zeros(size, np.uint8)
    module(f".entry k(.param {declaration}, .param .u64 out) {{ {body} }}").launch(grid=1, block=1, args=[value, out])
    return out.tobytes()


def test_arrays_of_any_shape_change_in_place():
    y = np.ones((3, 2, 2), np.float32)
    saxpy(4, 2, floats(), y[1])
    assert y.ravel().tolist() == [1, 1, 1, 1, 1, 3, 5, 7, 1, 1, 1, 1]
    scalar = np.array(2, np.float32)
    saxpy(1, 3, scalar, scalar)
    assert scalar == 8
    assert saxpy(0, 1, floats(0), None).launches[0].grid == (2, 1, 1)


def test_arrays_that_share_memory_share_it_on_the_device():
    both = module(""".entry k(.param .u64 a, .param .u64 b) { .reg .u64 p, q; .reg .u32 v;
        ld.param.u64 p, [a]; ld.param.u64 q, [b]; st.u8 [p+3], 7; ld.u32 v, [q]; st.u32 [q+4], v; }""")
    words = np.zeros(3, np.uint32)
    read_only = words.view(np.uint8)[1:5]
    read_only.flags.writeable = False
    both.launch(grid=1, block=1, args=[read_only, words[1:]])
    assert words.tolist() == [0, 7, 7]


def test_a_view_ends_where_it_ends():
    y = np.zeros(8, np.float32)
    with pytest.raises(ptxemu.Fault, match="out-of-bounds.*arg3"):
        saxpy(5, 1, floats(5), y[:4])
    assert y[4] == 0


def test_a_read_only_array_may_only_be_read():
    fixed, y = np.frombuffer(floats().tobytes(), np.float32), floats()
    saxpy(4, 1, fixed, y)
    assert y.tolist() == [0, 2, 4, 6]
    with pytest.raises(ptxemu.InputError, match="arg3 is read-only, and the kernel wrote to it"):
        saxpy(4, 1, y, fixed)
    assert fixed.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        ((4, 1, floats(8)[::2], floats()), "arg2 is not contiguous"),
        ((4, 1, floats().reshape(2, 2).T, floats()), "arg2 is not contiguous"),
        ((4, 1, np.ones(4), floats()), "arg2 holds float64, and the kernel takes its elements for f32"),
        ((4, 1, floats(), np.arange(4)), "arg3 holds int64"),
        ((4, 1, floats().astype(">f4"), floats()), "arg2 is big-endian"),
        ((4, 1, np.zeros(1, [("a", ">f4", 4)]), floats()), "arg2 is big-endian"),
        ((4, 1, np.array([None]), floats()), "arg2 holds object"),
        ((4, 1, [1.0, 2.0], floats()), r"arg2 \(.u64\) takes a NumPy array, .* not list"),
        ((floats(), 1, floats(), floats()), "arg0 is an array, and its parameter is .u32, not a pointer"),
        ((4.0, 1, floats(), floats()), r"arg0 \(.u32\) must be an integer"),
        ((2**32, 1, floats(), floats()), "from -2147483648 to 4294967295, not 4294967296"),
        ((-(2**31) - 1, 1, floats(), floats()), "not -2147483649"),
        ((4, 1e39, floats(), floats()), r"arg1 \(.f32\) can't hold 1e\+39"),
        ((b"abc", 1, floats(), floats()), r"arg0 has 3 bytes, and its parameter \(.u32\) has 4"),
        ((4, 1), r"`saxpy` takes 4 arguments \(.u32, .f32, .u64, .u64\), not 2"),
    ],
)
def test_unusable_arguments_are_refused(args, complaint):
    with pytest.raises(ptxemu.InputError, match=complaint):
        saxpy(*args)


def test_an_array_in_a_struct_is_checked_too():
    doubler = module(
        ".entry k(.param .align 8 .b8 s[16]) { .reg .f32 x; .reg .b64 at; ld.param.u64 at, [s + 8];"
        "ld.global.f32 x, [at]; add.f32 x, x, x; st.global.f32 [at], x; }"
    )
    doubler.launch(grid=1, block=1, args=[(np.int32(0), x := np.ones(1, np.float32))])
    assert x == 2
    with pytest.raises(ptxemu.InputError, match="arg0_1 holds float64, and the kernel takes its elements for f32"):
        doubler.launch(grid=1, block=1, args=[(np.int32(0), np.ones(1))])


def test_wide_elements_that_share_shared_memory_with_floats_are_taken():
    stager = module(
        ".shared .align 8 .b8 s[16]; .entry k(.param .u64 p) { .reg .f32 x; .reg .b64 at, v; ld.param.u64 at, [p];"
        "ld.global.b64 v, [at]; st.shared.b64 [s], v; ld.shared.f32 x, [s + 8]; add.f32 x, x, x;"
        "ld.shared.b64 v, [s]; st.global.b64 [at + 8], v; }"
    )
    stager.launch(grid=1, block=1, args=[tags := np.array([7, 0])])
    assert tags[1] == 7


def test_a_misspelt_keyword_gets_the_nearest_and_none_is_the_default():
    with pytest.raises(ptxemu.InputError, match="did you mean `shared`"):
        sample("hello").launch(grid=1, block=1, shard=3)
    assert sample("hello").launch(grid=1, block=1, generators=None, reconverge=None).printed


def test_wide_integers_for_narrow_ones_get_a_warning():
    with pytest.warns(UserWarning, match="arg1 holds int64") as caught:
        sample("divergent_branch").launch(grid=1, block=4, args=[1, np.arange(4)])
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("declared", "value", "layout", "wanted"),
    [
        (".u8", True, "B", 1),
        (".u16", np.int64(-2), "h", -2),
        (".u32", 2**32 - 1, "I", 2**32 - 1),
        (".s64", -(2**63), "q", -(2**63)),
        (".f32", 3, "f", 3.0),
        (".f32", np.float64("inf"), "f", float("inf")),
        (".f64", np.float32(0.5), "d", 0.5),
        (".b32", 3, "i", 3),
        (".b32", 3.0, "f", 3.0),
    ],
)
def test_a_number_takes_its_parameters_type(declared, value, layout, wanted):
    assert received(f"{declared} p", struct.calcsize(layout), value) == struct.pack(layout, wanted)


def test_plain_bits_take_the_type_of_their_use():
    def doubled(ty: str, bits: int, declared: str, value: float) -> bytes:
        use = f".reg .b{bits} v; ld.param.b{bits} v, [p]; add.{ty} v, v, v; st.global.b{bits} [to], v;"
        return received(declared, bits // 8, value, use)

    assert doubled("f32", 32, ".b32 p", 3) == struct.pack("f", 6)
    assert doubled("f16", 16, ".align 2 .b8 p[2]", 1.5) == struct.pack("e", 3)
    assert doubled("bf16", 16, ".b16 p", 1 + 3 / 256) == struct.pack("f", 2 + 4 / 128)[2:]
    with pytest.raises(ptxemu.InputError, match="can't hold 3.4e"):
        doubled("bf16", 16, ".b16 p", 3.4e38)


def test_a_struct_is_bytes_or_a_tuple_of_fields():
    class Pair(ctypes.Structure):
        _fields_ = (("a", ctypes.c_int32), ("b", ctypes.c_int8))

    wanted = struct.pack("ib3x", 5, -1)
    record = np.frombuffer(wanted, np.dtype([("a", "i4"), ("b", "i1")], align=True))[0]
    for value in (wanted, Pair(5, -1), record, (np.int32(5), np.int8(-1))):
        assert received(".align 4 .b8 p[8]", 8, value)[:5] == wanted[:5]
    with pytest.raises(ptxemu.InputError, match="field 0 of arg0 has no size"):
        received(".align 4 .b8 p[8]", 8, (5, -1))


def test_a_field_may_be_an_array():
    store = module(""".entry k(.param .align 8 .b8 s[16]) { .reg .u64 p; .reg .u32 v;
        ld.param.u32 v, [s]; ld.param.u64 p, [s+8]; st.u32 [p], v; }""")
    out = np.zeros(1, np.int32)
    store.launch(grid=1, block=1, args=[(np.int32(9), out)])
    assert out[0] == 9
