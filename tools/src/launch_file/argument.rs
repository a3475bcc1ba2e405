//! Kernel arguments, from what was written to the bytes of a parameter.

use toml::de::DeValue;

use super::buffers::{Buffers, Home};
use super::flags::new_buffer;
use super::node::Node;
use crate::data::Number;
use crate::emulator::TensorMap;
use crate::names::counted;
use crate::parser::ir::{Function, Module, Type, Variable};
use crate::source::{Place, has_extension};
use crate::{ElementType, Error, Result, demangle};

const TENSOR_MAP_SIZE: usize = 128;
/// The device's limit, checked here too so that no bytes are packed for a wild declaration.
const MAX_PARAMETER_BYTES: u64 = 32_764;

/// An argument that lacks only the addresses of its buffers.
#[derive(Debug, Default)]
pub(crate) struct Argument {
    bytes: Vec<u8>,
    /// Where in `bytes` each address goes.
    addresses: Vec<(usize, Address)>,
    tensor_map: Option<Box<Tiling>>,
}

#[derive(Clone, Copy, Debug)]
struct Address {
    buffer: usize,
    offset: i64,
}

#[derive(Debug)]
struct Tiling {
    base: Address,
    element: Type,
    dims: Vec<u64>,
    strides: Vec<u64>,
    box_dims: Vec<u32>,
    swizzle: u32,
    place: Place,
}

impl Argument {
    /// Its bytes, given the address of each buffer.
    pub(crate) fn bytes(&self, addresses: &[u64]) -> Result<Vec<u8>> {
        let resolve = |Address { buffer, offset }| addresses[buffer].wrapping_add_signed(offset);
        let mut bytes = self.bytes.clone();
        for &(at, address) in &self.addresses {
            bytes[at..at + 8].copy_from_slice(&resolve(address).to_le_bytes());
        }
        if let Some(Tiling { base, element, dims, strides, box_dims, swizzle, place }) =
            self.tensor_map.as_deref()
        {
            let map =
                TensorMap::builder(*element, resolve(*base), dims, strides).swizzle(*swizzle).tiled(box_dims);
            let map = map.map_err(|error| place.error(error.to_string()))?;
            bytes[..TENSOR_MAP_SIZE].copy_from_slice(&map.to_bytes());
        }
        Ok(bytes)
    }

    /// The buffer whose address lies there.
    pub(crate) fn buffer_at(&self, offset: u64) -> Option<usize> {
        self.addresses.iter().find(|&&(at, _)| at as u64 == offset).map(|(_, address)| address.buffer)
    }

    /// Appends a field at its natural alignment, and gives its offset.
    fn push(&mut self, field: &[u8]) -> usize {
        let at = self.bytes.len().next_multiple_of(field.len());
        self.bytes.resize(at, 0);
        self.bytes.extend(field);
        at
    }
}

/// Packs the argument for one parameter, of a kernel that has passed [`check_parameters`].
pub(super) struct Packer<'a> {
    pub(super) buffers: &'a mut Buffers,
    pub(super) parameter: &'a Variable,
    /// On the command line an argument may make a buffer, which takes this name.
    pub(super) new_buffer_name: Option<String>,
}

impl Packer<'_> {
    pub(super) fn value(mut self, node: Node<'_>) -> Result<Argument> {
        let mut argument = Argument::default();
        match node.value() {
            DeValue::Integer(_) | DeValue::Float(_) => return node.blame(self.number(node.number()?)),
            DeValue::String(text) => return self.text(text, &node.place()),
            DeValue::Array(_) => {
                for (index, field) in node.items()?.enumerate() {
                    let untyped = || field.expected("a typed number such as \"i32:5\", or a buffer");
                    let text = field.value().as_str().ok_or_else(untyped)?;
                    field.blame(self.field(&mut argument, text, &format!("_{index}"), &field.place()))?;
                }
            }
            DeValue::Table(_) => {
                argument.tensor_map = Some(Box::new(self.tiling(node)?));
                argument.bytes = vec![0; TENSOR_MAP_SIZE];
            }
            _ => return Err(node.expected("a number, a string, an array or a tensor map")),
        }
        node.blame(self.padded(argument))
    }

    /// A typed number or an address.
    pub(super) fn text(mut self, text: &str, place: &Place) -> Result<Argument> {
        let mut argument = Argument::default();
        let pushed = self.field(&mut argument, text, "", place);
        pushed.and_then(|()| self.padded(argument)).map_err(|error| error.at(place))
    }

    /// A number that takes its type from the parameter.
    pub(super) fn number(self, number: Number) -> Result<Argument> {
        let (size, declared) = (self.size(), self.parameter.ty);
        let misfit = || Error::new(format!("{number} doesn't fit {}", self.describe()));
        let bytes = if matches!(number, Number::Float(_)) || matches!(declared, Type::F32 | Type::F64) {
            let bits = ElementType::float(size).ok_or_else(misfit)?.encode(number)?;
            bits.to_le_bytes()[..size].to_vec()
        } else {
            let value = number.fitting(size).ok_or_else(misfit)?;
            let sign = std::iter::repeat(if value < 0 { 0xff } else { 0 });
            value.to_le_bytes().into_iter().chain(sign).take(size).collect()
        };
        Ok(Argument { bytes, ..Argument::default() })
    }

    fn field(&mut self, argument: &mut Argument, text: &str, suffix: &str, place: &Place) -> Result<()> {
        let names_buffer = self.buffers.get(text).is_some() || has_extension(text, "npy");
        match text.split_once(':').filter(|_| !names_buffer) {
            Some((ty, number)) => {
                let ty = ElementType::named(ty)?;
                // As an integer, this would lose its sign.
                let number = if ty.is_float() && number == "-0" { "-0.0" } else { number };
                argument.push(&ty.encode(Number::parse(number)?)?.to_le_bytes()[..ty.size()]);
            }
            None => {
                let at = argument.push(&[0; 8]);
                argument.addresses.push((at, self.address(text, suffix, place)?));
            }
        }
        Ok(())
    }

    fn address(&mut self, text: &str, suffix: &str, place: &Place) -> Result<Address> {
        if let Some(name) = &self.new_buffer_name
            && let Some(contents) = new_buffer(text)?
        {
            let buffer =
                self.buffers.add(&format!("{name}{suffix}"), contents, Home::Allocation, place.clone())?;
            return Ok(Address { buffer, offset: 0 });
        }
        let split = text.split_once('+').filter(|_| self.buffers.get(text).is_none());
        let (name, offset) = split.unwrap_or((text, "0"));
        let bytes = Number::parse(offset)?.to_integer().and_then(|bytes| bytes.try_into().ok());
        let offset = bytes.ok_or_else(|| Error::new(format!("`{offset}` is not a number of bytes")))?;
        Ok(Address { buffer: self.buffers.find(name)?, offset })
    }

    fn tiling(&mut self, table: Node<'_>) -> Result<Tiling> {
        table.allow_keys(&["tensor_map", "dims", "strides", "box", "swizzle"])?;
        let buffer = table.required("tensor_map")?;
        let base = buffer.blame(self.address(buffer.string()?, "", &buffer.place()))?;
        Ok(Tiling {
            base,
            element: self.buffers.list[base.buffer].contents.ty.ptx(),
            dims: table.required("dims")?.list(Node::unsigned)?,
            strides: table.optional("strides", |node| node.list(Node::unsigned))?.unwrap_or_default(),
            box_dims: table.required("box")?.list(Node::unsigned)?,
            swizzle: table.optional("swizzle", Node::unsigned)?.unwrap_or(0),
            place: table.place(),
        })
    }

    fn padded(&self, mut argument: Argument) -> Result<Argument> {
        let (given, size) = (argument.bytes.len(), self.size());
        if given > size {
            return Err(Error::new(format!("this takes {given} bytes, too many for {}", self.describe())));
        }
        argument.bytes.resize(size, 0);
        Ok(argument)
    }

    fn size(&self) -> usize {
        self.parameter.size() as usize
    }

    fn describe(&self) -> String {
        format!("the {}-byte parameter `{}`", self.parameter.size(), self.parameter.name)
    }
}

pub(crate) fn check_parameters(module: &Module, kernel: &Function) -> Result<()> {
    let bytes = kernel.parameters.iter().map(|&id| module[id].size()).fold(0, u64::saturating_add);
    if bytes <= MAX_PARAMETER_BYTES {
        return Ok(());
    }
    let name = demangle(&kernel.name);
    Err(Error::new(format!("the parameters of `{name}` are over the limit of {MAX_PARAMETER_BYTES} bytes")))
}

pub(super) fn check_count(module: &Module, kernel: &Function, given: usize) -> Result<()> {
    if given == kernel.parameters.len() {
        return Ok(());
    }
    let (name, wanted) = (demangle(&kernel.name), counted(kernel.parameters.len(), "argument"));
    let error = Error::new(format!("`{name}` takes {wanted}, not {given}"));
    let types = kernel.parameters.iter().map(|&id| &module[id]).map(|parameter| {
        let lengths = parameter.dimensions.iter().map(|length| format!("[{length}]"));
        format!(".{}{}", parameter.ty, lengths.collect::<String>())
    });
    let types = types.collect::<Vec<_>>().join(", ");
    Err(if types.is_empty() { error } else { error.note(format!("its parameters are {types}")) })
}
