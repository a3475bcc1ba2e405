//! The bytes that arguments become.

use ptxemu::emulator::TensorMap;
use ptxemu::parser::ir::Type;

use crate::{hex, run};

/// The bytes that a kernel sees in a parameter declared as `declaration`, and the address of the buffer `x`.
fn passed(declaration: &str, size: usize, argument: &str) -> (Vec<u8>, u64) {
    let copy = |offset| format!("ld.param.u8 byte, [p+{offset}]; st.global.u8 [out+{offset}], byte;");
    let kernel = format!(
        ".entry echo(.param {declaration}, .param .u64 out_address, .param .u64 x, .param .u64 x_copy) {{
            .reg .u64 out, address; .reg .u16 byte;
            ld.param.u64 out, [out_address]; {}
            ld.param.u64 out, [x_copy]; ld.param.u64 address, [x]; st.global.u64 [out], address;
        }}",
        (0..size).map(copy).collect::<String>()
    );
    let file = format!(
        r#"buffers.x = {{ type = "f16", len = 8192 }}
        buffers.out = {{ type = "u8", len = {size} }}
        buffers.address = {{ type = "u64", len = 1 }}
        launch = [{{ grid = [1], block = [1], args = [{argument}, "out", "x", "address"] }}]"#
    );
    let run = run(&kernel, &file);
    (run.buffer("out").unwrap().bytes().to_vec(), run.buffer("address").unwrap().to_vec().unwrap()[0])
}

#[test]
fn numbers_take_their_parameter_s_size() {
    let cases = [
        (".u8 p", "-3", "fd"),
        (".s16 p", "65535", "ffff"),
        (".u64 p", "-2", "feffffffffffffff"),
        (".b8 p[20]", "-2", "feffffffffffffffffffffffffffffffffffffff"),
        (".f32 p", "2", "00000040"),
        (".f64 p", "2", "0000000000000040"),
        (".b32 p", "2", "02000000"),
        (".b32 p", "2.0", "00000040"),
        (".b16 p", "2.0", "0040"),
        (".b16 p", "'bf16:0.5'", "003f"),
        (".f32 p", "'u32:0x7fc00001'", "0100c07f"),
        (".f32 p", "'f32:-0'", "00000080"),
        (".u64 p", "'u32:7'", "0700000000000000"),
    ];
    for (declaration, argument, bytes) in cases {
        assert_eq!(
            hex(&passed(declaration, bytes.len() / 2, argument).0),
            bytes,
            "{declaration} = {argument}"
        );
    }
}

#[test]
fn struct_fields_lie_at_their_natural_alignment() {
    let (bytes, x) = passed(".align 8 .b8 p[32]", 32, "['i8:-1', 'i16:5', 'x+0x10', 'u8:7', 'f32:1.0']");
    let address = hex(&(x + 16).to_le_bytes());
    assert_eq!(hex(&bytes), format!("ff00050000000000{address}070000000000803f0000000000000000"));
}

#[test]
fn a_tensor_map_takes_its_buffer_s_type_and_address() {
    let map = "{ tensor_map = 'x', dims = [64, 128], strides = [128], box = [64, 8], swizzle = 128 }";
    let (bytes, x) = passed(".align 64 .b8 p[128]", 128, map);
    assert_eq!(
        bytes,
        TensorMap::builder(Type::F16, x, &[64, 128], &[128]).swizzle(128).tiled(&[64, 8]).unwrap().to_bytes()
    );
}
