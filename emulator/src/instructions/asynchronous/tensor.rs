//! The copies, reductions and prefetches that go through a tensor map.

use ptxemu_parser::ir::{Flag, Operand, Type};
use ptxemu_trace::{Access, Role, Space};

use super::delivery::Delivery;
use crate::TensorMap;
use crate::execute::Stop;
use crate::instructions::agent::{Agent, Input, Inputs, Place, Pointer};
use crate::instructions::atomic::Reduction;
use crate::instructions::basic::require_nth;
use crate::instructions::hints::ignore_cache_hints;
use crate::lower::{Decoded, Decoder, Width, refuse};
use crate::memory::Aperture::{self, Cluster, Generic, Global, Shared};
use crate::tensor_map::{Corner, Element, MOST_RANK, Rows, Tensor};

const MAP_ALIGN: u32 = 64;
const BOX_ALIGN: u32 = 128;
const ROW_ALIGN: u32 = 16;

pub(super) fn copy(d: &mut Decoder<'_, '_>) -> Decoded {
    let reduces = d.flag(Flag::Reduce);
    let mut inputs = Inputs::default();
    match (d.aperture()?, d.aperture()?) {
        (Cluster | Shared, Global) if !reduces => {
            let (to, mut source) =
                (inputs.pointer(d, Cluster, BOX_ALIGN)?, Indexed::take(d, &mut inputs, Access::Load)?);
            let delivery = Delivery::take(d, &mut inputs, to, Cluster)?;
            source.take_offsets(d, &mut inputs)?;
            let delivery = delivery.or_multicast(d, &mut inputs)?;
            ignore_cache_hints(d)?;
            inputs
                .emit(d, move |agent| source.open(agent, |tensor, rows| load(agent, tensor, rows, delivery)))
        }
        (Global, Shared) => {
            d.require(&[Flag::BulkGroup])?;
            let operation = reduces.then(|| Reduction::take_operation(d)).transpose()?;
            let (target, from) =
                (Indexed::take(d, &mut inputs, Access::Store)?, inputs.pointer(d, Shared, BOX_ALIGN)?);
            ignore_cache_hints(d)?;
            inputs.emit(d, move |agent| {
                target.open(agent, |tensor, rows| store(agent, tensor, rows, agent.place(from), operation))
            })
        }
        _ => refuse("it doesn't go between these state spaces"),
    }
}

/// It moves nothing, but faults on a bad map or coordinate as a load does.
pub(super) fn prefetch(d: &mut Decoder<'_, '_>) -> Decoded {
    let (_, _, mut inputs) = (d.require(&[Flag::L2])?, d.aperture()?, Inputs::default());
    let mut source = Indexed::take(d, &mut inputs, Access::Load)?;
    source.take_offsets(d, &mut inputs)?;
    ignore_cache_hints(d)?;
    inputs.emit(d, move |agent| source.open(agent, |_, _| Ok(())))
}

/// `[map, {x, y}]`, with the instruction's mode.
struct Indexed {
    map: Pointer,
    coordinates: Vec<Input>,
    /// There in im2col mode, where a store has none.
    offsets: Option<Vec<Input>>,
    stores: bool,
}

impl Indexed {
    fn take(d: &mut Decoder<'_, '_>, inputs: &mut Inputs, access: Access) -> Decoded<Self> {
        use Flag::{Dim1, Dim2, Dim3, Dim4, Dim5, Im2col, Im2colNoOffs, Tile};
        let (rank, stores) = (require_nth(d, &[Dim1, Dim2, Dim3, Dim4, Dim5])? + 1, access == Access::Store);
        let im2col = !d.flag(Tile) && d.flag(if stores { Im2colNoOffs } else { Im2col });
        if im2col && rank < 3 {
            return refuse("im2col mode needs at least 3 dimensions");
        }
        let Operand::Indexed(parts) = d.operand()? else { return refuse("it lacks a map with coordinates") };
        let [map, coordinates] = &parts[..] else { return refuse("it lacks a map with coordinates") };
        let map = inputs.pointer_from(d, map, Generic, MAP_ALIGN)?;
        let coordinates = d.read_vector(coordinates, Type::S32, rank, Width::Exact)?;
        let coordinates = coordinates.into_iter().map(|value| inputs.add(value)).collect();
        Ok(Self { map, coordinates, offsets: im2col.then(Vec::new), stores })
    }

    fn take_offsets(&mut self, d: &mut Decoder<'_, '_>, inputs: &mut Inputs) -> Decoded {
        if let Some(offsets) = &mut self.offsets {
            let operand = d.operand()?;
            let values = d.read_vector(operand, Type::U16, self.coordinates.len() - 2, Width::Exact)?;
            offsets.extend(values.into_iter().map(|value| inputs.add(value)));
        }
        Ok(())
    }

    fn open(
        &self,
        agent: &Agent<'_, '_>,
        copy: impl FnOnce(&Tensor, &Rows<'_>) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let (place, mut bytes) = (agent.place(self.map), [0; TensorMap::BYTES]);
        let bad = |why: &str| agent.illegal(format!("the tensor map at {:#x} {why}", place.resolve().1));
        if matches!(place.resolve().0, Space::Shared | Space::Local) {
            return Err(bad("isn't in global, constant or parameter memory"));
        }
        agent.read(place, TensorMap::BYTES as u32, Role::TensorMap)?.read_bytes(0, &mut bytes);
        let tensor = Tensor::of(&TensorMap::unchecked(bytes)).map_err(bad)?;
        let nth =
            |list: &[Input], nth: usize| list.get(nth).map_or(0, |&input| i64::from(agent.get(input) as i32));
        let corner = Corner {
            rank: self.coordinates.len(),
            at: std::array::from_fn::<_, MOST_RANK, _>(|axis| nth(&self.coordinates, axis)),
            offsets: self.offsets.as_ref().map(|offsets| std::array::from_fn(|axis| nth(offsets, axis))),
            stores: self.stores,
        };
        copy(&tensor, &Rows::new(&tensor, corner).map_err(|why| bad(&why))?)
    }
}

fn row_at(address: u64) -> Place {
    Place { aperture: Aperture::Global, address, align: ROW_ALIGN }
}

fn load(agent: &Agent<'_, '_>, tensor: &Tensor, rows: &Rows<'_>, delivery: Delivery) -> Result<(), Stop> {
    let mut image = if tensor.nan_fill { Element::NAN_FILL } else { [0; 2] }.repeat(rows.extent() / 2);
    for row in rows.inside() {
        let bytes = &mut image[row.bytes];
        agent.read(row_at(row.address), bytes.len() as u32, Role::Data)?.read_bytes(0, bytes);
        tensor.element.convert_loaded(bytes);
    }
    let address = delivery.target(agent).address;
    rows.swizzle(&mut image, address);
    delivery.deliver(agent, rows.bytes(), |target| {
        rows.footprint(address).into_iter().try_for_each(|part| {
            agent.write(agent.within(target, part.start, Access::Store)?, &image[part], None)
        })
    })
}

fn store(
    agent: &Agent<'_, '_>,
    tensor: &Tensor,
    rows: &Rows<'_>,
    from: Place,
    operation: Option<Flag>,
) -> Result<(), Stop> {
    let Element { ty, flushes } = tensor.element;
    let lacking = |operation| agent.illegal(format!("there is no `.{operation}` for a tensor of `.{ty}`"));
    let reduction = operation.map(|it| Reduction::new(it, ty).ok_or_else(|| lacking(it))).transpose()?;
    let reduction = reduction.map(|it| it.flushing_if(flushes));
    let mut image = vec![0; rows.extent()];
    for part in rows.footprint(from.address) {
        let place = agent.within(from, part.start, Access::Load)?;
        agent.read(place, part.len() as u32, Role::Data)?.read_bytes(0, &mut image[part]);
    }
    rows.swizzle(&mut image, from.address);
    rows.inside().try_for_each(|row| {
        // The GPU writes all of the 16 bytes in which a row of the tensor ends. Past a buffer's end, that is padding.
        let (place, len) = (row_at(row.address), row.bytes.len());
        let exists = |&len: &usize| agent.check(place, len as u32, Access::Atomic).is_ok();
        let len = (len + 1..=len.next_multiple_of(ROW_ALIGN as usize)).rfind(exists).unwrap_or(len);
        agent.write(place, &image[row.bytes.start..][..len], reduction)
    })
}
